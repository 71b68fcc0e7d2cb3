"""Bradley-Terry ratings on the Elo scale, with their spread over resampled boards."""

from collections.abc import Sequence
from typing import NamedTuple

import evalica
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

type Floats = NDArray[np.float64]

ELO = 400 / np.log(10)  # Points for each unit of log-odds.
RESAMPLES = 2000
_PRIOR_ROUNDS = 30
_FITTED_AT_ONCE = 48  # Agents.
_DRAWN_AT_ONCE = 1 << 22


class Points(NamedTuple):
    """What the pairs scored at one game. Both tables are [pair, board]."""

    shares: Floats  # The first agent's, with a draw as a half. NaN where the board is left out.
    units: NDArray[np.intp]  # The first board that this one repeats exactly, or else its own place.

    def count_distinct(self) -> Floats:
        """For each pair."""
        return np.array(
            [len(set(units[~np.isnan(shares)].tolist())) for shares, units in zip(*self, strict=True)], float
        )

    def resample(self, count: int, draws: np.random.Generator) -> Floats:
        """The mean shares under Rubin's Bayesian bootstrap, as [resample, pair]. All pairs share a board's weight."""
        played, boards = ~np.isnan(self.shares), self.shares.shape[1]
        totals, sizes = (
            np.array([np.bincount(units, row, boards) for units, row in zip(self.units, table, strict=True)]).T
            for table in (np.nan_to_num(self.shares), played)
        )
        step = max(_DRAWN_AT_ONCE // boards, 1)
        weights = (draws.exponential(size=(min(step, count - done), boards)) for done in range(0, count, step))
        return np.concatenate([each @ totals / (each @ sizes) for each in weights])


class Fit(NamedTuple):
    """Ratings of which only the differences have a meaning."""

    ratings: Floats  # [agent]
    resampled: Floats  # [resample, agent]
    tail: float  # The share of the resamples that lies beyond each end of a 95% interval.

    def compare(self, agent: int, other: int) -> tuple[float, float, float]:
        """The difference of two ratings, and the ends of its interval."""
        gap = float(self.ratings[agent] - self.ratings[other])
        low, high = np.quantile(self.resampled[:, agent] - self.resampled[:, other], [self.tail, 1 - self.tail])
        return gap, min(float(low), gap), max(float(high), gap)


def fit_ratings(
    pairs: Sequence[tuple[int, int]], games: Sequence[Points], resamples: int = RESAMPLES, seed: int = 0
) -> Fit:
    """Each game weighs the same, whatever its number of boards. The pairs must connect all agents."""
    model, draws = _Model(pairs), np.random.default_rng(seed)
    # Those of one game that would be as exact as the mean over these.
    boards: Floats = len(games) / np.mean([1 / game.count_distinct() for game in games], 0)
    shares = np.mean([np.nanmean(game.shares, 1) for game in games], 0)
    prior = np.full(len(pairs), 0.5)
    for _ in range(_PRIOR_ROUNDS):
        (ratings,) = model.fit((boards * shares + prior)[None], (boards * (1 - shares) + prior)[None])
        prior = model.compute_leverages(ratings, boards) / 2
    drawn_shares = np.clip(np.mean([game.resample(resamples, draws) for game in games], 0), 0, 1)
    # The prior is drawn too, or an unbeaten agent's interval would have no width.
    wins, losses = (boards * each + draws.gamma(prior, size=each.shape) for each in (drawn_shares, 1 - drawn_shares))
    return Fit(ELO * ratings, ELO * model.fit(wins, losses), _find_tail(float(np.median(boards))))


def _find_tail(boards: float) -> float:
    """Hesterberg's expanded percentile: resamples of few boards spread less than Student's t does."""
    freedom = max(boards - 1, 1)
    return float(ndtr(np.sqrt((freedom + 2) / freedom) * stdtrit(freedom, 0.025)))


class _Model:
    """The Bradley-Terry model of these pairs, in log-odds."""

    def __init__(self, pairs: Sequence[tuple[int, int]]) -> None:
        firsts, seconds = np.transpose(pairs)
        self._sides = np.array([[*firsts, *seconds], [*seconds, *firsts]])  # The winner and loser of each outcome.
        self._agents = int(self._sides.max()) + 1
        self._signs = np.eye(self._agents)[firsts] - np.eye(self._agents)[seconds]  # [pair, agent]

    def fit(self, wins: Floats, losses: Floats) -> Floats:
        """From the points of each pair's first and second agent, as [sample, pair], to [sample, agent]."""
        points, step = np.hstack([wins, losses]), max(_FITTED_AT_ONCE // self._agents, 1)
        return np.concatenate(
            [self._fit_side_by_side(points[done : done + step]) for done in range(0, len(points), step)]
        )

    def _fit_side_by_side(self, points: Floats) -> Floats:
        """As one field in which the samples never meet, since a call costs more than a small fit."""
        agents = pd.RangeIndex(len(points) * self._agents)
        winners, losers = (
            (side + np.arange(0, len(agents), self._agents)[:, None]).ravel().tolist() for side in self._sides
        )
        outcomes, weights = [evalica.Winner.X] * points.size, points.ravel().tolist()
        found = evalica.bradley_terry(winners, losers, outcomes, agents, weights, tolerance=1e-6, limit=1000)
        ratings: Floats = np.empty(len(agents))
        ratings[found.scores.index] = np.log(found.scores.to_numpy())
        return ratings.reshape(len(points), -1)

    def compute_leverages(self, ratings: Floats, boards: Floats) -> Floats:
        """How much of the fit rests on each pair. Half of it, as a win and as a loss, is Firth's prior.

        That keeps ratings finite, and unlike an equal prior for all pairs it invents no upset between distant agents.
        """
        information = boards / (2 * np.cosh(self._signs @ ratings / 2)) ** 2
        covariance = np.linalg.pinv(self._signs.T * information @ self._signs, hermitian=True)
        leverages: Floats = information * (self._signs @ covariance * self._signs).sum(1)
        return leverages
