"""Which token sequences are cached. A node is one token after its ancestors, and its number is its cache slot."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from npo_arena.decoding.backend import Ids

type Indices = NDArray[np.intp]

_roots = count(-1, -1)


def new_root() -> int:
    """Sequences under different roots share nothing, so each set of weights takes its own."""
    return next(_roots)


class PendingTokens(NamedTuple):
    """The nodes that the network has yet to compute and their ancestors, in depth-first order."""

    nodes: Indices
    depths: Indices
    ends: Indices  # The subtree at index i runs from i up to ends[i].
    tokens: Indices  # -1 where the node is computed already.


class _Node(NamedTuple):
    """One cached token, and where it stands in the tree."""

    parent: int
    token: int
    depth: int
    root: int


class PrefixTree:
    """The index of the KV cache: a trie of tokens that evicts the least recently used when it is full."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._children: dict[tuple[int, int], int] = {}
        self._nodes: dict[int, _Node] = {}
        self._last_used: dict[int, int] = {}
        self._free: list[int] = []
        self._new: dict[int, int] = {}
        self._with_output: set[int] = set()
        self._round = 0
        self._held = 0
        self._previous: tuple[Ids, list[int]] = (), [0]  # The last sequence from a root, and the root and its nodes.

    def __len__(self) -> int:
        return len(self._nodes)

    @property
    def room(self) -> int:
        """How many more nodes this round may use."""
        return self.capacity - self._held

    def begin_round(self) -> None:
        """Nodes are held until the round that used them ends; then they may be evicted."""
        self._round += 1
        self._held, self._previous = 0, ((), [0])

    def find_nodes(self, root: int, tokens: Ids) -> list[int]:
        """The node of each token from a root. What it shares with the sequence before is not walked again."""
        before, nodes = self._previous
        lengths = range(1, min(len(before), len(tokens)) + 1) if nodes[0] == root else ()
        shared = bisect_left(lengths, True, key=lambda length: before[:length] != tokens[:length])
        nodes = [root, *nodes[1 : shared + 1]]
        nodes += self.walk(nodes[-1], tokens[shared:])
        self._previous = tokens, nodes
        return nodes[1:]

    def walk(self, node: int, tokens: Iterable[int]) -> list[int]:
        """The nodes of these tokens after a held node."""
        nodes = []
        for token in tokens:
            child = self._children.get((node, token))
            nodes.append(node := self._add(node, token) if child is None else child)
            if self._last_used.get(node) != self._round:
                self._last_used[node] = self._round
                self._held += 1
        return nodes

    def extend(self, node: int, tokens: Ids) -> int:
        """The node that these tokens reach from a root or a held node."""
        return (self.find_nodes if node < 0 else self.walk)(node, tokens)[-1] if tokens else node

    def ask_for_outputs(self, nodes: Iterable[int]) -> None:
        """A node that was computed only for its keys and values is pending again if its output is wanted."""
        for node in nodes:
            if node not in self._with_output:
                self._with_output.add(node)
                self._new[node] = self._nodes[node].token

    def take_new(self) -> dict[int, int]:
        """The token of each node that was added since the last call. The caller must compute them."""
        new, self._new = self._new, {}
        return new

    def take_pending(self) -> PendingTokens:
        new, below, seen = self.take_new(), defaultdict(list), set()
        for node in new:
            while node >= 0 and node not in seen:
                seen.add(node)
                below[max(parent := self._nodes[node].parent, -1)].append(node)
                node = parent
        order, waiting = [], below[-1]
        while waiting:
            order.append(waiting.pop())
            waiting += below[order[-1]]
        depths, ends = [self._nodes[node].depth for node in order], [len(order)] * len(order)
        for index, depth in enumerate(depths):
            while len(waiting) > depth:
                ends[waiting.pop()] = index
            waiting.append(index)
        return PendingTokens(
            *(np.array(each, np.intp) for each in (order, depths, ends, [new.get(n, -1) for n in order]))
        )

    def invalidate_cache(self, root: int) -> None:
        self.begin_round()
        self._remove([number for number, node in self._nodes.items() if node.root == root])

    def _add(self, parent: int, token: int) -> int:
        if len(self._nodes) == self.capacity:
            self._evict()
        # Freed slots go first, so memory is touched only as far as it is needed.
        node = self._free.pop() if self._free else len(self._nodes)
        above = self._nodes.get(parent) or _Node(parent, token, -1, parent)
        self._nodes[node] = _Node(parent, token, above.depth + 1, above.root)
        self._children[parent, token] = node
        self._new[node] = token
        return node

    def _evict(self) -> None:
        """The least recently used go, deepest first, so no node outlives its parent."""
        idle = [node for node, used in self._last_used.items() if used != self._round]
        order = np.lexsort(([-self._nodes[node].depth for node in idle], [self._last_used[node] for node in idle]))
        self._remove([idle[index] for index in order[: self.capacity // 8 + 1]])

    def _remove(self, nodes: list[int]) -> None:
        for number in nodes:
            node = self._nodes.pop(number)
            del self._children[node.parent, node.token], self._last_used[number]
            self._new.pop(number, None)
        self._with_output.difference_update(nodes)
        self._free += nodes
