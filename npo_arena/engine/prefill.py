"""Split a prefix tree's pending tokens into prefill batches, with the keys that each token may attend to."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from npo_arena.engine.prefix_tree import Indices, PendingTokens

_BLOCK_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)
_GATHER_COST = 8  # Fetching a key takes about as long as attending to it from this many tokens.


class Segment(NamedTuple):
    """Neighbouring tokens under one shared prefix. They form blocks, each with the other keys that its tokens need."""

    length: int
    shared: Indices  # [key]: the nodes that all of them see.
    own: Indices  # [block, key]: nodes.
    visible: NDArray[np.bool_]  # [block, token, key]


class PrefillBatch(NamedTuple):
    """The tokens of one forward pass."""

    nodes: Indices  # [token]
    tokens: Indices  # [token]
    positions: Indices  # [token]
    segments: list[Segment]


def schedule_prefill(pending: PendingTokens, max_tokens: int) -> Iterator[PrefillBatch]:
    """Batches in an order that computes every ancestor no later than its descendants."""
    if not len(new := np.flatnonzero(pending.tokens >= 0)):
        return
    for indices in np.array_split(new, -(-len(new) // max_tokens)):
        # A device that wants large batches also wants few, large calls within them.
        segments = list(_split_into_segments(indices, pending, max_own_pairs=max_tokens**2 // 8))
        yield PrefillBatch(pending.nodes[indices], pending.tokens[indices], pending.depths[indices], segments)


def _split_into_segments(indices: Indices, pending: PendingTokens, max_own_pairs: int) -> Iterator[Segment]:
    """A segment ends when too many pairs of a token and a key lie outside its prefix, as where the prompt changes."""
    while len(indices):
        first = indices[0]
        # In depth-first order, the least depth in a run of nodes is the number of ancestors that they share.
        shared = np.minimum.accumulate(pending.depths[first : indices[-1] + 1])[indices - first]
        own_pairs = pending.depths[indices].cumsum() - shared * np.arange(1, len(indices) + 1)
        length = int(own_pairs.searchsorted(max_own_pairs, side="right"))
        yield _build_segment(indices[:length], int(shared[length - 1]), pending)
        indices = indices[length:]


def _build_segment(indices: Indices, shared_length: int, pending: PendingTokens) -> Segment:
    def count_keys(blocks: Indices) -> int:
        """The length of the longest list of own keys, at most."""
        first, last = blocks[:, 0], blocks[:, -1]
        return int((pending.depths[first] + last - first + 1).max()) - shared_length

    def find_needed(first: int, last: int) -> Indices:
        """The ancestors of a run of tokens, and the run itself. The shared prefix comes first."""
        return np.flatnonzero(pending.ends[: last + 1] > first)

    blocks = min(
        (_split_into_blocks(indices, size) for size in _BLOCK_SIZES),
        key=lambda blocks: len(blocks) * count_keys(blocks) * (len(blocks[0]) + _GATHER_COST),
    )
    keys = np.empty((len(blocks), count_keys(blocks)), np.intp)
    real = np.zeros(keys.shape, bool)
    for row, (first, last) in enumerate(blocks[:, [0, -1]]):
        needed = find_needed(first, last)[shared_length:]
        keys[row] = first  # Padding must be a computed slot: a masked NaN is still a NaN.
        keys[row, : len(needed)], real[row, : len(needed)] = needed, True
    above, below = keys[:, None, :], blocks[:, :, None]
    visible = real[:, None, :] & (above <= below) & (below < pending.ends[above])
    shared = find_needed(indices[0], indices[0])[:shared_length]
    return Segment(len(indices), pending.nodes[shared], pending.nodes[keys], visible)


def _split_into_blocks(indices: Indices, size: int) -> Indices:
    count = -(-len(indices) // size)
    size = -(-len(indices) // count)
    return indices[np.minimum(np.arange(count * size), len(indices) - 1)].reshape(count, size)  # [block, token]
