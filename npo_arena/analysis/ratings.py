"""The leaderboard of one game, or of several together."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from npo_arena.analysis.matches import Boards, Pair

if TYPE_CHECKING:
    from npo_arena.analysis.bradley_terry import Points


@dataclass(frozen=True)
class Rating:
    """One row of a leaderboard, on the Elo scale. The first agent that was named is at 0."""

    game: str
    name: str
    rating: float
    low: float  # The 95% interval of its difference from that first agent.
    high: float
    lead: float | None  # Over the next row, with its 95% interval. None in the last.
    lead_low: float | None
    lead_high: float | None
    level_with: tuple[str, ...]  # The agents whose difference from it has 0 in its interval.
    tokens: float | None = None  # Read and written in one episode, on average. None is unknown.
    dollars: float | None = None

    def __repr__(self) -> str:
        return f"<Rating {self.game!r}, {self.name!r}: {self.rating:+.0f} [{self.low:+.0f}, {self.high:+.0f}]>"


def rate(title: str, anchor: str, games: Sequence[Mapping[Pair, Boards]]) -> list[Rating]:
    """Best first. It has the agents that are linked to the anchor by pairs which met at all these games."""
    from npo_arena.analysis.bradley_terry import fit_ratings  # evalica takes a second to load.

    met = sorted(pair for pair in games[0] if all(pair in game for game in games))
    names = sorted(_find_linked(anchor, met))  # So the order in which they were named decides nothing.
    if not (pairs := [pair for pair in met if pair[0] in names]):
        return []
    places = {name: place for place, name in enumerate(names)}
    points = [_tabulate([game[pair] for pair in pairs]) for game in games]
    fit = fit_ratings([(places[first], places[second]) for first, second in pairs], points)
    order, rows = sorted(names, key=lambda name: -round(fit.ratings[places[name]], 3)), []
    for name, following in zip(order, [*order[1:], None], strict=True):
        gaps = {other: fit.compare(places[name], places[other]) for other in order}
        level = tuple(other for other, (_, low, high) in gaps.items() if other != name and low <= 0 <= high)
        lead, low, high = (None, None, None) if following is None else gaps[following]
        rows.append(Rating(title, name, *gaps[anchor], lead, low, high, level))
    return rows


def _find_linked(anchor: str, pairs: Collection[Pair]) -> set[str]:
    linked = {anchor}
    while more := {name for pair in pairs if not linked.isdisjoint(pair) for name in pair} - linked:
        linked |= more
    return linked


def _tabulate(by_pair: Sequence[Boards]) -> "Points":
    from npo_arena.analysis.bradley_terry import Points

    places = {board: place for place, board in enumerate(sorted({board for boards in by_pair for board in boards}))}
    shares = np.full((len(by_pair), len(places)), np.nan)
    units = np.zeros(shares.shape, np.intp)
    for row, boards in enumerate(by_pair):
        firsts: dict[Hashable, int] = {}
        for board, (points, play) in sorted(boards.items()):
            shares[row, places[board]], units[row, places[board]] = (
                fmean(points),
                firsts.setdefault(play, places[board]),
            )
    return Points(shares, units)
