"""`bench`, `train` and `rank`: settings become jobs, which run here or on Ray."""

import platform
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from graphlib import TopologicalSorter
from importlib.metadata import version
from pathlib import Path
from typing import Any

from npo_arena.analysis.report.page import write_page
from npo_arena.analysis.results import Results, analyse
from npo_arena.core.errors import ArenaError, CostLimit, GameError, StoreError, UsageError, first_line, wrap_errors
from npo_arena.core.options import takes_fields_of
from npo_arena.core.urls import hide_url_secrets
from npo_arena.core.usage import Usage, Wallet
from npo_arena.envs.playout import has_one_start
from npo_arena.rollout.scheduler import Scheduler
from npo_arena.store import database
from npo_arena.store.default_folder import find_default_folder, name_folder
from npo_arena.store.events import ANSWERS, COMMAND, DECLARED, ONE_START, SOFTWARE, WRONG_SETTING
from npo_arena.store.log import Log
from npo_arena.store.run_store import RunStore
from npo_arena.study.baselines import make_baselines, store_baseline
from npo_arena.study.cluster import Cluster
from npo_arena.study.config import BenchConfig, RankConfig, TrainConfig
from npo_arena.study.jobs import EvalJob, Job, list_jobs
from npo_arena.study.kept import Kept, declare
from npo_arena.study.lineup import Lineup
from npo_arena.study.plan import Plan, plan_bench, plan_ranking, plan_training
from npo_arena.study.progress import show_progress
from npo_arena.study.ray_session import connect
from npo_arena.study.renewal import open_run
from npo_arena.tasks.game import GameTask
from npo_arena.tasks.questions.task import QuestionTask

_LIBRARIES = ("npo-arena", "textarena", "gepa", "numpy", "torch", "transformers", "peft")

type Runner = Lineup | Cluster


@takes_fields_of(BenchConfig)
def bench(games: Any, agents: Any, **options: Any) -> Results:
    """Play each agent on the same test boards against one opponent. Gains are over the first agent."""
    return run_study(plan_bench({"games": games, "agents": agents, **options}))


@takes_fields_of(TrainConfig)
def train(games: Any = None, **options: Any) -> Results:
    """Train the student by each method on one stream of boards, then test all on boards that none has seen."""
    return run_study(plan_training({"games": games, **options}))


@takes_fields_of(RankConfig)
def rank(games: Any, agents: Any, **options: Any) -> Results:
    """Play every two agents on the same boards from both seats, and rate them on the Elo scale. The first is at 0."""
    return run_study(plan_ranking({"games": games, "agents": agents, **options}))


def run_study(plan: Plan, parent: Path = Path("runs")) -> Results:
    config = plan.config
    out = None if config.out is None else Path(config.out).expanduser()
    with connect(config.ray) as ray:
        load = partial(Cluster, ray, plan) if ray else partial(Lineup, plan)
        manifest = (runner := _load_players(load, plan, out, parent)).manifest
        spare = None if out else name_folder(parent, manifest)
        with open_run(out or find_default_folder(parent, manifest), spare, manifest, plan) as store:
            _record_beginning(plan, store, runner.checks)
            wallet = Wallet(config.max_cost, sum(usage.dollars or 0 for usage in store.list_usage()))
            jobs = list_jobs(store, plan)
            with show_progress(store, jobs, config.progress), runner.open(store, wallet) as pool:
                _run_jobs(jobs, pool, store.log())
            _record_single_starts(plan, store)
            _play_scripted_baselines(plan, store)
            found, entries = analyse([store])
            return replace(found, report=write_page([store], found, entries)) if config.report else found


def _load_players(load: Callable[[Kept], Runner], plan: Plan, out: Path | None, parent: Path) -> Runner:
    """As the run that this command continues had them, if there is one."""
    aligned = kept = Kept.read(out, plan)
    runner = load(kept)
    folder = out or find_default_folder(parent, runner.manifest, free=("precision", "revision"))
    with suppress(StoreError):
        aligned = kept.align(database.read_beginning(folder, runner.manifest)[0], runner.manifest, plan)
    if aligned == kept:
        return runner
    del runner  # So that the weights are not held twice.
    runner = load(aligned)
    if out or find_default_folder(parent, runner.manifest) == folder:
        return runner
    del runner  # That run was another command's.
    return load(kept)


def _run_jobs(jobs: Mapping[Job, list[Job]], pool: Scheduler | Cluster, log: Log) -> None:
    """A job that fails holds back only those that need it."""
    order, ready, unfinished, failures = TopologicalSorter(jobs), deque[Job](), len(jobs), dict[Job, Exception]()
    order.prepare()
    while (ready := ready + deque(order.get_ready())) or pool.running:
        while ready and len(pool.running) < pool.most_running:
            pool.start(ready.popleft())
        job, error = pool.wait()
        if error:
            failures[job] = error
            if isinstance(error, UsageError):  # The next command may then follow its advice.
                log.record(WRONG_SETTING, {"cause": first_line(error)})
        else:
            order.done(job)
            unfinished -= 1
    if failures:
        by_cause = defaultdict(list)
        for job in filter(failures.__contains__, jobs):
            by_cause[first_line(failures[job])].append(f"{job.key.game}, {job.key.title}")
        causes = " ".join(f"{'; '.join(names)}: {cause}" for cause, names in by_cause.items())
        if all(isinstance(error, CostLimit) for error in failures.values()):
            raise CostLimit(f"{unfinished} of {len(jobs)} jobs did not finish. {' '.join(by_cause)}")
        summary = f"{unfinished} of {len(jobs)} jobs did not finish, and the same command tries them again. {causes}"
        first = min(failures.values(), key=lambda error: isinstance(error, ArenaError))
        if isinstance(first, ArenaError):
            raise type(first)(summary) from first.__cause__
        first.add_note(summary)  # A fault in a trainer's code keeps its traceback.
        raise first


def _record_single_starts(plan: Plan, store: RunStore) -> None:
    for game in (task.game for task in plan.tasks if isinstance(task, GameTask)):
        with wrap_errors(game.name, GameError):
            if (game.players == 1 or plan.config.starts == "varied") and has_one_start(game):
                store.log(game.name).record(ONE_START, {"can_vary": game.vary_starts() != game})


def _play_scripted_baselines(plan: Plan, store: RunStore) -> None:
    """They need no model and no worker, and go last so that they never keep a server waiting."""
    tests = [
        (store.baselines(task.name)[name], task, agent, opponent)
        for task, opponent in plan.list_baselined()
        if opponent
        for name, agent in make_baselines(task.game, opponent).items()
    ]
    tests = [test for test in tests if not store.is_tested(test[0])]
    with show_progress(store, [EvalJob(log.key) for log, *_ in tests], plan.config.progress, "Baselines: "):
        for log, task, agent, opponent in tests:
            try:
                store_baseline(store, log, task, agent, opponent)
            except ArenaError as error:
                advice = "The study itself is stored, and --no-baselines shows it."
                raise type(error)(f"The baseline {log.key.name} failed: {error} {advice}") from error.__cause__


def _record_beginning(plan: Plan, store: RunStore, checks: Usage) -> None:
    software = {"python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}}
    if software not in (log := store.log()).events(SOFTWARE):
        log.append(SOFTWARE, software)
    if {"line": (line := hide_url_secrets(plan.command))} not in log.events(COMMAND):
        log.append(COMMAND, {"line": line})
    log.add_usage("checks", checks, is_test=False)
    found = zip(store.manifest.names, (declare(player, plan) for player in plan.players), strict=False)
    declared = {name: each[1] for name, each in found if each and not plan.methods}
    if declared and [declared] != log.events(DECLARED)[-1:]:
        log.append(DECLARED, declared)
    for task in plan.tasks if plan.methods else ():
        if isinstance(task, QuestionTask) and any((answers := task.answers()).values()):
            store.log(task.name).record(ANSWERS, answers)
