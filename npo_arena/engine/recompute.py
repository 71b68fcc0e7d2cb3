"""Gradient checkpointing: compute again in the backward pass what is too large to keep until then."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint
from transformers.modeling_layers import GradientCheckpointingLayer

_MOST_SAVED_BYTES = 2 << 30
_SAVED_BYTES_PER_UNIT = 100  # What a layer saves for one token, for each unit of its width. It is on the high side.


def recompute_in_backward[**Arguments, Result](function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """The function saves only its arguments. Nothing in it is random, so the global streams are left alone."""
    if not torch.is_grad_enabled():
        return function
    return partial(checkpoint, function, use_reentrant=False, preserve_rng_state=False)


def find_layers(network: Any) -> list[GradientCheckpointingLayer]:
    return [module for module in network.modules() if isinstance(module, GradientCheckpointingLayer)]


def limit_saved_activations(network: Any) -> None:
    """In a large pass each layer will save only its input. transformers' own switch also turns dropout on."""
    layers = find_layers(network)
    for layer in layers:
        layer.forward = partial(_run_layer, layer.forward, len(layers))  # Unlike a closure, it follows a deep copy.


def _run_layer(forward: Callable[..., Any], layers: int, /, *inputs: Any, **named: Any) -> Any:
    hidden: Tensor = inputs[0] if inputs else named["hidden_states"]
    is_large = layers * hidden.numel() * _SAVED_BYTES_PER_UNIT > _MOST_SAVED_BYTES
    return (recompute_in_backward(forward) if is_large else forward)(*inputs, **named)
