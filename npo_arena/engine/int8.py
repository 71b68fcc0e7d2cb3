"""int8 products: each row of the weights and each token has a scale, and both are first rotated alike.

A few channels of a language model are far larger than the rest, and would take all of a token's 255 steps. A Hadamard
rotation spreads them over a block of channels, and leaves the product as it was.
"""

import math
from functools import cache

import torch
from scipy.linalg import hadamard
from torch import Tensor

_BLOCK = 64
_ZERO = 128  # The kernels take unsigned inputs.
_FEW_ROWS = 64


class Int8Product:
    """A `Product` with float32 results."""

    def __init__(self, weight: Tensor) -> None:
        rotated, scales = _rotate(weight.float())
        steps, self._scales = rotated.div_(scales).round_().to(torch.int8), scales[:, 0]
        self._zeros = torch.zeros(len(steps), dtype=torch.long)
        self._offsets = -_ZERO * steps.sum(1) * self._scales  # oneDNN would sum the weights anew in each call.
        self._onednn = torch.ops.onednn.qlinear_prepack(steps, None)
        self._fbgemm = None
        if not has_vnni():  # oneDNN then packs the weights in each call, which only many rows repay.
            quantized = torch._make_per_channel_quantized_tensor(steps, self._scales.double(), self._zeros, 0)
            self._fbgemm = torch.ops.quantized.linear_prepack(quantized, None)

    def __call__(self, rows: Tensor) -> Tensor:
        rotated, scales = _rotate(rows)
        rotated.div_(scales)
        product: Tensor
        if self._fbgemm is not None and scales.numel() < _FEW_ROWS:
            multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default
            product = multiply(rotated, 1.0, _ZERO, self._fbgemm)
        else:
            steps, weight = rotated.add_(_ZERO + 0.5).to(torch.uint8), (self._onednn, self._scales, self._zeros)
            output = (self._offsets, 1.0, 0, torch.float32, "none", [], "")
            product = torch.ops.onednn.qlinear_pointwise.default(steps, 1.0, 0, *weight, *output)
        return product.mul_(scales)


def has_vnni() -> bool:
    return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_vnni", "avx_vnni"))


def _rotate(rows: Tensor) -> tuple[Tensor, Tensor]:
    """The rotated rows, and for each the size of a step."""
    rotation = _build_rotation(math.gcd(rows.shape[-1], _BLOCK))
    rotated = (rows.reshape(-1, len(rotation)).float() @ rotation).float().view(rows.shape)
    return rotated, rotated.abs().amax(-1, keepdim=True).clamp_min_(1e-20).div_(127)


@cache
def _build_rotation(size: int) -> Tensor:
    return torch.tensor(hadamard(size) / math.sqrt(size), dtype=torch.float32)
