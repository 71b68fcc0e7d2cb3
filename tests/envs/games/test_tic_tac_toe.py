import pytest

import npo_arena as arena
from npo_arena.envs.scripted_play import prefer
from support.boards import marks
from support.games import DRAW, FIRST_WINS, SECOND_WINS, after_moves, final_scores, shown
from support.references import check_against_brute_force, draw_from, list_opponents, list_reference_scores


@pytest.mark.parametrize(
    ("cells", "scores"), [("0314", None), ("03142", FIRST_WINS), ("021486", SECOND_WINS), ("041263578", DRAW)]
)
def test_a_line_wins_tic_tac_toe_and_a_full_board_without_one_draws(cells, scores):
    assert final_scores(after_moves("TicTacToe", *cells)) == scores


def test_tic_tac_toe_shows_no_number_among_its_marks():
    state = after_moves("TicTacToe", 0, 4, 5)
    assert shown(state, 1) == "You are X.\nO . .\n. X O\n. . .\nO: 0, 5\nX: 4\nFree: 1, 2, 3, 6, 7, 8"
    assert marks(after_moves("TicTacToe")) == list("012345678")
    assert "\n0 1 2\n3 4 5\n6 7 8\n" in state.observe(1)


def test_tic_tac_toes_values_are_those_of_brute_force():
    starts = [after_moves("TicTacToe", *cells) for cells in ("041", "178", "402")]
    assert check_against_brute_force(arena.make("TicTacToe"), starts) > 300


@pytest.mark.parametrize(
    ("cells", "sound", "chosen"),
    [
        ("", "012345678", "02468"),
        ("0", "4", "4"),
        ("4", "0268", "0268"),
        ("048", "1357", "1357"),
        ("0142", "3568", "8"),  # The other wins take longer.
    ],
)
def test_the_tic_tac_toe_reference_knows_the_openings_and_wins_at_once(cells, sound, chosen):
    game, state = arena.make("TicTacToe"), after_moves("TicTacToe", *cells)
    observation, actions = state.observe(state.player), state.legal_actions()
    values = game.compute_exact_values(observation, actions)
    assert "".join(action[1] for action, value in zip(actions, values, strict=True) if value == max(values)) == sound
    assert "".join(action[1] for action in game.find_reference_actions(observation, actions, None)) == chosen


def test_the_tic_tac_toe_reference_never_loses_and_beats_every_shortcut():
    game = arena.make("TicTacToe")
    for opponent in [*list_opponents(game), draw_from(prefer(*(f"[{cell}]" for cell in "408261735")))]:
        scores = list_reference_scores(game, opponent, 40)
        assert min(scores) >= 0
        assert sum(scores) >= 15


@pytest.mark.parametrize(("cells", "chosen"), [("0", "12345678"), ("031", "2"), ("0314", "2"), ("03184", "27")])
def test_the_careless_tic_tac_toe_player_takes_a_win_else_blocks_one_else_plays_anywhere(cells, chosen):
    game, state = arena.make("TicTacToe"), after_moves("TicTacToe", *cells)
    actions = game.find_careless_actions(state.observe(state.player), state.legal_actions())
    assert "".join(action[1] for action in actions) == chosen
