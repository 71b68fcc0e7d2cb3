"""Seeded sampling from the whole vocabulary, the same on every device and in every batch."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from npo_arena.core.errors import ModelError
from npo_arena.decoding.backend import Continuation, Generation


class Sampler:
    """One generation in progress, with its own random stream."""

    def __init__(self, generation: Generation) -> None:
        self.generation = generation
        self.noise = np.random.default_rng(generation.seed)
        self.ids: list[int] = []
        self.log_probs: list[float] = []
        self.history = "".join(map(chr, generation.prefix))  # One character for each token, so that it can be searched.
        self.done = False

    @property
    def left(self) -> int:
        return self.generation.limit - len(self.ids)

    def add(self, token: int, log_prob: float) -> None:
        self.ids.append(token)
        self.log_probs.append(log_prob)
        self.history += chr(token)
        self.done = not self.left or self.generation.stops(self.ids)

    def to_continuation(self) -> Continuation:
        return Continuation(tuple(self.ids), tuple(self.log_probs))


def sample(samplers: Sequence[Sampler], logits: Tensor, temperature: float) -> None:
    """Add a token to each sampler. At temperature 0 it is the likeliest, and so is certain."""
    if temperature:
        tokens, log_probs = _draw_tokens(samplers, logits, temperature)
    else:
        highest, tokens = logits.max(1)
        log_probs = torch.zeros_like(require_finite(highest))
    for sampler, token, log_prob in zip(samplers, tokens.tolist(), log_probs.tolist(), strict=True):
        sampler.add(token, log_prob)


def _draw_tokens(samplers: Sequence[Sampler], logits: Tensor, temperature: float) -> tuple[Tensor, Tensor]:
    """Each row's token and its log-probability, by Gumbel-max: first a group of tokens, then one within it.

    Rounding changes this draw only at a near tie, whereas a cumulative sum has a boundary for every token.
    """
    side = math.isqrt(logits.shape[1] - 1) + 1
    # The logits are [row, vocabulary], the groups [row, group, member], and the noise [row, 2, side].
    groups = pad(logits, (0, side * side - logits.shape[1]), value=-torch.inf).unflatten(1, (side, side))
    noise = torch.from_numpy(np.stack([sampler.noise.gumbel(size=(2, side)) for sampler in samplers])).to(logits)
    # In place, as each copy of the logits costs as much as a layer of a small model.
    groups.sub_(logits.amax(1)[:, None, None]).div_(temperature).exp_()
    masses = groups.sum(2)  # [row, group]
    group = (masses.log() + noise[:, 0]).argmax(1)
    rows = torch.arange(len(samplers), device=logits.device)
    member = (groups[rows, group].log() + noise[:, 1]).argmax(1)
    return group * side + member, require_finite((groups[rows, group, member] / masses.sum(1)).log())


def require_finite(scores: Tensor) -> Tensor:
    if not scores.isfinite().all():
        raise ModelError("The model's scores are not finite. Its weights are damaged, or training has diverged.")
    return scores
