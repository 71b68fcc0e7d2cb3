"""Stored runs are continued, so a faster search must make the same moves."""

import pytest

import npo_arena as arena
from npo_arena.core.records import Decision


@pytest.mark.parametrize(
    ("name", "simulations", "recorded"),
    [
        (
            "Othello:board_size=6",
            20,
            "34 42 11 14 31 20 12 24 44 35 05 01 41 51 50 02 40 55 52 21 15 25 13 04 03 53 30 54 45 43 00 10",
        ),
        ("TicTacToe", 300, "8 4 6 7 1 0 3 2 5"),
        ("Nim", 100, "03 12 23 22 12"),
        ("TowerOfHanoi", 30, "AC AB CB AC BA BC AC"),
    ],
)
def test_mcts_plays_itself_as_recorded(name, simulations, recorded):
    game, agent, moves = arena.make(name), arena.load_agent(f"mcts:{simulations}"), []
    state = game.new(0)
    while state.player is not None:
        decision = Decision("", "", state.legal_actions(), len(moves), position=state, score_range=game.score_range)
        state.apply(action := agent.act([decision])[0].action)
        moves.append(action.strip("[]").replace(" ", ""))
    assert " ".join(moves) == recorded
