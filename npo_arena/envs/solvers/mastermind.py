"""Guesses at Mastermind that could be the code, rated by the pegs that they may earn."""

import random
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

type Codes = NDArray[np.int8]  # [code, place]

_MOST_PAIRS = 40_000  # Of a guess and a code. Beyond it, only a sample of the guesses is rated.


def select_consistent(codes: Codes, turns: Sequence[Sequence[int]]) -> Codes:
    """The codes that fit every turn, each of which is a guess's numbers and then its black and white pegs."""
    for *guess, black, white in turns:
        blacks, whites = _count_pegs(np.array([guess], np.int8), codes)
        codes = codes[(blacks[0] == black) & (whites[0] == white)]
    return codes


def find_best_guesses(codes: Codes, is_last: bool, draws: random.Random) -> list[list[int]]:
    """Those among the possible codes that can earn most different answers or, as the last guess, the most pegs."""
    guesses = codes[sorted(draws.sample(range(len(codes)), min(len(codes), _MOST_PAIRS // len(codes))))]
    blacks, whites = _count_pegs(guesses, codes)
    if is_last:
        ratings = (2 * blacks + whites).sum(axis=1)
    else:
        answers = np.sort(blacks * (codes.shape[1] + 1) + whites, axis=1)
        ratings = np.count_nonzero(np.diff(answers, axis=1), axis=1)
    return list(guesses[ratings == ratings.max()].tolist())


def _count_pegs(guesses: Codes, codes: Codes) -> tuple[NDArray[np.int8], NDArray[np.int8]]:
    """The black and the white pegs, each as [guess, code]."""
    blacks, shared = np.zeros((2, len(guesses), len(codes)), np.int8)
    for place in range(codes.shape[1]):
        blacks += guesses[:, place, None] == codes[:, place]
    for number in np.unique(guesses):
        shared += np.minimum.outer(*((each == number).sum(axis=1, dtype=np.int8) for each in (guesses, codes)))
    return blacks, shared - blacks
