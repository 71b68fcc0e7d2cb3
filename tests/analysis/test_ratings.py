from itertools import combinations

import numpy as np
import pytest
from scipy import optimize, special, stats

from npo_arena.analysis.bradley_terry import ELO, Points, fit_ratings

# True ratings, the share of draws between equals, and how often a board's second seat repeats the first's luck.
FIELDS = {
    "close": ([0, 30, 80, 100], 0.2, 0.0),
    "mostly drawn": ([0, 10, 30], 0.9, 0.0),
    "seats alike": ([0, 100, 250], 0.1, 0.9),
    "far apart": ([0, 400, 800, 1300], 0.0, 0.5),
    "one unbeaten": ([0, 50, 100, 1000], 0.1, 0.0),
}


def tabulate(shares):
    shares = np.array(shares, float)
    return Points(shares, np.broadcast_to(np.arange(shares.shape[1]), shares.shape))


def play(field, boards, draws):
    """Half of each episode's luck is its board's, which all pairs share."""
    ratings, drawn, alike = FIELDS[field]
    pairs = list(combinations(range(len(ratings)), 2))
    expected = special.expit(np.array([[ratings[a] - ratings[b]] for a, b in pairs]) / ELO)
    margin = drawn * np.minimum(expected, 1 - expected)
    form = draws.normal(size=(len(ratings), boards))
    own = draws.normal(size=(2, len(pairs), boards))
    own[1] = np.where(draws.random(own[1].shape) < alike, own[0], own[1])
    luck = stats.norm.cdf([form[a] - form[b] for a, b in pairs] / np.float64(2) + own / 2**0.5)
    return pairs, tabulate(((luck < expected - margin) / 2 + (luck < expected + margin) / 2).mean(0))


def measure_coverage(field, boards, trials, resamples, games=1):
    ratings, draws, covered = FIELDS[field][0], np.random.default_rng(0), []
    for trial in range(trials):
        (pairs, *_), points = zip(*(play(field, boards, draws) for _ in range(games)), strict=True)
        fit = fit_ratings(pairs, points, resamples, trial)
        intervals = {(a, b): fit.compare(a, b)[1:] for a, b in pairs}
        covered.append([low <= ratings[a] - ratings[b] <= high for (a, b), (low, high) in intervals.items()])
    return np.mean(covered, 0)


@pytest.mark.parametrize(("field", "boards"), [("close", 20), ("far apart", 30)])
def test_intervals_cover_the_true_differences(field, boards):
    assert 0.93 <= measure_coverage(field, boards, trials=80, resamples=200).mean() < 1


def test_two_agents_get_the_odds_with_half_a_win_each_and_jeffreys_interval():
    fit = fit_ratings([(0, 1)], [tabulate([[1] * 150 + [0] * 50])])
    rating, *interval = fit.compare(0, 1)
    assert rating == pytest.approx(400 * np.log10(150.5 / 50.5), abs=0.01)
    assert interval == pytest.approx(ELO * special.logit(stats.beta(150.5, 50.5).interval(0.95)), abs=6)


def test_the_ratings_maximise_firths_likelihood():
    pairs, points = play("far apart", 15, np.random.default_rng(3))
    signs, wins = np.array([np.eye(4)[a] - np.eye(4)[b] for a, b in pairs])[:, 1:], points.shares.sum(1)

    def loss(ratings):
        odds = special.expit(signs @ ratings)
        information = signs.T * (15 * odds * (1 - odds)) @ signs
        return -(wins @ np.log(odds) + (15 - wins) @ np.log1p(-odds) + np.linalg.slogdet(information)[1] / 2)

    found = fit_ratings(pairs, [points], resamples=2).ratings
    assert found[1:] - found[0] == pytest.approx(ELO * optimize.minimize(loss, np.zeros(3)).x, abs=0.5)


def test_an_unbeaten_agent_has_a_finite_rating_and_an_interval_with_width():
    rating, low, high = fit_ratings([(0, 1)], [tabulate([[1] * 20])], 500).compare(0, 1)
    assert 0 < low < rating < high < np.inf


def test_a_game_weighs_the_same_whatever_its_boards():
    fit = fit_ratings([(0, 1)], [tabulate([[1, 1, 1, 0] * 5]), tabulate([[0, 0, 0, 1] * 500])], resamples=2)
    assert fit.ratings[0] == pytest.approx(fit.ratings[1])
