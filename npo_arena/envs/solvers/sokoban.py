"""Breadth-first search for Sokoban, which narrows to a beam in a large room."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

type Layout = tuple[int, int]  # The player's cell, and one bit for each cell with a box. Cells count row by row.

_SEEN_IN_FULL = 7_500  # The layouts that it meets before it narrows. The default room has at most 7,280.
_BEAM = 500  # The layouts that it then keeps after each move.
_MOST_LAYOUTS = 25_000
_NO_WAY = 100  # The pushes that a box counts for if it can reach no goal.


class Plan(NamedTuple):
    """The most boxes that a search brought onto goals, and in how few moves. It is exact if no search can do better."""

    placed: int
    moves: int
    is_exact: bool


class Room:
    """The walls, goals, boxes and player of a position."""

    def __init__(self, rows: Sequence[Sequence[str]]) -> None:
        signs, self._width = list(chain(*rows)), len(rows[0])
        self._floor, self._goals, self._boxes, player = (
            sum(1 << cell for cell, sign in enumerate(signs) if sign in kinds)
            for kinds in (".O*XP+", "O*+", "X*", "P+")
        )
        self._player, self._steps = player.bit_length() - 1, (-self._width, self._width, -1, 1)

    def plan_after(self, down: int, right: int, moves_left: int) -> Plan:
        """The best that can follow a legal step. Pacing to and fro keeps the boxes where they are until the end."""
        layouts = self._list_next((self._player, self._boxes), [down * self._width + right])
        seen, best, is_exact = set(layouts), (-1, 0), True
        for moves in range(1, moves_left + 1):
            placed = max((boxes & self._goals).bit_count() for _, boxes in layouts)
            if placed == self._goals.bit_count():
                return Plan(placed, moves, is_exact=True)
            best = max(best, (placed, -moves))
            if moves == moves_left:
                break
            if len(seen) > _SEEN_IN_FULL and len(layouts) > _BEAM:
                layouts, is_exact = self._select_promising(layouts), False
            later = dict.fromkeys(each for layout in layouts for each in self._list_next(layout, self._steps))
            layouts = [layout for layout in later if layout not in seen]
            if not layouts or len(seen) > _MOST_LAYOUTS:
                is_exact &= not layouts
                break
            seen.update(layouts)
        return Plan(best[0], -best[1], is_exact)

    def _list_next(self, layout: Layout, steps: Sequence[int]) -> list[Layout]:
        (player, boxes), layouts = layout, []
        free = self._floor & ~boxes
        for step in steps:
            if free >> (cell := player + step) & 1:
                layouts.append((cell, boxes))
            elif boxes >> cell & 1 and free >> (cell + step) & 1:
                layouts.append((cell, boxes ^ (1 << cell) ^ (1 << (cell + step))))
        return layouts

    def _select_promising(self, layouts: list[Layout]) -> list[Layout]:
        """Those whose boxes are the fewest pushes from goals, with a free goal counting as one more."""
        rings = list(self._list_rings())
        costs = {
            boxes: sum(pushes * (boxes & ring).bit_count() for pushes, ring in rings)
            + (self._goals & ~boxes).bit_count()
            for boxes in {boxes for _, boxes in layouts}
        }
        return sorted(layouts, key=lambda layout: costs[layout[1]])[:_BEAM]

    def _list_rings(self) -> Iterator[tuple[int, int]]:
        """Each number of pushes, with the cells from which a lone box needs that many to reach a goal."""
        floor, ring, rest, pushes = self._floor, self._goals, self._floor, 0
        while ring:
            yield pushes, ring
            rest, pulled = rest & ~ring, 0
            for step in (1, self._width):
                pulled |= (ring << step) & (floor >> step) | (ring >> step) & (floor << step)
            ring, pushes = pulled & rest, pushes + 1
        yield _NO_WAY, rest
