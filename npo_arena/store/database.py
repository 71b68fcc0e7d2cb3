"""Open a run's file: to read it, or as its only writer, under the settings that it began with."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from npo_arena.core.errors import StoreError, first_line
from npo_arena.store import migrations
from npo_arena.store.changes import advise, describe_conflict, find_outdated, restore
from npo_arena.store.connection import FORMAT_VERSION, Connection
from npo_arena.store.events import WRONG_SETTING
from npo_arena.store.log import report_damage
from npo_arena.store.manifest import Manifest
from npo_arena.store.run_store import RunStore

FILE, EARLIER, _LOCK = "run.sqlite", "earlier", "run.lock"


@contextmanager
def reading(folder: Path) -> Iterator[RunStore]:
    """An older format is migrated in a temporary copy, so that the run's files stay as they are."""
    with _connect_existing(folder) as connection:
        if _read_format(connection, folder) == FORMAT_VERSION:
            yield RunStore(connection, folder)
            return
        with closing(sqlite3.connect("", factory=Connection)) as copy:
            connection.backup(copy)
            with copy:
                store = _migrate(copy, folder, None)
            yield store


def read_beginning(folder: Path, asked: Manifest | None) -> tuple[Manifest, str]:
    """The manifest and the first command's event, quickly in any format."""
    with _connect_existing(folder) as connection, report_damage(f"the settings in {folder}"):
        version = _read_format(connection, folder)
        commands = connection.execute("SELECT data FROM events WHERE game = '' AND kind = 'command' AND number = 0")
        command = "".join(data for (data,) in commands.fetchall())
        return migrations.read_manifest(connection, version, asked), command


@contextmanager
def writing(folder: Path, manifest: Manifest) -> Iterator[RunStore]:
    """Begin a run, or continue the one in this folder. Outdated settings stay as they are, for the caller to renew."""
    lock = FileLock(folder / _LOCK)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise StoreError(f"Another process is writing to {folder}.") from None
    except OSError as error:
        raise StoreError(f"Cannot write to {folder}: {error.strerror}.") from None
    try:
        with _connect(folder) as connection:
            with connection.transaction():
                connection.execute("BEGIN")
                if not connection.execute("SELECT 1 FROM sqlite_master").fetchall():
                    connection.create_tables()
                    connection.execute("CREATE TABLE run (settings TEXT NOT NULL)")
                    connection.execute("INSERT INTO run VALUES (?)", (manifest.to_json(),))
                store = _migrate(connection, folder, manifest)
                outdated = find_outdated(store.manifest, manifest, bool(store.log().event(WRONG_SETTING)))
                manifest = restore(store.manifest, manifest, outdated).carry_over(store.manifest)
                if store.manifest != manifest:
                    asked_for = (log for log in store.logs() if log.key.point in (0, *store.manifest.curve))
                    if change := describe_conflict(store.manifest, manifest, all(map(store.is_tested, asked_for))):
                        raise StoreError(
                            f"{folder} holds a run with other settings ({change}). {advise(store.manifest, manifest)}"
                        )
                    store.grow(manifest)
            yield store
    finally:
        lock.release()


def is_being_written(folder: Path) -> bool:
    try:
        with FileLock(folder / _LOCK, blocking=False):
            return False
    except Timeout:
        return True


def copy_run(store: RunStore, destination: Path) -> None:
    """Its record and its policies, whole or not at all."""
    shutil.rmtree(draft := destination.with_name(f"{destination.name}.part"), ignore_errors=True)
    draft.mkdir(parents=True)
    for log in store.trainings():
        if (policy := store.policy_folder(log.key)).is_dir():
            shutil.copytree(policy, draft / policy.relative_to(store.folder))
    with _connect(draft) as copy:
        store.connection.backup(copy)
    draft.rename(destination)


@contextmanager
def _connect_existing(folder: Path) -> Iterator[Connection]:
    if not (folder / FILE).is_file():
        raise StoreError(f"{folder} is not a run folder: it has no {FILE}.")
    with _connect(folder) as connection:
        yield connection


@contextmanager
def _connect(folder: Path) -> Iterator[Connection]:
    try:
        with closing(sqlite3.connect(folder / FILE, timeout=60, factory=Connection)) as connection:
            yield connection
    except sqlite3.Error as error:
        is_full = "disk is full" in str(error) or "I/O" in str(error)
        hint = " Make room on the disk; what is stored is safe." if is_full else ""
        raise StoreError(f"Cannot use {folder / FILE}: {first_line(error)}.{hint}") from error


def _migrate(connection: Connection, folder: Path, asked: Manifest | None) -> RunStore:
    if (version := _read_format(connection, folder)) < FORMAT_VERSION:
        with report_damage(f"a row in {folder}"):
            migrations.migrate(connection, version, asked)
    return RunStore(connection, folder)


def _read_format(connection: Connection, folder: Path) -> int:
    ((version,),) = connection.execute("PRAGMA user_version").fetchall()
    if version > FORMAT_VERSION:
        raise StoreError(f"{folder} has format {version}, from a later release. Upgrade npo_arena to open it.")
    if version < 1:
        raise StoreError(f"{folder / FILE} does not hold a run.")
    return int(version)
