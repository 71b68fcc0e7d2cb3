"""A local language model that answers under the token trie."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from npo_arena.core.protocols import Identity
from npo_arena.core.records import Choice, Decision, Mode
from npo_arena.decoding.reply import Decoding, TrieDecoder

if TYPE_CHECKING:  # They import torch, which takes seconds.
    from npo_arena.models.engine import Engine
    from npo_arena.models.loading import LocalModel
    from npo_arena.models.lora import Adapter


@dataclass(frozen=True)
class ModelAgent:
    name: str
    model: "LocalModel"
    decoding: Decoding
    adapter: "Adapter | None" = None
    prompt: str | None = None  # A trained agent's own; it takes the place of each decision's.

    @property
    def identity(self) -> Identity:
        adapter = self.adapter and self.adapter.fingerprint()
        return {**self.model.identity, **self.decoding.model_dump(), "adapter": adapter, "prompt": self.prompt}

    @property
    def decoder(self) -> "TrieDecoder[Engine]":
        return TrieDecoder((self.adapter or self.model).engine, self.model.chat, self.decoding)

    def act(self, decisions: Sequence[Decision]) -> list[Choice]:
        return self.decoder.act(self._prompted(decisions))

    def distribution(self, decisions: Sequence[Decision], mode: Mode | None = None) -> list[dict[str, float]]:
        """Each legal action's probability, after the reasoning that `act` samples for the same seed."""
        return self.decoder.distribution(self._prompted(decisions), mode)

    def _prompted(self, decisions: Sequence[Decision]) -> Sequence[Decision]:
        return decisions if self.prompt is None else [replace(each, prompt=self.prompt) for each in decisions]
