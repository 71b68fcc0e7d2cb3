"""The chances of winning a hand from an endless deck. A hand is its total with aces as 1, and whether it has an ace."""

from collections.abc import Iterable
from functools import cache
from itertools import product
from statistics import fmean

type _Hand = tuple[int, bool]

_POINTS = {"A": 1, **{str(number): number for number in range(2, 11)}, "J": 10, "Q": 10, "K": 10}


def compute_chances(cards: Iterable[str], dealer_card: str) -> tuple[float, float]:
    """After a hit and after standing, with best play from then on."""
    return _compute_chances(_add((0, False), *cards), _add((0, False), dealer_card))


@cache
def compute_chance_before_deal() -> float:
    return fmean(max(compute_chances(cards, dealer_card)) for dealer_card, *cards in product(_POINTS, repeat=3))


@cache
def _compute_chances(hand: _Hand, dealer: _Hand) -> tuple[float, float]:
    if _count(hand) > 21:
        return 0.0, 0.0
    hit = fmean(max(_compute_chances(_add(hand, card), dealer)) for card in _POINTS)
    return hit, _compute_standing_chance(_count(hand), dealer)


@cache
def _compute_standing_chance(total: int, dealer: _Hand) -> float:
    if _count(dealer) >= 17:
        return float(not total <= _count(dealer) <= 21)
    return fmean(_compute_standing_chance(total, _add(dealer, card)) for card in _POINTS)


def _add(hand: _Hand, *cards: str) -> _Hand:
    return hand[0] + sum(_POINTS[card] for card in cards), hand[1] or "A" in cards


def _count(hand: _Hand) -> int:
    low, has_ace = hand
    return low + 10 if has_ace and low <= 11 else low
