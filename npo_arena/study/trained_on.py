"""Keep the rows and boards that a policy was trained on out of its later tests."""

from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path

from npo_arena.agents import policy
from npo_arena.agents.spec import ModelBacked
from npo_arena.core.errors import StoreError, UsageError
from npo_arena.core.protocols import Agent, Task
from npo_arena.store import database
from npo_arena.store.events import OVERLAP, TRAINED_ON
from npo_arena.store.log import Log
from npo_arena.store.run_store import RunStore
from npo_arena.tasks import boards


def find_trained_boards(agent: Agent, task: Task) -> Collection[str]:
    """Their fingerprints."""
    if not isinstance(agent, ModelBacked) or agent.spec.prompt is None:
        return ()
    return set(agent.spec.trained_on) or read_trained_boards(Path(agent.name).expanduser(), task)


def read_trained_boards(folder: Path, task: Task) -> set[str]:
    """From the run around a policy's folder, since a policy file of format 1 does not list them."""
    if (folder / policy.FILE).is_file() and (folder := folder.resolve()).parent.name == task.name:
        with suppress(StoreError), database.reading(folder.parents[1]) as store:
            training = task.name, folder.name.partition("@")[0]  # A point of a curve has no episodes of its own.
            logs = (log for log in store.logs() if (log.key.game, log.key.label) == training)
            return {task.fingerprint(start.board) for log in logs for start in log.starts(is_test=False).values()}
    return set()


def leave_out_trained_boards(store: RunStore, log: Log, task: Task, seen: Collection[str], first: int = 0) -> None:
    """From the test's episode `first` on. A game with no other start is tested on these, and the table says so."""
    if not seen or store.manifest.split != "test":
        return
    starts = boards.starts(task, "test", store.manifest.seed, range(store.test_size(task.name)))
    fingerprint = cache(task.fingerprint)
    shared = [number for number, start in enumerate(starts) if fingerprint(start.board) in seen]
    if len(shared) == len(starts):
        if task.pool("test") is not None:
            raise UsageError("It was trained on every row of this test. Test it on others.")
        log.record(OVERLAP, {"on_test_boards": len(shared)}, len(starts))
        return
    with store.connection.transaction():
        for number in (number for number in shared if number >= first):
            log.leave_out(TRAINED_ON, number, starts[number], "It was trained on this board.")
