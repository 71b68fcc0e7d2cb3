"""A round of Goofspiel as a matrix game, against an opponent who may keep to a habit that its earlier bids show."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

type _Floats = NDArray[np.float64]

_CARDS = 13
_ITERATIONS = 50
_OFFSETS = (-1, 0, 1, 2, 3)  # The habits of bidding the prize plus this.
_SLIPS = (0.05, 0.4)  # How often a habit gives way to a random card.
_CUNNING, _RANDOM, _OTHER_HABITS = 0.03, 0.95, 0.02  # Before any bid. A few rounds tell the rare ones from random play.
_CUNNING_WIDTH = 2  # How many ranks a cunning bid tends to stray from the prize's.
_NORMAL_SCALE, _CUNNING_SCALE = 1.1, 0.6  # They turn a lead into a score: the first fits tanh to the normal curve.


class Round(NamedTuple):
    """The start of a round. Cards and later prizes are in rising order."""

    cards: Sequence[int]
    other_cards: Sequence[int]
    prize: int
    later_prizes: Sequence[int]
    pot: int
    lead: int


def compute_strategy(now: Round, past: Sequence[tuple[int, int]]) -> list[float]:
    """Each card's odds. `past` has each earlier prize with the opponent's bid for it."""
    against_random, against_cunning = _estimate_scores(now)
    expected = _predict_bid(now, past)
    odds: list[float] = _solve(against_cunning, against_random @ expected, expected.sum()).tolist()
    return odds


def _estimate_scores(now: Round) -> tuple[_Floats, _Floats]:
    """The final score by own bid and the opponent's, against random bids from then on and against cunning ones.

    The first supposes that the later cards are matched to the prizes by rank. The second is halfway to the opposite
    case, in which the opponent does that against random bids. Both are exact if just one round follows.
    """
    later, stake = len(now.later_prizes), now.prize + now.pot
    beats = np.sign(np.subtract.outer(now.cards, now.other_cards))
    kept = np.array([[card for card in range(later + 1) if card != bid] for bid in range(later + 1)])
    beats_later = beats.astype(float)[kept[:, None, :, None], kept[None, :, None, :]]
    with_pot = np.sort(np.add(now.later_prizes, stake * np.eye(later))).mean(0)
    prizes = np.where(beats[..., None], now.later_prizes, with_pot)
    own, other = (now.lead + beats * stake + (beats_later.mean(side) * prizes).sum(2) for side in (3, 2))
    if later == 1:
        return np.sign(own), np.sign(other)
    gains = beats_later * prizes[..., None]
    for side in 2, 3:  # Hoeffding's variance of a sum over a random pairing.
        gains -= gains.mean(side, keepdims=True)
    deviation = np.sqrt((gains**2).sum((2, 3)) / (later - 1) + 0.25)  # Never 0, so that a larger lead counts.
    swing = math.hypot(*now.later_prizes) * _CUNNING_SCALE
    return np.tanh(own / deviation / _NORMAL_SCALE), np.tanh((own + other) / 2 / swing)


def _predict_bid(now: Round, past: Sequence[tuple[int, int]]) -> _Floats:
    """The chance of each of the opponent's cards by some habit. What is missing from 1 is the chance of cunning."""
    cards, prizes = list(now.other_cards), sorted([*now.later_prizes, now.prize])
    next_bids = _list_habits(cards, prizes, now.prize)
    habits = len(next_bids) - 2
    belief = np.array([_CUNNING, _RANDOM, *[_OTHER_HABITS / habits] * habits])
    for prize, bid in reversed(past):
        cards, prizes = sorted([*cards, bid]), sorted([*prizes, prize])
        belief *= _list_habits(cards, prizes, prize)[:, cards.index(bid)]
    expected: _Floats = belief[1:] @ next_bids[1:] / belief.sum()
    return expected


def _list_habits(cards: list[int], prizes: list[int], prize: int) -> _Floats:
    """By habit, each card's chance. The first row stands for cunning play, and the second is random play."""
    count, rank = len(cards), prizes.index(prize)
    cunning = np.exp(-np.abs(np.arange(count) - rank) / _CUNNING_WIDTH)
    targets = [(prize + offset - 1) % _CARDS + 1 for offset in _OFFSETS]
    nearest = [min(range(count), key=lambda place: abs(cards[place] - target)) for target in targets]
    fixed = np.eye(count)[[*nearest, rank, 0, -1]]
    return np.vstack(
        [cunning / cunning.sum(), np.full(count, 1 / count), *[fixed * (1 - slip) + slip / count for slip in _SLIPS]]
    )


def _solve(payoffs: _Floats, against_habits: _Floats, habit_chance: float) -> _Floats:
    """Regret matching+, where the opponent bids as expected or else replies as well as it can."""
    against_cunning = payoffs * (1 - habit_chance)
    regrets, other_regrets, total = np.zeros((3, len(payoffs)))
    own = other = np.full(len(payoffs), 1 / len(payoffs))
    for iteration in range(_ITERATIONS):
        own = _match_regrets(regrets, against_habits + against_cunning @ other, own)
        other = _match_regrets(other_regrets, -own @ payoffs, other)
        total += iteration**2 * own
    return total / total.sum()


def _match_regrets(regrets: _Floats, values: _Floats, strategy: _Floats) -> _Floats:
    """Update the regrets in place, and return the next strategy."""
    np.maximum(regrets + values - values @ strategy, 0, out=regrets)
    return regrets / total if (total := regrets.sum()) > 1e-12 else strategy
