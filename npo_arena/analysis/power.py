"""How many boards it takes to detect a gain, by simulating the verdict itself."""

from bisect import bisect_left

import numpy as np
from numpy.typing import NDArray

from npo_arena.analysis.paired import compute_ends, floor_variance

type Histogram = tuple[tuple[float, int], ...]
"""Each value, with the number of boards that have it."""

_POWER, _TRIALS, _MOST_BOARDS = 0.8, 4000, 10**10
_BINS_IN_DEVIATION = 4


def bin_differences(differences: NDArray[np.float64]) -> Histogram:
    """Close values become their mean, so that a simulation's time does not grow with the boards."""
    _, bins = np.unique(np.round(differences * _BINS_IN_DEVIATION / (differences.std() or 1)), return_inverse=True)
    counts = np.bincount(bins)
    return tuple(zip((np.bincount(bins, differences) / counts).tolist(), counts.tolist(), strict=True))


def count_boards_needed(differences: Histogram, gain: float, widest: float, level: float) -> int | None:
    """If the differences kept their shape around this mean. None if no number of boards would do."""
    values, counts = np.array(differences).T
    shares = counts / counts.sum()

    def is_enough(boards: int) -> bool:
        return _simulate_power(values - values @ shares + gain, shares, boards, widest, level) >= _POWER

    most = 2
    while not is_enough(most):
        if (most := 2 * most) > _MOST_BOARDS:
            return None
    candidates = range(most // 2 + 1, most + 1, max(most // 256, 1))
    place = bisect_left(candidates, True, key=is_enough)
    return candidates[place] if place < len(candidates) else most


def _simulate_power(
    values: NDArray[np.float64], shares: NDArray[np.float64], boards: int, widest: float, level: float
) -> float:
    counts = np.random.default_rng(0).multinomial(boards, shares, _TRIALS)  # [trial, value]
    means = counts @ values / boards
    deviations = values - means[:, None]
    squares = counts * deviations**2
    variances = floor_variance(squares.sum(1) / (boards - 1) / boards, boards, widest)
    leans = (squares * deviations).sum(1) / boards**3 / variances**1.5
    errors = np.sqrt(variances) * (counts.max(1) < boards)
    return float(np.mean(compute_ends(means, errors, boards - 1, leans, widest, level)[0] > 0))
