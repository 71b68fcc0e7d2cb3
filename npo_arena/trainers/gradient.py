"""The clipped policy gradient of what was sampled: reasoning over the whole vocabulary, the action under the trie."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from npo_arena.core.errors import ModelError, first_line
from npo_arena.core.records import Choice, Decision
from npo_arena.decoding.reply import Trace, TrieDecoder
from npo_arena.models.engine import Engine, is_out_of_memory

_MOST_IMPORTANCE = 2.0


class Reply(NamedTuple):
    trace: Trace
    sampled_log_probs: tuple[float, ...]
    weight: float | Tensor  # The advantage that each of its draws carries.
    kl_weight: float
    reference: Tensor | None = None  # The untrained student's log-probabilities, where the KL term needs them.


def replies(
    decoder: TrieDecoder[Engine], turns: Sequence[tuple[Decision, Choice]], advantage: float, kl: float = 0.0
) -> list[Reply]:
    """An episode's advantage is shared among its draws. A forced token or move is not a draw."""
    drawn = [(decision, choice, choice.sampled) for decision, choice in turns if choice.sampled]
    draws = sum(len(sampled.log_probs) for _, _, sampled in drawn)
    return [
        Reply(decoder.trace(decision, choice.action, sampled), sampled.log_probs, advantage / draws, kl / draws)
        for decision, choice, sampled in drawn
        if sampled.log_probs
    ]


def log_probs(decoder: TrieDecoder[Engine], traces: Sequence[Trace]) -> list[Tensor]:
    """Each reply's `Sampled.log_probs` under the present weights."""
    queries = [query for trace in traces for query in (trace.reasoning, trace.action)]
    scores = decoder.model.differentiable(queries, decoder.decoding.temperature)
    results = []
    for trace, reasoning, edges in zip(traces, scores[::2], scores[1::2], strict=True):
        if trace.draws is None:
            results.append(torch.cat([reasoning, edges]))
            continue
        edges = torch.nn.functional.pad(edges, (0, 1))  # Padding, at place -1, adds nothing.
        draws = [edges[torch.as_tensor(options)].sum(1).log_softmax(0)[taken, None] for options, taken in trace.draws]
        results.append(torch.cat([reasoning, *draws]))
    return results


def corrected(decoder: TrieDecoder[Engine], replies: Sequence[Reply], pass_tokens: int) -> tuple[list[Reply], Tensor]:
    """For replies that a server sampled. Also gives each draw's gap: our log-probability less the server's.

    The clip is taken from our own probabilities, and each draw is weighted by its capped importance ratio.
    """
    found, gaps = [], []
    for reply, own in _without_gradient(decoder, replies, pass_tokens):
        gaps.append(own - own.new_tensor(reply.sampled_log_probs))
        weight = reply.weight * gaps[-1].exp().clamp(max=_MOST_IMPORTANCE)
        found.append(reply._replace(sampled_log_probs=tuple(own.tolist()), weight=weight))
    return found, torch.cat(gaps)


def anchored(untrained: TrieDecoder[Engine], replies: Sequence[Reply], pass_tokens: int) -> list[Reply]:
    return [reply._replace(reference=found) for reply, found in _without_gradient(untrained, replies, pass_tokens)]


@torch.no_grad()
def _without_gradient(
    decoder: TrieDecoder[Engine], replies: Sequence[Reply], pass_tokens: int
) -> list[tuple[Reply, Tensor]]:
    return [
        pair
        for batch in _passes(replies, pass_tokens)
        for pair in zip(batch, log_probs(decoder, [reply.trace for reply in batch]), strict=True)
    ]


def fitted(decoder: TrieDecoder[Engine], replies: Sequence[Reply], clip: float, pass_tokens: int) -> None:
    """The gradient, begun again in smaller passes whenever memory runs out."""
    while True:
        try:
            return accumulate(decoder, replies, clip, pass_tokens)
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error) or pass_tokens == 1:
                raise ModelError(f"The gradient failed: {first_line(error)}") from error
        decoder.model.model.zero_grad()
        pass_tokens //= 2


def accumulate(decoder: TrieDecoder[Engine], replies: Sequence[Reply], clip: float, pass_tokens: int) -> None:
    for batch in _passes(replies, pass_tokens):
        objective = []
        for reply, now in zip(batch, log_probs(decoder, [reply.trace for reply in batch]), strict=True):
            ratio = (now - now.new_tensor(reply.sampled_log_probs)).exp()
            objective.append(torch.minimum(ratio * reply.weight, ratio.clamp(1 - clip, 1 + clip) * reply.weight))
            if reply.reference is not None:
                gap = reply.reference - now
                objective.append(-reply.kl_weight * (gap.exp() - gap - 1))  # GRPO's estimate of the divergence.
        (-torch.cat(objective).sum()).backward()


def _passes(replies: Sequence[Reply], most_tokens: int) -> Iterator[list[Reply]]:
    """Sorted, so that replies which begin alike share a pass and their common tokens."""
    batch: list[Reply] = []
    tokens = 0
    for reply in sorted(replies, key=lambda reply: reply.trace.action.prefix):
        action = reply.trace.action
        own = len(action.prefix) + sum(len(fork.path) for fork in action.forks)
        shared = len(os.path.commonprefix([batch[-1].trace.action.prefix, action.prefix])) if batch else 0
        if batch and tokens + own - shared > most_tokens:
            yield batch
            batch, tokens, shared = [], 0, 0
        batch.append(reply)
        tokens += own - shared
    yield batch
