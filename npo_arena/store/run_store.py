"""A whole run: its settings, and a log for each agent or method at each game."""

import json
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from npo_arena.core.records import Episode
from npo_arena.core.usage import Usage
from npo_arena.store import checkpoint
from npo_arena.store.changes import raises_reply_limit
from npo_arena.store.connection import KEY, TABLES, Change, Connection, insert_into
from npo_arena.store.events import FAILED_TEST, HELD_OUT, POINT, TRAINED, TRIE, Kind
from npo_arena.store.log import JOINT, Log, LogKey, exceeds_failure_limit, report_damage
from npo_arena.store.manifest import Manifest

_BASELINES = ("random", "blind", "reference")


class RunStore:
    """An open run: its manifest, its logs and the folders of its policies."""

    def __init__(self, connection: Connection, folder: Path) -> None:
        self.connection, self.folder = connection, folder
        with report_damage(f"the settings in {folder}"):
            self.manifest = Manifest(**json.loads(connection.execute("SELECT settings FROM run").fetchall()[0][0]))

    def log(self, *key: Any) -> Log:
        """By the fields of a `LogKey`."""
        return Log(self.connection, LogKey(*key))

    def policy_folder(self, key: LogKey) -> Path:
        return self.folder / key.game / key.label

    def test_size(self, game: str) -> int:
        """The number of episodes in the game's test."""
        return self.manifest.count_boards(game) * int(self.manifest.games[game]["seats"])

    def is_tested(self, log: Log) -> bool:
        """Whether its test is whole. Short games end first, so a part of a test is no fair sample."""
        size = self.test_size(log.key.game)
        failed = sum(number < size for number in log.numbered_events(FAILED_TEST))
        return log.count(is_test=True, below=size) == size and not exceeds_failure_limit(failed, size)

    def repeats(self, game: str, name: str, point: int = 0) -> list[Log]:
        """A method's log for each training seed: of its training and final test, or of one point of its curve."""
        count = self.manifest.repeats if name in self.manifest.methods else 1
        return [self.log(game, name, repeat, point) for repeat in range(1, count + 1)]

    def points(self, name: str) -> list[int]:
        manifest = self.manifest
        return sorted({*manifest.curve, *manifest.earlier_budgets}) if name in manifest.methods else []

    def logs(self) -> Iterator[Log]:
        """Those that hold a test, in the order of the settings."""
        for game, stored in self.manifest.games.items():
            if self.manifest.pairs and stored["seats"] > 1:
                yield from (self.pair(game, *pair) for pair in self.manifest.pairs)
                continue
            for name in self.manifest.names:
                for point in (0, *self.points(name)):
                    yield from self.repeats(game, name, point)

    def trainings(self) -> list[Log]:
        """The logs that hold a training, or the policy at a point of its curve."""
        return list(
            dict.fromkeys(self.training_of(log) for log in self.logs() if log.key.name in self.manifest.methods)
        )

    def training_of(self, test: Log) -> Log:
        """The log that holds a test's training and policy. Unless the training is joint, the two are one."""
        is_joint = self.manifest.joint and test.key.name in self.manifest.methods and not test.key.is_baseline
        return self.log(*test.key._replace(game=JOINT)) if is_joint else test

    def tests_of(self, training: Log) -> list[Log]:
        games = self.manifest.games if self.manifest.joint else [training.key.game]
        return [self.log(*training.key._replace(game=game)) for game in games]

    def clear_result(self, training: Log, kind: Kind[Any]) -> None:
        """Remove the event that names a policy, and that policy's tests."""
        with self.connection.transaction():
            training.forget(kind)
            for test in self.tests_of(training):
                test.clear_test(TRIE)

    def _list_all_logs(self) -> list[Log]:
        return list(dict.fromkeys(each for log in self.logs() for each in (self.training_of(log), log)))

    def pair(self, game: str, name: str, against: str) -> Log:
        """The games between two agents of a ranking, from the side of the one whose name sorts first."""
        return self.log(*LogKey(game, name, against=against))

    def baselines(self, game: str) -> dict[str, Log]:
        """By name, whether they were played or not. `logs` leaves them out."""
        return {name: self.log(game, name, 0) for name in _BASELINES}

    def episodes(self, split: str | None = None) -> Iterator[tuple[Log, bool, int, Episode]]:
        """Every episode, or those of one split, with its place in its log. Each budget comes before its test."""
        for log in self._list_all_logs():
            for is_test in (False, True):
                for number, start in log.starts(is_test=is_test).items():
                    if split in (None, start.split) and (episode := log.episode(number, is_test=is_test)):
                        yield log, is_test, number, episode

    def events(self) -> list[dict[str, Any]]:
        """The run's own first, then those of each log together, however the jobs took turns."""
        places = {log.key: place for place, log in enumerate(self._list_all_logs())}
        rows = self.connection.execute(f"SELECT {KEY}, kind, number, data FROM events ORDER BY rowid").fetchall()
        with report_damage("an event"):
            return [
                {**self.describe_key(LogKey(*key)), "kind": kind, "number": number, **json.loads(data)}
                for *key, kind, number, data in sorted(rows, key=lambda row: places.get(LogKey(*row[:-3]), -1))
            ]

    def describe_key(self, key: LogKey) -> dict[str, str]:
        """The fields by which an export says whose a row is."""
        return {"game": key.game, "name": key.label} | ({"against": key.against} if self.manifest.pairs else {})

    def list_usage(self) -> list[Usage]:
        """All that the run has asked of models, with what has a price apart from what has none."""
        rows = self.connection.execute("SELECT requests, read, written, dollars FROM usage ORDER BY rowid").fetchall()
        return [Usage(*row) for row in rows]

    def copy_rows(self, game: str, names: Iterable[str]) -> list[Change]:
        """The changes that give another store these logs."""
        query = "SELECT * FROM {} WHERE game = ? AND name = ? ORDER BY rowid"
        return [
            insert_into(table, self.connection.execute(query.format(table), (game, name)).fetchall())
            for name in names
            for table in TABLES
        ]

    def read_files(self, key: LogKey, seen: dict[Path, object]) -> dict[Path, bytes]:
        """A training's files by their paths in the run, less those that are unchanged since they entered `seen`."""
        folders = [self.policy_folder(key._replace(point=point)) for point in (0, *self.points(key.name))]
        paths = [path for folder in folders for path in folder.glob("*") if path.is_file()]
        stamps = {path: (path.stat().st_mtime_ns, path.stat().st_ino) for path in paths}
        changed = {path.relative_to(self.folder): path.read_bytes() for path in paths if seen.get(path) != stamps[path]}
        seen |= stamps
        return changed

    def grow(self, asked: Manifest) -> None:
        """Go on under a manifest that adds to the stored one."""
        stored, earlier = self.manifest, self.manifest.earlier_budgets
        with self.connection.transaction():
            if stored.methods and stored.boards != asked.boards:  # Training boards were drawn to miss the first ones.
                for game in stored.games:
                    self.log(game).record(HELD_OUT, {"boards": self.manifest.count_boards(game)})
            if stored.budget and stored.budget != asked.budget:
                earlier = [*earlier, stored.budget]
                for log in self.trainings():
                    self._reopen_training(log, stored.budget)
            if raises_reply_limit(stored, asked):
                for log in self.logs():
                    log.forget(FAILED_TEST)
            self.set_manifest(replace(asked, earlier_budgets=earlier))

    def set_manifest(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.connection.apply(Change("UPDATE run SET settings = ?", [(manifest.to_json(),)]))

    def _reopen_training(self, log: Log, budget: int) -> None:
        """A finished training's policy and test become the curve's point at its budget."""
        if (point := log.event(POINT)) and point["spent"] < log.key.point not in self.manifest.earlier_budgets:
            self.clear_result(log, POINT)  # Training ended before this point, and will now pass it.
        if trained := log.event(TRAINED):
            kept = self.log(*log.key._replace(point=budget))
            if (folder := self.policy_folder(log.key)).is_dir():
                skipped = shutil.ignore_patterns(checkpoint.FILE)
                shutil.copytree(folder, self.policy_folder(kept.key), ignore=skipped, dirs_exist_ok=True)
            spent = log.count(is_test=False)
            kept.record(POINT, {"spent": spent, "prompts": trained["prompts"], "adapter": trained["adapter"]})
            for copy, test in zip(self.tests_of(kept), self.tests_of(log), strict=True):
                copy.copy_test(test)
            self.clear_result(log, TRAINED)
