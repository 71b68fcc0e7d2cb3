"""Lights Out as linear algebra over two elements. A set of lights or of presses has one bit a cell, row by row."""

from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

type _Sets = NDArray[np.uint32]

LARGEST_EXACT_SIZE = 5
_FEW = 6  # With more presses than this to spare, any board up to that size can be left with at most this many lights.


@cache
def list_effects(size: int) -> tuple[int, ...]:
    """The lights that each press switches."""
    cells = list(product(range(size), repeat=2))
    return tuple(sum(1 << y * size + x for y, x in cells if abs(y - r) + abs(x - c) <= 1) for r, c in cells)


def list_solutions(size: int, lights: int) -> list[int]:
    """Every set of presses that switches these lights off. Scrambling by presses leaves at least one."""
    pivots, idle_sets = _eliminate(size)
    solution = 0
    for pivot, effect, presses in pivots:
        if lights & pivot:
            lights, solution = lights ^ effect, solution ^ presses
    return [solution ^ idle for idle in idle_sets]


def count_fewest_lights(size: int, lights: int, moves_left: int) -> list[int]:
    """For each first press, the fewest lights that can be on at the end. Every move must be used, unless none is on.

    The best ending needs few presses or leaves few lights, so only those two kinds are tried.
    """
    cells, (few_presses, effects), (quiet_presses, quiet_lit) = size * size, _list_few(size), _list_quiet(size)
    if moves_left <= _FEW:
        presses, lit = few_presses, np.bitwise_count(effects ^ lights)
    else:
        presses, lit = quiet_presses ^ list_solutions(size, lights)[0], quiet_lit
    spare = min(moves_left, cells + 2) - np.bitwise_count(presses).astype(np.int8)
    is_possible = (spare >= 0) & ((spare & 1 == 0) | (lit == 0))  # Moves are wasted in pairs, on one cell.
    firsts = np.where(spare >= 2, np.uint32(2**cells - 1), presses)[is_possible]
    lit, fewest = lit[is_possible], dict[int, int]()
    for count in range(cells + 1):
        reached = int(np.bitwise_or.reduce(firsts[lit == count]))
        fewest = {cell: count for cell in range(cells) if reached >> cell & 1} | fewest
        if len(fewest) == cells:
            break
    return [fewest[cell] for cell in range(cells)]


@cache
def _eliminate(size: int) -> tuple[list[tuple[int, int, int]], list[int]]:
    """Gaussian elimination: each pivot with an effect and its presses, and all sets of presses that have no effect."""
    pivots, idle_sets = list[tuple[int, int, int]](), [0]
    for cell, effect in enumerate(list_effects(size)):
        presses = 1 << cell
        for pivot, other_effect, other_presses in pivots:
            if effect & pivot:
                effect, presses = effect ^ other_effect, presses ^ other_presses
        if effect:
            pivots.append((effect & -effect, effect, presses))
        else:
            idle_sets += [idle ^ presses for idle in idle_sets]
    return pivots, idle_sets


@cache
def _list_few(size: int) -> tuple[_Sets, _Sets]:
    """Every set of few cells, and the effect of pressing it."""
    sets, effects = np.zeros(1, np.uint32), np.zeros(1, np.uint32)
    for cell, effect in enumerate(list_effects(size)):
        has_room = np.bitwise_count(sets) < _FEW
        sets, effects = np.append(sets, sets[has_room] | 1 << cell), np.append(effects, effects[has_room] ^ effect)
    return sets, effects


@cache
def _list_quiet(size: int) -> tuple[_Sets, NDArray[np.uint8]]:
    """Every set of presses that switches few lights, and how many."""
    (pivots, idle_sets), (lights, _) = _eliminate(size), _list_few(size)
    rest, solutions = lights.copy(), np.zeros_like(lights)
    for pivot, effect, presses in pivots:
        has_pivot = rest & pivot != 0
        rest[has_pivot] ^= effect
        solutions[has_pivot] ^= presses
    solutions, counts = solutions[rest == 0], np.bitwise_count(lights[rest == 0])
    return np.concatenate([solutions ^ idle for idle in idle_sets]), np.tile(counts, len(idle_sets))
