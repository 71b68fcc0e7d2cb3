import random
import re

import chess
import pytest

import npo_arena as arena
from npo_arena.envs.solvers.chess import _find_possible_checks
from support.games import shown_lines
from support.references import list_reference_actions, list_reference_scores, play_shortcut


def test_chess_follows_the_chess_library_and_stops_at_its_limit():
    state, real = arena.make("Chess", max_turns=60).new(0), chess.Board()
    while state.player is not None:
        assert {action[1:-1] for action in state.legal_actions()} == {move.uci() for move in real.legal_moves}
        assert re.findall(r"\d: (.*)", "\n".join(shown_lines(state)[2:10])) == str(real).splitlines()
        action = state.legal_actions()[real.ply() * 7 % len(state.legal_actions())]
        state.apply(action)
        real.push_uci(action[1:-1])
    assert (real.ply(), state.scores()) == (60, (0.0, 0.0))


def test_checkmate_on_the_last_allowed_move_is_a_win():
    state = arena.make("Chess", max_turns=4).new(0)
    for action in ("[f2f3]", "[e7e5]", "[g2g4]", "[d8h4]"):
        state.apply(action)
    assert state.scores() == (-1.0, 1.0)


def set_up(fen):
    state = arena.make("Chess").new(0)
    board = state._env.state.game_state["board"] = chess.Board(fen)
    state._env.state.current_player_id = int(not board.turn)
    return state


def list_mates(board):
    return {f"[{move.uci()}]" for move in board.legal_moves if board.san(move).endswith("#")}


def allows_mate(board, action):
    board = board.copy(stack=False)
    board.push_uci(action[1:-1])
    return bool(list_mates(board))


def test_the_reference_neither_misses_nor_allows_a_mate_in_one():
    mates_seen = traps_seen = 0
    for seed in range(3):
        state, board, draws = arena.make("Chess").new(seed), chess.Board(), random.Random(seed)
        while state.player is not None:
            best = list_reference_actions("Chess", state)
            if mates := list_mates(board):
                assert set(best) == mates
                mates_seen += 1
            elif any(allows_mate(board, action) for action in best):
                assert all(allows_mate(board, action) for action in state.legal_actions())
            elif state.player != seed % 2:
                traps_seen += allows_mate(board, state.legal_actions()[0])
            state.apply(action := draws.choice(best if state.player == seed % 2 else state.legal_actions()))
            board.push_uci(action[1:-1])
    assert mates_seen
    assert traps_seen


@pytest.mark.parametrize(
    ("fen", "best"),
    [
        pytest.param("4rkr1/4p1p1/8/8/8/8/8/4K2R w K - 0 1", {"[e1g1]", "[h1f1]"}, id="mate by castling"),
        pytest.param("4k3/8/8/8/3pP3/8/8/K7 b - e3 0 1", {"[d4e3]"}, id="en passant"),
        pytest.param("6nb/5Ppk/6pp/8/8/8/8/K7 w - - 0 1", {"[f7f8n]"}, id="mate by underpromotion"),
        pytest.param("5r1k/6pp/7N/8/8/1Q6/8/7K w - - 0 1", {"[b3g8]"}, id="mate in two"),
    ],
)
def test_the_reference_finds_the_special_moves(fen, best):
    assert set(list_reference_actions("Chess", set_up(fen))) == best


@pytest.mark.parametrize(
    ("fen", "blunder"),
    [
        pytest.param("6k1/2p5/3p4/8/8/8/3Q4/4K3 w - - 0 1", "[d2d6]", id="a guarded pawn"),
        pytest.param("7k/5b2/8/8/2Q5/8/8/K7 w - - 0 1", "[c4f7]", id="stalemate"),
        pytest.param("4r1k1/5ppp/8/n7/8/8/5PPP/R5K1 w - - 0 1", "[a1a5]", id="mate on the back rank"),
    ],
)
def test_the_reference_refuses_a_bait(fen, blunder):
    state = set_up(fen)
    assert blunder in set(state.legal_actions()) - set(list_reference_actions("Chess", state))


def test_the_four_move_mate_mates_from_both_seats():
    follow = play_shortcut("Chess", "the four-move mate")
    for seat, waiting in enumerate((["[a7a6]", "[a6a5]", "[a5a4]"], ["[a2a3]", "[a3a4]", "[a4a5]", "[a5a6]"])):
        state = arena.make("Chess").new(0)
        while state.player is not None:
            state.apply(follow(state, random.Random(0)) if state.player == seat else waiting.pop(0))
        assert state.scores()[seat] == 1
    assert list_reference_scores("Chess", follow, 4) == [1] * 4


@pytest.mark.parametrize(
    "fen",
    [
        pytest.param(chess.STARTING_FEN, id="the start"),
        pytest.param("5k2/8/8/8/8/8/8/4K2R w K - 0 1", id="castling"),
        pytest.param("7k/8/8/4pP2/8/8/1B6/K7 w - e6 0 1", id="en passant"),
        pytest.param("8/PP2kPP1/8/8/8/8/pp2Kpp1/8 w - - 0 1", id="promotion"),
    ],
)
def test_the_possible_checks_hold_every_check(fen):
    board, draws = chess.Board(fen), random.Random(0)
    while board.ply() < 200 and (moves := list(board.legal_moves)):
        assert set(filter(board.gives_check, moves)) <= set(_find_possible_checks(board))
        board.push(draws.choice(moves))
