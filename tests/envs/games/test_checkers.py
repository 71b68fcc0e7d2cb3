import random
from itertools import product

import pytest

from support.boards import expect, leaps, random_turns, set_up, squares
from support.games import DRAW, SECOND_WINS, WINS, play, play_out, shown


def test_checkers_has_single_compulsory_jumps_and_kings():
    kings = 0
    for seed in range(3):
        for turn, (mover, _, state) in enumerate(random_turns("Checkers:max_turns=200", seed), 1):
            board, moves = squares(state), []
            for (r, c), piece in board.items():
                if piece.upper() == "BR"[mover]:
                    ways = list(product({"r": [-1], "b": [1]}.get(piece, [-1, 1]), (-1, 1)))
                    moves += [f"[{r} {c} {y} {x}]" for y, x in leaps(board, (r, c), "RB"[mover], ways, ways)]
                    kings += piece.isupper()
            moves = [move for move in moves if abs(int(move[1]) - int(move[5])) == 2] or moves
            expect(state, WINS[mover] if not moves else DRAW if turn == 200 else None, 1 - mover, moves)
    assert kings


def test_checkers_is_drawn_at_exactly_its_limit():
    for turn, (_, _, state) in enumerate(random_turns("Checkers:max_turns=4", 0), 1):
        assert shown(state).endswith(f"Moves left: {4 - turn}.")
    assert (turn, state.scores()) == (4, DRAW)


def test_a_blocked_checkers_player_loses_only_on_its_own_turn():
    state = play(set_up("Checkers", ".b...b.. ........ .r...... " + "........ " * 5, "."), "[2 1 1 0]")
    expect(play(state.clone(), "[0 5 1 4]"), SECOND_WINS)
    expect(play(state, "[0 1 1 2]"), None, 0, ["[1 0 0 1]"])


@pytest.mark.parametrize("seat", [0, 1])
def test_checkers_is_not_won_by_moving_only_the_foremost_piece(seat):
    draws = random.Random(0)

    def choose(state):
        return state.legal_actions()[-seat] if state.player == seat else draws.choice(state.legal_actions())

    scores = [play_out("Checkers", choose)[0].scores()[seat] for _ in range(20)]
    assert sum(scores) / len(scores) < 0.4
