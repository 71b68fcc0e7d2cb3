"""What the pairs of a ranking scored against each other, board by board."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from npo_arena.analysis.scores import Entry
from npo_arena.core.scores import find_rounding_margin

type Pair = tuple[str, str]


@dataclass(frozen=True)
class Match:
    """The results of one agent against another at one game, or at all."""

    game: str
    name: str
    against: str
    share: float  # Of the points, with a draw as a half. Over all games, each game weighs the same.
    won: int
    drawn: int
    lost: int

    def reverse(self) -> "Match":
        return Match(self.game, self.against, self.name, 1 - self.share, self.lost, self.drawn, self.won)


class Board(NamedTuple):
    """One board of a pair."""

    points: list[float]  # The first agent's, from each seat: 1, a half or 0.
    play: Hashable  # Equal for boards that are no independent trials.


type Boards = dict[int, Board]


def meet(pair: Pair, entries: Mapping[tuple[str, str], Entry]) -> Boards:
    """The entries are one game's finished ones, by name and `against`. Without the pair's, there are no boards."""
    if entry := entries.get(pair):
        return dict(_meet_at_the_board(entry))
    first, second = (entries.get((name, "")) for name in pair)
    return dict(_compare_scores(first, second)) if first and second else {}


def _meet_at_the_board(entry: Entry) -> Iterator[tuple[int, Board]]:
    (log,), (test,), points = entry.logs, entry.tests, defaultdict(list)
    for board, seat, scores in log.test_scores(entry.store.test_size(entry.game)):
        points[board].append(_award_point(scores[seat], scores[1 - seat], entry.score_range))
    return ((board, Board(points[board], test.plays[board])) for board in entry.boards)


def _compare_scores(first: Entry, second: Entry) -> Iterator[tuple[int, Board]]:
    (own,), (other,) = first.tests, second.tests
    for board in (board for board in own.scores if board in other.scores):
        point = _award_point(own.scores[board], other.scores[board], first.score_range)
        yield board, Board([point], own.questions.get(board, (own.plays[board], other.plays[board])))


def _award_point(own: float, other: float, score_range: tuple[float, float]) -> float:
    return 0.5 if abs(own - other) <= find_rounding_margin((own, other), score_range) else float(own > other)


def sum_up(game: str, pair: Pair, met: list[Boards]) -> Match:
    """From the pair's boards at each of one or more games."""
    by_game = [[point for board in boards.values() for point in board.points] for boards in met]
    counts = Counter(point for points in by_game for point in points)
    return Match(game, *pair, fmean(map(fmean, by_game)), counts[1], counts[0.5], counts[0])
