"""Retrograde analysis of small games in which two players take turns to claim a cell, until one holds a winning set.

A set of cells is a bit mask. Positions with equally many stones form a layer: a row for each set of taken cells, and a
column for each pattern, whose bits say which of those cells belong to the player who moved last.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

type _Numbers = NDArray[np.signedinteger]

MOST_CELLS = 16  # Ten million positions, kept in 30 MB.
_WIN = 1000  # Prospects are whole numbers, so that symmetric moves tie exactly and every machine plays alike.
_ROWS = 256  # So many rows are solved at a time, to save memory.


class PlacementTable:
    """Every position's value and prospect, for the player who moved last.

    A value is that of best play: 0 for a draw, and further from 0 the sooner the game is won or lost. A prospect is
    the expected score against a fallible opponent, who moves at random half of the time and otherwise makes no error.
    """

    def __init__(self, cells: int, has_won: Callable[[int], bool], margin: float) -> None:
        """Prospects within `margin` of the best count as equal, which keeps play varied."""
        self._cells, self._margin = cells, round(margin * _WIN)
        sizes = np.bitwise_count(np.arange(1 << cells))
        self._masks = [np.flatnonzero(sizes == size) for size in range(cells + 1)]
        self._ranks = np.zeros(1 << cells, np.int32)  # Each mask's place among those of its size.
        for masks in self._masks:
            self._ranks[masks] = np.arange(len(masks))
        self._values: dict[int, _Numbers] = {}
        self._prospects: dict[int, _Numbers] = {}
        self._solve(np.array([has_won(mask) for mask in range(1 << cells)]))

    def compute_values(self, own: int, other: int, cells: Sequence[int]) -> list[float]:
        """The mover's final score under best play, after each of these moves."""
        return [float(np.sign(self._look_up(self._values, own | 1 << cell, other))) for cell in cells]

    def find_best_cells(self, own: int, other: int, cells: Sequence[int]) -> list[int]:
        """The quickest wins. Where there is none, the moves that lose no value and have the best prospects."""
        values = {cell: self._look_up(self._values, own | 1 << cell, other) for cell in cells}
        if (best := max(values.values())) > 0:
            return [cell for cell in cells if values[cell] == best]
        sound = [cell for cell in cells if best < 0 or values[cell] == 0]
        prospects = {cell: self._look_up(self._prospects, own | 1 << cell, other) for cell in sound}
        least = max(prospects.values()) - self._margin
        return [cell for cell in sound if prospects[cell] >= least]

    def _look_up(self, layers: dict[int, _Numbers], last_mover: int, other: int) -> int:
        taken = [cell for cell in range(self._cells) if (last_mover | other) >> cell & 1]
        pattern = sum((last_mover >> cell & 1) << place for place, cell in enumerate(taken))
        return int(layers[len(taken)][self._ranks[last_mover | other], self._ranks[pattern]])

    def _solve(self, is_winning: NDArray[np.bool_]) -> None:
        reversed_prospects: _Numbers = np.zeros(0, np.int16)  # Those of a last mover who is the fallible player.
        for stones in range(self._cells, 0, -1):
            patterns = self._masks[(stones + 1) // 2]
            taken, patterns, free = self._masks[stones], patterns[patterns < 1 << stones], self._cells - stones
            layer = np.zeros((3, len(taken), len(patterns)), np.int16)
            for rows in (slice(first, first + _ROWS) for first in range(0, len(taken), _ROWS)):
                if free:
                    children = self._list_children(taken[rows], patterns, stones)
                    layer[:, rows] = self._back_up(children, stones + 1, reversed_prospects)
                is_won = is_winning[self._list_last_movers_stones(taken[rows], patterns, stones)]
                np.copyto(layer[:, rows], np.array([free + 1, _WIN, _WIN], np.int16)[:, None, None], where=is_won)
            values, prospects, reversed_prospects = layer
            self._values[stones], self._prospects[stones] = values.astype(np.int8), prospects.copy()

    def _back_up(self, children: _Numbers, stones: int, reversed_prospects: _Numbers) -> list[_Numbers]:
        """Values, prospects and reversed prospects, from those of the children, which have this many stones."""
        values, replies = self._values[stones].take(children), reversed_prospects.take(children)
        best = values.max(axis=0)
        is_sound = np.sign(values) == np.sign(best)
        at_random = replies.sum(axis=0, dtype=np.int16) // len(children)
        without_error = (replies * is_sound).sum(axis=0, dtype=np.int16) // is_sound.sum(axis=0, dtype=np.int16)
        chosen = (self._prospects[stones].take(children) - np.int16(3 * _WIN) * ~is_sound).max(axis=0)
        return [-best, -(at_random + without_error) // 2, -chosen]

    def _list_last_movers_stones(self, taken: _Numbers, patterns: _Numbers, stones: int) -> _Numbers:
        cells = _list_cells(taken, self._cells)
        owned = patterns >> np.arange(stones)[:, None] & 1
        masks = (1 << cells).astype(np.float32) @ owned.astype(np.float32)  # Exact, and quicker than with integers.
        return np.asarray(masks, np.int32)

    def _list_children(self, taken: _Numbers, patterns: _Numbers, stones: int) -> _Numbers:
        """For each move, row and column: the index, in the flattened next layer, of the position that it leads to."""
        free = _list_cells(~taken, self._cells).T
        places, movers = np.arange(stones + 1)[:, None], patterns ^ (1 << stones) - 1
        columns = self._ranks[(movers >> places << 1 | 1) << places | movers & (1 << places) - 1]
        children: _Numbers = columns[free - np.arange(len(free))[:, None]]  # By the number of stones before the cell.
        children += self._ranks[taken | 1 << free][:, :, None] * self._values[stones + 1].shape[1]
        return children


def find_urgent_cells(own: int, other: int, cells: Sequence[int], has_won: Callable[[int], bool]) -> Sequence[int]:
    """The cells that win at once, else those on which the opponent would, else all."""
    for stones in (own, other):
        if winning := [cell for cell in cells if has_won(stones | 1 << cell)]:
            return winning
    return cells


def _list_cells(masks: _Numbers, cells: int) -> _Numbers:
    """A row of cells for each of these masks of one size."""
    return np.nonzero(masks[:, None] >> np.arange(cells) & 1)[1].reshape(len(masks), -1)
