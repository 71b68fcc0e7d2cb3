"""A finished run's table, computed from its store alone."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from npo_arena.analysis.ledger import Cost, cost
from npo_arena.analysis.paired import Interval, repeated_interval
from npo_arena.core.records import ILLEGAL, OPPONENT_ILLEGAL
from npo_arena.store.records import Log, Store


@dataclass(frozen=True)
class Result:
    game: str
    name: str
    boards: int
    mean: float
    gain: float  # Over the game's first row, on the same boards.
    low: float
    high: float
    spent: int  # Training and validation episodes; with repeats, the most of any.
    verdict: str
    illegal: int  # Test episodes that it forfeited by an illegal move.


@dataclass(frozen=True)
class Results:
    rows: tuple[Result, ...]
    notes: tuple[str, ...]
    folder: Path
    costs: tuple[Cost, ...]  # One for each training.


def results(store: Store) -> Results:
    rows, notes, costs = [], [], []
    names = store.settings["names"]
    for game, settings in store.settings["games"].items():
        worst, best = settings["score_range"]
        baseline = store.log(game, names[0])
        for name in names:
            rows += [
                _result(store.repeats(game, name, point), baseline, best - worst)
                for point in (*store.points(name), None)
            ]
            for log in store.repeats(game, name):
                notes += [f"{game}, {log.name}: {note}" for note in _notes(log)]
                costs += [cost(log)] if name in store.settings.get("methods", ()) else []
    if store.settings.get("pairing") == "rollout":
        notes.append("Paired by rollout: a GRPO group, and GEPA's parent and child, span different boards.")
    return Results(tuple(rows), tuple(notes), store.folder, tuple(costs))


def _result(repeats: list[Log], baseline: Log, widest: float) -> Result:
    base, scores = baseline.test_scores(), [log.test_scores() for log in repeats]
    if repeats == [baseline]:
        interval, verdict = Interval(0.0, 0.0, 0.0), "baseline"
    else:
        interval = repeated_interval([[each[board] - base[board] for board in base] for each in scores], widest)
        verdict = "better" if interval.low > 0 else "worse" if interval.high < 0 else "no detectable gain"
    mean = fmean(score for each in scores for score in each.values())
    spent = max((log.event("point", 0) or {"spent": len(log.numbers(is_test=False))})["spent"] for log in repeats)
    illegal = sum(log.count(ILLEGAL, is_test=True) for log in repeats)
    return Result(baseline.game, repeats[0].name, len(base), mean, *interval, spent, verdict, illegal)


def _notes(log: Log) -> Iterator[str]:
    revisions, groups = log.events("revision"), log.events("group")
    if problems := Counter(revision["problem"] for revision in revisions if revision["problem"]):
        reasons = ", ".join(f"{count} {problem}" for problem, count in problems.items())
        yield f"{problems.total()} of {len(revisions)} teacher replies were unusable ({reasons})."
    if cuts := sum(revision["cut"] is not None for revision in revisions):
        yield f"{cuts} of {len(revisions)} requests were cut to fit the teacher's context."
    if equal := sum(group["equal_rewards"] for group in groups):
        yield f"{equal} of {len(groups)} groups had equal rewards, and so no gradient."
    for metric, who in ((ILLEGAL, "its"), (OPPONENT_ILLEGAL, "the opponent's")):
        if forfeits := log.count(metric, is_test=True):
            yield f"{forfeits} of {len(log.numbers(is_test=True))} test episodes ended by {who} illegal move."
    if shared := sum(event.get("on_test_boards", 0) for event in log.events("trained")):
        yield f"test and training share their starts ({shared} episodes), as the game has too few others."
    if any(event["unchanged"] for event in log.events("trained")):
        yield "the starting prompt was kept, so its test episodes are the untrained student's."
