"""The mean of paired differences, with a 95% interval. The unit is the board."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import NamedTuple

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
