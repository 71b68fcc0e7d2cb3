"""The results of one run or several, computed from their stores alone."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from html import escape
from itertools import combinations
from os import PathLike
from pathlib import Path
from typing import Any

from npo_arena.analysis import notes, rating_tables, tables
from npo_arena.analysis.comparison import (
    ALL_GAMES,
    TRAINED_GAMES,
    UNSEEN_GAMES,
    Comparison,
    compare,
    explain_unpaired,
    overall,
)
from npo_arena.analysis.costs import Cost, cost
from npo_arena.analysis.matches import Match
from npo_arena.analysis.ranking import rank_agents
from npo_arena.analysis.ratings import Rating
from npo_arena.analysis.rows import Result, build_row
from npo_arena.analysis.scores import Entry
from npo_arena.core.errors import UsageError
from npo_arena.core.usage import Usage
from npo_arena.store import database
from npo_arena.store.run_store import RunStore

_ROWS_IN_REPR = 12


@dataclass(frozen=True)
class Results:
    """What a study found. A ranking has ratings and matches in place of rows and comparisons."""

    rows: tuple[Result, ...]
    notes: tuple[str, ...]
    folder: Path
    costs: tuple[Cost, ...]  # One for each training, or for each agent's test in a comparison.
    pairs: tuple[Comparison, ...]  # Every two agents or methods, at each game.
    overall: tuple[Comparison, ...]  # The same over all games.
    usage: Usage = field(default_factory=Usage)  # Of the whole study, with its tests and its checks of servers.
    report: Path | None = None
    baselines: tuple[Result, ...] = ()  # `random`, `blind` and `reference` at each game. They are in no comparison.
    trained: tuple[Comparison, ...] = ()  # As `overall`, over the games of a joint training,
    unseen: tuple[Comparison, ...] = ()  # and over those on which it was only tested.
    ratings: tuple[Rating, ...] = ()  # Over all games, best first.
    game_ratings: tuple[Rating, ...] = ()
    matches: tuple[Match, ...] = ()  # Each pair at each game, and then over all games.

    @property
    def over_games(self) -> tuple[Comparison, ...]:
        """The comparisons over several games that a table shows."""
        return (*self.trained, *self.unseen, *self.overall) if self.unseen else self.overall

    @property
    def shown_game_ratings(self) -> tuple[Rating, ...]:
        """Empty for a single game, whose ratings are the overall ones."""
        return () if self.game_ratings == self.ratings else self.game_ratings

    def __repr__(self) -> str:
        listed = self.rows or self.ratings
        more = [f"  and {len(listed) - _ROWS_IN_REPR} more"] if listed[_ROWS_IN_REPR:] else []
        notes = f", with {len(self.notes)} in .notes" if self.notes else ""
        rows = [f"  {row!r}" for row in listed[:_ROWS_IN_REPR]]
        return "\n".join([f"Results in {str(self.folder)!r}{notes}:", *rows, *more])

    def _repr_html_(self) -> str:
        shown = map(
            tables.html, filter(None, [tables.scores(self), tables.overall(self), rating_tables.leaderboard(self)])
        )
        return "".join([*shown, *(f"<p>{escape(note)}</p>" for note in self.notes)])


type Entries = dict[str, list[Entry]]
"""By game: those whose test is whole."""

type StoredRun = str | PathLike[str] | Results
"""A run's folder, or what `bench`, `train` or `rank` returned for it."""


def results(*folders: StoredRun) -> Results:
    """Of stored runs, finished or not. With several, a name begins with its run's folder."""
    with open_stores(folders) as stores:
        return analyse(stores)[0]


@contextmanager
def open_stores(folders: Sequence[StoredRun]) -> Iterator[list[RunStore]]:
    named = (each.folder if isinstance(each, Results) else Path(each).expanduser() for each in folders)
    paths = {path.resolve(): path for path in named}
    if not paths:
        raise UsageError("Name a run's folder.")
    with ExitStack() as stack:
        yield [stack.enter_context(database.reading(path)) for path in paths.values()]


def analyse(stores: Sequence[RunStore]) -> tuple[Results, Entries]:
    by_game: Entries = defaultdict(list)
    unfinished = []
    for entry in _entries(stores):
        if all(map(entry.store.is_tested, entry.logs)) and entry.boards:
            by_game[entry.game].append(entry)
        elif entry.point is None:
            unfinished.append(f"{entry.game}, {entry.label}")
    found = (_rank if any(store.manifest.pairs for store in stores) else _compare)(stores, by_game)
    more = "; and more" if unfinished[12:] else ""
    remarks = [f"Not finished, and so left out: {'; '.join(unfinished[:12])}{more}."] if unfinished else []
    usage = sum((each for store in stores for each in store.list_usage()), Usage())
    return replace(found, notes=(*found.notes, *remarks), usage=usage), by_game


def _rank(stores: Sequence[RunStore], by_game: Entries) -> Results:
    if len(stores) > 1:
        raise UsageError("A ranking cannot be joined with another run. To add an agent to it, use rank with --out.")
    ranking = rank_agents(stores[0].manifest, by_game)
    remarks = (*(note for entries in by_game.values() for note in notes.on_game(entries)), *ranking.notes)
    costs = [
        replace(cost(each.logs[0], is_test=True), name=each.label) for entries in by_game.values() for each in entries
    ]
    rated: dict[str, Any] = ranking._replace(notes=remarks)._asdict()
    return Results((), folder=stores[0].folder, costs=tuple(costs), pairs=(), overall=(), **rated)


def _compare(stores: Sequence[RunStore], by_game: Entries) -> Results:
    remarks = []
    finals = [[entry for entry in entries if entry.point is None] for entries in by_game.values()]
    meetings = []
    for other, entry in (pair for entries in finals for pair in combinations(entries, 2)):
        if reason := explain_unpaired(entry, other):
            remarks.append(f"{entry.game}: {entry.label} cannot be paired with {other.label}: {reason}.")
        else:
            meetings.append((entry, other))
    family = max(len(meetings), 1)
    compared = {pair: compare(*pair, family) for pair in meetings}
    rows, baselines, paid_baselines = list[Result](), list[Result](), list[Entry]()
    for entries in by_game.values():
        scales = _find_baselines(entries)
        for entry in entries:
            scale = next((each for each in scales if not explain_unpaired(entry, each["random"])), {})
            if entry.point is not None and not explain_unpaired(entry, entries[0]):
                rows.append(build_row(entry, compare(entry, entries[0], family)[0], scale, family))
            else:
                rows.append(build_row(entry, compared.get((entry, entries[0]), [None])[0], scale, family))
        rows[-len(entries)] = replace(rows[-len(entries)], gain=0.0, low=0.0, high=0.0, verdict="baseline")
        for scale in scales:
            by_name = {
                name: replace(build_row(each, None, scale, family), verdict="baseline") for name, each in scale.items()
            }
            baselines += by_name.values()
            remarks += notes.on_baselines(by_name)
            paid_baselines += [each for each in scale.values() if each.logs[0].usage(is_test=True)]
    remarks += [note for entries in finals if entries for note in notes.on_game(entries)]
    pairs = tuple(comparison for comparison, _ in compared.values())
    for game, fewest in {each.game: each for each in sorted(pairs, key=lambda each: -each.distinct_boards)}.items():
        if fewest.distinct_boards < fewest.boards:
            counted = f"{fewest.distinct_boards} of {fewest.boards} boards"
            repeated = (
                "questions or episodes repeat" if by_game[game][0].tests[0].questions else "episodes repeat exactly"
            )
            remarks.append(f"{game}: {repeated}, so as few as {counted} count towards an interval.")
    remarks += dict.fromkeys(note for store in stores for note in notes.on_study(store))
    costs = [
        replace(cost(log, is_test=not entry.is_method), name=entry.label_of(log))
        for entries in finals
        for entry in entries
        if entry.shows_training or not entry.store.manifest.methods
        for log in entry.trainings
    ]
    costs += [replace(cost(each.logs[0], is_test=True), name=f"{each.label} (baseline)") for each in paid_baselines]
    games = {game for store in stores for game in store.manifest.games}
    across = tuple(overall(list(compared.values()), {ALL_GAMES: games} if len(games) > 1 else {}))
    joint = {game for store in stores for game in store.manifest.joint}
    apart = overall(list(compared.values()), {TRAINED_GAMES: joint, UNSEEN_GAMES: games - joint} if joint else {})
    trained, unseen = (tuple(each for each in apart if each.game == title) for title in (TRAINED_GAMES, UNSEEN_GAMES))
    found = Results(tuple(rows), tuple(remarks), stores[0].folder, tuple(costs), pairs, across)
    return replace(found, baselines=tuple(baselines), trained=trained, unseen=unseen)


def _find_baselines(entries: Sequence[Entry]) -> list[dict[str, Entry]]:
    """One game's baselines by name: once for all the runs that have the same boards and opponent."""
    found: list[dict[str, Entry]] = []
    for store, entry in {entry.store: entry for entry in entries}.items():
        run = entry.label.removesuffix(entry.logs[0].key.label) if found else ""
        logs = {name: log for name, log in store.baselines(entry.game).items() if store.is_tested(log)}
        own = {name: Entry(store, run + name, name, [log]) for name, log in logs.items()}
        if "random" in own and all(explain_unpaired(own["random"], each["random"]) for each in found):
            found.append(own)
    return found


def _entries(stores: Sequence[RunStore]) -> Iterator[Entry]:
    folders = [store.folder.resolve().name for store in stores]
    for store, folder in zip(stores, folders, strict=True):
        run = "" if len(stores) == 1 else f"{folder if folders.count(folder) == 1 else store.folder}/"
        if store.manifest.pairs:
            yield from (Entry(store, log.key.title, log.key.name, [log]) for log in store.logs())
            continue
        for game in store.manifest.games:
            for name in store.manifest.names:
                for point in (*store.points(name), None):
                    logs = store.repeats(game, name, point or 0)
                    yield Entry(store, run + logs[0].key.label, name, logs, point)
