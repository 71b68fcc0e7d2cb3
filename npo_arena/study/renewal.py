"""Continue a run whose record may not hold for today's agents and scorers: score it again, or play it again."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path

from npo_arena.agents import policy
from npo_arena.core.protocols import Task
from npo_arena.core.records import Episode, Start
from npo_arena.rollout.replay import can_start, replay, rewind_training
from npo_arena.store import database
from npo_arena.store.changes import Part, find_outdated, has_other_scorer, restore
from npo_arena.store.connection import Change
from npo_arena.store.events import ANSWERS, FAILED_TEST, POINT, TRAINED, TRAINED_ON, WRONG_SETTING
from npo_arena.store.log import Log
from npo_arena.store.manifest import Manifest
from npo_arena.store.run_store import RunStore
from npo_arena.study.plan import Plan
from npo_arena.tasks import boards
from npo_arena.tasks.game import GameTask


@contextmanager
def open_run(folder: Path, spare: Path | None, asked: Manifest, plan: Plan) -> Iterator[RunStore]:
    """Nothing is replaced without a copy. The run goes on in `spare`, if there is one; else the copy is set aside."""
    with database.writing(folder, asked) as store:
        outdated = find_outdated(store.manifest, asked, bool(store.log().event(WRONG_SETTING)))
        changes = store.connection.rehearse(lambda: _renew(store, asked, outdated, plan))
        if not (changes and spare and not spare.exists()):
            if changes:
                copies = (folder / database.EARLIER / str(number) for number in count(1))
                database.copy_run(store, next(copy for copy in copies if not copy.exists()))
            yield _adopt(store, asked, changes)
            return
        database.copy_run(store, spare)
    with database.writing(spare, asked) as store:
        yield _adopt(store, asked, changes)


def _adopt(store: RunStore, asked: Manifest, changes: Sequence[Change]) -> RunStore:
    with store.connection.transaction():
        store.connection.apply(*changes)
        store.log().forget(WRONG_SETTING)
        store.set_manifest(restore(store.manifest, asked, ()).carry_over(store.manifest))
    for log in store.trainings() if changes else ():
        if not (log.event(TRAINED) or log.event(POINT)):
            (store.policy_folder(log.key) / policy.FILE).unlink(missing_ok=True)
    return store


def _renew(store: RunStore, asked: Manifest, outdated: Sequence[Part], plan: Plan) -> None:
    if joint := {task.name: task for task in plan.tasks if task.name in plan.joint}:
        _renew_joint(store, outdated, plan, joint)
    for task in plan.tasks:
        game = Part("games", task.name)
        is_rescored = has_other_scorer(game.read(store.manifest), game.read(asked))
        if isinstance(task, GameTask):  # The files that a user's game reads are no part of its identity.
            task, is_rescored = replace(task, opponent_prompt=asked.opponent_prompt), not task.game.is_built_in
        logs = (log for log in store.logs() if log.key.game == task.name)
        for log in (*logs, *store.baselines(task.name).values()):
            parts = _list_parts(log, task, plan) | (set() if is_rescored and not isinstance(task, GameTask) else {game})
            if parts.intersection(outdated):
                log.clear()
            elif is_rescored:
                _rescore(store, log, task, asked)
        if game in outdated and game.read(store.manifest).get("rows") != game.read(asked).get("rows"):
            store.log(task.name).forget(ANSWERS)


def _renew_joint(store: RunStore, outdated: Sequence[Part], plan: Plan, tasks: Mapping[str, Task]) -> None:
    """Its tests at every game rest on all that it was trained on."""
    for log in store.trainings():
        if any(
            {Part("games", game), *_list_parts(log, task, plan)}.intersection(outdated) for game, task in tasks.items()
        ):
            for each in (log, *store.tests_of(log)):
                each.clear()
        elif not all(isinstance(task, GameTask) and task.game.is_built_in for task in tasks.values()):
            _rescore_training(store, log, tasks)


def _list_parts(log: Log, task: Task, plan: Plan) -> set[Part]:
    """The players and prompts that made a log."""
    name, method = log.key.name, plan.methods.get(log.key.name)
    keys = ["opponent", "opponent_prompt"] if task.seats > 1 else []
    if log.key.is_baseline:
        return set(map(Part, keys))
    keys += ["student", "prompt"]
    keys += ["teacher"] if method and method.trainer.needs_teacher else []
    return {Part("agents", name), Part("agents", log.key.against), Part("methods", name), *map(Part, keys)}


def _rescore_training(store: RunStore, log: Log, tasks: Mapping[str, Task]) -> None:
    """It is undone from the first episode that would have taught it something else."""
    for number, start in log.starts(is_test=False).items():
        task = tasks[start.game]
        old, new = _score_again(log, task, number, start if can_start(task, start) else None, is_test=False)
        if not new or (old.score, old.outcome.ending) != (new.score, new.outcome.ending):
            rewind_training(store, log, tasks, number)
            break


def _rescore(store: RunStore, log: Log, task: Task, asked: Manifest) -> None:
    _rescore_training(store, log, {"": task})
    size = asked.count_boards(task.name) * task.seats
    starts = dict(enumerate(boards.stream_scored(task, asked.split, asked.seed, size)))
    for number, start in log.starts(is_test=True).items():
        # Beyond a lowered number of boards, a game's episode keeps its own start.
        now = starts.get(number) or (start if can_start(task, start) else None)
        old, new = _score_again(log, task, number, now, is_test=True)
        if not new or (old.start, _describe_outcome(old)) != (new.start, _describe_outcome(new)):
            agents = log.agents(number, is_test=True)
            log.remove(number, is_test=True)
            if new:
                log.add(number, new, agents, is_test=True)
    if store.manifest.games[task.name].get("rows") != task.identity.get("rows"):  # Their numbers are other rows' now.
        log.forget(FAILED_TEST)
        log.forget(TRAINED_ON)


def _score_again(
    log: Log, task: Task, number: int, start: Start | None, *, is_test: bool
) -> tuple[Episode, Episode | None]:
    old = log.episode(number, is_test=is_test)
    assert old
    return old, replay(task, old, start)[1] if start else None


def _describe_outcome(episode: Episode) -> tuple[object, ...]:
    return episode.score, dict(episode.outcome.metrics), episode.outcome.ending
