"""Results on stdout. The table is plain text, so no terminal's width can cut a digit from it."""

import json
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING

from npo_arena.core.text import printable

if TYPE_CHECKING:
    from npo_arena.analysis.ledger import Cost
    from npo_arena.analysis.results import Result, Results
    from npo_arena.study.estimate import Estimate

_JSON_FIELDS = ("game", "name", "boards", "mean", "gain", "low", "high")
_TEXT_COLUMNS = ("Game", "Name", "Verdict")


def show(results: "Results", as_json: bool) -> None:
    if as_json:
        print(json.dumps({"results": [{key: getattr(row, key) for key in _JSON_FIELDS} for row in results.rows]}))
    else:
        print(_table([_cells(row) for row in results.rows]))
        if results.costs:
            print(_table([_cost_cells(cost) for cost in results.costs]))
    for line in (*results.notes, f"Stored in {results.folder}"):
        print(printable(line), file=sys.stderr if as_json else sys.stdout)


def show_estimates(estimates: "list[Estimate]", as_json: bool) -> None:
    rows = [asdict(estimate) for estimate in estimates]
    if as_json:
        print(json.dumps({"estimates": rows}))
        return
    rows.append({"game": "Total", "name": ""} | {key: sum(row[key] for row in rows) for key in list(rows[0])[2:]})
    titled = [{key.replace("_", " ").capitalize(): value for key, value in row.items()} for row in rows]
    print(_table([{key: f"{v:,}" if isinstance(v, int) else v for key, v in row.items()} for row in titled]))
    print("Episodes are upper limits. Tokens are rough: random play's lengths, with reasoning at its limit.")


def _table(rows: list[dict[str, str]]) -> str:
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


def _cost_cells(cost: "Cost") -> dict[str, str]:
    roles = {"Student": cost.student, "Opponent": cost.opponent, "Teacher": cost.teacher}
    return {
        "Game": cost.game,
        "Name": cost.name,
        "Episodes": str(cost.episodes),
        **{f"{role} tokens in/out": f"{used.read:,}/{used.written:,}" * any(used) for role, used in roles.items()},
        "Seconds": "" if cost.seconds is None else f"{cost.seconds:.0f}",
    }
