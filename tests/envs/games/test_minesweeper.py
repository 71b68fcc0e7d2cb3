from itertools import combinations, product

import pytest

import npo_arena as arena
from npo_arena.envs.solvers import minesweeper as solver
from support.games import after, shown_lines
from support.references import list_reference_actions, mean_score
from support.scripted import positions


def cells(state):
    return {
        f"[{r} {c}]": cell for r, line in enumerate(shown_lines(state)[1:]) for c, cell in enumerate(line.split()[1:])
    }


@pytest.mark.parametrize("seed", range(4))
def test_minesweeper_fixes_its_mines_before_the_first_move_and_does_not_hint_at_them(seed):
    state = arena.make("Minesweeper").new(seed)
    assert state.legal_actions() == tuple(action for action, cell in cells(state).items() if cell == ".")
    mines = [action for action in state.legal_actions() if cells(after(state, action))[action] == "*"]
    assert len(mines) == 10
    assert {(after(state, mine).player, after(state, mine).scores()) for mine in mines} == {(None, (0.0,))}
    while state.player is not None:
        state.apply(next(action for action in state.legal_actions() if action not in mines))
    assert (state.scores(), state.metrics()) == ((1.0,), {"solved": 1.0})


def test_a_lost_minesweeper_game_scores_the_share_of_hidden_safe_cells_opened():
    for seed in range(20):
        hidden = len(arena.make("Minesweeper").new(seed).legal_actions())
        *_, state = positions("Minesweeper", seed)
        left = list(cells(state).values()).count(".") + 1
        assert state.scores()[0] == pytest.approx((hidden - left) / (hidden - 10))


def test_the_rules_say_that_a_zero_opens_its_neighbours():
    assert "a 0 opens all its neighbours" in arena.make("Minesweeper").rules()


def count_mines_by_brute_force(state, mines):
    """For each hidden cell, the layouts that fit the numbers and have a mine there."""
    signs = dict(zip(product(range(4), range(5)), cells(state).values(), strict=True))
    hidden = [cell for cell, sign in signs.items() if sign == "."]
    layouts = [
        layout
        for layout in combinations(hidden, mines)
        if all(
            sum(max(abs(r - y), abs(c - x)) == 1 for y, x in layout) == int(sign)
            for (r, c), sign in signs.items()
            if sign != "."
        )
    ]
    return {f"[{r} {c}]": sum((r, c) in layout for layout in layouts) for r, c in hidden}


def test_the_reference_opens_a_cell_that_is_least_likely_to_hide_a_mine():
    game, guesses = arena.make("Minesweeper:rows=4,cols=5,num_mines=5"), 0
    for seed in range(30):
        state = game.new(seed)
        while state.player is not None:
            counts, best = count_mines_by_brute_force(state, 5), list_reference_actions(game, state)
            assert {counts[action] for action in best} == {min(counts.values())}
            guesses += min(counts.values()) > 0
            state.apply(best[0])
    assert guesses > 10


def test_the_reference_beats_opening_cells_far_from_the_numbers_even_when_it_cannot_count_layouts(monkeypatch):
    assert mean_score("Minesweeper", 30) > 0.9
    monkeypatch.setattr(solver, "_MOST_STATES", 0)
    assert mean_score("Minesweeper", 30) > 0.75 > 0.55 > mean_score("Minesweeper", 30, "away from the open cells")
