"""Speculative decoding from a sequence's own n-grams. It changes the number of passes, and no sample.

A pass over a few tokens costs little more than one over a single token, as both wait for the weights. So each row
is also given the tokens that followed its ending the last time. Every token is still drawn from the model with the
row's own noise; a guess only decides whether the logits after it can be used.
"""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from npo_arena.engine.prefix_tree import Indices
from npo_arena.engine.sampler import Sampler, sample

_GUESSES_BY_MATCH = {8: 7, 4: 4, 3: 2, 2: 1}  # A longer match is likelier to go on.


def propose_tokens(samplers: Sequence[Sampler], most: int) -> Indices:
    """Each row's last token and then its guesses, as [row, token]. Short rows are padded."""
    most = min(most, *(sampler.left for sampler in samplers))
    rows = [[each.ids[-1], *(guess_next(each.history) if most > 1 else ())][:most] for each in samplers]
    width = max(map(len, rows))
    return np.array([row + row[-1:] * (width - len(row)) for row in rows])


def guess_next(history: str) -> list[int]:
    for match, count in _GUESSES_BY_MATCH.items():
        if (found := history.rfind(history[-match:], 0, -1)) >= 0:
            return list(map(ord, history[found + match :][:count]))
    return []


def sample_while_right(samplers: Sequence[Sampler], proposed: Indices, logits: Tensor, temperature: float) -> Indices:
    """Draw each row's tokens until one is not its guess, from [row, token, vocabulary]. Returns how many."""
    counts = np.ones(len(samplers), np.intp)
    sample(samplers, logits[:, 0], temperature)
    rows = list(range(len(samplers)))
    for place in range(1, proposed.shape[1]):
        rows = [row for row in rows if not samplers[row].done and samplers[row].ids[-1] == proposed[row, place]]
        if not rows:
            break
        sample([samplers[row] for row in rows], logits[rows, place], temperature)
        counts[rows] += 1
    return counts
