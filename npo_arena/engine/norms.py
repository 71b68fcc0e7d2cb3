"""RMS norms in four operations instead of transformers' six, of which only two write a tensor of the input's size."""

import inspect
import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn


def fuse_rms_norms(network: nn.Module) -> None:
    """Some norms with the same fields also centre, or scale by 1 + weight, so each is tried first."""
    for norm in network.modules():
        weight, epsilon = getattr(norm, "weight", None), getattr(norm, "variance_epsilon", None)
        if weight is None or not epsilon or weight.ndim != 1 or len(inspect.signature(norm.forward).parameters) != 1:
            continue
        root = math.sqrt(len(weight))
        fused = partial(_normalise, norm.forward, weight * root, weight.new_tensor(root * math.sqrt(epsilon)))
        sample = torch.linspace(-1, 2, len(weight), device=weight.device)[None, None] * math.sqrt(epsilon)
        if weight.dtype == torch.float32 and torch.allclose(norm(sample), fused(sample), atol=1e-6):
            norm.forward = fused


def _normalise(original: Callable[[Tensor], Tensor], weight: Tensor, floor: Tensor, hidden: Tensor) -> Tensor:
    if hidden.requires_grad:
        return original(hidden)
    length: Tensor = torch.linalg.vector_norm(hidden, dim=-1, keepdim=True, dtype=torch.float32)
    return (hidden / length.hypot_(floor)).mul_(weight)
