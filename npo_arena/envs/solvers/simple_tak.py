"""SimpleTak's paths on bit masks, with a table for small boards and a search for the others."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from npo_arena.envs.solvers.alpha_beta import WIN, find_best_actions
from npo_arena.envs.solvers.placement import PlacementTable

type _Position = tuple[int, int]  # The mover's stones and the opponent's.

_MARGIN = 0.05  # With less variety, one fixed order of the cells always draws against the reference.
_NODES = 600
_LAST_STONE = WIN // 100  # The worth of a path that lacks one stone.


class Board:
    """A square board. A set of cells is a bit mask, row by row."""

    def __init__(self, size: int) -> None:
        self._size, self._all = size, (1 << size * size) - 1
        top, self._left = (1 << size) - 1, sum(1 << size * row for row in range(size))
        self._right = self._left << size - 1
        self._opposite_edges = (top, top << size * (size - 1)), (self._left, self._right)
        self._from_centre = sorted(
            range(size * size), key=lambda cell: sum(abs(2 * each - size + 1) for each in divmod(cell, size))
        )

    @cached_property
    def table(self) -> PlacementTable:
        return PlacementTable(self._size**2, self.has_path, _MARGIN)

    def find_best_cells(self, own: int, other: int, cells: Sequence[int]) -> list[int]:
        """The best of these moves, as far as a short search can tell."""
        after = {str(cell): (other, own | 1 << cell) for cell in cells}
        return list(map(int, find_best_actions(after, self._expand, self._evaluate, _NODES)))

    def _expand(self, position: _Position) -> Iterator[_Position]:
        own, other = position
        if not self.has_path(other):
            yield from ((other, own | 1 << cell) for cell in self._from_centre if not (own | other) >> cell & 1)

    def _evaluate(self, position: _Position) -> int:
        """Each direction counts for more, the fewer stones its shortest path lacks."""
        own, other = position
        if 0 in (others_gaps := list(self._count_missing(other, own))):
            return -WIN
        if 1 in (own_gaps := list(self._count_missing(own, other))):
            return WIN
        return sum(_LAST_STONE // gap for gap in own_gaps) - sum(_LAST_STONE // gap for gap in others_gaps)

    def _count_missing(self, own: int, other: int) -> Iterator[int]:
        """For each direction that is still open, the fewest stones that would complete a path."""
        for first, last in self._opposite_edges:
            reached, missing = self._flood(first & own, own), 0
            while not reached & last:
                if (further := self._flood((self._spread(reached) | first) & ~other, own)) == reached:
                    break
                reached, missing = further, missing + 1
            else:
                yield missing

    def has_path(self, stones: int) -> bool:
        return any(self._flood(first & stones, stones) & last for first, last in self._opposite_edges)

    def _flood(self, cells: int, stones: int) -> int:
        """The cells, with all of these stones that are joined to them."""
        while (joined := cells | self._spread(cells) & stones) != cells:
            cells = joined
        return cells

    def _spread(self, cells: int) -> int:
        sideways = (cells & ~self._right) << 1 | (cells & ~self._left) >> 1
        return (cells | sideways | cells << self._size | cells >> self._size) & self._all


find_board = cache(Board)  # So that each size's table is built once.
