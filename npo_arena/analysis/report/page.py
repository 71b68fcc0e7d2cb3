"""Gather what the page shows, and write it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from npo_arena.analysis import rating_tables, tables
from npo_arena.analysis.report import files, terms
from npo_arena.analysis.report.canvas import Canvas
from npo_arena.analysis.report.game_section import describe_game, tabulate_matches
from npo_arena.analysis.report.published import find_published
from npo_arena.analysis.report.score_charts import draw_costs, draw_gains, draw_ratings, draw_skills
from npo_arena.analysis.report.settings import describe_setup
from npo_arena.analysis.results import Entries, Results, StoredRun, analyse, open_stores, results
from npo_arena.analysis.scores import Entry
from npo_arena.analysis.verdicts import find_winner, list_verdicts
from npo_arena.core.errors import UsageError
from npo_arena.core.files import replace_text
from npo_arena.core.seeds import fingerprint
from npo_arena.store import database
from npo_arena.store.events import COMMAND, SOFTWARE
from npo_arena.store.run_store import RunStore

FILE, TRANSFERS, _COMPARISONS = "report.html", "transfers", "comparisons"
_REPLAY_BYTES = 9_000_000


def report(*folders: StoredRun, detect: float | None = None) -> Path:
    """Write `report.html` in the run's folder, and its charts and tables in `report/` beside it.

    The report of several runs gets a folder of its own, under `comparisons/` in the first.
    """
    if detect is not None and not detect > 0:
        raise UsageError(f"The gain to detect must be above 0, not {detect}.")
    with open_stores(folders) as stores:
        found, entries = analyse(stores)
        found = replace(found, folder=_find_report_folder(stores))
        (folder := found.folder / "report").mkdir(parents=True, exist_ok=True)
        files.write_tables(folder, found, entries)
        return write_page(stores, found, entries, folder, detect)


def _find_report_folder(stores: Sequence[RunStore]) -> Path:
    if not (others := [store.folder.resolve() for store in stores[1:]]):
        return stores[0].folder
    names = "+".join(folder.name for folder in others)[:60]  # Runs in different places may share a name.
    return stores[0].folder / _COMPARISONS / f"{names}-{fingerprint(*others)[:6]}"


def write_page(
    stores: Sequence[RunStore],
    found: Results,
    entries: Entries,
    saved_in: Path | None = None,
    detect: float | None = None,
) -> Path:
    finals = [entry for each in entries.values() for entry in each if entry.point is None]
    firsts = {entry.game: entry.label for entry in reversed(finals)}
    names = [entry.label for entry in sorted(finals, key=lambda entry: entry.label == firsts[entry.game])]
    manifests = [store.manifest for store in stores]
    canvas = Canvas(saved_in, manifests[0].names if manifests[0].pairs else names)
    pages = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    pages.filters |= {"html_table": lambda rows: Markup(tables.html(rows)), "explain": terms.explain}
    page = pages.get_template("page.html").render(
        title=", ".join(store.folder.resolve().name for store in stores),
        headline=find_winner(found),
        setup=describe_setup(manifests, found),
        verdicts=list(list_verdicts(found)),
        published={game: text for manifest in manifests for game, text in find_published(manifest).items()},
        scores=_draw_scores(found, finals, firsts, canvas),
        ranking=_describe_ranking(found, canvas) if found.ratings else None,
        results=found,
        tables=tables,
        transfers=tables.table(row for store in stores for row in _transfers(store)),
        games=[describe_game(each, found, canvas, detect, _REPLAY_BYTES // len(entries)) for each in entries.values()],
        runs=[_run(store) for store in stores],
    )
    replace_text(found.folder / FILE, page)
    return found.folder / FILE


def _draw_scores(found: Results, finals: Sequence[Entry], firsts: dict[str, str], canvas: Canvas) -> dict[str, Any]:
    """`firsts` has the name of each game's first row."""
    gains = [each for each in found.pairs if each.against == firsts[each.game]]
    gains[:0] = [each for each in found.over_games if gains and each.against == gains[0].against]
    final = {(entry.game, entry.label) for entry in finals}
    skilled = [row for row in found.rows if row.skill is not None and (row.game, row.name) in final]
    # With these, the verdict would be out of view. The pairs have the first, and the top of the page the second.
    left_out = ["Corrected p", *([] if len({row.opponent for row in found.rows} - {""}) > 1 else ["Opponent"])]
    return {
        "table": tables.drop_columns(tables.scores(found), *left_out),
        "gains": draw_gains(canvas, gains) if gains else None,
        "against": sorted({each.against for each in gains}),
        "skills": draw_skills(canvas, skilled, found.baselines) if skilled[1:] else None,
    }


def _describe_ranking(found: Results, canvas: Canvas) -> dict[str, Any]:
    has_dollars, has_tokens = (
        any(each.dollars for each in found.ratings),
        any(each.tokens is not None for each in found.ratings),
    )
    units = [unit for unit, is_known in (("dollars", has_dollars), ("tokens", has_tokens)) if is_known]
    return {
        "chart": draw_ratings(canvas, found.ratings, by_game=False),
        "leaderboard": rating_tables.leaderboard(found),
        "matrix": tabulate_matches(found.ratings, found),
        "by_game": draw_ratings(canvas, found.game_ratings, by_game=True) if found.shown_game_ratings else None,
        "costs": [
            (
                draw_costs(canvas, found.ratings, unit),
                [each.name for each in found.ratings if getattr(each, unit) is None],
            )
            for unit in units
        ],
    }


def _transfers(store: RunStore) -> Iterator[dict[str, str]]:
    for path in sorted(store.folder.glob(f"{TRANSFERS}/*/{database.FILE}")):
        rows = results(path.parent).rows
        for before, row in ((before, row) for before in rows for row in rows if row.game == before.game):
            if before.verdict == "baseline" and row.p is not None:
                names = {"Game": row.game, "Prompt": row.name.removeprefix(f"{before.name} + "), "Student": before.name}
                names |= {"Opponent": row.opponent}
                yield names | {"Untrained": f"{before.mean:.3f}"} | tables.gain(row)


def _run(store: RunStore) -> dict[str, Any]:
    log = store.log()
    commands = [event["line"] for event in log.events(COMMAND)]
    return {
        "name": store.folder.resolve().name,
        "commands": commands if store.manifest.pairs else commands[-1:],  # A ranking keeps the pairs of them all.
        "software": [
            ", ".join(f"{name} {version}" for name, version in event.items()) for event in log.events(SOFTWARE)
        ],
        "settings": json.dumps(asdict(store.manifest), indent=2, ensure_ascii=False),
    }
