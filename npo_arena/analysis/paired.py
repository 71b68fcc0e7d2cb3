"""The mean of paired differences, with a 95% interval. The unit is the board."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

_TAIL = 0.025


class Interval(NamedTuple):
    gain: float
    low: float
    high: float


def paired_interval(differences: Sequence[float], widest: float) -> Interval:
    """Student's t interval, within the `widest` difference that the game allows."""
    count, gain = len(differences), fmean(differences)
    if max(differences) - min(differences) <= 1e-9 * widest:
        # The t interval would have no width. This share of boards could differ and still have been missed.
        unseen = 1 - _TAIL ** (1 / count)
        return Interval(gain, gain - unseen * (widest + gain), gain + unseen * (widest - gain))
    margin = float(stdtrit(count - 1, 1 - _TAIL)) * stdev(differences) / math.sqrt(count)
    return Interval(gain, max(gain - margin, -widest), min(gain + margin, widest))


def repeated_interval(differences: Sequence[Sequence[float]], widest: float) -> Interval:
    """For trainings by boards, both random: the mean squares of a crossed design, with Satterthwaite's freedom."""
    table = np.array(differences)
    repeats, boards = table.shape
    by_repeat, by_board = table.mean(1), table.mean(0)
    if repeats == 1 or boards == 1 or np.ptp(table) <= 1e-9 * widest:
        return paired_interval(by_board.tolist(), widest)
    residual = ((table - by_repeat[:, None] - by_board + table.mean()) ** 2).sum() / ((repeats - 1) * (boards - 1))
    # The trainings' spread holds the residual noise too, so the boards add only what all trainings share.
    training = by_repeat.var(ddof=1) / repeats
    shared = max(by_board.var(ddof=1) - residual / repeats, 0) / boards
    variance = max(training + shared, by_board.var(ddof=1) / boards)
    freedom = variance**2 / (training**2 / (repeats - 1) + (variance - training) ** 2 / (boards - 1)) if variance else 1
    gain, margin = float(table.mean()), float(stdtrit(freedom, 1 - _TAIL)) * math.sqrt(variance) or widest
    return Interval(gain, max(gain - margin, -widest), min(gain + margin, widest))
