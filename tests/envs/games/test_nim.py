from pathlib import Path

import pytest

import npo_arena as arena
from support.games import FIRST_WINS, SECOND_WINS, after_moves, final_scores
from support.references import check_against_brute_force, list_opponents, list_reference_scores


def test_a_nim_move_takes_from_one_pile_and_no_more_than_it_holds():
    assert after_moves("Nim:piles=[1,3]", "1 1").legal_actions() == ("[0 1]", "[1 1]", "[1 2]")


def test_the_last_object_wins_nim():
    assert final_scores(after_moves("Nim:piles=[1,2]", "1 2", "0 1")) == SECOND_WINS
    assert final_scores(after_moves("Nim:piles=[1,2]", "1 1", "0 1", "1 1")) == FIRST_WINS


@pytest.mark.parametrize("piles", [[3, 4, 5], [1, 1, 1, 2], [11]])
def test_nims_values_are_those_of_brute_force(piles):
    game = arena.make("Nim", piles=piles)
    assert check_against_brute_force(game, [game.new(0)]) > 10


@pytest.mark.parametrize("piles", [[13], [2, 5, 6]])
def test_the_example_short_nims_values_are_those_of_brute_force(piles):
    game = arena.make(Path(__file__).parents[3] / "envs" / "short_nim.py", piles=piles)
    assert check_against_brute_force(game, [game.new(0)]) > 10


def test_a_lost_nim_reference_leaves_the_most_ways_to_err():
    game = arena.make("Nim", piles=[4, 4])
    state = game.new(0)
    assert game.find_reference_actions(state.observe(0), state.legal_actions(), None) == ["[0 1]", "[1 1]"]


def test_the_nim_reference_beats_every_shortcut_from_both_seats():
    game = arena.make("Nim")
    for opponent in list_opponents(game):
        assert list_reference_scores(game, opponent, 20) == [1] * 20
