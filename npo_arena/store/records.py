"""Read and add a run's episodes and events."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from npo_arena.core.records import Episode, Start
from npo_arena.store import transcript


@dataclass(frozen=True)
class Log:
    """The record of one agent or method at one game."""

    _connection: sqlite3.Connection
    game: str
    name: str

    def add(self, episodes: Iterable[tuple[int, Episode]], with_samples: bool = False) -> None:
        """Numbers count the test episodes, or else the episodes of the budget."""
        rows = [
            (
                *(self.game, self.name, episode.start.split == "test", number),
                *(*astuple(episode.start), episode.score, transcript.encode(episode, with_samples)),
            )
            for number, episode in episodes
        ]
        with self._connection:
            self._connection.executemany("INSERT INTO episodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def episode(self, number: int, *, is_test: bool) -> Episode | None:
        query = "SELECT split, board, seat, sample, score, transcript FROM episodes WHERE game = ? AND name = ?"
        rows = self._select(f"{query} AND is_test = ? AND number = ?", is_test, number)
        return transcript.decode(Start(*rows[0][:4]), *rows[0][4:]) if rows else None

    def numbers(self, *, is_test: bool) -> list[int]:
        query = "SELECT number FROM episodes WHERE game = ? AND name = ? AND is_test = ? ORDER BY number"
        return [number for (number,) in self._select(query, is_test)]

    def test_scores(self) -> dict[int, float]:
        """By board: the mean over its seats."""
        query = "SELECT board, avg(score) FROM episodes WHERE game = ? AND name = ? AND is_test GROUP BY board"
        return dict(self._select(query))

    def count(self, metric: str, *, is_test: bool) -> int:
        """How many episodes have this metric."""
        query = "SELECT count(*) FROM episodes WHERE game = ? AND name = ? AND is_test = ?"
        return int(self._select(f"{query} AND json_extract(transcript, ?)", is_test, f"$.metrics.{metric}")[0][0])

    def budget_tokens(self, *, by_learner: bool) -> tuple[int, int]:
        """The tokens that the learner, or else the opponent, read and wrote outside the test."""
        query = """SELECT total(json_extract(value, '$.prompt_tokens')), total(json_extract(value, '$.reply_tokens'))
            FROM episodes, json_each(transcript, '$.turns')
            WHERE game = ? AND name = ? AND NOT is_test AND json_extract(value, '$.by_learner') = ?"""
        ((read, written),) = self._select(query, by_learner)
        return int(read), int(written)

    def note(self, kind: str, number: int, data: Mapping[str, Any]) -> None:
        """A resumed run notes the same events again, and the first stays."""
        with self._connection:
            row = (self.game, self.name, kind, number, json.dumps(data))
            self._connection.execute("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?)", row)

    def event(self, kind: str, number: int) -> dict[str, Any] | None:
        rows = self._select(
            "SELECT data FROM events WHERE game = ? AND name = ? AND kind = ? AND number = ?", kind, number
        )
        return json.loads(rows[0][0]) if rows else None

    def events(self, kind: str) -> list[dict[str, Any]]:
        query = "SELECT data FROM events WHERE game = ? AND name = ? AND kind = ? ORDER BY number"
        return [json.loads(data) for (data,) in self._select(query, kind)]

    def _select(self, query: str, *values: object) -> list[Any]:
        # Fetched whole: an open cursor in a slow reader would lock the writer out.
        return self._connection.execute(query, (self.game, self.name, *values)).fetchall()


class Store:
    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self._connection, self.folder = connection, folder
        self.settings: dict[str, Any] = json.loads(connection.execute("SELECT settings FROM run").fetchall()[0][0])

    def log(self, game: str, name: str) -> Log:
        return Log(self._connection, game, name)

    def repeats(self, game: str, name: str, point: int | None = None) -> list[Log]:
        """A method's log for each training seed: of its training and final test, or of one point of its curve."""
        count = self.settings.get("repeats", 1) if name in self.settings.get("methods", ()) else 1
        names = [name, *(f"{name}#{repeat}" for repeat in range(2, count + 1))]
        return [self.log(game, each if point is None else f"{each}@{point}") for each in names]

    def points(self, name: str) -> list[int]:
        return list(self.settings.get("curve", ())) if name in self.settings.get("methods", ()) else []

    def episodes(self) -> Iterator[tuple[Log, int, Episode]]:
        """Every episode with its number, in the order of the settings, each budget before its test."""
        for game in self.settings["games"]:
            rows = ((name, point) for name in self.settings["names"] for point in (None, *self.points(name)))
            for log in (log for name, point in rows for log in self.repeats(game, name, point)):
                for is_test in (False, True):
                    for number in log.numbers(is_test=is_test):
                        if episode := log.episode(number, is_test=is_test):
                            yield log, number, episode

    def events(self) -> list[dict[str, Any]]:
        rows = self._connection.execute("SELECT game, name, kind, number, data FROM events ORDER BY rowid").fetchall()
        return [
            {"game": game, "name": name, "kind": kind, "number": number, **json.loads(data)}
            for game, name, kind, number, data in rows
        ]
