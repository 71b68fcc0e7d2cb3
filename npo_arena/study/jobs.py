"""The kinds of job that a study is made of. A job can be run again, and then does only what is not stored."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from npo_arena.agents import policy
from npo_arena.agents.policy import Policy, SavedPolicy
from npo_arena.core.errors import ModelError, StoreError, UsageError
from npo_arena.core.protocols import Agent, Task, find_backend
from npo_arena.core.records import PolicySummary, Prompts
from npo_arena.rollout.episode import open_episodes, seat_agents
from npo_arena.rollout.exhibit import describe_trie
from npo_arena.rollout.failures import FailureLimit
from npo_arena.rollout.replay import rewind_training
from npo_arena.rollout.scheduler import Scheduler
from npo_arena.store.checkpoint import load_checkpoint
from npo_arena.store.events import HELD_OUT, POINT, TEACHER, TIME, TRAINED, TRIE
from npo_arena.store.log import Log, LogKey
from npo_arena.store.run_store import RunStore
from npo_arena.study.baselines import describe_shortcut, make_baselines, record_shortcut
from npo_arena.study.lineup import Lineup
from npo_arena.study.plan import Plan
from npo_arena.study.trained_on import find_trained_boards, leave_out_trained_boards
from npo_arena.tasks import boards
from npo_arena.tasks.game import NEUTRAL_PROMPT, GameTask
from npo_arena.trainers.run import Run


class _PointsReached(BaseException):
    """Ends a training that is replayed only for points of its curve. No trainer's `except Exception` holds it up."""


@dataclass(frozen=True)
class TrainJob:
    """Trains one method at one game or jointly at several, and saves its final policy and those along its curve."""

    key: LogKey

    def count_episodes(self, store: RunStore) -> tuple[int, int]:
        """Those that are stored, and all."""
        spent = (log := store.log(*self.key)).count(is_test=False)
        return spent, spent if log.event(TRAINED) else store.manifest.budget or 0

    def is_done(self, store: RunStore) -> bool:
        return bool(store.log(*self.key).event(TRAINED)) and not self._find_missing_points(store)

    def run(self, lineup: Lineup, store: RunStore, scheduler: Scheduler) -> None:
        log, folder = store.log(*self.key), store.policy_folder(self.key)
        trainer, terms = lineup.prepare_training(self.key, partial(_count_held_out, store))
        if not log.event(TRAINED) and (refusals := _find_refusals_if_most(log)):
            self._ask_again(store, terms.curriculum.tasks, refusals)
        start, points = terms.start, self._find_missing_points(store)

        def save(trained: Policy, key: LogKey) -> None:
            seen = set(map(terms.curriculum.fingerprint, log.starts(is_test=False).values()))
            seen.update(*(find_trained_boards(terms.student, task) for task in terms.curriculum.tasks.values()))
            policy.save(trained, terms.student, store.policy_folder(key), seen)

        def save_points(spent: int, offered: Policy, is_last: bool = False) -> None:
            offered = offered.keep_adapter(terms.student)
            while points and (is_last or points[0] <= spent):
                point = store.log(*self.key._replace(point=points.pop(0)))
                if _find_summary(point) != offered.summarise():  # Never two policies in one test.
                    store.clear_result(point, POINT)
                save(offered, point.key)
                point.record(POINT, {"spent": spent, **offered.summarise()})

        def save_passed_points(spent: int, offered: Policy) -> None:
            save_points(spent, offered)
            if not points or points[0] > passed:
                raise _PointsReached

        passed = log.count(is_test=False)
        passed = passed if log.event(TRAINED) else load_checkpoint(folder, passed)[0].spent
        if points and points[0] <= passed:  # They were added later, so training is replayed up to them.
            with suppress(_PointsReached):
                trainer.train(Run(terms, log, scheduler, save_passed_points, None), start)
        if not log.event(TRAINED):
            try:
                trained = trainer.train(run := Run(terms, log, scheduler, save_points, folder), start)
            finally:
                log.append(TIME, {"seconds": scheduler.measure_seconds()})
            if not isinstance(trained, Policy):
                raise UsageError(f"{trainer.name} must return a Policy, not {trained!r:.100}.")
            if refusals := _find_refusals_if_most(log):
                raise ModelError(f"The teacher refused {len(refusals)} of {len(log.events(TEACHER))} requests.")
            is_unchanged, trained = trained == start, trained.keep_adapter(terms.student)
            save(trained, self.key)
            shared = run.cursor.on_test_boards
            log.record(TRAINED, {**trained.summarise(), "unchanged": is_unchanged, "on_test_boards": shared})
        if points:
            save_points(log.count(is_test=False), _load_policy(lineup, store, log), is_last=True)

    def _ask_again(self, store: RunStore, tasks: Mapping[str, Task], refusals: list[int]) -> None:
        """Go back to the first refusal that no earlier budget's result rests on."""
        points = (store.log(*self.key._replace(point=point)).event(POINT) for point in store.manifest.earlier_budgets)
        settled = max([0, *(point["spent"] for point in points if point)])
        if (spent := next((each for each in refusals if each >= settled), None)) is not None:
            with store.connection.transaction():
                rewind_training(store, log := store.log(*self.key), tasks, spent)
                log.forget_after(spent - 1)

    def _find_missing_points(self, store: RunStore) -> list[int]:
        def is_kept(log: Log) -> bool:
            is_tested = all(map(store.is_tested, store.tests_of(log)))
            return bool(log.event(POINT)) and (is_tested or store.policy_folder(log.key).is_dir())

        return [point for point in store.manifest.curve if not is_kept(store.log(*self.key._replace(point=point)))]


@dataclass(frozen=True)
class EvalJob:
    """Plays an agent, or a trained policy, against the opponent on a game's test boards, from every seat."""

    key: LogKey

    def count_episodes(self, store: RunStore) -> tuple[int, int]:
        """Those that are stored, and all."""
        size = store.test_size(self.key.game)
        return store.log(*self.key).count(is_test=True, below=size), size

    def is_done(self, store: RunStore) -> bool:
        return store.is_tested(store.log(*self.key))

    def run(self, lineup: Lineup, store: RunStore, scheduler: Scheduler) -> None:
        (game, name, *_), log = self.key, store.log(*self.key)
        task = lineup.tasks[game]
        if self.is_done(store) and not all(map(lineup.has_contacted, (name, self.key.against))):
            return
        if name in lineup.agents:
            agent, tested = lineup.find_agent(name), lineup.find_start(game, name)
            rated = [agent, lineup.find_agent(self.key.against)] if self.key.against else [agent]
            leave_out_trained_boards(
                store, log, task, {board for one in rated for board in find_trained_boards(one, task)}
            )
        else:
            training = store.training_of(log)
            leave_out_trained_boards(store, log, task, find_trained_boards(lineup.student, task))
            if held_out := store.log(game).event(HELD_OUT):  # Test boards were added that training did not avoid.
                played = store.log(*training.key._replace(point=0)).starts(is_test=False).values()
                seen = {task.fingerprint(start.board) for start in played if start.game in ("", game)}
                leave_out_trained_boards(store, log, task, seen, first=held_out["boards"] * task.seats)
            self._copy_equal_test(lineup, store)
            if self.is_done(store):
                return
            tested = _load_policy(lineup, store, training)
            agent = tested.agent(lineup.student)
        self._play(lineup, store, scheduler, agent, tested.prompts)
        if not self.key.against and not log.event(TRIE) and (first := log.episode(0, is_test=True)):
            backend = find_backend(agent)
            if trie := scheduler.call(backend.name if backend else None, partial(describe_trie, task, agent, first)):
                log.record(TRIE, trie)

    def _play(self, lineup: Lineup, store: RunStore, scheduler: Scheduler, agent: Agent, prompts: Prompts) -> None:
        (task, opponent), log, size = lineup.find_match(self.key), store.log(*self.key), store.test_size(self.key.game)
        starts = boards.stream_scored(task, store.manifest.split, store.manifest.seed, size)
        specs = (seat_agents(task, start, prompts, agent, opponent) for start in starts)
        episodes = open_episodes(log, specs, range(size), FailureLimit(log, size, is_test=True), with_samples=False)
        is_timed = not (lineup.plan.methods or self.is_done(store))
        try:
            scheduler.play(episodes, size, is_test=True)
        finally:
            if is_timed:
                log.append(TIME, {"seconds": scheduler.measure_seconds()})

    def _copy_equal_test(self, lineup: Lineup, store: RunStore) -> None:
        """Only from tests that are sure to be over, so that timing decides nothing."""
        (game, name, repeat, *_), log = self.key, store.log(*self.key)
        summary = _find_summary(store.training_of(log))
        if summary == lineup.find_start(game, lineup.first_name).keep_adapter(lineup.student).summarise():
            log.copy_test(store.log(game, lineup.first_name))
        for other in (store.log(game, name, repeat, point) for point in (0, *store.manifest.earlier_budgets)):
            if other.key != self.key and _find_summary(store.training_of(other)) == summary:
                log.copy_test(other)


class BaselineJob(EvalJob):
    """Plays a baseline against an opponent that is not scripted, and so needs the scheduler."""

    def run(self, lineup: Lineup, store: RunStore, scheduler: Scheduler) -> None:
        task, log = lineup.tasks[self.key.game], store.log(*self.key)
        assert isinstance(task, GameTask)
        if not self.is_done(store):
            agent = make_baselines(task.game)[self.key.name]
            for seat in range(task.seats):
                record_shortcut(log, seat, describe_shortcut(task.game, seat, agent))
            self._play(lineup, store, scheduler, agent, task.prompts_from(NEUTRAL_PROMPT))


type Job = TrainJob | EvalJob


def list_jobs(store: RunStore, plan: Plan) -> dict[Job, list[Job]]:
    """Each job, with those that must end before it."""
    jobs, manifest = dict[Job, list[Job]](), store.manifest
    for key in (log.key for log in store.logs() if not log.key.point):
        if key.name not in manifest.methods:
            jobs[EvalJob(key)] = []
            continue
        training = TrainJob(store.training_of(store.log(*key)).key)
        jobs |= {training: [], EvalJob(key): [training, EvalJob(LogKey(key.game, manifest.names[0]))]}
        for point in (key._replace(point=point) for point in store.points(key.name)):
            # A point off the curve is an earlier budget's result.
            if point.point in manifest.curve or store.training_of(store.log(*point)).events(POINT):
                jobs[EvalJob(point)] = [EvalJob(key)]
    for task in (task for task, scripted in plan.list_baselined() if not scripted):
        jobs |= {BaselineJob(store.baselines(task.name)[name].key): [] for name in make_baselines(task.game)}
    return jobs


def _count_held_out(store: RunStore, game: str) -> int:
    held_out = store.log(game).event(HELD_OUT)
    return held_out["boards"] if held_out else store.manifest.count_boards(game)


def _find_refusals_if_most(log: Log) -> list[int]:
    """The episodes spent at each of the teacher's refusals. Empty unless they are most of its replies."""
    calls = log.events(TEACHER)
    refusals = [call.get("spent", 0) for call in calls if call["reply"]["finish"] == "refused"]
    return refusals if 2 * len(refusals) > len(calls) else []


def _find_summary(log: Log) -> PolicySummary | None:
    event = log.event(POINT) if log.key.point else log.event(TRAINED)
    return {"prompts": event["prompts"], "adapter": event["adapter"]} if event else None


def _load_policy(lineup: Lineup, store: RunStore, log: Log) -> Policy:
    """What is tested is what was saved, so the folder plays as the table says."""
    folder = store.policy_folder(log.key)
    saved = SavedPolicy.read(folder).policy(folder, lineup.student)
    if saved.summarise() != _find_summary(log):
        raise StoreError(f"{folder} has changed since it was trained, so this run cannot be continued.")
    return saved
