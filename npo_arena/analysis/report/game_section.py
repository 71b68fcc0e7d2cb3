"""What the page shows about one game."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from npo_arena.agents.registry import MODEL_FREE_NAMES
from npo_arena.analysis import leakage, rating_tables, tables
from npo_arena.analysis.ratings import Rating
from npo_arena.analysis.report import replays, trie
from npo_arena.analysis.report.canvas import Canvas
from npo_arena.analysis.report.training_charts import draw_curves, draw_diagnostics, draw_leakage
from npo_arena.analysis.results import Results
from npo_arena.analysis.scores import Entry
from npo_arena.analysis.versions import difference, outline, versions
from npo_arena.core.prompts import join_prompts
from npo_arena.store.events import TRAINED, TRIE


def describe_game(
    entries: list[Entry], found: Results, canvas: Canvas, detect: float | None, most_bytes: int
) -> dict[str, Any]:
    game, finals = entries[0].game, [entry for entry in entries if entry.point is None] or entries
    pairs = [each for each in found.pairs if each.game == game]
    rows = [row for row in found.rows if row.game == game]
    baselines = [row for row in found.baselines if row.game == game]
    ratings = [each for each in found.shown_game_ratings if each.game == game]
    methods = [entry for entry in finals if entry.is_method and entry.point is None]
    tries = [(entry.label, event) for entry in finals for event in entry.logs[0].events(TRIE)]
    return {
        "name": game,
        "range": entries[0].score_range,
        "leaderboard": rating_tables.leaderboard(found, game) if ratings else [],
        "matrix": tabulate_matches(ratings, found),
        "details": tables.details([*rows, *(replace(row, name=tables.name_baseline(row)) for row in baselines)]),
        "pairs": tables.drop_columns(tables.pairs(pairs), "Game"),
        "precision": tables.drop_columns(tables.precision(pairs, detect), "Game"),
        "curves": draw_curves(canvas, entries, rows, baselines) if methods else None,
        "diagnostics": [
            (entry.label, *drawn)
            for entry in methods
            if entry.shows_training and (drawn := draw_diagnostics(canvas, entry))
        ],
        "prompts": _list_tested_prompts(finals),
        "families": [family for entry in finals if entry.shows_training for family in _list_families(entry, canvas)],
        "replays": replays.sample(finals, most_bytes),
        "tries": [(label, event, list(trie.branches(event["actions"]))) for label, event in tries],
    }


def tabulate_matches(ratings: Sequence[Rating], found: Results) -> list[tuple[str, list[Any]]]:
    """For each of these agents, its match with each other one, or None."""
    matches = [each for each in found.matches if ratings and each.game == ratings[0].game]
    sides = {(side.name, side.against): side for each in matches for side in (each, each.reverse())}
    return [(row.name, [sides.get((row.name, column.name)) for column in ratings]) for row in ratings]


def _list_tested_prompts(entries: Sequence[Entry]) -> dict[str, list[str]]:
    """Each prompt as its test episodes have it, with the names of those who played under it."""
    found = defaultdict(list)
    for entry in entries:
        if (
            entry.store.manifest.pairs
            or entry.store.manifest.agents.get(entry.name, {}).get("agent") in MODEL_FREE_NAMES
        ):
            continue
        for log in entry.logs:
            if episode := log.episode(min(log.starts(is_test=True)), is_test=True):
                found[join_prompts(episode.prompts)].append(entry.label_of(log))
    return found


def _list_families(entry: Entry, canvas: Canvas) -> Iterator[dict[str, Any]]:
    answers = leakage.answers_of(entry)
    for log in entry.trainings:
        if not (family := versions(log)) or (not family[1:] and any(event["adapter"] for event in log.events(TRAINED))):
            continue
        name = entry.label_of(log)
        hits = [answers.found_in(version.prompts) for version in family] if answers else []
        counts = {kind: [len(each[kind]) for each in hits] for kind in leakage.KINDS}
        yield {
            "name": name,
            "versions": [
                (indent, each, difference(family[each.number if each.parent is None else each.parent].text, each.text))
                for indent, each in outline(family)
            ],
            "leakage": draw_leakage(canvas, f"{entry.game}-{name}", counts) if hits else None,
            "hits": [(number, kind, each[kind]) for number, each in enumerate(hits) for kind in each if each[kind]],
        }
