"""Which token sequences are cached. A node is one token after its ancestors, and its number is its cache slot."""

from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

import numpy as np

_roots = count(-1, -1)


def new_root() -> int:
    """Sequences under different roots share nothing, so each set of weights takes its own."""
    return next(_roots)


class Growth(NamedTuple):
    """The nodes that the model has yet to compute."""

    tokens: dict[int, int]  # By node.
    lines: list[list[int]]  # For each new leaf, the nodes from the first token down to it.


class _Node(NamedTuple):
    parent: int
    token: int
    depth: int
    root: int


class TokenTree:
    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._children: dict[tuple[int, int], int] = {}
        self._nodes: dict[int, _Node] = {}
        self._last_used: dict[int, int] = {}
        self._free: list[int] = []
        self._new: dict[int, int] = {}
        self._round = 0
        self._held = 0

    def __len__(self) -> int:
        return len(self._nodes)

    @property
    def room(self) -> int:
        """How many more nodes this round may use."""
        return self.capacity - self._held

    def next_round(self) -> None:
        """Nodes are held until the round that used them ends; then they may be evicted."""
        self._round += 1
        self._held = 0

    def extend(self, node: int, tokens: Iterable[int]) -> int:
        """The node that these tokens reach from a root or a held node."""
        for token in tokens:
            child = self._children.get((node, token))
            node = self._add(node, token) if child is None else child
            if self._last_used.get(node) != self._round:
                self._last_used[node] = self._round
                self._held += 1
        return node

    def take_growth(self) -> Growth:
        new, self._new = self._new, {}
        inner = {self._nodes[node].parent for node in new}
        return Growth(new, [self._line(node) for node in new if node not in inner])

    def forget(self, root: int) -> None:
        self._remove([number for number, node in self._nodes.items() if node.root == root])

    def _line(self, node: int) -> list[int]:
        line = []
        while node >= 0:
            line.append(node)
            node = self._nodes[node].parent
        return line[::-1]

    def _add(self, parent: int, token: int) -> int:
        if len(self._nodes) == self.capacity:
            self._evict()
        # Freed slots go first, so memory is touched only as far as it is needed.
        node = self._free.pop() if self._free else len(self._nodes)
        above = self._nodes.get(parent, _Node(parent, token, -1, parent))
        self._nodes[node] = _Node(parent, token, above.depth + 1, above.root)
        self._children[parent, token] = node
        self._new[node] = token
        return node

    def _evict(self) -> None:
        """The least recently used go, deepest first, so no node outlives its parent."""
        idle = [node for node, used in self._last_used.items() if used != self._round]
        order = np.lexsort(([-self._nodes[node].depth for node in idle], [self._last_used[node] for node in idle]))
        self._remove([idle[place] for place in order[: self.capacity // 8 + 1]])

    def _remove(self, nodes: list[int]) -> None:
        for number in nodes:
            node = self._nodes.pop(number)
            del self._children[node.parent, node.token], self._last_used[number]
            self._new.pop(number, None)
        self._free += nodes
