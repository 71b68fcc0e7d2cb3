import pytest

import npo_arena as arena
from npo_arena.envs.scripted_play import prefer
from support.boards import AROUND, expect, group, marks, random_turns
from support.games import DRAW, WINS, after_moves
from support.references import (
    check_against_brute_force,
    draw_from,
    list_opponents,
    list_reference_scores,
    play_shortcut,
)


@pytest.mark.parametrize("size", [4, 5])
def test_simple_tak_needs_a_path_joined_by_sides(size):
    sides, results = [step for step in AROUND if 0 in step], set()
    for seed in range(20):
        for mover, _, state in random_turns(f"SimpleTak:board_size={size}", seed):
            own = {divmod(cell, size) for cell, mark in enumerate(marks(state)) if mark == "OX"[mover]}
            groups = [group([stone], own, sides) for stone in own if 0 in stone]
            path = any(len({stone[axis] for stone in each}) == size for each in groups for axis in (0, 1))
            moves = [f"[{cell}]" for cell in marks(state) if cell.isdigit()]
            expect(state, WINS[mover] if path else None if moves else DRAW, 1 - mover, moves)
        results.add(state.scores())
    assert len(results) == 3


@pytest.mark.parametrize(("size", "opening_moves", "boards"), [(3, 4, 4), (4, 11, 6)])
def test_simple_taks_values_are_those_of_brute_force(size, opening_moves, boards):
    game = arena.make("SimpleTak", board_size=size, opening_moves=opening_moves)
    assert check_against_brute_force(game, map(game.new, range(boards))) > 100


def test_every_opening_of_simple_tak_draws():
    game, state = arena.make("SimpleTak"), after_moves("SimpleTak")
    assert game.compute_exact_values(state.observe(0), state.legal_actions()) == [0] * 16


def test_the_simple_tak_reference_never_loses_and_beats_every_shortcut():
    game = arena.make("SimpleTak")
    middle_first = prefer(*(f"[{cell}]" for cell in (5, 6, 9, 10, 4, 7, 8, 11, 1, 2, 13, 14)))
    for opponent in [*list_opponents(game), draw_from(middle_first)]:
        scores = list_reference_scores(game, opponent, 20)
        assert min(scores) >= 0
        assert sum(scores) >= 6


@pytest.mark.parametrize("size", [5, 12])
def test_on_a_large_board_simple_taks_players_complete_or_block_a_path_and_claim_no_values(size):
    game = arena.make("SimpleTak", board_size=size)
    cells = [size * row + column for column in range(size - 1) for row in (0, size - 1)]  # O's top row, X's bottom row.
    for played in (cells, cells[:-1]):
        state = after_moves(game.new(0), *played)
        observation, actions = state.observe(state.player), state.legal_actions()
        assert game.find_reference_actions(observation, actions, None) == [f"[{size - 1}]"]
        assert game.find_careless_actions(observation, actions) == [f"[{size - 1}]"]
        assert game.compute_exact_values(observation, actions) is None


def test_simple_taks_search_beats_a_straight_path():
    game = arena.make("SimpleTak", board_size=5)
    assert list_reference_scores(game, play_shortcut(game, "the middle rows first"), 2) == [1, 1]
