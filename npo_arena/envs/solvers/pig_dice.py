"""Pig by backward induction over the turns that are left. A need is the points that a player still lacks."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

MOST_NEED = 100  # The table's time grows with the cube of this.
_SETTLED = 1e-14
_MEAN, _DEVIATION = 8.1, 11.0  # Of the points of a turn that holds at 20.


def compute_values(need: int, other_need: int, total: int, later_turns: int) -> tuple[float, float]:
    """The mover's expected score after a roll and after a hold. It is exact if neither need is above `MOST_NEED`."""
    if max(need, other_need) > MOST_NEED:
        return _solve_turn(need, total, lambda left: _estimate(left, other_need, later_turns))
    tables = _build_tables()
    theirs = tables[min(later_turns, len(tables) - 1)][other_need - 1].tolist()
    return _solve_turn(need, total, lambda left: -theirs[left - 1])


def _solve_turn(need: int, total: int, end_turn: Callable[[int], float]) -> tuple[float, float]:
    """`end_turn` gives the value of passing the die with this need."""
    bust, best = end_turn(need), [1.0] * 6  # For the next six turn totals.
    for reached in range(need - 1, total - 1, -1):
        roll, hold = (bust + sum(best[1:])) / 6, end_turn(need - reached)
        best = [max(roll, hold), *best[:5]]
    return roll, hold


def _estimate(need: int, other_need: int, later_turns: int) -> float:
    """The value of passing the die, from the lead and how far it may yet swing."""
    if not later_turns:
        return float(np.sign(other_need - need))
    turns = min(later_turns, 2 * min(need, other_need) / _MEAN + 1)
    extra_turns = later_turns % 2 if turns == later_turns else 0.5  # The opponent's, on average.
    lead = other_need - need - _MEAN * extra_turns
    return lead / math.hypot(lead, _DEVIATION * math.sqrt(turns))


@lru_cache(maxsize=1)
def _build_tables() -> list[NDArray[np.float64]]:
    """By turns left, the mover's value at the start of a turn, at [its need - 1, the other's need - 1].

    A turn never widens the gap between two tables. So once two in a row agree, the last one stands for all later ones,
    with an error of at most `_SETTLED` for each further turn.
    """
    needs = np.arange(MOST_NEED, dtype=np.float64)
    tables = [np.sign(needs - needs[:, None])]
    while len(tables) < 2 or np.abs(tables[-1] - tables[-2]).max() > _SETTLED:
        tables.append(_add_turn(tables[-1]))
    return tables


def _add_turn(later: NDArray[np.float64]) -> NDArray[np.float64]:
    """As `_solve_turn`, for all needs at once."""
    end_turn, start = np.ascontiguousarray(-later.T), np.empty_like(later)
    best = [np.ones_like(later)] * 6
    for left in range(MOST_NEED):  # Rows are the needs at the start of the turn that are at least what is left.
        roll = sum((each[left - MOST_NEED :] for each in best[1:]), end_turn[left:]) / 6
        start[left] = roll[0]
        best = [np.maximum(roll, end_turn[left]), *best[:5]]
    return start
