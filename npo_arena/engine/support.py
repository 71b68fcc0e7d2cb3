"""Whether, and up to what length, the prefix tree gives a network's own results."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from npo_arena.engine.attention import NotServable, TrainingAttention
from npo_arena.engine.fallback import FallbackRunner
from npo_arena.engine.last_layer import reading_only
from npo_arena.engine.precision import find_precision
from npo_arena.engine.prefix_tree import PrefixTree, new_root
from npo_arena.engine.runner import ModelRunner

_SOFTMAX_LAYERS = {"full_attention", "sliding_attention", "chunked_attention"}
_UNSTATED_CONTEXT = 1 << 20


def find_context_length(network: Any) -> int:
    return int(getattr(network.config.get_text_config(), "max_position_embeddings", None) or _UNSTATED_CONTEXT)


def find_exact_length(network: Any) -> int:
    """The longest sequence in which each token sees all earlier ones, at positions that ignore its length."""
    config = network.config.get_text_config()
    limits = [getattr(config, name, None) for name in ("sliding_window", "attention_chunk_size")]
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":
        limits.append(rope["original_max_position_embeddings"])
    return min([find_context_length(network), *filter(None, limits)])


def measure_bytes_per_token(network: Any, vocabulary: int) -> int | None:
    """What the cache holds for a token; None if the tree cannot serve the network.

    Layers can mix tokens or rescale logits in ways that no setting declares, so a branching tree is tried too.
    """
    config = network.config.get_text_config()
    is_softmax = _SOFTMAX_LAYERS.issuperset(getattr(config, "layer_types", None) or ())
    if not (is_softmax and network.is_backend_compatible() and network.base_model is not network):
        return None
    sequences = [
        tuple(vocabulary * sixteenths // 16 for sixteenths in ids) for ids in ((1, 2, 3, 4), (1, 2, 5, 6), (7, 8))
    ]
    tree, root = PrefixTree(16), new_root()
    runner, fallback = ModelRunner(network, vocabulary), FallbackRunner(network, vocabulary)
    nodes = [tree.extend(root, ids) for ids in sequences]
    pending = tree.take_pending()
    attention = _MeasuredAttention(TrainingAttention(pending, network.device))
    with torch.no_grad():
        try:
            with reading_only(runner.to_device(np.flatnonzero(np.isin(pending.nodes, nodes)))):
                hidden = runner.run_uncached(pending, nodes, attention)
        except NotServable:
            return None
        expected = torch.cat([fallback.compute_logits(ids, 1) for ids in sequences])
        error = (runner.compute_logits(hidden) - expected).norm() / expected.norm()
    tolerance = 1e-4 if find_precision(network) == "float32" else 0.1
    every_layer_attends = len(attention.sizes) == config.num_hidden_layers
    return sum(attention.sizes) + hidden[0].nbytes if every_layer_attends and error < tolerance else None


class _MeasuredAttention:
    """An attention that also notes the bytes of one token's key and value in each layer."""

    def __init__(self, attention: TrainingAttention) -> None:
        self._attention = attention
        self.sizes: list[int] = []

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        self.sizes.append(key[0, :, 0].nbytes + value[0, :, 0].nbytes)
        return self._attention.attend(query, key, value, scale)
