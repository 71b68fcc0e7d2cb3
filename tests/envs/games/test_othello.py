import random
import re

import pytest
import textarena

import npo_arena as arena
from npo_arena.envs.playout import random_play
from support.boards import AROUND, expect, random_turns, squares
from support.games import DRAW, WINS, after, shown
from support.references import list_reference_actions


def othello_moves(board, player):
    for r, c in board:
        rays = ("".join(board.get((r + i * dr, c + i * dc), "") for i in range(16)) for dr, dc in AROUND)
        if board[r, c] == "." and any(re.match((r"\.W+B", r"\.B+W")[player], ray) for ray in rays):
            yield f"[{r} {c}]"


def test_othello_skips_a_player_with_no_move_and_counts_the_discs():
    skips = 0
    for size, seed in [(4, seed) for seed in range(12)] + [(6, 0)]:
        for mover, _, state in random_turns(f"Othello:board_size={size}", seed):
            board = squares(state)
            black, white = map(list(board.values()).count, "BW")
            assert f"B {black}, W {white}." in shown(state)
            if moves := list(othello_moves(board, 1 - mover)):
                expect(state, None, 1 - mover, moves)
            elif moves := list(othello_moves(board, mover)):
                expect(state, None, mover, moves)
                skips += 1
            else:
                expect(state, DRAW if black == white else WINS[white > black])
    assert skips


def test_othello_plays_two_digit_cells_where_they_are_named():
    played = set()
    for mover, action, state in random_turns("Othello:board_size=12", 0):
        played.add(cell := tuple(map(int, action.strip("[]").split())))
        assert squares(state)[cell] == "BW"[mover]
    assert {(1, 11), (11, 1)} <= played


def test_othello_refuses_an_odd_board():
    with pytest.raises(arena.UsageError, match="multiple of 2"):
        arena.make("Othello:board_size=7")


@pytest.mark.parametrize(("size", "games"), [(4, 40), (6, 6), (8, 3), (10, 1), (16, 1)])
def test_the_bitboards_play_as_textarenas_own_rules(size, games):
    for seed in range(games):
        state, raw = arena.make("Othello", board_size=size).new(seed), textarena.make("Othello-v0-raw", board_size=size)
        raw.reset(num_players=2)
        for action in random_play(state, seed):
            if not raw.state.game_state["valid_moves"]:
                raw.step("[pass]")
            assert (raw.state.done, raw.state.current_player_id, raw.board) == (False, state.player, state._env.board)
            assert tuple(f"[{r} {c}]" for r, c in raw.state.game_state["valid_moves"]) == state.legal_actions()
            raw.step(action)
        assert (raw.board, raw.state.rewards) == (state._env.board, dict(enumerate(state.scores())))


def solve(state, player):
    if state.player is None:
        return state.scores()[player]
    return (max if state.player == player else min)(solve(after(state, move), player) for move in state.legal_actions())


@pytest.mark.parametrize(("size", "games"), [(4, 30), (8, 10), (12, 2)])
def test_the_reference_plays_the_last_three_cells_perfectly(size, games):
    game, choices = arena.make("Othello", board_size=size), 0
    for seed in range(games):
        for _ in random_play(state := game.new(seed), seed):
            if sum(row.count("") for row in state._env.board) <= 3:
                values = {action: solve(after(state, action), state.player) for action in state.legal_actions()}
                assert {values[action] for action in list_reference_actions(game, state)} == {max(values.values())}
                choices += len(set(values.values())) > 1
    assert choices or size == 12


def test_the_reference_beats_fixed_square_weights_from_both_seats():
    game, scores = arena.make("Othello"), []
    weights = game.list_shortcuts()["fixed square weights"]
    assert weights(["[1 6]", "[7 0]", "[0 2]", "[7 7]"], 0) == ["[7 0]", "[7 7]"]
    for seed in range(8):
        state, draws, seat = game.new(seed), random.Random(seed), seed % 2
        while state.player is not None:
            is_own = state.player == seat
            state.apply(
                draws.choice(list_reference_actions(game, state) if is_own else weights(state.legal_actions(), 0))
            )
        scores.append(state.scores()[seat])
    assert scores.count(1) >= 7
