"""A score on the scale where `random` is 0 and `reference` is 1."""

from collections.abc import Mapping
from itertools import filterfalse
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from npo_arena.analysis.comparison import count_distinct, find_common_boards, tabulate
from npo_arena.analysis.paired import Interval, paired_gain
from npo_arena.analysis.scores import Entry

_DISTANCES, _HALVINGS = [2.0**power for power in range(-4, 7)], 12


class Skill(NamedTuple):
    """A skill with its interval, which has no ends while the two baselines cannot be told apart."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


def measure_skill(entry: Entry, baselines: Mapping[str, Entry], level: float = 0.05) -> Skill:
    if not baselines.keys() >= {"random", "reference"}:
        return Skill()
    for value, name in enumerate(("random", "reference")):
        if entry is baselines[name]:
            return Skill(float(value), float(value), float(value))
    entries = entry, baselines["random"], baselines["reference"]
    boards, (worst, best) = find_common_boards(*entries), entry.score_range
    own, random, reference = (tabulate(each, boards) for each in entries)
    return estimate_skill(own, random, reference, best - worst, count_distinct(entries, boards), level)


def estimate_skill(
    own: NDArray[np.float64],
    random: NDArray[np.float64],
    reference: NDArray[np.float64],
    width: float,
    distinct: int,
    level: float = 0.05,
) -> Skill:
    """From tables of trainings by boards. The interval is Fieller's, so it holds the noise of both baselines.

    It has every skill at which the agent cannot be told from that mixture of the two, by the table's own paired test.
    """
    if not (scale := float((reference - random).mean())) > 0:
        return Skill()
    value = float((own - random).mean()) / scale

    def compare_with(skill: float) -> Interval:
        widest = width * max(1, skill, 1 - skill)
        return paired_gain(own - random - skill * (reference - random), widest, distinct).interval(level)

    def find_end(sign: int) -> float | None:
        def holds(distance: float) -> bool:
            low, high = compare_with(value + sign * distance)
            return low <= 0 <= high

        if (far := next(filterfalse(holds, _DISTANCES), None)) is None:
            return None
        near = 0.0
        for _ in range(_HALVINGS):
            near, far = (middle, far) if holds(middle := (near + far) / 2) else (near, middle)
        return value + sign * far

    low, high = find_end(-1), find_end(1)
    return Skill(value) if low is None or high is None else Skill(value, low, high)
