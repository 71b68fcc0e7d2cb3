"""What a reader should know before trusting a row."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from npo_arena.analysis import leakage
from npo_arena.analysis.scores import Entry, Tested
from npo_arena.core.records import ILLEGAL, OPPONENT_ILLEGAL
from npo_arena.store.events import FAILED_TRAINING, GROUP, ONE_START, OVERLAP, REVISION, TRAINED, LeftOut
from npo_arena.store.log import Log
from npo_arena.store.run_store import RunStore

if TYPE_CHECKING:
    from npo_arena.analysis.rows import Result

_MOST_LISTED, _MOST_BLIND_SKILL = 5, 0.5


def on_game(entries: Sequence[Entry]) -> Iterator[str]:
    game = entries[0].store.manifest.games[entries[0].game]
    if about := game.get("about"):
        yield f"{entries[0].game}: {about}"
    if one_start := entries[0].store.log(entries[0].game).event(ONE_START):
        advice = "--starts varied gives others." if one_start["can_vary"] else "It has no varied starts."
        yield f"{entries[0].game}: every board has the same start, so a line of moves can be learnt by heart. {advice}"
    has_trie = any(test.modes & {"local", "global"} for entry in entries for test in entry.tests)
    for entry in entries:
        if entry.chat_mode and has_trie:
            yield f"{entry.game}, {entry.label}: its answers were {entry.chat_mode}, not drawn under the trie."
        if entry.store.manifest.agents.get(entry.name, {}).keys() == {"source"}:
            yield f"{entry.game}, {entry.label}: this run knows it by its file's text alone, not by what that reads."
        for log, test in zip(entry.logs, entry.tests, strict=True):
            label = entry.label_of(log)
            yield from (f"{entry.game}, {label}: {note}" for note in (*on_training(log), *_on_test(test)))
        if leaked := leakage.in_tested_prompts(entry):
            yield f"{entry.game}, {entry.label}: its prompt holds {leaked} test answers. The report lists them."
    others = [entry.store.manifest.agents.get(entry.logs[0].key.against, {}) for entry in entries]
    if len({each.get("think") for each in (*(entry.decoding for entry in entries), *others)} - {None}) > 1:
        yield f"{entries[0].game}: the agents differ in how much they may reason."


def on_baselines(baselines: Mapping[str, "Result"]) -> Iterator[str]:
    blind, reference = baselines.get("blind"), baselines.get("reference")
    if blind and reference and (blind.skill or 0) > _MOST_BLIND_SKILL:
        yield (
            f"{blind.game}: the reference adds only {reference.mean - blind.mean:.2f} to blind, which never reads the "
            f"board and has a skill of {blind.skill:.2f}. A high score here need not be good play."
        )


def on_training(log: Log) -> Iterator[str]:
    revisions, groups = log.events(REVISION), log.events(GROUP)
    if problems := Counter(revision["problem"] for revision in revisions if revision["problem"]):
        reasons = ", ".join(f"{count} {problem}" for problem, count in problems.items())
        yield f"{problems.total()} of {len(revisions)} teacher replies were unusable ({reasons})."
    if cuts := sum(revision["cut"] is not None for revision in revisions):
        yield f"{cuts} of {len(revisions)} requests were cut to fit the teacher's context."
    if equal := sum(group["equal_rewards"] for group in groups):
        yield f"{equal} of {len(groups)} groups had equal rewards, and so no gradient."
    if gaps := [group["mean_sampler_gap"] for group in groups if "mean_sampler_gap" in group]:
        yield f"the sampler's log-probabilities were {sum(gaps) / len(gaps):.1e} from the trainer's, on average."
    yield from _list_failures(log.events(FAILED_TRAINING), "training episodes got no answer and were left out")
    overlaps = [event["on_test_boards"] for event in log.events(OVERLAP)]
    if shared := max([0, *overlaps, *(event.get("on_test_boards", 0) for event in log.events(TRAINED))]):
        yield f"test and training share their starts ({shared} episodes), as the game has too few others."
    if any(event["unchanged"] for event in log.events(TRAINED)):
        yield "the starting prompt was kept, so its test episodes are the first row's."


def on_study(store: RunStore) -> Iterator[str]:
    if store.manifest.pairing == "rollout":
        yield "Paired by rollout: a GRPO group, and GEPA's parent and child, span different boards."
    if store.manifest.split != "test":
        yield "These are training boards, so the scores are no test of an agent that was trained."
    for log in store.trainings() if store.manifest.joint else ():
        yield from (
            f"The joint training of {log.key.label}: {note}"
            for note in (*on_training(log), *_on_validation(store, log))
        )


def _on_validation(store: RunStore, log: Log) -> Iterator[str]:
    validated = {start.game for start in log.starts(is_test=False).values() if start.split == "validation"}
    if 0 < len(validated) < len(store.manifest.joint):
        yield f"its validation reached only {len(validated)} of the {len(store.manifest.joint)} games. Raise its size."


def _on_test(test: Tested) -> Iterator[str]:
    for metric, who in ((ILLEGAL, "its"), (OPPONENT_ILLEGAL, "the opponent's")):
        if forfeits := test.counts[metric]:
            yield f"{forfeits} of {test.episodes} test episodes ended by {who} illegal move."
    yield from _list_failures(test.failures, "test episodes got no answer, so their boards are left out")
    if trained_on := len({event["board"] for event in test.trained_on}):
        unit = "rows" if test.questions else "boards"
        yield f"it was trained on {trained_on} of the test's {unit}, which are left out."
    if test.cut_answers:
        limit = "answer_tokens" if test.questions else "their limit"
        yield f"{test.cut_answers} of its answers in the test were cut at {limit}, and scored as they stood."
    if test.illegal_replies:
        yield f"{test.illegal_replies} of its replies in the test named no legal move."


def _list_failures(failures: Sequence[LeftOut], what: str) -> Iterator[str]:
    by_cause = defaultdict(list)
    for failure in failures:
        by_cause[failure["cause"]].append(str(failure["board"]))
    causes = [
        f"Board {', '.join(boards[:_MOST_LISTED])}{' and more' if boards[_MOST_LISTED:] else ''}: {cause}"
        for cause, boards in by_cause.items()
    ]
    if failures:
        yield f"{len(failures)} {what}. {' '.join(causes[:_MOST_LISTED])}"
