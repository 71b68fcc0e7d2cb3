"""The report's tables as CSV, Markdown and LaTeX."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from npo_arena.analysis import rating_tables, tables
from npo_arena.analysis.results import Entries, Results
from npo_arena.analysis.versions import versions
from npo_arena.core.text import printable_lines


def write_tables(folder: Path, results: Results, entries: Entries) -> None:
    for name, rows, table in (
        ("results", results.rows, tables.scores(results)),
        ("pairs", results.pairs, tables.pairs(results.pairs)),
        ("overall", results.over_games, tables.overall(results)),
        ("ratings", results.ratings, rating_tables.leaderboard(results)),
        ("game_ratings", results.shown_game_ratings, rating_tables.by_game(results)),
        ("matches", results.matches, rating_tables.matches(results)),
        ("costs", results.costs, tables.costs(results)),
    ):
        if rows:
            _write_csv(folder / f"{name}.csv", [dict(_flat(asdict(row))) for row in rows])
            (folder / f"{name}.md").write_text(tables.markdown(table), encoding="utf-8")
            (folder / f"{name}.tex").write_text(tables.latex(table), encoding="utf-8")
    if results.baselines:
        _write_csv(folder / "baselines.csv", [dict(_flat(asdict(row))) for row in results.baselines])
    prompts = [
        {"game": log.key.game, "name": entry.label_of(log), "version": version.number}
        | {"parent": version.parent, "mean": version.mean, "tested": version.is_tested, "prompt": version.text}
        for found in entries.values()
        for entry in found
        if entry.shows_training
        for log in entry.trainings
        for version in versions(log)
    ]
    if prompts:
        _write_csv(folder / "prompts.csv", prompts)


def _flat(row: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in row.items():
        if key == "outcomes":
            for seat, counts in enumerate(value):
                yield from zip((f"{word}_seat_{seat}" for word in ("won", "drawn", "lost")), counts, strict=True)
        elif isinstance(value, dict) or hasattr(value, "_asdict"):
            inner = value if isinstance(value, dict) else value._asdict()
            yield from ((f"{key}_{name}", each) for name, each in inner.items())
        elif key == "level_with":
            yield key, "; ".join(value)
        elif key != "differences":
            yield key, value


def _write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows({key: _as_text(value) for key, value in row.items()} for row in rows)


def _as_text(value: object) -> object:
    """A spreadsheet would run text that begins as a formula does."""
    if not isinstance(value, str):
        return value
    is_formula = value.lstrip().startswith(("=", "+", "-", "@"))
    return ("'" if is_formula else "") + printable_lines(value)
