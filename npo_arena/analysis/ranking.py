"""The results of a ranking, from its store."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple

from npo_arena.agents.registry import MODEL_FREE_NAMES
from npo_arena.analysis.comparison import ALL_GAMES
from npo_arena.analysis.matches import Boards, Match, Pair, meet, sum_up
from npo_arena.analysis.ratings import Rating, rate
from npo_arena.analysis.scores import Entry
from npo_arena.core.usage import Usage
from npo_arena.store.log import Role
from npo_arena.store.manifest import Manifest


class Ranking(NamedTuple):
    """The overall ratings, those at each game, and what they rest on."""

    ratings: tuple[Rating, ...]
    game_ratings: tuple[Rating, ...]
    matches: tuple[Match, ...]
    notes: tuple[str, ...]


def rank_agents(manifest: Manifest, entries: Mapping[str, Sequence[Entry]]) -> Ranking:
    """The entries are the finished ones, by game."""
    met = {game: _meet_all(manifest, entries.get(game, ())) for game in manifest.games}
    spent = {game: _measure_spending(manifest, entries.get(game, ())) for game in manifest.games}

    def rate_with_costs(title: str, games: Sequence[str]) -> tuple[Rating, ...]:
        ratings = rate(title, manifest.names[0], [met[game] for game in games])
        return tuple(replace(each, **_average([spent[game][each.name] for game in games])) for each in ratings)

    by_game = tuple(rating for game in met for rating in rate_with_costs(game, [game]))
    matches = [sum_up(game, pair, [boards]) for game in met for pair, boards in met[game].items()]
    overall = by_game
    if len(met) > 1:
        overall = rate_with_costs(ALL_GAMES, list(met))
        everywhere = [pair for pair in next(iter(met.values())) if all(pair in each for each in met.values())]
        matches += [sum_up(ALL_GAMES, pair, [each[pair] for each in met.values()]) for pair in everywhere]
    return Ranking(overall, by_game, tuple(matches), tuple(_list_notes(manifest, met, overall, matches)))


def _meet_all(manifest: Manifest, entries: Sequence[Entry]) -> dict[Pair, Boards]:
    by_key = {(entry.name, entry.logs[0].key.against): entry for entry in entries}
    return {(name, other): boards for name, other in manifest.pairs if (boards := meet((name, other), by_key))}


def _measure_spending(manifest: Manifest, entries: Sequence[Entry]) -> dict[str, tuple[Usage | None, int]]:
    """Each agent's usage at one game, with its episodes. A function may call a service unseen, so has None."""
    used, episodes = dict[str, Usage](), defaultdict[str, int](int)
    for log in (entry.logs[0] for entry in entries):
        by_role: dict[Role, Usage] = log.usage(is_test=True)
        for name, usage in ((log.key.name, by_role.get("student")), (log.key.against, by_role.get("opponent"))):
            episodes[name] += log.count(is_test=True)
            if usage:
                used[name] = used.get(name, Usage()) + usage
    free = {name: Usage() for name, identity in manifest.agents.items() if identity.get("agent") in MODEL_FREE_NAMES}
    return {name: ((free | used).get(name), episodes[name]) for name in manifest.names}


def _average(by_game: Sequence[tuple[Usage | None, int]]) -> dict[str, Any]:
    """For one episode. Each game weighs the same, as in the ratings."""
    known = [(usage, episodes) for usage, episodes in by_game if usage]
    if len(known) < len(by_game):
        return {}
    dollars = [usage.dollars / episodes for usage, episodes in known if usage.dollars is not None]
    tokens = fmean((usage.read + usage.written) / episodes for usage, episodes in known)
    return {"tokens": tokens, "dollars": fmean(dollars) if len(dollars) == len(known) else None}


def _list_notes(
    manifest: Manifest, met: Mapping[str, Mapping[Pair, Boards]], overall: Sequence[Rating], matches: Sequence[Match]
) -> Iterator[str]:
    for game, by_pair in met.items():
        counts = [(len({board.play for board in boards.values()}), len(boards)) for boards in by_pair.values()]
        if repeated := [(distinct, boards) for distinct, boards in counts if distinct < boards]:
            yield "{}: episodes repeat exactly, so as few as {} of a pair's {} boards count.".format(
                game, *min(repeated)
            )
    sides = [
        side for match in matches if overall and match.game == overall[0].game for side in (match, match.reverse())
    ]
    for name in (each.name for each in overall):
        if (shares := {side.share for side in sides if side.name == name}) in ({0}, {1}):
            result = "won" if 1 in shares else "lost"
            yield f"{name} {result} every episode, so its distance from the others may be far greater."
    if unrated := [name for name in manifest.names if name not in {each.name for each in overall}]:
        yield f"Not rated, as no finished pair links them to another agent at every game: {', '.join(unrated)}."
    if (possible := len(manifest.names) * (len(manifest.names) - 1) // 2) > len(manifest.pairs):
        yield f"{len(manifest.pairs)} of the {possible} pairs meet. The ratings assume that the others would agree."
