"""int8 products, with a scale for each row of the weights and for each token.

A few channels of a language model are far larger than the rest, and would take all of a token's 255 steps. So inputs
are centred, part of each channel's size is moved into the weights, and a Hadamard rotation spreads what is left over a
block of channels. None of the three changes the product before rounding.
"""

import math
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from typing import Any

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

from npo_arena.core.errors import UsageError
from npo_arena.decoding.chat import ChatFormat
from npo_arena.engine.fallback import FallbackRunner
from npo_arena.engine.kernels import widen_in_blocks
from npo_arena.engine.linear import attach_product, find_projections, pack_groups

_BLOCK = 32
_STEPS = 127  # On each side of zero.
_ZERO = 128  # The kernels take unsigned inputs.
_ROUNDED_ZERO = torch.tensor(_ZERO + 0.5)  # A cast rounds down.
_FEW_ROWS = 64
# The channels' sizes are measured on this exchange, so a change to it changes every int8 result.
_QUESTION = (
    "Two players take turns on a 3x3 board.\n\n  0 1 2\n0 X | . | O\n1 . | X | .\n\n"
    "Score: 12 to 7. Legal moves: [a1], [b2 c3], [up]. Think step by step, then answer in brackets."
)
_ANSWER = "The centre is taken, so I must block the diagonal first. My move is [2 2]."


def quantize(network: Any, chat: ChatFormat) -> None:
    """Turn the network's projections and its head to int8."""
    if not find_projections(network):
        raise UsageError(f"int8 does not know the layers of {network.config.model_type} models. Use another precision.")
    ids = chat.prompt(None, _QUESTION, thinking=False) + chat.spell(_ANSWER)
    inputs: dict[nn.Module, Tensor] = {}

    def keep_input(layer: nn.Module, given: tuple[Tensor, ...]) -> None:
        # The first token's values are huge, and unlike any other's.
        inputs[layer] = given[0].flatten(0, -2)[1:].float()

    def pack(layers: list[nn.Linear]) -> None:
        if len(sample := inputs.get(layers[0], torch.empty(0))) > 1:  # Text reaches no vision tower, nor every expert.
            product = Int8Product([layer.weight for layer in layers], sample)
            attach_product(layers, product, [], frees_weights=layers[0] is not network.get_output_embeddings())

    with ExitStack() as hooks, torch.no_grad():
        for layer in (module for module in network.modules() if isinstance(module, nn.Linear)):
            hooks.enter_context(layer.register_forward_pre_hook(keep_input))
        FallbackRunner(network, chat.vocabulary).compute_logits(ids, len(ids))
    with warnings.catch_warnings():  # It is deprecated, and present in each torch that this package allows.
        warnings.filterwarnings("ignore", ".*quantized tensor creation")
        pack_groups(network, pack)


class Int8Product:
    """A `Product` with float32 results."""

    def __init__(self, weights: Sequence[Tensor], sample: Tensor) -> None:
        """Each weight is [out, in], and the sample of inputs is [token, in]."""
        variance, mean = torch.var_mean(sample, 0)
        columns = torch.stack([block.square().sum(0) for block in widen_in_blocks(*weights)]).sum(0)
        moved = (_raise_floor(variance) / _raise_floor(columns)) ** 0.25  # This power gives the least error.
        self._stretch, self._shift = 1 / moved, -mean / moved
        blocks = ((*_round_weights(block * moved), block @ mean) for block in widen_in_blocks(*weights))
        steps, sums, self._scales, self._bias = map(torch.cat, zip(*blocks, strict=True))
        self._zeros = torch.zeros(len(steps), dtype=torch.long)
        self._offsets = -_ZERO / _STEPS * sums * self._scales  # oneDNN would sum them anew in each call.
        self._onednn, self._fbgemm = torch.ops.onednn.qlinear_prepack(steps, None), None
        if not has_vnni():  # oneDNN then packs the weights in each call, which only many rows repay.
            quantized = torch._make_per_channel_quantized_tensor(steps, self._scales.double(), self._zeros, 0)
            self._fbgemm = torch.ops.quantized.linear_prepack(quantized, None)

    def __call__(self, rows: Tensor) -> Tensor:
        rotated, largest = _rotate(torch.addcmul(self._shift, rows, self._stretch))
        if self._fbgemm is not None and largest.numel() < _FEW_ROWS:
            multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default
            product = multiply(rotated.div_(largest), 1 / _STEPS, _ZERO, self._fbgemm)
        else:
            steps = torch.addcmul(_ROUNDED_ZERO, rotated, _STEPS / largest, out=rotated).to(torch.uint8)
            weight = self._onednn, self._scales, self._zeros
            output = (self._offsets, 1.0, 0, torch.float32, "none", (), "")
            product = torch.ops.onednn.qlinear_pointwise.default(steps, 1 / _STEPS, 0, *weight, *output)
        return torch.addcmul(self._bias, product, largest, out=product)


def has_vnni() -> bool:
    return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_vnni", "avx_vnni"))


def _round_weights(weight: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The rotated rows in whole steps, each row's sum, and the size of its step."""
    rotated, largest = _rotate(weight)
    if not has_vnni():  # The products of two neighbours are then added in 16 bits, which must not overflow.
        largest = largest.maximum((rotated[:, :-1:2] + rotated[:, 1::2]).abs().amax(1, keepdim=True))
    steps = rotated.mul_(_STEPS / largest).round_()
    return steps.to(torch.int8), steps.sum(1), largest[:, 0] / _STEPS


def _raise_floor(squares: Tensor) -> Tensor:
    """A channel that is quiet in the sample may not be so later."""
    return squares + squares.median() / 10 + 1e-12


def _rotate(rows: Tensor) -> tuple[Tensor, Tensor]:
    """The rotated rows, and the largest magnitude in each."""
    size = math.gcd(rows.shape[-1], _BLOCK)
    rotated = (rows.reshape(-1, size) @ _build_rotation(size)).float().view_as(rows)
    return rotated, rotated.abs().amax(-1, keepdim=True).clamp_min_(1e-20)


@cache
def _build_rotation(size: int) -> Tensor:
    return torch.tensor(hadamard(size) / math.sqrt(size), dtype=torch.float32)
