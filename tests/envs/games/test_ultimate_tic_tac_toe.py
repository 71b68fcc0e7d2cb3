import re

from support.boards import expect, has_line, random_turns
from support.games import DRAW, WINS, shown


def test_ultimate_tic_tac_toe_sends_the_opponent_and_draws_when_a_board_is_nobodys():
    draws_with_a_tied_board = 0
    for seed in range(25):
        boards = [list("012345678") for _ in range(9)]
        for mover, action, state in random_turns("UltimateTicTacToe", seed):
            (board, cell), mark = map(int, action[1::2]), "OX"[mover]
            boards[board][cell] = mark
            if has_line(boards[board], mark):
                boards[board] = [mark] * 9
            rows = [line.split("|") for line in shown(state).splitlines() if "|" in line and "Board" not in line]
            drawn = [" ".join(row[b % 3] for row in rows[b - b % 3 :][:3]).split() for b in range(9)]
            assert drawn == [["." if c.isdigit() else c for c in each] for each in boards]
            owners = [each[0] if len(set(each)) == 1 else "" for each in boards]
            free = [f"[{b} {c}]" for b in range(9) for c in boards[b] if c.isdigit()]
            sent = [move for move in free if move[1] == str(cell)]
            expect(state, WINS[mover] if has_line(owners, mark) else None if free else DRAW, 1 - mover, sent or free)
            assert state.player is None or shown(state).endswith(f"board {cell}." if sent else "any board.")
            lists = re.findall(r"Board (\d)\. O: (.*); X: (.*); Free: (.*)", shown(state))
            assert [f"[{b} {c}]" for b, *_, cells in lists for c in cells.split(", ")] == list(state.legal_actions())
            for b, noughts, crosses, _ in lists:
                assert ["O" if c in noughts else "X" if c in crosses else c for c in "012345678"] == boards[int(b)]
        draws_with_a_tied_board += state.scores() == DRAW and "" in owners
    assert draws_with_a_tied_board
