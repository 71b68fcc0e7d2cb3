import random
import re

import pytest

import npo_arena as arena
from support.boards import marks
from support.games import DRAW, FIRST_WINS, SECOND_WINS, after_moves, final_scores, shown


def read_cells(state):
    """Each cell's settled mark with its number or, if it is free, the cell's number."""
    settled = {int(cell): mark for mark, cell in re.findall(r"([OX]\d) in (\d)[,.]", shown(state))}
    cells = [settled.get(cell, str(cell)) for cell in range(9)]
    assert [cell[0] for cell in cells] == marks(state)
    return cells


@pytest.mark.parametrize(
    ("moves", "board", "scores"),
    [
        ("1,2 2,5 0,1 0,1", "O3 X4 O1 3 4 X2 6 7 8", None),  # Marks outside the cycle settle too.
        ("0,3 0,3 1,4 1,4 2,5 2,5", "O1 O3 O5 X2 X4 X6 6 7 8", FIRST_WINS),  # Both get a line.
        ("7,8 0,3 0,3 1,4 1,4 2,5 2,5", "X2 X4 X6 O3 O5 O7 6 7 8", SECOND_WINS),
        ("0,1 0,1 2,4 2,4 3,5 3,5 7,8 7,8", "O1 X2 O3 O5 X4 X6 O9 O7 X8", FIRST_WINS),  # The last cell makes a line.
        ("0,1 0,1 2,4 2,4 5,6 5,6 3,8 3,8", "O1 X2 O3 O7 X4 O5 X6 O9 X8", DRAW),
    ],
)
def test_quantum_marks_settle_and_lines_are_ranked(moves, board, scores):
    state = after_moves("QuantumTicTacToe", *moves.split())
    assert (" ".join(read_cells(state)), final_scores(state)) == (board, scores)


def test_no_quantum_mark_is_lost_or_left_in_a_taken_cell():
    for seed in range(60):
        played = []
        state, draws = arena.make("QuantumTicTacToe").new(seed), random.Random(seed)
        while state.player is not None:
            played.append(draws.choice(state.legal_actions()))
            state.apply(played[-1])
            cells = read_cells(state)
            loose = re.findall(r"(\d) in (\d) and (\d)", shown(state))
            assert all(a in cells and b in cells for _, a, b in loose)
            for number, move in enumerate(played, 1):
                homes = [cells[int(move[1])], cells[int(move[3])], *(mark for mark, _, _ in loose)]
                assert homes.count(f"{'XO'[number % 2]}{number}") + homes[2:].count(str(number)) == 1
