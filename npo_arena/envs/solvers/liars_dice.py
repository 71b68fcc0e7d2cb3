"""A round of Liar's Dice: infer the opponent's dice and style from its bids, and look three bids ahead.

A case is one hand that the opponent may hold, with one style in which it may play. Bids are numbered by quantity, then
face.
"""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

type Bid = tuple[int, int]  # A quantity and a face.
type _Floats = NDArray[np.float64]

FACES = 6
_MOST_LISTED_DICE, _SAMPLED_HANDS = 5, 250
_BLUFFING = 0.02  # A move that wins the round this much less often is played 1/e as often.


class _Style(NamedTuple):
    """A way to play, in which a move's odds grow with its chance of winning the round if the round ends there."""

    share: float  # Of opponents, before any bid.
    care: float  # 0 is random play.
    reads_dice: bool
    calling: float  # A factor on the odds of a call.


_STYLES = (
    _Style(share=0.1, care=0, reads_dice=False, calling=1),
    _Style(share=0.5, care=8, reads_dice=False, calling=1),
    _Style(share=0.4, care=8, reads_dice=True, calling=3),
)


class Round(NamedTuple):
    """What a player knows of a round."""

    dice: Sequence[int]
    other_count: int
    bids: Sequence[Bid]


def choose_bid(now: Round, draws: random.Random) -> Bid | None:
    """Draw a move, the better ones far more often. None is a call."""
    model = _Model.build(len(now.dice), now.other_count, draws)
    bids = [(quantity - 1) * FACES + face - 1 for quantity, face in now.bids]
    belief = model.infer(bids)
    is_true = _find_true_bids(model.hands + _count_faces(now.dice), len(model.raises) // FACES)
    values = model.rate_bids(belief, is_true)
    if bids:
        values = np.append(np.where(model.raises[bids[-1]], values, -np.inf), belief @ ~is_true[:, bids[-1]])
    (move,) = draws.choices(range(len(values)), np.exp((values - values.max()) / _BLUFFING).tolist())
    return (move // FACES + 1, move % FACES + 1) if move < len(model.raises) else None


@lru_cache(maxsize=2048)
def compute_chance(count: int, dice: int) -> float:
    """The chance that at least `count` of these unseen dice show a given face."""
    ways: int = sum(math.comb(dice, k) * (FACES - 1) ** (dice - k) for k in range(max(count, 0), dice + 1))
    return ways / math.pow(FACES, dice)


@dataclass(frozen=True)
class _Model:
    """How the opponent is expected to play."""

    hands: NDArray[np.int64]  # By case and face: how many dice show it.
    prior: _Floats  # By case.
    raises: _Floats  # By bid and bid: 1 if the second may follow the first.
    bid_odds: _Floats  # By case and bid.
    call_odds: _Floats  # By case and the bid that is faced.
    total_odds: _Floats  # Likewise: of all replies.

    @classmethod
    def build(cls, own_count: int, other_count: int, draws: random.Random) -> "_Model":
        hands, chances = (
            _list_hands(other_count) if other_count <= _MOST_LISTED_DICE else _draw_hands(other_count, draws)
        )
        total = own_count + other_count
        quantities, faces = np.divmod(np.arange(total * FACES), FACES)
        raises = ((quantities[:, None] <= quantities) & (faces[:, None] <= faces)) - np.eye(total * FACES)
        seen = np.array([compute_chance(count, own_count) for count in range(total + 1)])
        unseen = np.array([compute_chance(count, total) for count in range(total + 1)])
        informed = seen[np.maximum(quantities + 1 - hands[:, faces], 0)]
        blind = np.broadcast_to(unseen[quantities + 1], informed.shape)
        safeties = [(style, informed if style.reads_dice else blind) for style in _STYLES]
        bid_odds = np.vstack([np.exp(style.care * safety) for style, safety in safeties])
        call_odds = np.vstack([style.calling * np.exp(style.care * (1 - safety)) for style, safety in safeties])
        prior = np.concatenate([style.share * chances for style in _STYLES])
        return cls(
            np.tile(hands, (len(_STYLES), 1)), prior, raises, bid_odds, call_odds, call_odds + bid_odds @ raises.T
        )

    def infer(self, bids: Sequence[int]) -> _Floats:
        """Each case's chance, given these bids, of which the last is the opponent's."""
        belief = self.prior / self.prior.sum()
        for turn in range(len(bids) - 1, -1, -2):
            total = self.total_odds[:, bids[turn - 1]] if turn else self.bid_odds.sum(1)
            belief = belief * self.bid_odds[:, bids[turn]] / total
            belief /= belief.sum()
        return belief

    def rate_bids(self, belief: _Floats, is_true: NDArray[np.bool_]) -> _Floats:
        """Each bid's chance of winning the round. A raise is met by a call, or by one more bid that is then called."""
        reach = belief[:, None] / self.total_odds
        if_called = (reach * self.call_odds * is_true).sum(0)
        weighted = belief[:, None] * self.bid_odds / self.bid_odds.sum(1, keepdims=True)
        best_raise = (weighted.T @ is_true * self.raises).max(1) / weighted.sum(0)
        if_raised = np.maximum(reach.T @ (self.bid_odds * ~is_true), reach.T @ self.bid_odds * best_raise)
        values: _Floats = if_called + (if_raised * self.raises).sum(1)
        return values


def _find_true_bids(counts: NDArray[np.int64], total: int) -> NDArray[np.bool_]:
    return np.hstack([counts >= quantity for quantity in range(1, total + 1)])


@lru_cache(maxsize=_MOST_LISTED_DICE)
def _list_hands(dice: int) -> tuple[NDArray[np.int64], _Floats]:
    """Each hand, with its odds."""
    hands = [_count_faces(hand) for hand in combinations_with_replacement(range(1, FACES + 1), dice)]
    return np.array(hands), np.array([1 / math.prod(map(math.factorial, hand)) for hand in hands])


def _draw_hands(dice: int, draws: random.Random) -> tuple[NDArray[np.int64], _Floats]:
    hands = [_count_faces(draws.choices(range(1, FACES + 1), k=dice)) for _ in range(_SAMPLED_HANDS)]
    return np.array(hands), np.ones(_SAMPLED_HANDS)


def _count_faces(dice: Sequence[int]) -> list[int]:
    return [dice.count(face) for face in range(1, FACES + 1)]
