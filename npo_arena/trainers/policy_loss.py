"""The clipped policy gradient of what was sampled: reasoning over the whole vocabulary, the action under the trie."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from npo_arena.core.errors import ModelError, first_line
from npo_arena.core.records import Choice, Decision
from npo_arena.decoding.decoder import ReplyTokens, TrieDecoder
from npo_arena.engine.engine import Engine, is_out_of_memory
from npo_arena.engine.log_probs import TokenScores, compute_entropy

_MAX_IMPORTANCE = 2.0


@dataclass
class Reply:
    """One reply to learn from. Each tensor is [draw], and holds log-probabilities."""

    tokens: ReplyTokens
    sampled_log_probs: Tensor  # As the sampler recorded them.
    advantage: float  # What each draw carries of its episode's.
    kl_weight: float
    old_log_probs: Tensor | None = None  # The trainer's own, before the first step.
    reference_log_probs: Tensor | None = None  # The untrained student's, where the KL term needs them.


class Draws(NamedTuple):
    """The measures of one gradient step. Each tensor is [draw], and detached."""

    sampler_gap: Tensor  # The present log-probability less the sampler's.
    log_ratio: Tensor  # The same, less the trainer's own before the first step.
    entropy: Tensor
    reference_kl: Tensor  # Empty without a KL term.


def build_replies(
    decoder: TrieDecoder[Engine], turns: Sequence[tuple[Decision, Choice]], advantage: float, kl: float = 0.0
) -> list[Reply]:
    """An episode's advantage is shared among its draws. A forced token or move is not a draw."""
    drawn = [(decision, choice, choice.sampled) for decision, choice in turns if choice.sampled]
    draws, device = sum(len(sampled.log_probs) for _, _, sampled in drawn), decoder.backend.network.device
    return [
        Reply(
            decoder.rebuild_tokens(decision, choice.action, sampled),
            torch.tensor(sampled.log_probs, device=device),
            advantage / draws,
            kl / draws,
        )
        for decision, choice, sampled in drawn
        if sampled.log_probs
    ]


def compute_log_probs(decoder: TrieDecoder[Engine], replies: Sequence[ReplyTokens]) -> list[TokenScores]:
    """Each reply's `Sampled.log_probs` under the present weights, and the entropy at each draw."""
    spans, actions = [span for reply in replies for span in reply.spans], [tokens.action for tokens in replies]
    span_scores, edge_scores = decoder.backend.score_with_gradients(spans, actions, decoder.decoding.temperature)
    results, next_span = [], iter(span_scores)
    for tokens, edges in zip(replies, edge_scores, strict=True):
        parts = [next(next_span) for _ in tokens.spans]
        edges = torch.nn.functional.pad(edges, (0, 1))  # Padding, at index -1, adds nothing.
        for options, taken in tokens.draws:
            log_probs = edges[torch.as_tensor(options)].sum(1).log_softmax(0)
            parts.append(TokenScores(log_probs[taken, None], compute_entropy(log_probs)[None]))
        results.append(TokenScores(*(torch.cat(values) for values in zip(*parts, strict=True))))
    return results


def estimate_kl(log_ratio: Tensor) -> Tensor:
    """GRPO's estimate of the divergence of q from p, given log(p / q) at tokens that were drawn from q."""
    return log_ratio.expm1() - log_ratio


class PolicyLoss:
    """The loss over one group's replies, computed in passes that fit in memory."""

    def __init__(self, decoder: TrieDecoder[Engine], replies: Sequence[Reply], clip: float, pass_tokens: int) -> None:
        self._decoder, self._replies, self._clip, self._pass_tokens = decoder, replies, clip, pass_tokens
        decoder.backend.release_cache()

    @torch.no_grad()
    def add_reference_log_probs(self, untrained: TrieDecoder[Engine]) -> None:
        def score(batch: list[Reply]) -> None:
            for reply, found in zip(batch, compute_log_probs(untrained, [each.tokens for each in batch]), strict=True):
                reply.reference_log_probs = found.log_probs

        self._run_passes(score)

    def compute_gradient(self) -> Draws:
        """Leave the gradient in the adapter's weights."""
        draws = [each for batch in self._run_passes(self._accumulate_gradients) for each in batch]
        return Draws(*(torch.cat(values) for values in zip(*draws, strict=True)))

    def _accumulate_gradients(self, batch: list[Reply]) -> list[Draws]:
        objective, draws = [], []
        scores = compute_log_probs(self._decoder, [reply.tokens for reply in batch])
        for reply, (new, entropy) in zip(batch, scores, strict=True):
            # The clip is taken from the trainer's own probabilities. The sampler's differ by rounding or by kernel,
            # which a capped importance weight corrects.
            old = reply.old_log_probs = new.detach() if reply.old_log_probs is None else reply.old_log_probs
            weight = reply.advantage * (old - reply.sampled_log_probs).exp().clamp(max=_MAX_IMPORTANCE)
            ratio = (new - old).exp()
            objective.append(torch.minimum(ratio * weight, ratio.clamp(1 - self._clip, 1 + self._clip) * weight))
            reference = reply.reference_log_probs
            kl = new.new_empty(0) if reference is None else estimate_kl(reference - new)
            objective.append(-reply.kl_weight * kl)
            draws.append(Draws(new.detach() - reply.sampled_log_probs, new.detach() - old, entropy, kl.detach()))
        (-torch.cat(objective).sum()).backward()
        return draws

    def _run_passes[Result](self, work: Callable[[list[Reply]], Result]) -> list[Result]:
        """Whenever memory runs out, begin again in smaller passes, and keep to them."""
        while True:
            self._decoder.backend.network.zero_grad()
            try:
                return [work(batch) for batch in _split_into_passes(self._replies, self._pass_tokens)]
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error) or self._pass_tokens == 1:
                    raise ModelError(f"The gradient failed: {first_line(error)}") from error
            self._pass_tokens //= 2


def _split_into_passes(replies: Sequence[Reply], max_tokens: int) -> Iterator[list[Reply]]:
    """Sorted, so that replies which begin alike share a pass and their common tokens.

    A pass's first reply is not counted. Otherwise a long prompt would fill each pass, and never be shared.
    """
    batch: list[Reply] = []
    tokens = 0
    for reply in sorted(replies, key=lambda reply: reply.tokens.action.prefix):
        action = reply.tokens.action
        if batch:
            shared = len(os.path.commonprefix([batch[-1].tokens.action.prefix, action.prefix]))
            tokens += len(action.prefix) - shared + sum(len(fork.path) for fork in action.forks)
        if tokens > max_tokens:
            yield batch
            batch, tokens = [], 0
        batch.append(reply)
    yield batch
