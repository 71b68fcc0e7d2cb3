"""A round of Liar's Dice: infer the opponent's dice and style from its moves, and look three bids ahead.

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

    share: float  # Its odds among opponents, before any bid.
    care: float  # 0 is random play.
    reads_dice: bool
    calling: float = 1  # A factor on the odds of a call.
    following: float = 1  # Likewise, of bidding one more of the same face.


_STYLES = (
    _Style(share=0.1, care=0, reads_dice=False),
    _Style(share=0.5, care=8, reads_dice=False),
    _Style(share=0.4, care=8, reads_dice=True, calling=3),
    _Style(share=0.2, care=8, reads_dice=False, following=100),
)


class Round(NamedTuple):
    """What a player knows of a round."""

    dice: Sequence[int]
    other_count: int
    bids: Sequence[Bid]


class CalledRound(NamedTuple):
    """A round that is over, with the opponent's dice shown."""

    own_count: int
    other_dice: Sequence[int]
    bids: Sequence[Bid]
    other_called: bool


def choose_bid(now: Round, last: CalledRound | None, draws: random.Random) -> Bid | None:
    """Draw a move, the better ones far more often. None is a call."""
    total, bids = len(now.dice) + now.other_count, _number(now.bids)
    if now.other_count <= _MOST_LISTED_DICE:
        (hands, odds), model = _list_hands(now.other_count), _model_every_hand(now.other_count, total)
    else:
        hands, odds = _draw_hands(now.other_count, draws)
        model = _Model.build(hands, total)
    belief = model.infer(np.outer(_infer_styles(last), odds), bids)
    is_true = _find_true_bids(hands + _count_faces(now.dice), total)
    values = model.rate_bids(belief, is_true)
    if bids:
        if_false = belief.sum(0) @ ~is_true[:, bids[-1]]
        values = np.append(np.where(model.raises[bids[-1]], values, -np.inf), if_false)
    (move,) = draws.choices(range(len(values)), np.exp((values - values.max()) / _BLUFFING).tolist())
    return (move // FACES + 1, move % FACES + 1) if move < len(model.raises) else None


def rate_move(now: Round, bid: Bid | None) -> float:
    """The chance that this bid, or a call, is right, judged by the mover's own dice alone."""
    quantity, face = bid or now.bids[-1]
    chance = compute_chance(quantity - now.dice.count(face), now.other_count)
    return chance if bid else 1 - chance


@lru_cache(maxsize=2048)
def compute_chance(count: int, dice: int) -> float:
    """The chance that at least `count` of these unseen dice show a given face."""
    ways: int = sum(math.comb(dice, k) * (FACES - 1) ** (dice - k) for k in range(max(count, 0), dice + 1))
    return ways / math.pow(FACES, dice)


def _infer_styles(last: CalledRound | None) -> _Floats:
    """Each style's odds, given how the opponent played its dice in the last round."""
    shares = np.array([style.share for style in _STYLES])
    if last is None:
        return shares
    model = _Model.build(np.array([_count_faces(last.other_dice)]), last.own_count + len(last.other_dice))
    bids = _number(last.bids)
    if last.other_called:
        called = (model.call_odds / model.total_odds)[..., bids[-1]]
        return model.infer(shares[:, None] * called, bids[:-1])[:, 0]
    return model.infer(shares[:, None], bids)[:, 0]


@dataclass(frozen=True)
class _Model:
    """How the opponent is expected to play."""

    raises: NDArray[np.bool_]  # By bid and bid: whether the second may follow the first.
    habits: _Floats  # By style, bid and bid: a factor on the odds that the second follows the first.
    bid_odds: _Floats  # By style, hand and bid.
    call_odds: _Floats  # By style, hand and the bid that is faced.
    total_odds: _Floats  # Likewise: of all replies.

    @classmethod
    def build(cls, hands: NDArray[np.int64], total: int) -> "_Model":
        """A hand says how many dice show each face. `total` counts both players' dice."""
        quantities, faces = np.divmod(np.arange(total * FACES), FACES)
        raises = (quantities[:, None] <= quantities) & (faces[:, None] <= faces) & ~np.eye(total * FACES, dtype=bool)
        follows = np.eye(total * FACES, k=FACES, dtype=bool)
        habits = np.array([np.where(follows, style.following, raises) for style in _STYLES], np.float64)
        own_count = total - int(hands[0].sum())
        seen = np.array([compute_chance(count, own_count) for count in range(total + 1)])
        unseen = np.array([compute_chance(count, total) for count in range(total + 1)])
        informed, blind = seen[np.maximum(quantities + 1 - hands[:, faces], 0)], unseen[quantities + 1]
        bid_odds, call_odds = np.empty((2, len(_STYLES), *informed.shape))
        for place, style in enumerate(_STYLES):
            safety = informed if style.reads_dice else blind
            bid_odds[place] = np.exp(style.care * safety)
            call_odds[place] = style.calling * np.exp(style.care * (1 - safety))
        return cls(raises, habits, bid_odds, call_odds, call_odds + bid_odds @ habits.mT)

    def infer(self, prior: _Floats, bids: Sequence[int]) -> _Floats:
        """Each case's chance, by style and hand, given these bids, of which the last is the opponent's."""
        belief = prior / prior.sum()
        for turn in range(len(bids) - 1, -1, -2):
            belief = belief * self.bid_odds[..., bids[turn]]
            if turn:
                belief *= self.habits[:, bids[turn - 1], bids[turn], None] / self.total_odds[..., bids[turn - 1]]
            else:
                belief /= self.bid_odds.sum(-1)
            belief /= belief.sum()
        return belief

    def rate_bids(self, belief: _Floats, is_true: NDArray[np.bool_]) -> _Floats:
        """Each bid's chance of winning the round. A raise is met by a call, or by one more bid that is then called."""
        reach = belief[..., None] / self.total_odds
        if_called = ((reach * self.call_odds).sum(0) * is_true).sum(0)
        weighted = ((belief / self.bid_odds.sum(-1))[..., None] * self.bid_odds).sum(0)
        best_raise = (weighted.T @ is_true * self.raises).max(1) / weighted.sum(0)
        raised = (reach.mT @ self.bid_odds * self.habits).sum(0)
        raised_falsely = (reach.mT @ (self.bid_odds * ~is_true) * self.habits).sum(0)
        values: _Floats = if_called + np.maximum(raised_falsely, raised * best_raise).sum(1)
        return values


@lru_cache(maxsize=_MOST_LISTED_DICE**2)
def _model_every_hand(other_count: int, total: int) -> _Model:
    return _Model.build(_list_hands(other_count)[0], total)


def _number(bids: Sequence[Bid]) -> list[int]:
    return [(quantity - 1) * FACES + face - 1 for quantity, face in bids]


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
