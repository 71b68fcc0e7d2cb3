"""Open a run's file: to read it, or as its only writer, under the settings that it began with."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from npo_arena.core.errors import StoreError, first_line
from npo_arena.store.records import Store

FILE = "run.sqlite"
FORMAT_VERSION = 1
_SCHEMA = (
    "CREATE TABLE run (settings TEXT NOT NULL)",
    """CREATE TABLE episodes (
        game TEXT NOT NULL, name TEXT NOT NULL, is_test INTEGER NOT NULL, number INTEGER NOT NULL,
        split TEXT NOT NULL, board INTEGER NOT NULL, seat INTEGER NOT NULL, sample INTEGER NOT NULL,
        score REAL NOT NULL, transcript TEXT NOT NULL,
        PRIMARY KEY (game, name, is_test, number))""",
    """CREATE TABLE events (
        game TEXT NOT NULL, name TEXT NOT NULL, kind TEXT NOT NULL, number INTEGER NOT NULL, data TEXT NOT NULL,
        PRIMARY KEY (game, name, kind, number))""",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


@contextmanager
def reading(folder: Path) -> Iterator[Store]:
    if not (folder / FILE).is_file():
        raise StoreError(f"{folder} is not a run folder: it has no {FILE}.")
    with _connected(folder) as connection:
        yield _opened(connection, folder)


@contextmanager
def writing(folder: Path, settings: Mapping[str, Any]) -> Iterator[Store]:
    """Begin a run, or continue the one in this folder."""
    settings = json.loads(json.dumps(settings))
    lock = FileLock(folder / "run.lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise StoreError(f"Another process is writing to {folder}.") from None
    except OSError as error:
        raise StoreError(f"Cannot write to {folder}: {error.strerror}.") from None
    try:
        with _connected(folder) as connection:
            if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                _create(connection, settings)
            store = _opened(connection, folder)
            if change := next(_changes(store.settings, settings), None):
                raise StoreError(f"{folder} holds a run with other settings ({change}). Choose another folder.")
            yield store
    finally:
        lock.release()


@contextmanager
def _connected(folder: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(folder / FILE, timeout=60)) as connection:
            yield connection
    except sqlite3.Error as error:
        raise StoreError(f"Cannot use {folder / FILE}: {first_line(error)}.") from error


def _create(connection: sqlite3.Connection, settings: Mapping[str, Any]) -> None:
    with connection:
        connection.execute("BEGIN")
        for statement in _SCHEMA:
            connection.execute(statement)
        connection.execute("INSERT INTO run VALUES (?)", (json.dumps(settings),))


def _opened(connection: sqlite3.Connection, folder: Path) -> Store:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise StoreError(f"{folder} has format {version}, from a later release. Upgrade npo_arena to open it.")
    if version != FORMAT_VERSION:
        raise StoreError(f"{folder / FILE} does not hold a run.")
    return Store(connection, folder)


def _changes(stored: Any, asked: Any, path: str = "") -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(asked, dict) and (not path or list(stored) == list(asked)):
        for key in stored | asked:
            yield from _changes(stored.get(key), asked.get(key), f"{path}.{key}".lstrip("."))
    elif isinstance(stored, dict) and isinstance(asked, dict):
        yield f"{path} was {list(stored)}, now {list(asked)}"
    elif stored != asked:
        yield f"{path} was {stored!r}, now {asked!r}"
