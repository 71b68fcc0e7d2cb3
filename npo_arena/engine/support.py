"""Whether, and up to what length, the prefix tree gives a network's own results."""

from typing import Any

import torch

from npo_arena.engine.attention import NotServable
from npo_arena.engine.fallback import FallbackRunner
from npo_arena.engine.kv_cache import KVCache
from npo_arena.engine.precision import find_precision
from npo_arena.engine.prefix_tree import new_root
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
        tuple(vocabulary * sixteenths // 16 for sixteenths in ids) for ids in ((1, 2, 3, 4), (7, 8), (1, 2, 5, 6))
    ]
    cache, root = KVCache(16, network.device), new_root()
    runner, fallback = ModelRunner(network, vocabulary), FallbackRunner(network, vocabulary)
    with torch.no_grad():
        try:  # The second pass has a shared prefix, so the device's kernel for that is tried as well.
            passes = [
                runner.prefill(cache, [cache.tree.extend(root, ids) for ids in each])
                for each in (sequences[:2], sequences[2:])
            ]
        except NotServable:
            return None
        hidden, expected = torch.cat(passes), torch.cat([fallback.compute_logits(ids, 1) for ids in sequences])
        error = (runner.compute_logits(hidden) - expected).norm() / expected.norm()
    tolerance = 1e-4 if find_precision(network) == "float32" else 0.1
    every_layer_attends = len(cache.tables) == 2 * config.num_hidden_layers
    size = sum(table[0].nbytes for table in cache.tables) + hidden[0].nbytes
    return size if every_layer_attends and error < tolerance else None
