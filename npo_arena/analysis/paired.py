"""The mean of paired differences, with its interval and p-value. The unit is the board."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, stdtrit

type Numbers = float | NDArray[np.float64]

_SMALL_SAMPLE = 50
_LEAST_P = 1e-16


class Interval(NamedTuple):
    """The two ends of a confidence interval."""

    low: float
    high: float


@dataclass(frozen=True)
class Gain:
    """A mean difference of scores, with what its interval needs."""

    value: float
    error: float  # The standard error; 0 if all differences are equal.
    freedom: float
    lean: float  # The skewness of the mean.
    widest: float  # The largest difference that the game allows.

    def interval(self, level: float = 0.05) -> Interval:
        return Interval(*map(float, compute_ends(self.value, self.error, self.freedom, self.lean, self.widest, level)))

    @property
    def p(self) -> float:
        """The least level at which the interval excludes zero, so the two never disagree."""
        holds, excludes = math.log(_LEAST_P), 0.0
        for _ in range(40):
            low, high = self.interval(math.exp(middle := (holds + excludes) / 2))
            holds, excludes = (middle, excludes) if low <= 0 <= high else (holds, middle)
        return math.exp(excludes)


def compute_ends(
    value: Numbers, error: Numbers, freedom: float, lean: Numbers, widest: float, level: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Student's t interval, lengthened towards a long tail by Johnson's term. Each number may be an array of trials."""
    quantile = -float(stdtrit(freedom, level / 2))
    longer = lean * (2 * quantile**2 + 1) / 6
    unseen = 1 - (level / 2) ** (1 / (freedom + 1))  # If all boards agree, so many others could differ unseen.
    below = np.where(error, error * (quantile + np.maximum(-longer, 0)), unseen * (widest + value))
    above = np.where(error, error * (quantile + np.maximum(longer, 0)), unseen * (widest - value))
    return np.maximum(value - below, -widest), np.minimum(value + above, widest)


def floor_variance(variance: Numbers, count: int, widest: float) -> NDArray[np.float64]:
    """A small sample may hold none of some rare, large differences.

    By the rule of three they could move the mean by 3 / count of the range, or two such errors. In larger samples they
    show, so the floor fades.
    """
    return np.asarray(np.maximum(variance, (1.5 * widest / count * min(_SMALL_SAMPLE / count, 1)) ** 2))


def paired_gain(differences: ArrayLike, widest: float, distinct: int | None = None) -> Gain:
    """From a table of trainings by boards, of which only `distinct` are not exact repeats of another."""
    table = np.array(differences, float)
    (repeats, boards), by_board, gain = table.shape, table.mean(0), float(table.mean())
    count = distinct or boards
    if count == 1 or np.ptp(table) <= 1e-9 * widest:
        return Gain(gain, 0.0, count - 1, 0.0, widest)
    spread = by_board.var(ddof=1)
    variance, training = spread / count, 0.0
    if repeats > 1:  # Trainings and boards are both random: the mean squares of a crossed design.
        by_repeat = table.mean(1)
        residual = ((table - by_repeat[:, None] - by_board + gain) ** 2).sum() / ((repeats - 1) * (boards - 1))
        # The trainings' spread holds the residual noise too, so the boards add only what all trainings share.
        training = by_repeat.var(ddof=1) / repeats
        variance = max(training + max(spread - residual / repeats, 0) / count, variance)
    variance = float(floor_variance(variance, count, widest))
    freedom = variance**2 / (training**2 / max(repeats - 1, 1) + (variance - training) ** 2 / (count - 1))
    lean = ((by_board - gain) ** 3).mean() / count**2 / variance**1.5
    return Gain(gain, math.sqrt(variance), float(freedom), float(lean), widest)


def merge_boards(differences: NDArray[np.float64], units: NDArray[np.intp]) -> NDArray[np.float64]:
    """One column for each unit of boards that are not independent, with the table's mean and a clustered variance."""
    if (count := units.max() + 1) == len(units):
        return differences
    means = differences.mean(1, keepdims=True)
    merged: NDArray[np.float64] = np.array([np.bincount(units, row) for row in differences - means])
    return np.asarray(means + merged * count / len(units))


def overall_gain(gains: Sequence[Gain]) -> Gain:
    """The mean over these games of the gain as a share of the game's range, with Satterthwaite's freedom."""
    shares = np.array([gain.value / gain.widest for gain in gains])
    # Where all differences are equal, the error is the one that gives as wide an interval.
    errors = np.array([(gain.error or np.ptp(gain.interval()) / 2 / ndtri(0.975)) / gain.widest for gain in gains])
    freedoms = np.array([gain.freedom if gain.error else np.inf for gain in gains])
    variance = (errors**2).sum()
    freedom = variance**2 / max((errors**4 / freedoms).sum(), variance**2 / 1e6)
    lean = (errors**3 * [gain.lean for gain in gains]).sum() / variance**1.5
    return Gain(float(shares.mean()), math.sqrt(variance) / len(gains), float(freedom), float(lean), 1.0)
