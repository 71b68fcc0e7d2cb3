"""The batch of a decode loop, in which every sequence grows by a token or a few at each step."""

import os
from collections.abc import Sequence

import numpy as np
import torch

from npo_arena.engine.kv_cache import KVCache
from npo_arena.engine.prefix_tree import Indices


class DecodeBatch:
    """A copy of some sequences' KV, made once so that no step has to gather it from the cache.

    The shared prefix is held once, and the rest for each sequence. New tokens enter the cache when their row leaves.
    """

    def __init__(self, cache: KVCache, sequences: Sequence[list[int]], steps: int) -> None:
        """Each sequence is given as its nodes, all of them computed. It may grow by `steps` tokens."""
        self._cache, self._steps = cache, steps
        # One sequence shares with nobody, and is faster in one part than in two.
        self.shared_length = shared = len(os.path.commonprefix(list(sequences))) if len(sequences) > 1 else 0
        self._last_nodes = np.array([nodes[-1] for nodes in sequences])  # [row]
        self._starts = np.array([len(nodes) - shared for nodes in sequences])  # [row]: where its new tokens begin.
        self._lengths = self._starts.copy()
        # Padding must be a computed slot: a masked NaN is still a NaN.
        own = np.full((len(sequences), self._starts.max() + steps), sequences[0][0])
        for row, nodes in zip(own, sequences, strict=True):
            row[: len(nodes) - shared] = nodes[shared:]
        self._tokens = np.zeros_like(own)  # [row, token]
        # Each table is [row, KV head, token, width]. The prefix is one row.
        self.shared_kv, self.own_kv = (
            [table[nodes].transpose(1, 2).contiguous() for table in cache.tables]
            for nodes in (self._to_device([sequences[0][:shared]]), self._to_device(own))
        )

    @property
    def room(self) -> int:
        """How many more tokens every row has room for."""
        return self._steps - int((self._lengths - self._starts).max())

    def begin_step(self, tokens: Indices) -> None:
        """Give each row its next tokens, as [row, token]. They count only once they are accepted."""
        places = self._lengths[:, None] + np.arange(tokens.shape[1])
        np.put_along_axis(self._tokens, places, tokens, 1)
        self.tokens, self.own_positions = self._to_device(np.stack([tokens, places]))
        self.own_length = int(places.max()) + 1

    def accept(self, counts: Indices) -> None:
        self._lengths += counts

    def keep(self, wanted: Sequence[bool]) -> list[int]:
        """Drop rows, and fill their gaps with the last ones. Returns where each remaining row was before."""
        count, kept = sum(wanted), np.flatnonzero(wanted)
        order, gaps = np.arange(count), np.flatnonzero(np.logical_not(wanted[:count]))
        order[gaps] = kept[kept >= count]
        self._write_to_cache(np.flatnonzero(np.logical_not(wanted)))
        if len(gaps):
            to, source = self._to_device(np.stack([gaps, order[gaps]]))
            for kv in self.own_kv:
                kv.index_copy_(0, to, kv[source])
        self._last_nodes, self._starts, self._lengths, self._tokens = (
            each[order] for each in (self._last_nodes, self._starts, self._lengths, self._tokens)
        )
        return list(order.tolist())

    def _write_to_cache(self, rows: Indices) -> None:
        tree = self._cache.tree
        found: dict[int, tuple[int, int]] = {}  # By node, its row and place.
        for row in rows:
            places = range(self._starts[row], self._lengths[row])
            nodes = tree.walk(int(self._last_nodes[row]), self._tokens[row, places].tolist())
            found |= {node: (row, place) for node, place in zip(nodes, places, strict=True)}
        if new := [(node, *found[node]) for node in tree.take_new()]:
            new_nodes, new_rows, new_places = self._to_device(np.transpose(new))
            for index, kv in enumerate(self.own_kv):
                self._cache.write_kv(new_nodes, index, kv[new_rows, :, new_places])

    def _to_device(self, values: Indices | list[list[int]]) -> torch.Tensor:
        return torch.as_tensor(values, dtype=torch.long, device=self._cache.device)
