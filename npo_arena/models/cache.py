"""The bounded store behind a token tree: each node's keys, values and last hidden state."""

import threading
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from npo_arena.models.lanes import Lanes
from npo_arena.models.packed import PackedModel
from npo_arena.models.packing import plan
from npo_arena.models.tree import TokenTree

_HOST_BYTES = 2 << 30
_SHARE_OF_FREE_GPU = 0.3
_LEAST_PASS = 16


def default_bytes(device: torch.device) -> int:
    return int(torch.cuda.mem_get_info(device)[0] * _SHARE_OF_FREE_GPU) if device.type == "cuda" else _HOST_BYTES


class TreeCache:
    def __init__(self, capacity: int, device: torch.device) -> None:
        self.tree = TokenTree(capacity)
        self.lock = threading.RLock()
        self.pass_tokens = 768 if device.type == "cpu" else 4096
        self._tables: dict[int, Tensor] = {}
        self._hidden: dict[int, Tensor] = {}

    def hidden(self, model: PackedModel, nodes: Sequence[int]) -> Tensor:
        """Compute whatever the tree has gained, then read the hidden states of these nodes."""
        for step in plan(self.tree.take_growth(), self.pass_tokens):
            places = model.tensor(step.nodes)
            self._store(self._hidden, places, 0, model.hidden(step, partial(self._store, self._tables, places)))
        return self._hidden[0][model.tensor(nodes)]

    def lanes(self, lines: Sequence[list[int]], steps: int) -> Lanes:
        return Lanes(self._tables, lines, steps)

    def step(self, model: PackedModel, lanes: Lanes, nodes: Sequence[int], tokens: Sequence[int]) -> Tensor:
        """As `hidden`, where the tree has gained nothing but one token for each lane."""
        self.tree.take_new()
        places = model.tensor(nodes)
        hidden = model.run(model.tensor(tokens), lanes.begin_step(places), lanes)
        self._store(self._hidden, places, 0, hidden)
        return hidden

    def clear(self) -> None:
        self.tree = TokenTree(self.tree.capacity)

    def shrink(self) -> bool:
        """After memory has run out: halve the pass and the cache, and so the batch. False once that cannot help."""
        self._tables, self._hidden = {}, {}
        if self.pass_tokens <= _LEAST_PASS:
            return False
        self.pass_tokens //= 2
        self.tree = TokenTree(self.tree.capacity // 2)
        return True

    def _store(self, tables: dict[int, Tensor], nodes: Tensor, number: int, rows: Tensor) -> Tensor:
        if number not in tables:
            tables[number] = _table(self.tree.capacity, rows)
        return tables[number].index_copy_(0, nodes, rows)


def _table(length: int, like: Tensor) -> Tensor:
    if not like.is_cpu:
        return like.new_empty((length, *like.shape[1:]))
    # NumPy asks for huge pages, which are much cheaper to touch for the first time.
    return torch.from_numpy(np.empty(length * like[0].nbytes, np.uint8)).view(like.dtype).view(length, *like.shape[1:])
