"""Results on stdout."""

import json
import shlex
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from npo_arena.analysis import rating_tables, tables
from npo_arena.core.text import printable
from npo_arena.core.values import drop_none

if TYPE_CHECKING:
    from npo_arena.analysis.results import Results
    from npo_arena.analysis.rows import Result

_JSON_FIELDS = ("game", "name", "boards", "mean", "gain", "low", "high")
_ACROSS_GAMES = ("name", "against", "gain", "low", "high")
_IF_ANY = ("mode", "failed", "trained_on", "opponent", "shortcut")
_IF_KNOWN = ("skill", "skill_low", "skill_high", "beats_blind", "blunders", "met_in_training")


def show(results: "Results", as_json: bool) -> None:
    if as_json and results.ratings:
        fields = ("name", "rating", "low", "high")
        print(json.dumps({"ratings": [{key: getattr(each, key) for key in fields} for each in results.ratings]}))
    elif results.ratings:
        from npo_arena.analysis.verdicts import find_winner  # It loads NumPy, which --help must not wait for.

        for table in filter(None, (rating_tables.leaderboard(results), rating_tables.by_game(results))):
            print(tables.plain(table))
        print(printable(" ".join(find_winner(results))))
    elif as_json:
        beside = {"baselines": list(map(_select_fields, results.baselines))} if results.baselines else {}
        for key, compared in (("trained", results.trained), ("unseen", results.unseen)):
            if compared:
                beside[key] = [{field: getattr(each, field) for field in _ACROSS_GAMES} for each in compared]
        print(json.dumps({"results": list(map(_select_fields, results.rows)), **beside}))
    else:
        baselines = {(row.game, row.name) for row in results.rows if row.verdict == "baseline"}
        others = [each for each in results.pairs if (each.game, each.against) not in baselines]
        between = tables.overall(results) or tables.pairs(others)
        for table in filter(None, (tables.scores(results), between, tables.costs(results))):
            print(tables.plain(table))
    for line in (
        *filter(None, [tables.describe_usage(results.usage)]),
        *results.notes,
        f"Stored in {results.folder}",
        *([f"Report: {results.report}"] if results.report else []),
        *_suggest_next_steps(results),
    ):
        print(printable(line), file=sys.stderr if as_json else sys.stdout)


def _suggest_next_steps(results: "Results") -> Iterator[str]:
    folder = shlex.quote(str(results.folder))
    yield f"Next, to read a game move by move: npo-arena replay {folder}"
    if any(row.spent for row in results.rows):
        yield f"To tell a gain from luck in training, repeat the command with more --repeats and with --out {folder}"
    else:
        yield f"To add an agent, repeat the command with one more --agent and with --out {folder}"


def _select_fields(row: "Result") -> dict[str, object]:
    always = {key: getattr(row, key) for key in (*_JSON_FIELDS, *(key for key in _IF_ANY if getattr(row, key)))}
    return always | drop_none({key: getattr(row, key) for key in _IF_KNOWN})
