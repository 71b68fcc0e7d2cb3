"""The shortcuts of the games outside `core22`, played against random moves."""

import random
from statistics import fmean

import pytest

import npo_arena as arena


def play_shortcut(game, seed):
    """The score of the game's one shortcut. The seed picks its seat."""
    (shortcut,) = game.list_shortcuts().values()
    state, draws, seat = game.new(seed), random.Random(f"moves {seed}"), seed % game.players
    while state.player is not None:
        actions = state.known_actions()
        state.apply(draws.choice(shortcut(actions, seat) if state.player == seat else actions))
    return state.scores()[seat]


@pytest.mark.parametrize(
    ("name", "boards", "least"),
    [
        ("ColonelBlotto", 40, 0.5),
        ("Crosswords", 20, 0.17),
        ("GuessTheNumber", 200, 0.91),
        ("LinesOfAction", 8, 0.7),
        ("SimpleBlindAuction", 60, 0.5),
        ("Tak", 10, 0.7),
    ],
)
def test_a_shortcut_scores_well_above_random_play(name, boards, least):
    game = arena.make(name)
    assert fmean(play_shortcut(game, seed) for seed in range(boards)) > least


def test_a_fixed_guess_gets_a_third_of_a_logic_puzzle():
    """More would mean that the order of the tables gives the solution away."""
    game = arena.make("LogicPuzzle")
    assert fmean(play_shortcut(game, seed) for seed in range(60)) == pytest.approx(1 / 3, abs=0.08)


@pytest.mark.parametrize(
    "name",
    [
        "Cryptarithm",
        'Cryptarithm:equation="to+go=out"',
    ],
)
def test_a_puzzle_that_is_the_same_for_every_seed_is_solved_by_heart(name):
    assert play_shortcut(arena.make(name), 0) == 1
