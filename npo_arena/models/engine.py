"""A causal model as a `TokenModel`: through the token tree where that is exact, else on the plain path."""

import os
import sys
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from transformers import GenerationConfig

from npo_arena.core.errors import ModelError, first_line
from npo_arena.decoding.model import Continuation, Generation, Ids, Query, Scores
from npo_arena.models import support
from npo_arena.models.cache import TreeCache, default_bytes
from npo_arena.models.packed import PackedModel
from npo_arena.models.plain import PlainModel
from npo_arena.models.sampling import Sampler, require_finite, sample
from npo_arena.models.tree import TokenTree, new_root

_STRETCH = 128  # The most steps between two chances for a waiting row to join.
_OUT_OF_MEMORY = ("can't allocate memory", "not enough memory", "out of memory")


class Engine:
    def __init__(self, model: Any, vocabulary: int, cache: TreeCache) -> None:
        self.model = model
        self.context = support.context_length(model)
        self.spare_tokens = 32 if model.device.type == "cpu" else 256  # About the cost of reading the weights once.
        self._exact_length = support.exact_length(model)
        self._vocabulary, self._cache = vocabulary, cache
        self._plain, self._packed = PlainModel(model, vocabulary), PackedModel(model, vocabulary)
        self._root = new_root()

    @classmethod
    def around(cls, model: Any, vocabulary: int, cache_bytes: int | None = None) -> Self:
        model.generation_config = GenerationConfig()  # A model's own stops or penalties must not reach sampling.
        per_token = support.bytes_per_token(model, vocabulary)
        capacity = (cache_bytes or default_bytes(model.device)) // per_token if per_token else 0
        return cls(model, vocabulary, TreeCache(capacity, model.device))

    @property
    def tree_limit(self) -> int:
        """The longest sequence that the tree serves."""
        return min(self._exact_length, self._cache.tree.capacity)

    def sibling(self, model: Any) -> "Engine":
        """An engine for the same network, perhaps with an adapter. It shares the cache's memory, not its contents."""
        return Engine(model, self._vocabulary, self._cache)

    def forget(self) -> None:
        """Drop this engine's cached tokens. It is due after every change to its weights."""
        with self._cache.lock:
            self._cache.tree.forget(self._root)

    def score(self, queries: Sequence[Query], temperature: float) -> list[Scores]:
        return self._run(lambda: self._score(queries, temperature))

    def _score(self, queries: Sequence[Query], temperature: float) -> list[Scores]:
        scores: list[Scores] = [np.empty(0)] * len(queries)
        in_tree, plain = self._by_path(queries)
        flat = self._cached_scores([queries[place] for place in in_tree], temperature) if in_tree else []
        flat += [self._plain.score(queries[place], temperature) for place in plain]
        if flat:
            edges = require_finite(torch.cat(flat)).cpu().double().numpy()
            ends = list(accumulate(_edges(queries[place]) for place in in_tree + plain))
            for place, part in zip(in_tree + plain, np.split(edges, ends[:-1]), strict=True):
                scores[place] = part
        return scores

    def differentiable(self, queries: Sequence[Query], temperature: float) -> list[Tensor]:
        """What `score` gives, with gradients. All distinct tokens go through one pass."""
        scores = [torch.empty(0, device=self.model.device)] * len(queries)
        in_tree, plain = self._by_path(queries)
        for place in plain:
            scores[place] = self._plain.score(queries[place], temperature)
        if in_tree:
            tree, forks = TokenTree(sys.maxsize), _Forks()
            for query in (queries[place] for place in in_tree):
                start = tree.extend(self._root, query.prefix)
                for path, children in query.forks:
                    forks.add(tree.extend(start, path), children, query.normalised)
            hidden = self._packed.uncached(tree, forks.nodes)
            flat = self._packed.scores(hidden, forks.children, forks.normalised, temperature)
            for place, part in zip(in_tree, flat.split([_edges(queries[place]) for place in in_tree]), strict=True):
                scores[place] = part
        return scores

    def generate(self, generations: Sequence[Generation], temperature: float) -> list[Continuation]:
        return self._run(lambda: self._generate(generations, temperature))

    def _generate(self, generations: Sequence[Generation], temperature: float) -> list[Continuation]:
        samplers = [Sampler(generation) for generation in generations]
        for sampler in samplers:
            if len(sampler.generation.prefix) + sampler.generation.limit > self.tree_limit:
                self._plain.generate(sampler, temperature)
        while waiting := [sampler for sampler in samplers if not sampler.done]:
            self._generate_stretch(waiting, temperature)
        return [sampler.result() for sampler in samplers]

    def _generate_stretch(self, waiting: list[Sampler], temperature: float) -> None:
        """Advance the first rows that fit in the cache. Finished rows leave at once; others join the next stretch."""
        cache, tree = self._cache, self._cache.tree
        tree.next_round()
        lines: list[list[int]] = []
        trunk: Any = ()
        promised = steps = longest = 0
        for sampler in waiting[: cache.pass_tokens]:
            ids, more = sampler.generation.prefix + tuple(sampler.ids), min(sampler.left, _STRETCH)
            trunk = os.path.commonprefix([trunk, ids]) if lines else ids
            promised, longest = promised + more, max(longest, len(ids) + more)
            if len(ids) + promised > tree.room or (len(lines) + 1) * (longest - len(trunk)) > tree.capacity:
                break
            lines.append(tree.line(self._root, ids))
            steps = max(steps, more)
        rows, tips = waiting[: len(lines)], [line[-1] for line in lines]
        fewest = len(rows) * 3 // 4 if len(rows) < len(waiting) else 0
        hidden, lanes = cache.hidden(self._packed, tips), cache.lanes(lines, steps - 1)
        for step in range(1, steps + 1):
            sample(rows, self._packed.logits(hidden), temperature)
            kept = lanes.keep([not sampler.done for sampler in rows])
            if len(kept) <= fewest or step == steps:
                return
            tokens = [rows[row].ids[-1] for row in kept]
            rows, tips = [rows[row] for row in kept], [tree.extend(tips[row], (rows[row].ids[-1],)) for row in kept]
            hidden = cache.step(self._packed, lanes, tips, tokens)

    def _cached_scores(self, queries: Sequence[Query], temperature: float) -> list[Tensor]:
        tree, forks, parts = self._cache.tree, _Forks(), []

        def flush() -> None:
            hidden = self._cache.hidden(self._packed, forks.nodes)
            parts.append(self._packed.scores(hidden, forks.children, forks.normalised, temperature))

        tree.next_round()
        for query in queries:
            start = None
            for path, children in query.forks:
                if len(path) + (len(query.prefix) if start is None else 0) > tree.room:
                    flush()
                    tree.next_round()
                    forks, start = _Forks(), None
                if start is None:
                    start = tree.extend(self._root, query.prefix)
                forks.add(tree.extend(start, path), children, query.normalised)
        flush()
        return parts

    def _by_path(self, queries: Sequence[Query]) -> tuple[list[int], list[int]]:
        """The places of the queries for the tree, and of those for the plain path."""
        fits = {place: query.longest <= self.tree_limit for place, query in enumerate(queries) if query.forks}
        return [place for place in fits if fits[place]], [place for place in fits if not fits[place]]

    def _run[Result](self, work: Callable[[], Result]) -> Result:
        with self._cache.lock, torch.inference_mode():
            while True:
                try:
                    return work()
                except BaseException as error:
                    self._cache.clear()  # The tree may list nodes that were never computed.
                    if is_out_of_memory(error) and self._cache.shrink():
                        continue
                    if isinstance(error, RuntimeError):
                        raise ModelError(f"The model failed: {first_line(error)}") from error
                    raise


def is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA's allocator raises a class of its own."""
    said = isinstance(error, RuntimeError) and any(words in str(error) for words in _OUT_OF_MEMORY)
    return said or isinstance(error, torch.OutOfMemoryError | MemoryError)


class _Forks:
    def __init__(self) -> None:
        self.nodes: list[int] = []
        self.children: list[Ids] = []
        self.normalised: list[bool] = []

    def add(self, node: int, children: Ids, normalised: bool) -> None:
        self.nodes.append(node)
        self.children.append(children)
        self.normalised.append(normalised)


def _edges(query: Query) -> int:
    return sum(len(fork.children) for fork in query.forks)
