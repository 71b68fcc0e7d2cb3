"""The plain path: one whole sequence at a time through the model's own forward pass."""

import inspect
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig, LogitsProcessorList, StoppingCriteriaList

from npo_arena.decoding.model import Ids, Query
from npo_arena.models.sampling import Sampler, sample


class PlainModel:
    def __init__(self, model: Any, vocabulary: int) -> None:
        self._model, self._vocabulary = model, vocabulary
        self._can_skip_logits = "logits_to_keep" in inspect.signature(model.forward).parameters

    def logits(self, ids: Ids, last: int) -> Tensor:
        """The logits after each of the last tokens."""
        options = {"logits_to_keep": last} if self._can_skip_logits else {}
        output = self._model(input_ids=torch.tensor([ids], device=self._model.device), use_cache=False, **options)
        logits: Tensor = output.logits[0, -last:, : self._vocabulary].float()
        return logits

    def score(self, query: Query, temperature: float) -> Tensor:
        children = dict(query.forks)
        scores: dict[Ids, Tensor] = {}
        for path in sorted(children, key=len, reverse=True):
            if path in scores:  # A longer path went through it.
                continue
            rows = (self.logits(query.prefix + path, len(path) + 1) / temperature).log_softmax(1)
            for depth in range(len(path) + 1):
                if path[:depth] in children:
                    scores[path[:depth]] = rows[depth, list(children[path[:depth]])]
        return torch.cat([scores[fork.path] for fork in query.forks])

    def generate(self, sampler: Sampler, temperature: float) -> None:
        """`generate` keeps the model's own kind of cache; the draw is ours, and it is made to follow."""
        generation = sampler.generation

        def draw(ids: Tensor, logits: Tensor) -> Tensor:
            if not sampler.done:
                sample([sampler], logits[:, : self._vocabulary].float(), temperature)
            forced = torch.full_like(logits, -torch.inf)
            forced[0, sampler.ids[-1]] = 0
            return forced

        def stop(ids: Tensor, logits: Tensor, **_: object) -> Tensor:
            return torch.tensor([sampler.done], device=ids.device)

        prefix = torch.tensor([generation.prefix], device=self._model.device)
        self._model.generate(
            input_ids=prefix,
            attention_mask=torch.ones_like(prefix),
            generation_config=GenerationConfig(do_sample=False, max_new_tokens=generation.limit),
            logits_processor=LogitsProcessorList([draw]),
            stopping_criteria=StoppingCriteriaList([stop]),
        )
