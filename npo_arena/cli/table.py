"""Results on stdout. The table is plain text, so no terminal's width can cut a digit from it."""

import json
import sys
from typing import TYPE_CHECKING

from npo_arena.core.text import printable

if TYPE_CHECKING:
    from npo_arena.analysis.results import Result, Results

_JSON_FIELDS = ("game", "name", "boards", "mean", "gain", "low", "high")
_TEXT_COLUMNS = ("Game", "Name", "Verdict")


def show(results: "Results", as_json: bool) -> None:
    if as_json:
        print(json.dumps({"results": [{key: getattr(row, key) for key in _JSON_FIELDS} for row in results.rows]}))
    else:
        print(_table(results))
    for line in (*results.notes, f"Stored in {results.folder}"):
        print(printable(line), file=sys.stderr if as_json else sys.stdout)


def _table(results: "Results") -> str:
    rows = [_cells(row) for row in results.rows]
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    rows.insert(0, {column: column for column in columns})
    widths = {column: max(len(row[column]) for row in rows) for column in columns}
    lines = [
        "  ".join(f"{row[column]:{'<' if column in _TEXT_COLUMNS else '>'}{widths[column]}}" for column in columns)
        for row in rows
    ]
    return "\n".join(line.rstrip() for line in lines) + "\n"


def _cells(row: "Result") -> dict[str, str]:
    compared = row.verdict != "baseline"
    return {
        "Game": row.game,
        "Name": printable(row.name),
        "Spent": str(row.spent or ""),
        "Boards": str(row.boards),
        "Mean": f"{row.mean:.3f}",
        "Gain": f"{row.gain:+.3f}" if compared else "",
        "95% interval": f"{row.low:+.3f} to {row.high:+.3f}" if compared else "",
        "Verdict": row.verdict.capitalize() if compared else "",
    }
