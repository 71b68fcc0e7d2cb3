"""Attention over a shared prefix and over each block's own keys, computed apart and merged by log-sum-exp.

Heads that share keys are extra rows of the query, so no key is copied for a head, nor the prefix for a block.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

_MASK_ALIGNMENT = 16  # CUDA's kernel reads a mask's rows in such steps.


class KV(NamedTuple):
    """Keys and values, each as [block, KV head, key, width]."""

    keys: Tensor
    values: Tensor


class Mask:
    """Which of its block's own keys each token sees. All layers of a pass share it."""

    def __init__(self, visible: Tensor) -> None:
        self._visible = visible  # [block, token, key]
        self._built: dict[tuple[int, int, torch.dtype], Tensor] = {}

    def build(self, kv_heads: int, group: int, dtype: torch.dtype) -> Tensor:
        """What is added to the scores, as [block, KV head, token and head in group, key]."""
        if (kv_heads, group, dtype) not in self._built:
            blocks, _, keys = self._visible.shape
            added = torch.where(pad(self._visible, (0, -keys % _MASK_ALIGNMENT)), 0.0, -torch.inf).to(dtype)
            added = added[:, :, None].expand(-1, -1, group, -1).flatten(1, 2)[:, None, :, :keys]
            self._built[kv_heads, group, dtype] = added.expand(blocks, kv_heads, -1, keys)
        return self._built[kv_heads, group, dtype]


def attend_split(query: Tensor, shared: KV, own: KV, mask: Mask, scale: float | None) -> Tensor:
    """From [token, head, width] to the same. The tokens fill the blocks in order, and `shared` is one block."""
    (tokens, heads, width), (blocks, kv_heads, _, _) = query.shape, own.keys.shape
    group = heads // kv_heads
    if padding := -tokens % blocks:
        query = pad(query, (0, 0, 0, 0, 0, padding))
    rows = query.view(-1, kv_heads, group, width).transpose(1, 2).contiguous().view(blocks, -1, kv_heads, width)
    mixed, own_mass = _attend_part(rows, own, mask.build(kv_heads, group, query.dtype), scale)
    if shared.keys.shape[2]:
        prefix, prefix_mass = _attend_part(rows.view(1, -1, kv_heads, width), shared, None, scale)
        share = (prefix_mass.reshape(own_mass.shape) - own_mass).sigmoid_()
        mixed = mixed.float().lerp_(prefix.reshape(mixed.shape).float(), share[..., None]).to(query.dtype)
    return mixed.reshape(-1, group, kv_heads, mixed.shape[3])[:tokens].transpose(1, 2).flatten(1, 2)


def _attend_part(rows: Tensor, kv: KV, mask: Tensor | None, scale: float | None) -> tuple[Tensor, Tensor]:
    """From [block, row, KV head, width] to the same, and to the log-sum-exp of each row's scores.

    torch's public function does not give the latter, so its kernels are called by name. They keep scores in float32.
    """
    query, (keys, values), aten = rows.transpose(1, 2), kv, torch.ops.aten
    is_usual = keys.shape[3] == values.shape[3] and not keys.shape[3] % 8
    if is_usual and query.is_cpu:
        mixed, mass = aten._scaled_dot_product_flash_attention_for_cpu.default(query, *kv, attn_mask=mask, scale=scale)
    elif is_usual and query.is_cuda:
        mixed, mass, *_ = aten._scaled_dot_product_efficient_attention.default(query, *kv, mask, True, scale=scale)
        mass = mass[:, :, : query.shape[2]]
    else:
        with torch.autocast(query.device.type, enabled=False):
            scores = query.float() @ keys.float().mT * (scale or query.shape[3] ** -0.5)
            scores = scores if mask is None else scores + mask
            mixed, mass = (scores.softmax(3) @ values.float()).to(query.dtype), scores.logsumexp(3)
    return mixed.transpose(1, 2), mass.transpose(1, 2)
