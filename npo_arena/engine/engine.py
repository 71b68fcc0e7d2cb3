"""A causal network as a `TokenModel`: through the prefix tree where that is exact, else on the fallback."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from transformers import GenerationConfig

from npo_arena.core.errors import ModelError, first_line
from npo_arena.core.text import printable
from npo_arena.decoding.backend import Continuation, Generation, Query, Scores, Span
from npo_arena.engine import precision, recompute, support
from npo_arena.engine.decode import DecodeBatch
from npo_arena.engine.fallback import FallbackRunner
from npo_arena.engine.kv_cache import KVCache, choose_cache_bytes
from npo_arena.engine.log_probs import TokenScores
from npo_arena.engine.prefix_tree import new_root
from npo_arena.engine.runner import Forks, ModelRunner
from npo_arena.engine.sampler import Sampler, require_finite, sample
from npo_arena.engine.speculation import propose_tokens, sample_while_right

DECODE_CHUNK = 128  # The most steps between two chances for a waiting sequence to join.
SPECULATED_TOKENS = 8  # A step is filled up to so many tokens with guesses.
_OUT_OF_MEMORY = ("can't allocate memory", "not enough memory", "out of memory")


class Engine:
    """One set of weights, perhaps with an adapter, that scores and samples tokens in this process."""

    def __init__(self, network: Any, vocabulary: int, cache: KVCache) -> None:
        self.network = network
        self.context = support.find_context_length(network)
        self._exact_length = support.find_exact_length(network)
        self._vocabulary, self._cache = vocabulary, cache
        self._fallback, self._runner = FallbackRunner(network, vocabulary), ModelRunner(network, vocabulary)
        self._root = new_root()

    @classmethod
    def from_network(
        cls,
        network: Any,
        vocabulary: int,
        cache_bytes: int | None = None,
        swap_kernels: Callable[[Any], None] | None = None,
    ) -> Self:
        """The network is changed in place. Its kernels are swapped after the tree is tried, as they may round more."""
        network.generation_config = GenerationConfig()  # A network's own stops or penalties must not reach sampling.
        precision.keep_sensitive_parts_in_float32(network)
        recompute.limit_saved_activations(network)
        per_token = support.measure_bytes_per_token(network, vocabulary)
        if swap_kernels:
            swap_kernels(network)
        cache_bytes = cache_bytes or choose_cache_bytes(network.device, precision.find_precision(network))
        return cls(network, vocabulary, KVCache(cache_bytes // per_token if per_token else 0, network.device))

    @property
    def tree_limit(self) -> int:
        """The longest sequence that the tree serves."""
        return min(self._exact_length, self._cache.tree.capacity)

    def lookahead_tokens(self, length: int) -> int:
        if length > self.tree_limit:  # On the fallback each branch is a whole pass.
            return 0
        return 32 if self.network.device.type == "cpu" else 256  # About the cost of reading the weights once.

    def count_fitting(self, length: int) -> int:
        """How many sequences of this length the KV cache holds at once. At least one, as the fallback takes any."""
        return max(self._cache.tree.capacity // length, 1)

    def with_network(self, network: Any) -> "Engine":
        """An engine for the same network, perhaps with an adapter. It shares the cache's memory, not its contents."""
        return Engine(network, self._vocabulary, self._cache)

    def invalidate_cache(self) -> None:
        """Drop this engine's cached tokens. It is due after every change to its weights."""
        with self._cache.lock:
            self._cache.tree.invalidate_cache(self._root)

    def release_cache(self) -> None:
        """Free the KV cache of every engine on these weights, to make room for a backward pass."""
        self._cache.release()

    def score(self, queries: Sequence[Query], temperature: float) -> list[Scores]:
        def score_in_tree() -> tuple[list[int], list[Tensor]]:
            fit = [index for index, query in enumerate(queries) if query.forks and query.longest <= self.tree_limit]
            return fit, self._score_forks([queries[index] for index in fit], temperature) if fit else []

        scores: list[Scores] = [np.empty(0)] * len(queries)
        if not any(query.forks for query in queries):
            return scores
        with self._inference():
            in_tree, flat = self._run_in_tree(score_in_tree)
            others = sorted({index for index, query in enumerate(queries) if query.forks}.difference(in_tree))
            flat += [self._run_fallback(partial(self._fallback.score, queries[index], temperature)) for index in others]
            edges = require_finite(torch.cat(flat)).cpu().double().numpy()
        ends = list(accumulate(queries[index].edges for index in in_tree + others))
        for index, part in zip(in_tree + others, np.split(edges, ends[:-1]), strict=True):
            scores[index] = part
        return scores

    def score_with_gradients(
        self, spans: Sequence[Span], queries: Sequence[Query], temperature: float
    ) -> tuple[list[TokenScores], list[Tensor]]:
        """The log-probabilities of the spans' tokens, and what `score` gives for the queries, with gradients.

        All distinct tokens go through one pass.
        """
        lengths = [len(span.inputs) for span in spans] + [query.longest for query in queries]
        if not self._cache.tree.capacity or max(lengths) > self._exact_length:
            self._report_fallback()
            no_scores = torch.empty(0, device=self.network.device)
            edges = [self._fallback.score(query, temperature) if query.forks else no_scores for query in queries]
            return [self._fallback.score_span(span, temperature) for span in spans], edges
        return self._runner.score_with_gradients(spans, queries, temperature)

    def generate(self, generations: Sequence[Generation], temperature: float) -> list[Continuation]:
        def generate_in_tree() -> list[Sampler]:
            samplers = [Sampler(generation) for generation in generations]
            fit = [each for each in samplers if len(each.generation.prefix) + each.generation.limit <= self.tree_limit]
            while waiting := [sampler for sampler in fit if not sampler.done]:
                self._decode_chunk(waiting, temperature)
            return samplers

        if not generations:
            return []
        with self._inference():
            return [
                sampler.to_continuation()
                if sampler.done
                else self._run_fallback(partial(self._fallback.generate, sampler.generation, temperature))
                for sampler in self._run_in_tree(generate_in_tree)
            ]

    def _decode_chunk(self, waiting: list[Sampler], temperature: float) -> None:
        """Advance the first sequences that fit in the cache. Finished ones leave at once; the rest join later."""
        cache, runner = self._cache, self._runner
        sequences = self._admit(waiting)
        running = waiting[: len(sequences)]
        steps = min(max(sampler.left for sampler in running), DECODE_CHUNK)
        refill_at = len(running) * 3 // 4 if len(running) < len(waiting) else 0
        sample(running, runner.compute_logits(runner.prefill(cache, [nodes[-1] for nodes in sequences])), temperature)
        batch = DecodeBatch(cache, sequences, steps - 1)
        while batch.room and sum(wanted := [not sampler.done for sampler in running]) > refill_at:
            running = [running[row] for row in batch.keep(wanted)]
            tokens = propose_tokens(running, min(batch.room, max(SPECULATED_TOKENS // len(running), 1)))
            batch.accept(sample_while_right(running, tokens, runner.decode(batch, tokens), temperature))
        batch.keep([False] * len(running))

    def _admit(self, waiting: list[Sampler]) -> list[list[int]]:
        """Add sequences to the tree while it and a decode batch have room for a chunk. Returns their nodes."""
        tree = self._cache.tree
        tree.begin_round()
        sequences: list[list[int]] = []
        shared_prefix: Any = ()
        reserved = longest = 0
        for sampler in waiting[: self._cache.max_batched_tokens]:
            ids, steps = sampler.generation.prefix + tuple(sampler.ids), min(sampler.left, DECODE_CHUNK)
            shared_prefix = os.path.commonprefix([shared_prefix, ids]) if sequences else ids
            reserved, longest = reserved + steps, max(longest, len(ids) + steps)
            batch_tokens = (len(sequences) + 1) * (longest - len(shared_prefix))
            if len(ids) + reserved > tree.room or batch_tokens > tree.capacity:
                break
            sequences.append(tree.find_nodes(self._root, ids))
        return sequences

    def _score_forks(self, queries: Sequence[Query], temperature: float) -> list[Tensor]:
        """The queries' scores in order, in one part for each time that the cache fills."""
        tree, forks, parts = self._cache.tree, Forks(), []

        def flush() -> None:
            hidden = self._runner.prefill(self._cache, forks.nodes)
            parts.append(self._runner.score_children(hidden, forks.children, forks.normalised, temperature))

        tree.begin_round()
        for query in queries:
            start = None
            for path, children in query.forks:
                if len(path) + (len(query.prefix) if start is None else 0) > tree.room:
                    flush()
                    tree.begin_round()
                    forks, start = Forks(), None
                if start is None:
                    start = tree.extend(self._root, query.prefix)
                forks.add(tree.extend(start, path), children, query.normalised)
        flush()
        return parts

    @contextmanager
    def _inference(self) -> Iterator[None]:
        with self._cache.lock, torch.inference_mode():
            try:
                yield
            except (RuntimeError, MemoryError) as error:
                raise ModelError(f"The model failed: {first_line(error)}") from error
            self._cache.regrow()

    def _run_in_tree[Result](self, work: Callable[[], Result]) -> Result:
        while True:
            try:
                return work()
            except BaseException as error:
                self._cache.clear()  # The tree may list nodes that were never computed.
                if not (is_out_of_memory(error) and self._cache.shrink()):
                    raise

    def _run_fallback[Result](self, work: Callable[[], Result]) -> Result:
        """One sequence cannot be made smaller, so when memory runs out it is tried once more without the cache."""
        self._report_fallback()
        try:
            return work()
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
        self._cache.release()
        return work()

    def _report_fallback(self) -> None:
        if not self._cache.has_reported_fallback:
            self._cache.has_reported_fallback = True
            what = f"sequences of over {self.tree_limit:,} tokens" if self.tree_limit else "this architecture"
            logging.getLogger("npo_arena").warning(
                "%s: the batched engine cannot serve %s. The fallback runs one sequence at a time, and is much slower.",
                printable(self.network.name_or_path or type(self.network).__name__),
                what,
            )


def is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA's allocator raises a class of its own."""
    said = isinstance(error, RuntimeError) and any(words in str(error) for words in _OUT_OF_MEMORY)
    return said or isinstance(error, torch.OutOfMemoryError | MemoryError)
