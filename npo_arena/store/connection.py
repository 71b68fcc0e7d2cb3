"""The tables of a run's file, and the one way in which they are changed."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

FORMAT_VERSION = 5
KEY = "game, name, repeat, point, against"
_KEY_COLUMNS = """game TEXT NOT NULL, name TEXT NOT NULL, repeat INTEGER NOT NULL, point INTEGER NOT NULL,
        against TEXT NOT NULL"""
TABLES = {
    "episodes": f"""{_KEY_COLUMNS}, is_test INTEGER NOT NULL, number INTEGER NOT NULL,
        split TEXT NOT NULL, board INTEGER NOT NULL, seat INTEGER NOT NULL, sample INTEGER NOT NULL,
        played TEXT NOT NULL, score REAL NOT NULL, agents TEXT NOT NULL, scores TEXT NOT NULL, transcript TEXT NOT NULL,
        PRIMARY KEY ({KEY}, is_test, number)""",
    "turns": f"""{_KEY_COLUMNS}, is_test INTEGER NOT NULL, number INTEGER NOT NULL,
        decision TEXT NOT NULL, choice TEXT NOT NULL, PRIMARY KEY ({KEY}, is_test, number, decision)""",
    "events": f"""{_KEY_COLUMNS}, kind TEXT NOT NULL, is_note INTEGER NOT NULL, number INTEGER NOT NULL,
        data TEXT NOT NULL, PRIMARY KEY ({KEY}, kind, is_note, number)""",
    "usage": f"""{_KEY_COLUMNS}, is_test INTEGER NOT NULL, role TEXT NOT NULL, is_priced INTEGER NOT NULL,
        requests INTEGER, read INTEGER NOT NULL, written INTEGER NOT NULL, dollars REAL,
        PRIMARY KEY ({KEY}, is_test, role, is_priced)""",
}


class Change(NamedTuple):
    """One statement, with the values for each time that it runs."""

    statement: str
    rows: Sequence[Sequence[Any]]


def insert_into(table: str, rows: Sequence[Sequence[Any]]) -> Change:
    """A row that is stored already stays as it is."""
    values = ", ".join("?" for _ in rows[0]) if rows else ""
    return Change(f"INSERT INTO {table} VALUES ({values}) ON CONFLICT DO NOTHING", rows)


class Connection(sqlite3.Connection):
    """A connection whose changes are grouped into transactions, and can be watched."""

    watcher: Callable[[list[Change]], None] | None = None
    _open: list[Change] | None = None

    def create_tables(self) -> None:
        for name, columns in TABLES.items():
            self.execute(f"CREATE TABLE {name} ({columns})")
        self.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def apply(self, *changes: Change) -> None:
        with self.transaction() as made:
            for change in changes:
                if change.rows:
                    self.executemany(*change)
                    made.append(change)

    def rehearse(self, work: Callable[[], None]) -> list[Change]:
        """The changes that the work would make, none of which is kept. Empty if they would alter no row."""
        before = self.total_changes
        with self.transaction() as made:
            work()
            changes = made.copy() if self.total_changes > before else []
            made.clear()
            self.rollback()
        return changes

    @contextmanager
    def transaction(self) -> Iterator[list[Change]]:
        """Everything inside is stored whole or not at all. One inside another is part of it."""
        if self._open is not None:
            yield self._open
            return
        made = self._open = []
        try:
            with self:
                yield made
        finally:
            self._open = None
        if made and self.watcher:
            self.watcher(made)
