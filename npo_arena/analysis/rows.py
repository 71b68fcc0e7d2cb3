"""One row of the table, from an entry's test."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from npo_arena.analysis.comparison import Comparison, compare
from npo_arena.analysis.scores import Entry, count_spent
from npo_arena.analysis.skill import measure_skill
from npo_arena.core.records import ILLEGAL
from npo_arena.store.events import SHORTCUT

_FROM_COMPARISON = ("gain", "low", "high", "p", "corrected_low", "corrected_high", "corrected_p")
_NOT_ABOVE_BLIND = ", but no better than blind"


@dataclass(frozen=True)
class Result:
    """One row of the table: an agent or method at a game."""

    game: str
    name: str
    boards: int
    mean: float
    gain: float | None  # Over the game's first row, on the same boards. None if the two cannot be paired.
    low: float | None
    high: float | None
    spent: int  # Training and validation episodes; with repeats, the most of any.
    verdict: str  # By the corrected interval.
    illegal: int  # Test episodes that it forfeited by an illegal move.
    p: float | None = None
    corrected_p: float | None = None
    illegal_replies: int = 0
    mode: str = ""  # "structured" or "parsed" for an agent behind a chat API.
    metrics: dict[str, float] = field(default_factory=dict, hash=False)  # Means of the game's own measures.
    outcomes: tuple[tuple[int, int, int], ...] = ()  # Between two players: wins, draws and losses from each seat.
    at_reasoning_limit: float | None = None  # The share of its replies in the test whose reasoning was cut off.
    failed: int = 0  # Test episodes that got no answer. Their boards are not among `boards`.
    trained_on: int = 0  # Test boards that are left out since it was trained on them.
    cut_answers: int = 0  # Answers in the test that ran into their limit of tokens.
    opponent: str = ""  # Its name; empty in a game for one.
    skill: float | None = None  # The mean on the scale where `random` is 0 and `reference` 1.
    skill_low: float | None = None  # Its 95% interval. None while those two cannot be told apart.
    skill_high: float | None = None
    beats_blind: bool | None = None  # Whether its gain over `blind` is detectable, uncorrected.
    blunders: float | None = None  # The share of its choices that threw value away, where values are known exactly.
    met_in_training: float | None = None  # The share of its test decisions that it had met in training.
    shortcut: str = ""  # For the baseline `blind`: the policy that it plays.
    corrected_low: float | None = None  # The gain's interval by which the verdict goes. Tables and charts show these.
    corrected_high: float | None = None
    corrected_skill_low: float | None = None
    corrected_skill_high: float | None = None

    @property
    def full_verdict(self) -> str:
        """The verdict, with the warning that a gain may be a shortcut's."""
        return self.verdict + (_NOT_ABOVE_BLIND if self.verdict == "better" and self.beats_blind is False else "")

    def __repr__(self) -> str:
        gain = (
            "" if self.p is None else f", gain {self.gain:+.3f} [{self.corrected_low:+.3f}, {self.corrected_high:+.3f}]"
        )
        skill = "" if self.skill is None else f", skill {self.skill:.2f}"
        return f"<Result {self.game!r}, {self.name!r}: mean {self.mean:.3f}{skill}{gain}, {self.full_verdict}>"


def build_row(entry: Entry, comparison: Comparison | None, baselines: Mapping[str, Entry], family: int) -> Result:
    """`family` is the number of comparisons in the table."""
    tests, seats = entry.tests, range(entry.seats) if entry.seats > 1 else ()

    paired: dict[str, Any] = {key: getattr(comparison, key, None) for key in _FROM_COMPARISON}

    skill, blind = measure_skill(entry, baselines), baselines.get("blind")
    corrected_skill = measure_skill(entry, baselines, 0.05 / family) if family > 1 else skill

    def count(seat: int, sign: int) -> int:
        return sum(test.outcomes[seat, sign] for test in tests)

    return Result(
        entry.game,
        entry.label,
        len(entry.boards),
        fmean(test.scores[board] for test in tests for board in entry.boards),
        **paired,
        spent=max(map(count_spent, entry.trainings)),
        verdict=comparison.verdict if comparison else "not comparable",
        illegal=sum(test.counts[ILLEGAL] for test in tests),
        illegal_replies=sum(test.illegal_replies for test in tests),
        mode=entry.chat_mode,
        metrics=entry.metrics,
        outcomes=tuple((count(seat, 1), count(seat, 0), count(seat, -1)) for seat in seats),
        at_reasoning_limit=entry.share_at_limit,
        failed=sum(len(test.failures) for test in tests),
        trained_on=len({event["board"] for test in tests for event in test.trained_on}),
        cut_answers=sum(test.cut_answers for test in tests),
        opponent=entry.opponent,
        skill=skill.value,
        skill_low=skill.low,
        skill_high=skill.high,
        corrected_skill_low=corrected_skill.low,
        corrected_skill_high=corrected_skill.high,
        beats_blind=compare(entry, blind, 1)[0].low > 0 if blind else None,
        blunders=entry.share_of_blunders,
        met_in_training=entry.share_met_in_training,
        shortcut="; ".join(dict.fromkeys(event["name"] for event in entry.logs[0].events(SHORTCUT))),
    )
