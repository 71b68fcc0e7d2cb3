"""Lay a tree's new tokens out as model passes, with the keys that each token may attend to."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from npo_arena.models.tree import Growth

type Indices = NDArray[np.intp]

_BLOCK_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)
_GATHER_COST = 8  # Fetching a key takes about as long as attending to it from this many tokens.


class Pass(NamedTuple):
    """Neighbouring tokens form a block and share one list of keys: all their ancestors, and themselves."""

    nodes: Indices
    tokens: Indices
    positions: Indices
    keys: Indices  # [block, key]: nodes.
    visible: NDArray[np.bool_]  # [block, token, key].


class _Preorder(NamedTuple):
    """Nodes in depth-first order, where the subtree of place i is the places from i up to ends[i]."""

    nodes: Indices
    depths: Indices
    ends: Indices


def plan(growth: Growth, most_tokens: int) -> Iterator[Pass]:
    """Passes in an order that computes every ancestor no later than its descendants."""
    if not growth.tokens:
        return
    order = _preorder(growth.lines)
    new = np.flatnonzero(np.isin(order.nodes, list(growth.tokens)))
    for places in np.array_split(new, -(-len(new) // most_tokens)):
        blocks = min((_blocks(places, size) for size in _BLOCK_SIZES), key=lambda blocks: _cost(blocks, order))
        keys = np.empty((len(blocks), _most_keys(blocks, order)), np.intp)
        real = np.zeros(keys.shape, bool)
        for row, (first, last) in enumerate(blocks[:, [0, -1]]):
            needed = np.flatnonzero(order.ends[: last + 1] > first)
            keys[row] = first  # Padding must be a computed slot: a masked NaN is still a NaN.
            keys[row, : len(needed)], real[row, : len(needed)] = needed, True
        above, below = keys[:, None, :], blocks[:, :, None]
        visible = real[:, None, :] & (above <= below) & (below < order.ends[above])
        nodes = order.nodes[places]
        tokens = np.array([growth.tokens[node] for node in nodes.tolist()])
        yield Pass(nodes, tokens, order.depths[places], order.nodes[keys], visible)


def _preorder(lines: list[list[int]]) -> _Preorder:
    paths = [np.array(line) for line in sorted(lines)]
    shared = [0] + [_shared_length(before, after) for before, after in pairwise(paths)]
    nodes = np.concatenate([path[start:] for path, start in zip(paths, shared, strict=True)])
    depths = np.concatenate([np.arange(start, len(path)) for path, start in zip(paths, shared, strict=True)])
    ends, stop = np.empty_like(nodes), len(nodes)
    end_at_depth = np.full(depths.max() + 1, stop)
    for path, start in zip(paths[::-1], shared[::-1], strict=True):
        first = stop - (len(path) - start)
        ends[first:stop] = end_at_depth[start : len(path)]
        end_at_depth[start:] = stop = first
    return _Preorder(nodes, depths, ends)


def _shared_length(one: Indices, other: Indices) -> int:
    length = min(len(one), len(other))
    return int(np.count_nonzero(one[:length] == other[:length]))  # Lines that have parted never meet again.


def _blocks(places: Indices, size: int) -> Indices:
    count = -(-len(places) // size)
    size = -(-len(places) // count)
    return places[np.minimum(np.arange(count * size), len(places) - 1)].reshape(count, size)


def _most_keys(blocks: Indices, order: _Preorder) -> int:
    first, last = blocks[:, 0], blocks[:, -1]
    return int((order.depths[first] + last - first + 1).max())


def _cost(blocks: Indices, order: _Preorder) -> int:
    return len(blocks) * _most_keys(blocks, order) * (len(blocks[0]) + _GATHER_COST)
