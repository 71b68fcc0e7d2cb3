"""Read and add the episodes and events of one agent or method at one game."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from npo_arena.core.errors import StoreError
from npo_arena.core.records import Choice, Episode, Start
from npo_arena.core.usage import Usage
from npo_arena.core.values import encode_for_json, to_json
from npo_arena.store import transcript
from npo_arena.store.connection import KEY, TABLES, Change, Connection, insert_into
from npo_arena.store.events import FAILED_TEST, FAILED_TRAINING, TRAINED_ON, Kind, LeftOut

_KEY_VALUES = "?, ?, ?, ?, ?"
_HERE = f"({KEY}) = ({_KEY_VALUES})"
_LEFT_OUT = {True: f"kind IN ('{FAILED_TEST.name}', '{TRAINED_ON.name}')", False: f"kind = '{FAILED_TRAINING.name}'"}

type Role = Literal["student", "opponent", "teacher", "checks"]


JOINT = "joint"  # In place of a game, in the key of a joint training.


class LogKey(NamedTuple):
    """Whose record it is. Without a name it is the game's own, and without a game the run's."""

    game: str = ""
    name: str = ""
    repeat: int = 1  # 0 for a baseline, whose name an agent may have too.
    point: int = 0  # Of the learning curve; 0 for the training itself and its final test.
    against: str = ""  # In a ranking: the agent in the other seat.

    @property
    def is_baseline(self) -> bool:
        return self.repeat == 0

    @property
    def label(self) -> str:
        """For people, and for a policy's folder: npo, npo#2 or npo#2@100."""
        return self.name + (f"#{self.repeat}" if self.repeat > 1 else "") + (f"@{self.point}" if self.point else "")

    @property
    def title(self) -> str:
        """The label, with the other agent of a ranking's pair."""
        return f"{self.label} against {self.against}" if self.against else self.label


def exceeds_failure_limit(failed: int, planned: int) -> bool:
    """Past 2% and more than one; or half, which can leave no whole board of the smallest tests."""
    return failed > max(planned // 50, 1) or (failed > 0 and 2 * failed >= planned)


@contextmanager
def report_damage(what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError):
        raise StoreError(f"The run is damaged: {what} cannot be read.") from None


@dataclass(frozen=True)
class Log:
    """The record of one agent or method at one game. Numbers count the test's episodes, or else the budget's."""

    _connection: Connection
    key: LogKey

    def add(self, number: int, episode: Episode, agents: Sequence[str], *, is_test: bool) -> None:
        """A finished episode, with the name of each seat's agent. It takes the place of its stored turns."""
        start, scores = episode.start, json.dumps(episode.outcome.scores or [episode.score])
        place = (*self.key, is_test, number)
        row = (
            *place,
            start.split,
            start.board,
            start.seat,
            start.sample,
            start.game,
            episode.score,
            json.dumps(agents),
            scores,
        )
        self._connection.apply(
            insert_into("episodes", [(*row, transcript.encode(episode))]),
            Change(f"DELETE FROM turns WHERE {_HERE} AND is_test = ? AND number = ?", [place]),
        )

    def remove(self, number: int, *, is_test: bool) -> None:
        self._delete("episodes", "is_test = ? AND number = ?", is_test, number)

    def leave_out(self, kind: Kind[LeftOut], number: int, start: Start, cause: str) -> None:
        self.record(kind, {"split": start.split, "board": start.board, "seat": start.seat, "cause": cause}, number)

    def left_out(self, *, is_test: bool) -> set[int]:
        """The numbers of the episodes that failed, or whose boards the policy was trained on."""
        return {number for (number,) in self._select("number FROM events", f"AND {_LEFT_OUT[is_test]} AND NOT is_note")}

    def add_turn(self, number: int, decision: str, choice: Choice, *, is_test: bool) -> None:
        """A turn of an unfinished episode, under the hash of its decision."""
        text = json.dumps(transcript.encode_choice(choice), default=encode_for_json)
        self._connection.apply(insert_into("turns", [(*self.key, is_test, number, decision, text)]))

    def turns(self, number: int, *, is_test: bool) -> dict[str, Choice]:
        rows = self._select("decision, choice FROM turns", "AND is_test = ? AND number = ?", is_test, number)
        if not rows:
            return {}
        with self._report_damage(f"a turn of episode {number}"):
            return {decision: transcript.decode_choice(json.loads(text)) for decision, text in rows}

    def episode(self, number: int, *, is_test: bool) -> Episode | None:
        columns = "split, board, seat, sample, played, score, scores, transcript FROM episodes"
        if not (rows := self._select(columns, "AND is_test = ? AND number = ?", is_test, number)):
            return None
        with self._report_damage(f"episode {number}"):
            return transcript.decode(Start(*rows[0][:5]), *rows[0][5:])

    def agents(self, number: int, *, is_test: bool) -> list[str]:
        """By seat."""
        ((names,),) = self._select("agents FROM episodes", "AND is_test = ? AND number = ?", is_test, number)
        return list(json.loads(names))

    def transcripts(self, game: str, count: int, *, is_test: bool) -> Iterator[tuple[int, int, float, dict[str, Any]]]:
        """The first episodes' board, seat, score and transcript as stored, which is quicker than `episode`."""
        columns, last = "number, board, seat, score, transcript FROM episodes", -1
        page = "AND is_test = ? AND played IN ('', ?) AND number > ? AND number < ? ORDER BY number LIMIT 100"
        while rows := self._select(columns, page, is_test, game, last, count):
            for last, board, seat, score, text in rows:
                with self._report_damage(f"episode {last}"):
                    stored = transcript.parse(text)
                yield board, seat, score, stored

    def test_scores(self, count: int) -> Iterator[tuple[int, int, list[float]]]:
        """The first test episodes' board, the learner's seat, and the score of each seat."""
        rows = self._select(
            "board, seat, scores FROM episodes", "AND is_test = 1 AND number < ? ORDER BY number", count
        )
        with self._report_damage("a score"):
            yield from ((board, seat, json.loads(scores)) for board, seat, scores in rows)

    def training_scores(self, game: str) -> list[tuple[int, float]]:
        """Those at this game, each with the budget spent once it was played."""
        condition = "AND is_test = 0 AND split = 'train' AND played IN ('', ?) ORDER BY number"
        return self._select("number + 1, score FROM episodes", condition, game)

    def starts(self, *, is_test: bool) -> dict[int, Start]:
        columns = "number, split, board, seat, sample, played FROM episodes"
        return {
            number: Start(*start) for number, *start in self._select(columns, "AND is_test = ? ORDER BY 1", is_test)
        }

    def count(self, *, is_test: bool, below: int = sys.maxsize) -> int:
        """The episodes that need no more play: those that are stored or left out."""
        ((stored,),) = self._select("count(*) FROM episodes", "AND is_test = ? AND number < ?", is_test, below)
        absent = f"""AND {_LEFT_OUT[is_test]} AND NOT is_note AND number < ? AND NOT EXISTS
            (SELECT 1 FROM episodes WHERE {_HERE} AND is_test = ? AND episodes.number = events.number)"""
        ((others,),) = self._select("count(DISTINCT number) FROM events", absent, below, *self.key, is_test)
        return int(stored + others)

    def add_usage(self, role: Role, usage: Usage, *, is_test: bool) -> None:
        statement = f"""INSERT INTO usage VALUES ({_KEY_VALUES}, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
            requests = requests + excluded.requests, read = read + excluded.read,
            written = written + excluded.written, dollars = dollars + excluded.dollars"""
        if usage != Usage():
            place = (*self.key, is_test, role, usage.dollars is not None)
            self._connection.apply(
                Change(statement, [(*place, usage.requests, usage.read, usage.written, usage.dollars)])
            )

    def usage(self, *, is_test: bool) -> dict[Role, Usage]:
        found: dict[Role, Usage] = {}
        for role, *row in self._select("role, requests, read, written, dollars FROM usage", "AND is_test = ?", is_test):
            found[role] = found.get(role, Usage()) + Usage(*row)
        return found

    def copy_test(self, source: "Log") -> None:
        """For a policy that has been tested under another name."""
        statement = f"""INSERT INTO episodes SELECT {_KEY_VALUES}, is_test, number, split, board, seat, sample,
            played, score, json_set(agents, '$[' || seat || ']', ?), scores, transcript
            FROM episodes WHERE {_HERE} AND is_test = 1 ON CONFLICT DO NOTHING"""
        failures = f"""INSERT INTO events SELECT {_KEY_VALUES}, kind, is_note, number, data
            FROM events WHERE {_HERE} AND {_LEFT_OUT[True]} AND NOT is_note ON CONFLICT DO NOTHING"""
        self._connection.apply(
            Change(statement, [(*self.key, self.key.label, *source.key)]), Change(failures, [(*self.key, *source.key)])
        )

    def clear_test(self, *kinds: Kind[Any]) -> None:
        """Remove the test's episodes and turns, and the events of these kinds."""
        with self._connection.transaction():
            for table in ("episodes", "turns"):
                self._delete(table, "is_test")
            for kind in (*kinds, FAILED_TEST, TRAINED_ON):
                self.forget(kind)

    def clear(self) -> None:
        for table in TABLES:
            self._delete(table, "TRUE")

    def clear_training_turns(self) -> None:
        self._delete("turns", "NOT is_test")

    def forget(self, kind: Kind[Any], first: int = 0) -> None:
        """Remove the events of a kind, from this number on."""
        self._delete("events", "kind = ? AND NOT is_note AND number >= ?", kind.name, first)

    def forget_after(self, spent: int) -> None:
        """Remove what the trainer and its teacher did once more episodes than this were spent."""
        self._delete("events", "json_extract(data, '$.spent') > ?", spent)

    def record[Data](self, kind: Kind[Data], data: Data, number: int = 0) -> None:
        """A continued run records the same events again, and the first stays."""
        self._connection.apply(insert_into("events", [(*self.key, kind.name, False, number, to_json(data))]))

    def append[Data](self, kind: Kind[Data], data: Data) -> None:
        """Record it after the last of its kind."""
        self.record(
            kind, data, self._select("coalesce(max(number) + 1, 0) FROM events", "AND kind = ?", kind.name)[0][0]
        )

    def note(self, kind: str, data: Mapping[str, Any], number: int) -> None:
        """A trainer's own event, which only the export reads."""
        self._connection.apply(insert_into("events", [(*self.key, kind, True, number, to_json(data))]))

    def event[Data](self, kind: Kind[Data], number: int = 0) -> Data | None:
        return self._read_events(kind, "AND number = ?", number).get(number)

    def events[Data](self, kind: Kind[Data]) -> list[Data]:
        return list(self.numbered_events(kind).values())

    def numbered_events[Data](self, kind: Kind[Data]) -> dict[int, Data]:
        return self._read_events(kind, "ORDER BY number")

    def _delete(self, table: str, condition: str, *values: object) -> None:
        self._connection.apply(Change(f"DELETE FROM {table} WHERE {_HERE} AND {condition}", [(*self.key, *values)]))

    def _read_events[Data](self, kind: Kind[Data], more: str, *values: object) -> dict[int, Data]:
        rows = self._select("number, data FROM events", f"AND kind = ? AND is_note = 0 {more}", kind.name, *values)
        with self._report_damage(f"an event {kind.name!r}"):
            return {number: json.loads(data) for number, data in rows}

    def _report_damage(self, what: str) -> AbstractContextManager[None]:
        return report_damage(f"{what} of {self.key.title} at {self.key.game}")

    def _select(self, source: str, more: str, *values: object) -> list[Any]:
        # Fetched whole: an open cursor in a slow reader would lock the writer out.
        return self._connection.execute(f"SELECT {source} WHERE {_HERE} {more}", (*self.key, *values)).fetchall()
