import re

import pytest

import npo_arena as arena
from support.boards import square_name, squares
from support.games import FIRST_WINS, after, after_moves, final_scores, shown
from support.references import list_reference_actions, list_reference_scores, play_shortcut


def test_one_capture_wins_crusade_after_forty_moves():
    state = after_moves("Crusade", "a2 b4", "a7 c6", "b4 c6", "h7 g5")
    assert shown(state).endswith("Captures: W 1, B 0. Moves left: 36.")
    state = after_moves(state, *["h1 g3", "g5 h7", "g3 h1", "h7 g5"] * 9)
    assert final_scores(state) == FIRST_WINS


def test_the_rules_give_a_legal_move_as_their_example():
    game = arena.make("Crusade")
    assert re.findall(r"as in (\[.*\])", game.rules())[0] in game.new(0).legal_actions()


def list_captures(state):
    taken = {square_name(square, 8) for square, cell in squares(state).items() if cell != "."}
    return [action for action in state.legal_actions() if action[4:6] in taken]


def test_the_reference_beats_a_player_that_always_captures():
    assert (
        list_reference_scores(
            "Crusade", lambda state, draws: draws.choice(list_captures(state) or state.legal_actions()), 6
        )
        == [1] * 6
    )


@pytest.mark.parametrize("name", arena.make("Crusade").list_shortcuts())
def test_the_reference_beats_each_shortcut(name):
    assert list_reference_scores("Crusade", play_shortcut("Crusade", name), 2) == [1] * 2


def test_the_shortcuts_leap_towards_the_right_side():
    start = arena.make("Crusade").new(0)
    forward = arena.make("Crusade").list_shortcuts()["leap to the farthest rank"]
    chosen = [forward(state.legal_actions(), state.player) for state in (start, after(start, "[b1 c3]"))]
    assert [{action[5] for action in each} for each in chosen] == [{"4"}, {"5"}]


def test_on_the_last_move_the_reference_takes_any_piece_that_it_can():
    for seed in range(5):
        state = arena.make("Crusade:opening_moves=39").new(seed)
        assert list_reference_actions("Crusade", state) == list(list_captures(state) or state.legal_actions())
