"""Where a fleet can lie, given the answers to the shots. A berth is a place for one ship."""

from collections.abc import Mapping, Set
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

type Cell = tuple[int, int]
type Ship = frozenset[Cell]
type Hits = Mapping[Cell, bool]  # In order: a cell hit, and whether that sank a ship.

LENGTHS = (5, 4, 3, 3, 2)  # In the order in which they are laid.
_LISTED_SIZE = 5  # The next grid has millions of fleets.
_FITTING_STEPS = 30


def list_berths(size: int, length: int, hits: Hits, misses: Set[Cell]) -> list[Ship]:
    """Where a ship of this length can lie, whatever the others do."""
    return [ship for ship in _list_all_berths(size, length) if _fits(ship, hits, misses)]


def compute_hit_chances(size: int, hits: Hits, misses: Set[Cell]) -> NDArray[np.float64]:
    """By row and column. They are exact on the smallest grid, and estimated on others."""
    fitting = [np.array([_fits(ship, hits, misses) for ship in _list_all_berths(size, each)]) for each in LENGTHS]
    covers = [_build_cover(size, length) for length in LENGTHS]
    hit_cells = [row * size + column for row, column in hits]
    weigh = _weigh_by_fleets if size == _LISTED_SIZE else _weigh_apart
    weights = weigh(fitting, [cover[:, hit_cells] for cover in covers])
    chances = np.sum([each @ cover for each, cover in zip(weights, covers, strict=True)], axis=0)
    return np.reshape(np.minimum(chances, 1.0), (size, size))


def _fits(ship: Ship, hits: Hits, misses: Set[Cell]) -> bool:
    if not ship.isdisjoint(misses):
        return False
    sinkings = [sunk for cell, sunk in hits.items() if cell in ship]
    return sinkings == [count == len(ship) for count in range(1, len(sinkings) + 1)]


def _weigh_by_fleets(fitting: list[NDArray[np.bool_]], on_hits: list[NDArray[np.bool_]]) -> list[NDArray[np.float64]]:
    """For each ship, the chance of each berth, from all the fleets that give the same answers."""
    fleets, chances = _list_fleets()
    # A berth that does not fit spoils the count of the hits that its fleet covers.
    counts = [np.where(fits, cover.sum(1), -sum(LENGTHS)) for fits, cover in zip(fitting, on_hits, strict=True)]
    covered = sum(count[berths] for count, berths in zip(counts, fleets, strict=True))
    kept = np.flatnonzero(covered == on_hits[0].shape[1])
    fleets, chances = fleets.take(kept, axis=1), chances[kept] / chances[kept].sum()
    return [np.bincount(berths, chances, len(fits)).astype(float) for berths, fits in zip(fleets, fitting, strict=True)]


def _weigh_apart(fitting: list[NDArray[np.bool_]], on_hits: list[NDArray[np.bool_]]) -> list[NDArray[np.float64]]:
    """As if the ships were independent, with the odds scaled until each hit is covered by one ship on average."""
    weights = [fits / fits.sum() for fits in fitting]
    for _ in range(_FITTING_STEPS):
        covered = np.sum([each @ cover for each, cover in zip(weights, on_hits, strict=True)], axis=0)
        steps = -np.log(covered) / 3  # Damped, as a berth covers several hits.
        weights = [each * np.exp(cover @ steps) for each, cover in zip(weights, on_hits, strict=True)]
        weights = [each / each.sum() for each in weights]
    return weights


@lru_cache(maxsize=1)
def _list_fleets() -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Berths by ship and fleet, and each fleet's odds: a ship is laid evenly among the berths that are still free."""
    fleets, chances, taken = np.zeros((0, 1), np.intp), np.ones(1), np.zeros(1, np.int64)
    for length in LENGTHS:
        masks = _build_cover(_LISTED_SIZE, length) @ (1 << np.arange(_LISTED_SIZE**2))
        is_free = (taken[:, None] & masks) == 0
        earlier, berths = is_free.nonzero()
        fleets, taken = np.vstack([fleets[:, earlier], berths]), taken[earlier] | masks[berths]
        chances = chances[earlier] / is_free.sum(1)[earlier]
    return np.ascontiguousarray(fleets), chances


@lru_cache(maxsize=16)
def _list_all_berths(size: int, length: int) -> list[Ship]:
    starts = [(line, start) for line in range(size) for start in range(size - length + 1)]
    across = [frozenset((line, start + i) for i in range(length)) for line, start in starts]
    return across + [frozenset((c, r) for r, c in ship) for ship in across]


@lru_cache(maxsize=16)
def _build_cover(size: int, length: int) -> NDArray[np.bool_]:
    """Whether each berth covers each cell."""
    cover = np.zeros((len(berths := _list_all_berths(size, length)), size * size), np.bool_)
    for cells, ship in zip(cover, berths, strict=True):
        cells[[row * size + column for row, column in ship]] = True
    return cover
