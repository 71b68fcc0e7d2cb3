"""Each game's own rules, checked from its observations alone."""

import re
from itertools import combinations

import chess
import pytest
import textarena

import npo_arena as arena
from support.scripted import positions


def board(state):
    return state.observe(0).partition("\n\n")[2].splitlines()


def cells(state):
    return {f"[{r} {c}]": cell for r, line in enumerate(board(state)[1:]) for c, cell in enumerate(line.split()[1:])}


def after(state, action):
    state = state.clone()
    state.apply(action)
    return state


def sets(state):
    cards = {number: line.split()[1:] for number, line in enumerate(board(state)[:-1], 1)}
    return [
        str(list(triple))
        for triple in combinations(cards, 3)
        if all(len(set(feature)) != 2 for feature in zip(*map(cards.get, triple), strict=True))
    ]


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


def test_2048_starts_on_textarenas_own_board():
    env = textarena.make("2048-v0-raw")
    for seed in range(5):
        env.reset(num_players=1, seed=seed)
        rows = [" ".join(str(tile or ".") for tile in row) for row in env.state.game_state["board"]]
        assert board(arena.make("2048").new(seed))[:4] == rows


def test_2048_lists_exactly_the_moves_that_change_the_board():
    env, ways = textarena.make("2048-v0-raw"), ("[Up]", "[Down]", "[Left]", "[Right]")

    def accepted(state, action):
        env.reset(num_players=1)
        env.state.game_state["board"] = [[*map(int, line.replace(".", "0").split())] for line in board(state)[:4]]
        env.step(action)
        return not env.state.error_count

    for state in positions("2048", 1):
        assert list(state.legal_actions()) == [action for action in ways if accepted(state, action)]


def test_2048_scores_one_only_for_a_win():
    ends = [list(positions(arena.make("2048", target_tile=128), seed))[-1] for seed in range(20)]
    assert {(end.scores() == (1.0,), end.metrics()["largest_tile"] == 128) for end in ends} == {
        (True,) * 2,
        (False,) * 2,
    }


@pytest.mark.parametrize("seed", [0, 29, 69])  # TextArena deals the last two without a set.
def test_set_always_shows_a_set_and_scores_only_sets(seed):
    state = arena.make("Set").new(seed)
    for turn in range(20):
        good = sets(state)
        assert good
        state.apply(good[0] if turn % 4 else next(each for each in state.legal_actions() if each not in good))
    assert (state.player, state.scores()) == (None, (15.0,))


def test_chess_follows_the_chess_library_and_stops_at_its_limit():
    state, real = arena.make("Chess", max_turns=60).new(0), chess.Board()
    while state.player is not None:
        assert {action[1:-1] for action in state.legal_actions()} == {move.uci() for move in real.legal_moves}
        assert re.findall(r"\d: (.*)", "\n".join(board(state)[2:10])) == str(real).splitlines()
        action = state.legal_actions()[real.ply() * 7 % len(state.legal_actions())]
        state.apply(action)
        real.push_uci(action[1:-1])
    assert (real.ply(), state.scores()) == (60, (0.0, 0.0))


def test_checkmate_on_the_last_allowed_move_is_a_win():
    state = arena.make("Chess", max_turns=4).new(0)
    for action in ("[f2f3]", "[e7e5]", "[g2g4]", "[d8h4]"):
        state.apply(action)
    assert state.scores() == (-1.0, 1.0)
