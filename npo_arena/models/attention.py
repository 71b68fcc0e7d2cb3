"""Attention over a packed pass, plugged into transformers in place of a model's own."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import AttentionInterface

IMPLEMENTATION = "npo_arena_tree"

type Store = Callable[[int, Tensor], Tensor]
"""Given a tensor's number in the pass and its new rows, returns the table that a pass's keys point into."""


class NotServable(Exception):
    """The model's attention does more than a softmax over earlier tokens."""


class TreeAttention:
    def __init__(self, keys: Tensor, visible: Tensor, store: Store) -> None:
        self._keys, self._visible, self._store = keys.flatten(), visible, store
        self._masks: dict[int, Tensor] = {}
        self._stored = 0

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        blocks, size, _ = self._visible.shape
        _, heads, tokens, width = query.shape
        key_heads = key.shape[1]
        group = heads // key_heads
        if group not in self._masks:
            mask = torch.where(self._visible, 0.0, -torch.inf).to(query.dtype)
            self._masks[group] = mask.repeat(1, group, 1)[:, None]
        # Heads that share keys become extra rows, so the keys are never copied for each head.
        rows = pad(query[0], (0, 0, 0, blocks * size - tokens)).reshape(key_heads, group, blocks, size, width)
        rows = rows.permute(2, 0, 1, 3, 4).reshape(blocks, key_heads, group * size, width)
        keys, values = self._gather(key), self._gather(value)
        mixed = scaled_dot_product_attention(rows, keys, values, self._masks[group], scale=scale)
        mixed = torch.unflatten(mixed, 2, (group, size)).permute(0, 3, 1, 2, 4)
        return mixed.reshape(1, blocks * size, heads, -1)[:, :tokens]

    def _gather(self, new: Tensor) -> Tensor:
        table = self._store(self._stored, new[0].transpose(0, 1))
        self._stored += 1
        return table.index_select(0, self._keys).view(len(self._visible), -1, *table.shape[1:]).transpose(1, 2)


def _attention(
    module: torch.nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, **settings: Any
) -> tuple[Tensor, None]:
    extras = (mask, settings.get("softcap"), settings.get("s_aux"), settings.get("position_bias"))
    if "tree_attention" not in settings or any(extra is not None for extra in extras):
        raise NotServable
    return settings["tree_attention"].attend(query, key, value, settings.get("scaling")), None


AttentionInterface.register(IMPLEMENTATION, _attention)
