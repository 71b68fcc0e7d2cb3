"""The memory behind a prefix tree: each node's keys and values, and its last hidden state if that was read."""

import math
import threading

import numpy as np
import torch
from torch import Tensor

from npo_arena.core.records import Precision
from npo_arena.engine.prefix_tree import PrefixTree

_HOST_BYTES = {"float32": 2 << 30, "bfloat16": 1 << 30}  # About as many tokens in each.
_SHARE_OF_FREE_GPU = 0.3
_MIN_BATCHED_TOKENS = 16
_MAX_PATIENCE = 64


def choose_cache_bytes(device: torch.device, precision: Precision) -> int:
    if device.type == "cuda":
        return int(torch.cuda.mem_get_info(device)[0] * _SHARE_OF_FREE_GPU)
    return _HOST_BYTES[precision]


class KVCache:
    """The KV cache of all engines on one set of weights. Its tensors are allocated when they are first written."""

    def __init__(self, capacity: int, device: torch.device) -> None:
        self.device = device
        self.lock = threading.RLock()
        self.has_reported_fallback = False
        self._full_size = capacity, 768 if device.type == "cpu" else 4096
        self._patience, self._calls_until_regrowth = 1, 0
        self._resize(*self._full_size)

    @property
    def tables(self) -> list[Tensor]:
        """Each layer's keys, then its values, as [slot, KV head, width]."""
        return list(self._tables.values())

    def write_kv(self, nodes: Tensor, index: int, rows: Tensor) -> Tensor:
        """Write [node, KV head, width] into the table at this index, and return that table."""
        return self._write(self._tables, nodes, index, rows)

    def write_hidden(self, nodes: Tensor, hidden: Tensor) -> None:
        self._write(self._hidden, nodes, 0, hidden)

    def read_hidden(self, nodes: Tensor) -> Tensor:
        return self._hidden[0][nodes]  # [node, hidden]

    def clear(self) -> None:
        self.tree: PrefixTree = PrefixTree(self.tree.capacity)

    def release(self) -> None:
        """Give the memory back. It is taken again when it is needed."""
        with self.lock:
            self._resize(self.tree.capacity, self.max_batched_tokens)

    def shrink(self) -> bool:
        """After memory has run out: halve the batch and the cache. False once that cannot help."""
        if self.max_batched_tokens <= _MIN_BATCHED_TOKENS:
            self._resize(*self._full_size)
            return False
        self._resize(self.tree.capacity // 2, self.max_batched_tokens // 2)
        self._calls_until_regrowth = self._patience
        return True

    def regrow(self) -> None:
        """After a call has succeeded: return to the full size. Each shortage doubles the wait, in case it lasts."""
        self._calls_until_regrowth -= 1
        if self._calls_until_regrowth == 0:
            self._resize(*self._full_size)
            self._patience = min(2 * self._patience, _MAX_PATIENCE)

    def _resize(self, capacity: int, max_batched_tokens: int) -> None:
        self.tree = PrefixTree(capacity)
        self.max_batched_tokens = max_batched_tokens
        self._tables: dict[int, Tensor] = {}
        self._hidden: dict[int, Tensor] = {}  # One table, [slot, hidden].

    def _write(self, tables: dict[int, Tensor], nodes: Tensor, index: int, rows: Tensor) -> Tensor:
        if index not in tables:
            tables[index] = _allocate_table(self.tree.capacity, rows)
        return tables[index].index_copy_(0, nodes, rows)


def _allocate_table(length: int, like: Tensor) -> Tensor:
    if not like.is_cpu:
        return like.new_empty((length, *like.shape[1:]))
    # NumPy asks for huge pages, which are much cheaper to touch for the first time.
    return (
        torch.from_numpy(np.empty(length * math.prod(like.shape[1:]) * like.itemsize, np.uint8))
        .view(like.dtype)
        .view(length, *like.shape[1:])
    )
