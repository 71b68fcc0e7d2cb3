"""Formats 1 to 4 as format 5. Nothing else in the package knows the older formats."""

import json
import re
from pathlib import Path
from typing import Any

from npo_arena.core.model_files import hash_model_folder, list_hashed_folders
from npo_arena.core.seeds import fingerprint
from npo_arena.store import events
from npo_arena.store.connection import KEY, TABLES, Connection, insert_into
from npo_arena.store.log import LogKey
from npo_arena.store.manifest import Manifest, Stored, find_models

_FIRST_WITH_TYPED_KEYS = 3  # Format 4 has the same tables, and format 5 adds `against` and `played`.
# What formats 1 and 2 left out while it had this value. These are not today's defaults, and never change.
_UNSTORED = {"pairing": "board", "repeats": 1, "curve": []}
_UNSTORED_BY_METHOD: dict[str, Stored] = {
    "npo": {"validation": 0, "same_boards": False},
    "opro": {"validation": 0, "same_boards": False},
    "grpo": {"kl": 0.0},
}
_UNSTORED_BY_GAME = {"opening_moves": 0}
_UNSTORED_CLOSING = "\n</think>\n\n"
_USAGE = f"""INSERT INTO usage SELECT {KEY}, is_test, role, FALSE, NULL, sum(read), sum(written), NULL FROM (
        SELECT {KEY}, is_test, iif(json_extract(value, '$.by_learner'), 'student', 'opponent') AS role,
            json_extract(value, '$.prompt_tokens') AS read, json_extract(value, '$.reply_tokens') AS written
        FROM episodes, json_each(transcript, '$.turns')
        UNION ALL SELECT {KEY}, FALSE, 'teacher',
            json_extract(data, '$.reply.prompt_tokens'), json_extract(data, '$.reply.reply_tokens')
        FROM events WHERE kind = 'teacher' AND NOT is_note
    ) WHERE read OR written GROUP BY {KEY}, is_test, role"""
_LABEL = re.compile(r"(.*?)(?:#(\d+))?(?:@(\d+))?", re.DOTALL)


def migrate(connection: Connection, version: int, asked: Manifest | None) -> None:
    """Inside the caller's transaction, so that a kill or a refusal leaves the file as it was."""
    if version < _FIRST_WITH_TYPED_KEYS:
        _rebuild_tables(connection, asked)
    else:
        _add_columns(connection)


def read_manifest(connection: Connection, version: int, asked: Manifest | None) -> Manifest:
    settings = json.loads(connection.execute("SELECT settings FROM run").fetchall()[0][0])
    return Manifest(**settings if version >= _FIRST_WITH_TYPED_KEYS else _fill_in(connection, settings, asked))


def _add_columns(connection: Connection) -> None:
    for table in TABLES:
        connection.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    connection.create_tables()
    for table in TABLES:
        columns = ", ".join(name for (name,) in connection.execute(f"SELECT name FROM pragma_table_info('{table}')"))
        source = f"old_{table}, (SELECT '' AS against, '' AS played) ORDER BY old_{table}.rowid"
        connection.execute(f"INSERT INTO {table} SELECT {columns} FROM {source}")
        connection.execute(f"DROP TABLE old_{table}")


def _rebuild_tables(connection: Connection, asked: Manifest | None) -> None:
    manifest = read_manifest(connection, 2, asked)
    for table in ("episodes", "events"):
        connection.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    connection.create_tables()
    opponent = str(manifest.opponent.get("agent") or manifest.opponent.get("model") or "opponent")
    for game, label, *place, seat, sample, score, text in connection.execute("SELECT * FROM old_episodes"):
        seats = range(manifest.games[game]["seats"])
        agents = json.dumps([label if each == seat else opponent for each in seats])
        scores = json.dumps([score if each == seat else None for each in seats])  # The opponent's was not stored.
        row = (*_read_key(game, label, manifest), *place, seat, sample, "", score, agents, scores, text)
        connection.executemany(*insert_into("episodes", [row]))
    for game, label, kind, number, text in connection.execute("SELECT * FROM old_events ORDER BY rowid"):
        key, data = _read_key(game, label, manifest), json.loads(text)
        is_note = "spent" in data and not key.point and not events.find_kind(kind, data)
        connection.executemany(*insert_into("events", [(*key, kind, is_note, number, text)]))
    connection.execute(_USAGE)
    for table in ("episodes", "events"):
        connection.execute(f"DROP TABLE old_{table}")
    connection.execute("UPDATE run SET settings = ?", (manifest.to_json(),))


def _fill_in(connection: Connection, stored: Stored, asked: Manifest | None) -> Stored:
    settings: dict[str, Any] = _UNSTORED | stored
    for name, game in settings["games"].items():
        if "options" in game:
            game["options"] = _UNSTORED_BY_GAME | game["options"]
        if "seats" not in game:
            game["seats"] = (
                asked.games[name]["seats"] if asked and name in asked.games else _count_seats(connection, name)
            )
    for name, method in settings.get("methods", {}).items():
        built_in = name.partition("-")[0] if "teacher" in method else name
        method |= _UNSTORED_BY_METHOD.get(built_in, {}) | method
    for identity in find_models(settings):
        identity["revision"] = _convert_revision(identity)
        if "adapter" in identity:  # An agent, not a teacher.
            identity.setdefault("reasoning_closes_with", _UNSTORED_CLOSING if identity["think"] else None)
    return settings


def _count_seats(connection: Connection, game: str) -> int:
    """Format 1 had games of one or two players."""
    query = """SELECT 1 FROM episodes, json_each(transcript, '$.turns')
        WHERE game = ? AND (seat OR NOT json_extract(value, '$.by_learner')) LIMIT 1"""
    return 2 if connection.execute(query, (game,)).fetchall() else 1


def _read_key(game: str, label: str, manifest: Manifest) -> LogKey:
    parts = _LABEL.fullmatch(label)
    if label in manifest.names or not parts:
        return LogKey(game, label)
    return LogKey(game, parts[1], int(parts[2] or 1), int(parts[3] or 0))


def _convert_revision(identity: dict[str, Any]) -> str:
    """A local folder's revision was a stamp of its files' sizes and times. While that holds, the files are the same."""
    for folder in filter(Path.is_dir, (Path(identity["model"]), *list_hashed_folders())):
        files = {path.name: path.stat() for path in folder.iterdir() if path.is_file()}
        stamp = fingerprint({name: (stat.st_size, stat.st_mtime_ns) for name, stat in files.items()})[:40]
        if stamp == identity["revision"]:
            return hash_model_folder(folder)
    return str(identity["revision"])
