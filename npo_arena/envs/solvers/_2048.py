"""Expectimax for 2048, on a board of any size. What is worked out for a row is kept, as rows recur all the time."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

type Row = tuple[int, ...]  # 0 is an empty cell.
type Board = tuple[Row, ...]

_KEPT_ROWS = 2**16
_EMPTY_CELL, _MERGE, _DISORDER, _BULK = 300, 300, 1, 0.25  # The weights of a row's rating.
_LOST = -1e9
_CROWDED, _ROOMY = 2, 8  # In empty cells: up to the first it looks three moves ahead, and from the second only one.
_FOURS = 0.1  # The share of the new tiles that are 4s.


def rate_moves(board: Board, actions: Sequence[str], target: int) -> list[float]:
    """The expected rating of the board a few moves after each action."""
    columns = _transpose(board)
    slides = {
        "[Up]": (_slide_left, columns),
        "[Down]": (_slide_right, columns),
        "[Left]": (_slide_left, board),
        "[Right]": (_slide_right, board),
    }
    # A board and its transpose are worth the same, so the columns are never turned back into rows.
    boards = [tuple(map(*slides[action])) for action in actions]
    if any(wins := [float(any(target in row for row in after)) for after in boards]):
        return wins
    room = max(sum(row.count(0) for row in after) for after in boards)
    depth = 2 if room <= _CROWDED else 1 if room < _ROOMY else 0
    return [_rate_before_new_tile(after, depth) for after in boards]


def _rate_before_new_tile(board: Board, depth: int) -> float:
    if not depth:
        return sum(map(_rate_row, board)) + sum(map(_rate_row, zip(*board, strict=False)))
    empty = [(r, c) for r, row in enumerate(board) for c, tile in enumerate(row) if not tile]
    tiles = ((2, 1 - _FOURS), (4, _FOURS)) if len(empty) <= _CROWDED else ((2, 1.0),)  # With room, a 4 matters little.
    total = 0.0
    for r, c in empty:
        for tile, chance in tiles:
            row = (*board[r][:c], tile, *board[r][c + 1 :])
            total += chance * _rate_best_move((*board[:r], row, *board[r + 1 :]), depth - 1)
    return total / len(empty)


def _rate_best_move(board: Board, depth: int) -> float:
    ratings = [
        _rate_before_new_tile(after, depth)
        for rows in (board, _transpose(board))
        for slide in (_slide_left, _slide_right)
        if (after := tuple(map(slide, rows))) != rows
    ]
    return max(ratings) if ratings else _LOST


def _transpose(board: Board) -> Board:
    return tuple(zip(*board, strict=False))


@lru_cache(maxsize=_KEPT_ROWS)
def _slide_left(row: Row) -> Row:
    waiting, slid = [tile for tile in row if tile], []
    while waiting:
        tile = waiting.pop(0)
        slid.append(tile + waiting.pop(0) if waiting[:1] == [tile] else tile)
    return (*slid, *[0] * (len(row) - len(slid)))


@lru_cache(maxsize=_KEPT_ROWS)
def _slide_right(row: Row) -> Row:
    return _slide_left(row[::-1])[::-1]


@lru_cache(maxsize=_KEPT_ROWS)
def _rate_row(row: Row) -> float:
    """A good row has room, tiles that can merge, few large tiles, and its tiles in order of size."""
    ranks = [max(tile.bit_length() - 1, 0) for tile in row]
    steps = [right**4 - left**4 for left, right in pairwise(ranks)]
    disorder = min(sum(step for step in steps if step > 0), -sum(step for step in steps if step < 0))
    merges = sum(left == right for left, right in pairwise(filter(None, row)))
    bulk: float = sum(rank**3.5 for rank in ranks)
    return _EMPTY_CELL * row.count(0) + _MERGE * merges - _DISORDER * disorder - _BULK * bulk
