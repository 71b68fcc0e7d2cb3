"""Later tokens need only the last layer's keys and values, so its MLP is left out wherever no logit is read."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from npo_arena.engine.recompute import find_layers

_read_tokens: ContextVar[Tensor | None] = ContextVar("read_tokens", default=None)


def skip_unread_tokens(network: nn.Module) -> None:
    """Make the network follow `reading_only`. A mixture of experts is left as it is."""
    layers = find_layers(network)
    mlp: Any = getattr(layers[-1], "mlp", None) if layers else None
    if hasattr(mlp, "down_proj"):
        mlp.forward = partial(_run_mlp, mlp.forward)


@contextmanager
def reading_only(tokens: Tensor) -> Iterator[None]:
    """In these passes the outputs at all other tokens are wrong. They must take no gradient."""
    before = _read_tokens.set(tokens)
    try:
        yield
    finally:
        _read_tokens.reset(before)


def _run_mlp(forward: Callable[[Tensor], Tensor], hidden: Tensor) -> Tensor:
    if (tokens := _read_tokens.get()) is None:
        return forward(hidden)
    if not len(tokens):
        return hidden
    read = forward(hidden.index_select(-2, tokens))
    return torch.zeros_like(hidden, dtype=read.dtype).index_copy_(-2, tokens, read)
