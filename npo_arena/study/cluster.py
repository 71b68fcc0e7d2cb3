"""Jobs on Ray. Only the driver writes the run: a worker gets its job's record, and sends each change to it."""

import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from importlib import import_module
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

from npo_arena.agents.python_file import FileAgent
from npo_arena.agents.spec import ModelSpec
from npo_arena.core import user_modules
from npo_arena.core.errors import ArenaError, CostLimit, ModelError, StoreError, UsageError, first_line
from npo_arena.core.files import replace_bytes
from npo_arena.core.usage import Usage, Wallet
from npo_arena.store import database
from npo_arena.store.changes import describe_first_change, find_outdated, restore
from npo_arena.store.connection import Change
from npo_arena.store.manifest import Manifest
from npo_arena.store.run_store import RunStore
from npo_arena.study.jobs import Job, list_jobs
from npo_arena.study.kept import Kept
from npo_arena.study.lineup import Lineup
from npo_arena.study.plan import Plan

_MOST_ATTEMPTS = 4


class _Record(NamedTuple):
    """Changes to a run's tables, and files by their paths in its folder."""

    changes: list[Change]
    files: dict[Path, bytes]

    def add_to(self, store: RunStore) -> None:
        for path, content in self.files.items():  # Before the rows that say that they are there.
            (store.folder / path).parent.mkdir(parents=True, exist_ok=True)
            replace_bytes(store.folder / path, content)
        store.connection.apply(*self.changes)


class _SharedWallet(Wallet):
    """One wallet for all workers, kept by an actor."""

    def __init__(self, ray: Any, wallet: Wallet, options: dict[str, Any]) -> None:
        self._get, self._actor = ray.get, ray.remote(**options)(Wallet).remote(wallet.cap, wallet.spent)

    def spend(self, dollars: float | None) -> CostLimit | None:
        return cast(CostLimit | None, self._get(self._actor.spend.remote(dollars)))


class Cluster:
    """Runs each job on a worker, as a `Scheduler` would here. The jobs share each back end's limit."""

    def __init__(self, ray: Any, plan: Plan, kept: Kept) -> None:
        cpus, present = (ray.cluster_resources().get(kind, 0) for kind in ("CPU", "GPU"))
        gpus = min(present, 1) if plan.config.gpus is None else plan.config.gpus
        if plan.config.ray == "local" and gpus > present:
            raise UsageError(f"Each job asks for {gpus:g} GPUs, but this machine has {present:g}.")
        files = {each: _read_file(fspath(each)) for each in plan.players if isinstance(each, str | PathLike)}
        players = [files[each] if isinstance(each, str | PathLike) else each for each in plan.players]
        for module in [module for name, module in sys.modules.items() if name.startswith(user_modules.PREFIX)]:
            ray.cloudpickle.register_pickle_by_value(module)  # A worker does not have the user's files.
        self._ray, self._plan, self._kept, self._gpus = ray, ray.put(replace(plan, players=players)), kept, gpus
        self._asked = plan
        self.running, self._attempts = dict[Any, Job](), Counter[Job]()
        try:  # The driver may have no GPU, so a worker says what the models are.
            self.manifest, limits, self.checks = ray.get(self._submit(_describe))
        except ray.exceptions.RayError as error:
            raise self._find_cause(error) from None
        places = max(1, int(min(cpus, present / gpus if gpus else cpus)))
        self.most_running = min(places, *limits.values()) if limits else sys.maxsize

    @contextmanager
    def open(self, store: RunStore, wallet: Wallet) -> Iterator[Self]:
        self.most_running = min(self.most_running, len(list_jobs(store, self._asked)))
        ray, node = self._ray, self._ray.get_runtime_context().get_node_id()
        here = ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy(node, soft=True)
        options = {"num_cpus": 0, "scheduling_strategy": here}
        self._store, self._inbox = store, import_module("ray.util.queue").Queue(actor_options=options)
        self._wallet = _SharedWallet(ray, wallet, options) if wallet.cap else wallet
        try:
            yield self
        except ray.exceptions.RayError as error:
            raise ModelError(f"Ray failed: {first_line(error)}") from None
        finally:
            for result in self.running:
                ray.cancel(result, force=True)

    def start(self, job: Job) -> None:
        store, self._attempts[job] = self._store, self._attempts[job] + 1
        if job.is_done(store):
            self.running[self._ray.put(None)] = job
        else:
            training, names = store.training_of(store.log(*job.key)), {"", store.manifest.names[0], job.key.name}
            tests = store.tests_of(training) if job.key == training.key else []
            games = {job.key.game, training.key.game, *(test.key.game for test in tests)}
            rows = [change for game in games for change in store.copy_rows(game, names)]
            files = store.read_files(training.key, {})
            shared = self._inbox, self._wallet, self.most_running
            self.running[self._submit(_work, job, store.manifest, _Record(rows, files), *shared)] = job

    def wait(self) -> tuple[Job, Exception | None]:
        ray = self._ray
        while True:
            ended, _ = ray.wait(list(self.running), timeout=0.5)
            for record in self._inbox.get_nowait_batch(self._inbox.size()):
                record.add_to(self._store)
            for result in ended:
                job = self.running.pop(result)
                try:
                    return job, ray.get(result)
                except ray.exceptions.RayError as error:
                    if isinstance(error, ray.exceptions.RayTaskError) or self._attempts[job] == _MOST_ATTEMPTS:
                        return job, self._find_cause(error)
                    self.start(job)  # Its worker or node died.

    def _submit(self, function: Any, *arguments: object) -> Any:
        """Ray ends a worker with a GPU after each task, to free it. Any other is used again, with its imports."""
        task = self._ray.remote(max_retries=0, num_cpus=1, num_gpus=self._gpus)(function)
        return task.remote(self._plan, self._kept, *arguments)

    def _find_cause(self, error: Any) -> ArenaError:
        cause = error.cause if isinstance(error, self._ray.exceptions.RayTaskError) else error
        return cause if isinstance(cause, ArenaError) else ModelError(first_line(cause))


def _describe(plan: Plan, kept: Kept) -> tuple[Manifest, dict[str, int], Usage]:
    return (lineup := Lineup(plan, kept)).manifest, lineup.find_limits(), lineup.checks


def _work(
    plan: Plan, kept: Kept, job: Job, manifest: Manifest, record: _Record, inbox: Any, wallet: Wallet, sharers: int
) -> None:
    lineup = Lineup(plan, kept)
    if (aligned := kept.align(manifest, replace(manifest, **lineup.describe_players()), plan)) != kept:
        del lineup  # This worker's processor is of another kind, or the Hub has a newer revision by now.
        lineup = Lineup(plan, aligned)
    here = Manifest.of(**asdict(manifest) | lineup.describe_players())
    here = restore(manifest, here, find_outdated(manifest, here))  # Each process makes up an undeclared identity.
    if change := describe_first_change(asdict(manifest), asdict(here)):
        raise StoreError(f"This worker's models differ from the run's ({change}).")
    with tempfile.TemporaryDirectory() as folder, database.writing(Path(folder), manifest) as store:
        record.add_to(store)
        store.read_files(job.key, seen := dict[Path, object]())
        store.connection.watcher = lambda changes: inbox.put(_Record(changes, store.read_files(job.key, seen)))
        store.log().add_usage("checks", lineup.checks, is_test=False)
        wallet.spend(lineup.checks.dollars)
        with lineup.open(store, wallet, sharers) as scheduler:
            scheduler.start(job)
            if error := scheduler.wait()[1]:
                raise error


def _read_file(name: str) -> Any:
    """What a name's file says, in place of the name, since a worker may not have the file."""
    return FileAgent(Path(name).expanduser()) if name.lower().endswith(".py") else ModelSpec.find(name) or name
