"""Minesweeper by deduction, and otherwise by counting the layouts of mines that fit the numbers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import product
from math import comb
from typing import NamedTuple

type Cell = tuple[int, int]
type _Needs = tuple[int, int]  # The mines that each clue still lacks, four bits a clue, and those not yet laid at all.

_MOST_STATES = 50_000


class Clue(NamedTuple):
    """So many mines lie among these hidden cells."""

    cells: tuple[Cell, ...]
    mines: int


@lru_cache(maxsize=1024)
def list_neighbours(cell: Cell) -> tuple[Cell, ...]:
    """The eight cells around this one, on the board or not."""
    row, column = cell
    return tuple((row + down, column + right) for down, right in product((-1, 0, 1), repeat=2) if down or right)


def list_clues(numbers: Mapping[Cell, int], hidden: Sequence[Cell]) -> list[Clue]:
    """One clue for each open cell that has a hidden neighbour."""
    around = defaultdict[Cell, list[Cell]](list)
    for cell in hidden:
        for neighbour in list_neighbours(cell):
            if neighbour in numbers:
                around[neighbour].append(cell)
    return [Clue(tuple(cells), numbers[cell]) for cell, cells in around.items()]


def estimate_risks(clues: Sequence[Clue], hidden: Sequence[Cell], mines: int) -> dict[Cell, float]:
    """Each hidden cell's chance of a mine. It is only rough once a cell is seen to be safe, or if there are too many
    layouts to count."""
    risks = dict[Cell, float]()
    while sure := {cell: 1.0 for clue in clues if clue.mines == len(clue.cells) for cell in clue.cells}:
        risks |= sure
        clues = [
            Clue(cells, clue.mines - (len(clue.cells) - len(cells)))
            for clue in clues
            if (cells := tuple(cell for cell in clue.cells if cell not in sure))
        ]
    unknown, mines = [cell for cell in hidden if cell not in risks], mines - len(risks)
    if all(clue.mines for clue in clues) and (exact := _count_layouts(clues, unknown, mines)):
        return risks | exact
    shares = defaultdict[Cell, list[float]](list)
    for clue in clues:
        for cell in clue.cells:
            shares[cell].append(clue.mines / len(clue.cells))
    for cell in unknown:
        seen = shares[cell] or [mines / len(unknown)]
        risks[cell] = max(seen) if all(seen) else 0.0
    return risks


def _count_layouts(clues: Sequence[Clue], unknown: Sequence[Cell], mines: int) -> dict[Cell, float] | None:
    """The exact risks, by a pass forwards and one backwards along the clues' cells. None if that is too much work."""
    clues_at = defaultdict[Cell, list[int]](list)
    for index, clue in enumerate(clues):
        for cell in clue.cells:
            clues_at[cell].append(index)
    edge = list(_walk_edge(clues, clues_at))
    room = [len(clue.cells) for clue in clues]
    ways = Counter({(sum(clue.mines << 4 * index for index, clue in enumerate(clues)), mines): 1})
    steps, states = list[tuple[Cell, Counter[_Needs], int]](), 0
    for cell in edge:
        if (states := states + len(ways)) > _MOST_STATES:
            return None
        mine = sum(1 << 4 * index for index in clues_at[cell])
        steps.append((cell, ways, mine))
        for index in clues_at[cell]:
            room[index] -= 1
        before, ways = ways, Counter()
        for (needs, left), count in before.items():
            lacking = [(needs >> 4 * index & 15, room[index]) for index in clues_at[cell]]
            if all(need <= cells for need, cells in lacking):
                ways[needs, left] += count
            if left and all(need for need, _ in lacking):
                ways[needs - mine, left - 1] += count

    inland = [cell for cell in unknown if cell not in clues_at]
    endings = {(needs, left): comb(len(inland), left) for needs, left in ways}
    total = sum(count * endings[state] for state, count in ways.items())
    mines_inland = sum(count * endings[needs, left] * left for (needs, left), count in ways.items())
    risks = {cell: mines_inland / (total * len(inland)) for cell in inland}
    for cell, ways, mine in reversed(steps):
        mined = {(needs, left): endings.get((needs - mine, left - 1), 0) for needs, left in ways}
        risks[cell] = sum(count * mined[state] for state, count in ways.items()) / total
        endings = {state: mined[state] + endings.get(state, 0) for state in ways}
    return risks


def _walk_edge(clues: Sequence[Clue], clues_at: Mapping[Cell, list[int]]) -> Iterator[Cell]:
    """The clues' cells, with those of one clue close together, so that few clues are unfinished at a time."""
    seen = set[Cell]()
    for first in clues_at:
        queue = [first]
        for cell in queue:
            if cell not in seen:
                seen.add(cell)
                yield cell
                queue += (other for index in clues_at[cell] for other in clues[index].cells)
