"""Two entries on the same boards, and the same two over all games."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from npo_arena.analysis import paired
from npo_arena.analysis.paired import Gain
from npo_arena.analysis.power import Histogram, bin_differences, count_boards_needed
from npo_arena.analysis.scores import Entry
from npo_arena.core.errors import UsageError
from npo_arena.store.changes import describe_first_change

ALL_GAMES, TRAINED_GAMES, UNSEEN_GAMES = "All games", "Trained games", "Unseen games"
_LEAST_DISTINCT = 0.9  # Of the boards. With fewer, further boards would mostly repeat them.


@dataclass(frozen=True)
class Comparison:
    """The gain of one entry over another on the same boards."""

    game: str
    name: str
    against: str
    boards: int
    distinct_boards: int  # Less the exact repeats, and other spellings of a question.
    gain: float  # Over all games: as a share of the score's range.
    low: float
    high: float
    p: float
    corrected_low: float  # By Bonferroni, for all the comparisons of the table.
    corrected_high: float
    corrected_p: float
    verdict: str  # By the corrected interval.
    score_width: float
    family: int  # The number of comparisons that the correction is for.
    deviation: float | None = None  # Of one board's difference.
    variance_removed: float | None = None  # The share that pairing removed; it can be negative.
    differences: Histogram = field(default=(), repr=False)  # Empty where they say nothing about further boards.

    @classmethod
    def of(cls, names: tuple[str, str, str], boards: tuple[int, int], gain: Gain, family: int, **more: Any) -> Self:
        low, high = gain.interval(0.05 / family)
        verdict = "better" if low > 0 else "worse" if high < 0 else "no detectable gain"
        corrected = low, high, min(gain.p * family, 1.0)
        return cls(
            *names, *boards, gain.value, *gain.interval(), gain.p, *corrected, verdict, gain.widest, family, **more
        )

    def boards_needed(self, gain: float) -> int | None:
        """For the verdict to detect this true gain four times in five.

        None if these boards showed no spread or repeated each other, or if there are several trainings.
        """
        if not gain > 0:
            raise UsageError(f"The gain to detect must be above 0, not {gain}.")
        if not self.differences:
            return None
        needed = count_boards_needed(self.differences, gain, self.score_width, 0.05 / self.family)
        return needed and math.ceil(needed * self.boards / self.distinct_boards)

    def reverse(self) -> Self:
        """The same from the other side."""
        names = {"name": self.against, "against": self.name}
        ends = {"low": -self.high, "high": -self.low}
        ends |= {"corrected_low": -self.corrected_high, "corrected_high": -self.corrected_low}
        verdict = {"better": "worse", "worse": "better"}.get(self.verdict, self.verdict)
        differences = tuple((-value, count) for value, count in reversed(self.differences))
        changes: dict[str, Any] = names | ends
        return replace(self, **changes, gain=-self.gain, verdict=verdict, differences=differences)


def explain_unpaired(entry: Entry, other: Entry) -> str | None:
    """Why the two cannot be paired."""
    if entry.store is other.store:
        return _explain_disjoint(entry, other)
    decodings = describe_first_change(other.decoding, entry.decoding) if entry.decoding and other.decoding else None
    repeats = len({len(entry.logs), len(other.logs)} - {1}) > 1
    reason = describe_first_change(other.terms, entry.terms) or decodings
    return reason or ("their repeats differ" if repeats else _explain_disjoint(entry, other))


def _explain_disjoint(entry: Entry, other: Entry) -> str | None:
    return "each board is left out for one of them" if set(entry.boards).isdisjoint(other.boards) else None


def find_common_boards(*entries: Entry) -> list[int]:
    tests = [test for entry in entries for test in entry.tests]
    return [board for board in entries[-1].boards if all(board in test.scores for test in tests)]


def tabulate(entry: Entry, boards: Sequence[int]) -> NDArray[np.float64]:
    """Its scores, as trainings by boards."""
    return np.array([[test.scores[board] for board in boards] for test in entry.tests])


def count_distinct(entries: Sequence[Entry], boards: Sequence[int]) -> int:
    """The boards, less those that all played alike, and less other spellings of a question."""
    tests = [test for entry in entries for test in entry.tests]
    plays = {tests[0].questions.get(board, board): tuple(test.plays[board] for test in tests) for board in boards}
    return len(set(plays.values()))


def compare(entry: Entry, other: Entry, family: int) -> tuple[Comparison, Gain]:
    boards = find_common_boards(entry, other)
    own, base, distinct = tabulate(entry, boards), tabulate(other, boards), count_distinct([entry, other], boards)
    _, units = np.unique([entry.tests[0].questions.get(board, board) for board in boards], return_inverse=True)
    differences, (worst, best) = paired.merge_boards(own - base, units), entry.score_range
    gain = paired.paired_gain(differences, best - worst, distinct)
    spread, unpaired = float((own - base).mean(0).var()), float(own.mean(0).var() + base.mean(0).var())
    deviation = (
        float(differences.mean(0).var(ddof=1) * len(boards) / differences.shape[1]) ** 0.5 if gain.error else None
    )
    removed = 1 - spread / unpaired if unpaired > 1e-18 else None
    names = entry.game, entry.label, other.label
    # More boards do not lessen the noise between trainings.
    tells_of_more = gain.error and len(differences) == 1 and distinct >= _LEAST_DISTINCT * len(boards)
    more = {"deviation": deviation, "variance_removed": removed}
    shape = bin_differences(differences[0]) if tells_of_more else ()
    return Comparison.of(names, (len(boards), distinct), gain, family, **more, differences=shape), gain


def overall(compared: Sequence[tuple[Comparison, Gain]], groups: Mapping[str, Collection[str]]) -> list[Comparison]:
    """For each named group of games, and each pair that met at all of them. They are corrected among themselves."""
    by_pair = defaultdict(list)
    for title, games in groups.items():
        for comparison, gain in (each for each in compared if each[0].game in games):
            by_pair[title, comparison.name, comparison.against].append((comparison, gain))
    whole = {names: found for names, found in by_pair.items() if len(found) == len(groups[names[0]])}
    return [
        Comparison.of(
            names,
            (sum(each.boards for each, _ in found), sum(each.distinct_boards for each, _ in found)),
            paired.overall_gain([gain for _, gain in found]),
            len(whole),
        )
        for names, found in whole.items()
    ]
