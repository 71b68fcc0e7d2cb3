"""The bounded store behind a token tree: each node's keys, values and last hidden state."""

import threading
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from npo_arena.models.packed import PackedModel
from npo_arena.models.packing import plan
from npo_arena.models.tree import TokenTree

_HIDDEN = -1
_HOST_BYTES = 2 << 30
_SHARE_OF_FREE_GPU = 0.3


def default_bytes(device: torch.device) -> int:
    return int(torch.cuda.mem_get_info(device)[0] * _SHARE_OF_FREE_GPU) if device.type == "cuda" else _HOST_BYTES


class TreeCache:
    def __init__(self, capacity: int) -> None:
        self.tree = TokenTree(capacity)
        self.lock = threading.RLock()
        self._tables: dict[int, Tensor] = {}

    def hidden(self, model: PackedModel, nodes: Sequence[int]) -> Tensor:
        """Compute whatever the tree has gained, then read the hidden states of these nodes."""
        for step in plan(self.tree.take_growth(), 1024 if model.device.type == "cpu" else 4096):
            store = partial(self._store, model.tensor(step.nodes))
            store(_HIDDEN, model.hidden(step, store))
        return self._tables[_HIDDEN][model.tensor(nodes)]

    def clear(self) -> None:
        self.tree = TokenTree(self.tree.capacity)

    def _store(self, nodes: Tensor, number: int, rows: Tensor) -> Tensor:
        if number not in self._tables:
            self._tables[number] = rows.new_empty((self.tree.capacity, *rows.shape[1:]))
        return self._tables[number].index_copy_(0, nodes, rows)
