import pytest

import npo_arena as arena
from npo_arena.envs.solvers.alpha_beta import WIN
from npo_arena.envs.solvers.breakthrough import _build_board
from support.boards import expect, random_turns, set_up, square_name, squares
from support.games import FIRST_WINS, WINS, play
from support.references import list_reference_actions, list_reference_scores, play_shortcut


@pytest.mark.parametrize(("size", "games"), [(5, 15), (10, 1)])
def test_breakthrough_steps_straight_and_captures_diagonally(size, games):
    for seed in range(games):
        for mover, _, state in random_turns(f"Breakthrough:board_size={size}", seed):
            board, ahead = squares(state), (1, -1)[mover]
            moves = [
                f"[{square_name((r, c), size)}{square_name(to, size)}]"
                for r, c in board
                for side in (-1, 0, 1)
                if board[r, c] == "BW"[mover]
                and board.get(to := (r + ahead, c + side)) == ("WB"[mover] if side else ".")
            ]
            arrived = any(board[(0, size - 1)[mover], c] == "WB"[mover] for c in range(size))
            expect(state, WINS[mover] if arrived or not moves else None, 1 - mover, moves)


def test_a_blocked_player_loses_breakthrough():
    state = set_up("Breakthrough:board_size=5", "..... W.... ..... B.... .....")  # Rank 1 comes first.
    expect(play(state, "[a2a3]"), FIRST_WINS)


@pytest.mark.parametrize("size", [5, 8, 16])
def test_the_references_bitboards_follow_the_game(size):
    board, expected = _build_board(size), None
    for mover, _, state in random_turns(f"Breakthrough:board_size={size}", seed=size):
        bits = {1 << (size - 1 - r) * board.width + c: cell for (r, c), cell in squares(state).items()}
        white, black = (sum(bit for bit, cell in bits.items() if cell == side) for side in "WB")
        position = white, black, mover == 1
        assert expected is None or position in expected
        expected = list(board.expand(position))
        assert len(set(expected)) == len(state.legal_actions())
        assert (board.evaluate(position) == -WIN) == (state.player is None)


def test_the_reference_stops_a_piece_that_is_about_to_arrive():
    state = set_up("Breakthrough:board_size=5", "W.... .B... ....W ..... B....")
    assert list_reference_actions("Breakthrough:board_size=5", state) == ["[a1b2]"]


@pytest.mark.parametrize("name", arena.make("Breakthrough").list_shortcuts())
def test_the_reference_beats_each_shortcut(name):
    assert list_reference_scores("Breakthrough", play_shortcut("Breakthrough", name), 2) == [1] * 2


def test_the_shortcuts_read_ranks_of_two_digits():
    shortcuts = arena.make("Breakthrough:board_size=12").list_shortcuts()
    actions = ["[a2a3]", "[b5c6]", "[d9d10]"]
    assert shortcuts["push the foremost piece"](actions, 0) == ["[d9d10]"]
    assert shortcuts["capture, or push the rearmost piece"](actions, 0) == ["[b5c6]"]
    assert shortcuts["capture, or push the rearmost piece"](["[a2a1]", "[b11c10]"], 1) == ["[a2a1]"]


def test_the_careless_player_takes_a_free_piece_and_steps_into_no_capture():
    game = arena.make(spec := "Breakthrough:board_size=5")
    for rows, expected in (
        ("W...W ..... .B... ..... ....B", ["[e1e2]"]),
        ("....W W.... .B... ..... ....B", ["[a2b3]"]),
    ):
        state = set_up(spec, rows)
        assert game.find_careless_actions(state.observe(0), state.legal_actions()) == expected
