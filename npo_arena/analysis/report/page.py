"""Gather what the page shows, and write it."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from npo_arena.analysis import leakage, tables
from npo_arena.analysis.report import files, replays
from npo_arena.analysis.report.published import PUBLISHED
from npo_arena.analysis.results import Entries, Results, StoredRun, analyse, open_stores, results
from npo_arena.analysis.scores import Entry
from npo_arena.analysis.versions import difference, outline, versions
from npo_arena.core.errors import UsageError
from npo_arena.core.files import replace_text
from npo_arena.core.seeds import fingerprint
from npo_arena.store import database
from npo_arena.store.events import COMMAND, SOFTWARE, TRAINED, TRIE
from npo_arena.store.run_store import RunStore

if TYPE_CHECKING:
    from npo_arena.analysis.report.charts import Charts

FILE, TRANSFERS, _COMPARISONS = "report.html", "transfers", "comparisons"
_REPLAY_BYTES = 12_000_000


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
    finals = {game: [entry for entry in each if entry.point is None] for game, each in entries.items()}
    gains = [each for each in found.pairs if each.against == finals[each.game][0].label]
    gains[:0] = [each for each in found.overall if gains and each.against == gains[0].against]
    charts = None
    if gains or any(entry.is_method for each in finals.values() for entry in each):
        from npo_arena.analysis.report.charts import Charts  # matplotlib takes a second to load.

        charts = Charts(saved_in, [entry.label for each in finals.values() for entry in each[1:] + each[:1]])
    pages = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    pages.filters["table"] = lambda rows: Markup(f'<div class="scroll">{tables.html(rows)}</div>' if rows else "")
    page = pages.get_template("page.html").render(
        title=", ".join(store.folder.resolve().name for store in stores),
        verdicts=list(_verdicts(found)),
        gains=Markup(charts.gains(gains)) if charts and gains else None,
        baselines=sorted({each.against for each in gains}),
        published={game: PUBLISHED[game] for game in entries if game in PUBLISHED},
        results=found,
        tables=tables,
        transfers=tables.table(row for store in stores for row in _transfers(store)),
        games=[_game(each, found, charts, detect, _REPLAY_BYTES // len(entries)) for each in entries.values()],
        runs=[_run(store) for store in stores],
    )
    replace_text(found.folder / FILE, page)
    return found.folder / FILE


def _verdicts(found: Results) -> Iterator[str]:
    """A sentence for each pair; those with the baseline come first."""
    across = {(each.name, each.against): each for each in found.overall}
    for name, against in dict.fromkeys((each.name, each.against) for each in found.pairs):
        own = [each for each in found.pairs if (each.name, each.against) == (name, against)]
        counts, main = Counter(each.verdict for each in own), across.get((name, against), own[0])
        claim = (
            f"{name} is {main.verdict} than {against}"
            if main.verdict in ("better", "worse")
            else f"{name} and {against} cannot be told apart"
        )
        tally = " and ".join(f"{verdict} at {counts[verdict]}" for verdict in ("better", "worse") if counts[verdict])
        tally = f"{tally or 'detectably different at none'} of {len(own)} games"
        if (name, against) in across:
            yield f"{claim} overall ({main.gain:+.1%} of the score's range). It is {tally}."
        else:
            yield (
                f"{claim} at {main.game} ({main.gain:+.3f})."
                if len(own) == 1
                else f"Against {against}, {name} is {tally}."
            )
    for name in dict.fromkeys(row.name for row in found.rows):
        if games := [row.game for row in found.rows if row.name == name and row.full_verdict != row.verdict]:
            yield f"At {', '.join(games)}, its gain leaves {name} no better than blind, which never reads the board."
    if not found.pairs:
        yield (
            "There is nothing to compare: no two finished tests can be paired."
            if found.rows
            else "No test has finished yet."
        )


def _game(
    entries: list[Entry], found: Results, charts: "Charts | None", detect: float | None, most_bytes: int
) -> dict[str, Any]:
    game, finals = entries[0].game, [entry for entry in entries if entry.point is None] or entries
    pairs = [each for each in found.pairs if each.game == game]
    rows = [row for row in found.rows if row.game == game]
    baselines = [row for row in found.baselines if row.game == game]
    tries = [(entry.label, trie) for entry in finals for trie in entry.logs[0].events(TRIE)]
    return {
        "name": game,
        "range": entries[0].score_range,
        "details": tables.details([*rows, *(replace(row, name=tables.name_baseline(row)) for row in baselines)]),
        "pairs": [_without_game(row) for row in tables.pairs(pairs)],
        "precision": [_without_game(row) for row in tables.precision(pairs, detect)],
        "curves": Markup(charts.curves(entries, rows)) if charts and any(entry.is_method for entry in finals) else None,
        "families": [family for entry in finals for family in _families(entry, charts)],
        "replays": replays.sample(finals, most_bytes),
        "tries": [(label, trie, list(replays.branches(trie["actions"]))) for label, trie in tries],
    }


def _without_game(row: dict[str, str]) -> dict[str, str]:
    return {column: cell for column, cell in row.items() if column != "Game"}


def _families(entry: Entry, charts: "Charts | None") -> Iterator[dict[str, Any]]:
    answers = leakage.answers_of(entry)
    for log in entry.logs:
        if not (family := versions(log)) or any(event["adapter"] for event in log.events(TRAINED)):
            continue
        name = entry.label_of(log)
        hits = [answers.found_in(version.prompts) for version in family] if answers else []
        counts = {kind: [len(each[kind]) for each in hits] for kind in leakage.KINDS}
        yield {
            "name": name,
            "versions": [
                (
                    indent,
                    version,
                    difference(family[version.number if version.parent is None else version.parent].text, version.text),
                )
                for indent, version in outline(family)
            ],
            "leakage": Markup(charts.leakage(f"{entry.game}-{name}", counts)) if charts and hits else None,
            "hits": [(number, kind, each[kind]) for number, each in enumerate(hits) for kind in each if each[kind]],
        }


def _transfers(store: RunStore) -> Iterator[dict[str, str]]:
    for path in sorted(store.folder.glob(f"{TRANSFERS}/*/{database.FILE}")):
        rows = results(path.parent).rows
        for before, row in ((before, row) for before in rows for row in rows if row.game == before.game):
            if before.verdict == "baseline" and row.p is not None:
                names = {"Game": row.game, "Prompt": row.name.removeprefix(f"{before.name} + "), "Student": before.name}
                names |= {"Opponent": row.opponent}
                yield names | {"Untrained": f"{before.mean:.3f}"} | tables.gain(row) | {"Corrected p": ""}


def _run(store: RunStore) -> dict[str, Any]:
    log = store.log()
    return {
        "name": store.folder.resolve().name,
        "command": next((event["line"] for event in reversed(log.events(COMMAND))), None),
        "software": [
            ", ".join(f"{name} {version}" for name, version in event.items()) for event in log.events(SOFTWARE)
        ],
        "settings": json.dumps(asdict(store.manifest), indent=2, ensure_ascii=False),
    }
