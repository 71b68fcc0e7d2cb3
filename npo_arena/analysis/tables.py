"""Results as tables of text, and a table in each format that people paste."""

import math
import re
from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

from npo_arena.core.text import printable
from npo_arena.core.usage import Usage

if TYPE_CHECKING:
    from npo_arena.analysis.comparison import Comparison
    from npo_arena.analysis.results import Results
    from npo_arena.analysis.rows import Result

type Table = list[dict[str, str]]

DETECT = 0.05  # Of a game's range.
_TEXT_COLUMNS = {"Game", "Opponent", "Name", "Against", "Verdict", "Answers", "Student", "Prompt"}
_LATEX = (
    {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {mark: "\\" + mark for mark in "&%$#_{}"}
)


def table(rows: Iterable[dict[str, str]]) -> Table:
    """Without the columns that are empty, and with no control character."""
    rows = list(rows)
    columns = [
        column for column in dict.fromkeys(key for row in rows for key in row) if any(row.get(column) for row in rows)
    ]
    return [{printable(column): printable(row.get(column, "")) for column in columns} for row in rows]


def drop_columns(rows: Table, *columns: str) -> Table:
    return [{column: cell for column, cell in row.items() if column not in columns} for row in rows]


def scores(results: "Results") -> Table:
    """Each game's rows, and then its baselines."""
    games = list(dict.fromkeys(row.game for row in results.rows))
    rows = [*map(_score, results.rows), *(_score(row) | {"Name": name_baseline(row)} for row in results.baselines)]
    return table(sorted(rows, key=lambda row: games.index(row["Game"])))


def name_baseline(row: "Result") -> str:
    return f"({row.name})"


def _score(row: "Result") -> dict[str, str]:
    verdict = "" if row.verdict == "baseline" else row.full_verdict.capitalize()
    return {
        "Game": row.game,
        "Name": row.name,
        "Answers": row.mode,
        "Spent": str(row.spent or ""),
        "Boards": str(row.boards),
        "Failed": str(row.failed or ""),
        "Trained on": str(row.trained_on or ""),
        "Met in training": _share(row.met_in_training),
        "At reasoning limit": _share(row.at_reasoning_limit),
        "Mean": f"{row.mean:.3f}",
        "Skill": _skill(row),
        "Blunders": "" if row.blunders is None else f"{row.blunders:.1%}",
        **(gain(row) if row.p is not None else {"Gain": "", "Corrected interval": "", "Corrected p": ""}),
        "Opponent": row.opponent,
        "Verdict": verdict or (row.shortcut and f"Plays {row.shortcut}"),
    }


def _skill(row: "Result") -> str:
    if row.skill is None:
        return ""
    if (low := row.corrected_skill_low) == (high := row.corrected_skill_high):
        return f"{row.skill:z.2f}" + (" (unbounded)" if low is None else "")
    return f"{row.skill:z.2f} ({low:.2f} to {high:.2f})"


def gain(row: "Result") -> dict[str, str]:
    interval = f"{row.corrected_low:+.3f} to {row.corrected_high:+.3f}"
    return {"Gain": f"{row.gain:+.3f}", "Corrected interval": interval, "Corrected p": _p(row.corrected_p or 0)}


def details(rows: Iterable["Result"]) -> Table:
    return table(
        {"Name": row.name, "Answers": row.mode, "Mean": f"{row.mean:.3f}"}
        | {f"Won/drawn/lost, seat {seat}": "/".join(map(str, counts)) for seat, counts in enumerate(row.outcomes)}
        | {name.replace("_", " ").capitalize() + " (mean)": f"{value:.4g}" for name, value in row.metrics.items()}
        | {"Forfeits": str(row.illegal or ""), "Illegal replies": str(row.illegal_replies or "")}
        for row in rows
    )


def pairs(compared: Iterable["Comparison"], form: str = "+.3f") -> Table:
    return table(
        {
            "Game": each.game,
            "Name": each.name,
            "Against": each.against,
            "Gain": f"{each.gain:{form}}",
            "Corrected interval": f"{each.corrected_low:{form}} to {each.corrected_high:{form}}",
            "Corrected p": _p(each.corrected_p),
            "Verdict": each.verdict.capitalize(),
        }
        for each in compared
    )


def overall(results: "Results") -> Table:
    return [
        {"Gain, of the range" if column == "Gain" else column: cell for column, cell in row.items()}
        for row in pairs(results.over_games, "+.1%")
    ]


def precision(compared: Iterable["Comparison"], detect: float | None) -> Table:
    """`detect` is a gain in the game's own units."""
    return table(
        {
            "Game": each.game,
            "Name": each.name,
            "Against": each.against,
            "Variance removed": "" if each.variance_removed is None else f"{each.variance_removed:.0%}",
            "Gain to detect": f"{(sought := detect or DETECT * each.score_width):g}",
            "Boards needed": f"{needed:,}" if (needed := each.boards_needed(sought)) else "unknown",
        }
        for each in compared
    )


def costs(results: "Results") -> Table:
    return table(
        {"Game": cost.game, "Name": cost.name, "Episodes": str(cost.episodes)}
        | {
            f"{role} tokens in/out": f"{used.read:,}/{used.written:,}" if any(used) else ""
            for role, used in (("Student", cost.student), ("Opponent", cost.opponent), ("Teacher", cost.teacher))
        }
        | {"Requests": f"{cost.requests:,}" if cost.requests else ""}
        | {
            "Dollars": write_dollars(cost.dollars)
            if cost.requests or any(cost.student + cost.opponent + cost.teacher)
            else ""
        }
        | {"Seconds": "" if cost.seconds is None else f"{cost.seconds:.0f}"}
        for cost in results.costs
    )


def describe_usage(usage: Usage) -> str:
    """Empty where no model was asked."""
    requests = f"{usage.requests:,} requests, " if usage.requests else ""
    price = "The price is unknown" if usage.dollars is None else f"That is about ${write_dollars(usage.dollars)}"
    tokens = f"{usage.read:,} tokens in and {usage.written:,} out"
    return f"In all: {requests}{tokens}.{'' if usage.dollars == 0 else f' {price}.'}" if usage != Usage() else ""


def write_dollars(dollars: float | None) -> str:
    if dollars is None:
        return "unknown"
    return f"{dollars:,.{count_decimals(dollars)}f}" if dollars else ""


def count_decimals(dollars: float) -> int:
    """A small sum keeps two digits, so that it never reads as nothing."""
    return max(2, 1 - math.floor(math.log10(dollars)))


def _share(value: float | None) -> str:
    return "" if value is None else f"{value:.0%}"


def _p(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def plain(rows: Table) -> str:
    """For a terminal, whose width must never cut a digit."""
    rows = [{column: column for column in rows[0]}, *rows]
    widths = {column: max(len(row[column]) for row in rows) for column in rows[0]}
    lines = (
        "  ".join(f"{cell:{'<' if column in _TEXT_COLUMNS else '>'}{widths[column]}}" for column, cell in row.items())
        for row in rows
    )
    return "".join(line.rstrip() + "\n" for line in lines)


def html(rows: Table) -> str:
    """Each cell carries its column's name, which a narrow page shows in place of the header."""

    def cell(tag: str, column: str, text: str) -> str:
        style = " class=text" if column in _TEXT_COLUMNS else ""
        return f'<{tag} data-column="{escape(column)}"{style}>{escape(text)}</{tag}>'

    head = "".join(cell("th", column, column) for column in rows[0])
    body = "".join(f"<tr>{''.join(cell('td', *each) for each in row.items())}</tr>" for row in rows)
    return f"<table><tr>{head}</tr>{body}</table>"


def markdown(rows: Table) -> str:
    lines = [
        "| " + " | ".join(re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", cell) for cell in row) + " |" for row in _lines(rows)
    ]
    lines.insert(1, "|" + "".join("---|" if column in _TEXT_COLUMNS else "---:|" for column in rows[0]))
    return "\n".join(lines) + "\n"


def latex(rows: Table) -> str:
    head, *body = (" & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\" for row in _lines(rows))
    columns = "".join("l" if column in _TEXT_COLUMNS else "r" for column in rows[0])
    return "\n".join(
        [rf"\begin{{tabular}}{{{columns}}}", r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}", ""]
    )


def _lines(rows: Table) -> list[list[str]]:
    return [list(rows[0]), *(list(row.values()) for row in rows)]
