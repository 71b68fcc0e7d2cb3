"""Attention for prefill, decode and training, plugged into transformers in place of a network's own."""

from functools import partial
from itertools import count
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from npo_arena.engine.decode import DecodeBatch
from npo_arena.engine.kv_cache import KVCache
from npo_arena.engine.prefill import PrefillBatch
from npo_arena.engine.prefix_tree import PendingTokens
from npo_arena.engine.recompute import recompute_in_backward
from npo_arena.engine.split_attention import KV, Mask, attend_split

IMPLEMENTATION = "npo_arena_tree"
_QUERY_BLOCK = 256
_MAX_KEPT_BLOCKS = 4


class NotServable(Exception):
    """The network's attention does more than a softmax over earlier tokens."""


class Attention(Protocol):
    """The attention of one forward pass, which each layer calls in turn."""

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        """From [1, head, token, width] to [1, token, head, width]. Keys and values may have fewer heads."""


class PrefillAttention:
    """Attention of a prefill batch's tokens over their ancestors in the KV cache."""

    def __init__(self, cache: KVCache, batch: PrefillBatch) -> None:
        to_device = partial(torch.as_tensor, device=cache.device)
        self._cache, self._nodes, self._tables = cache, to_device(batch.nodes), count()
        self._lengths = [segment.length for segment in batch.segments]
        self._segments = [
            (to_device(segment.shared)[None], to_device(segment.own), Mask(to_device(segment.visible)))
            for segment in batch.segments
        ]

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        tables = [self._cache.write_kv(self._nodes, next(self._tables), new[0].transpose(0, 1)) for new in (key, value)]
        parts = [
            attend_split(rows, _gather(tables, shared), _gather(tables, own), mask, scale)
            for rows, (shared, own, mask) in zip(
                query[0].transpose(0, 1).split(self._lengths), self._segments, strict=True
            )
        ]
        return (torch.cat(parts) if len(parts) > 1 else parts[0])[None]


def _gather(tables: list[Tensor], nodes: Tensor) -> KV:
    """The keys and values of [block, key] nodes. Each head's lie together, which the kernels read much faster."""
    heads = tables[0].shape[1]
    places = torch.arange(heads, device=nodes.device)[:, None].add(nodes[:, None], alpha=heads)  # [block, head, key]
    found = (table.flatten(0, 1).index_select(0, places.view(-1)) for table in tables)
    return KV(*(each.view(*places.shape, each.shape[1]) for each in found))


class DecodeAttention:
    """Attention of each row's new tokens over the shared prefix and the row's own tokens."""

    def __init__(self, batch: DecodeBatch) -> None:
        self._batch, self._tables, device = batch, count(), batch.tokens.device
        self._rows = torch.arange(len(batch.tokens), device=device)[:, None]
        self._mask = Mask(torch.arange(batch.own_length, device=device) <= batch.own_positions[..., None])

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        shared, own = map(KV, self._append(key), self._append(value))
        return attend_split(query[0].transpose(0, 1), shared, own, self._mask, scale)[None]

    def _append(self, new: Tensor) -> tuple[Tensor, Tensor]:
        """Add the new keys or values to the batch. Returns the shared prefix's and the rows' own."""
        batch, table = self._batch, next(self._tables)
        rows = new[0].transpose(0, 1).view(*batch.tokens.shape, new.shape[1], -1)  # [row, token, KV head, width]
        batch.own_kv[table][self._rows, :, batch.own_positions] = rows
        return batch.shared_kv[table], batch.own_kv[table][: len(rows), :, : batch.own_length]


class TrainingAttention:
    """Attention within a whole tree, with no cache, in memory that grows linearly with the tree."""

    def __init__(self, pending: PendingTokens, device: torch.device) -> None:
        self._ends = torch.as_tensor(pending.ends, device=device)
        self._block_keys = {  # By a block's first token: the block and its ancestors.
            first: torch.as_tensor(np.flatnonzero(pending.ends[: first + _QUERY_BLOCK] > first), device=device)
            for first in range(0, len(pending.ends), _QUERY_BLOCK)
        }

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        # Each block has its own mask and copy of the keys, which together would be quadratic.
        is_long = len(self._block_keys) > _MAX_KEPT_BLOCKS
        attend_block = recompute_in_backward(self._attend_block) if is_long else self._attend_block
        blocks = zip(query.split(_QUERY_BLOCK, 2), self._block_keys, strict=True)
        return torch.cat([attend_block(block, key, value, first, scale) for block, first in blocks], 2).transpose(1, 2)

    def _attend_block(self, query: Tensor, key: Tensor, value: Tensor, first: int, scale: float | None) -> Tensor:
        (_, heads, size, width), keys = query.shape, self._block_keys[first]
        tokens = torch.arange(first, first + size, device=query.device)[:, None]
        visible = ((keys <= tokens) & (tokens < self._ends[keys])).repeat(heads // key.shape[1], 1)
        rows = query.reshape(1, key.shape[1], -1, width)  # [1, KV head, head in group and token, width]
        key, value = key.index_select(2, keys), value.index_select(2, keys)
        return scaled_dot_product_attention(rows, key, value, visible, scale=scale).reshape(1, heads, size, -1)


def _attend(
    module: torch.nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, **settings: Any
) -> tuple[Tensor, None]:
    extras = (mask, settings.get("softcap"), settings.get("s_aux"), settings.get("position_bias"))
    if "tree_attention" not in settings or any(extra is not None for extra in extras):
        raise NotServable
    if torch.is_autocast_enabled(query.device.type):  # Norms and rotation leave some of them in float32.
        query, key, value = query.bfloat16(), key.bfloat16(), value.bfloat16()
    return settings["tree_attention"].attend(query, key, value, settings.get("scaling")), None


AttentionInterface.register(IMPLEMENTATION, _attend)
