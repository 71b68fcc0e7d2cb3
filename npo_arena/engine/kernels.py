"""Matrix products by frozen weights, on kernels that suit a few rows or a type that torch's default does not."""

import platform
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

type Product = Callable[[Tensor], Tensor]
"""From [..., in] to [..., out], by weights that it holds. No gradient passes through it."""

IS_X86 = platform.machine().lower() in ("x86_64", "amd64") and torch.backends.mkldnn.is_available()
_WIDENED_AT_ONCE = 1 << 20  # Weights. In float32 they still fit in a processor's cache.


def widen_in_blocks(*weights: Tensor) -> Iterator[Tensor]:
    """The rows of these matrices in float32, a few at a time."""
    return (block.float() for weight in weights for block in weight.split(_WIDENED_AT_ONCE // weight.shape[1]))


def suits_onednn(weight: Tensor) -> bool:
    if not (IS_X86 and weight.is_cpu):
        return False
    return weight.dtype == torch.float32 or (
        weight.dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )


def multiply(rows: Tensor, weight: Tensor) -> Tensor:
    """[..., in] by [out, in]."""
    return _multiply_on_onednn(rows, weight) if suits_onednn(weight) else nn.functional.linear(rows, weight)


def _multiply_on_onednn(rows: Tensor, weight: Tensor) -> Tensor:
    result: Tensor = torch.ops.mkldnn._linear_pointwise.default(rows.contiguous(), weight, None, "none", [], "")
    return result


def pack_for_onednn(weight: Tensor, copies: bool) -> Product:
    """torch's default can take twice as long. A copy in oneDNN's own layout is faster still."""
    held = torch.ops.mkldnn._reorder_linear_weight(weight, 256) if copies else weight
    dtype = weight.dtype
    return lambda rows: _multiply_on_onednn(rows.to(dtype), held)


def fits_in_halves(weight: Tensor) -> bool:
    """Whether it was saved in bfloat16, and float16 holds it to within float32's rounding."""
    if not (IS_X86 and weight.is_cpu and torch.cpu.get_capabilities()["avx2"]):
        return False
    return all(
        torch.equal(block.bfloat16().float(), block) and torch.dist(block.half().float(), block) <= 1e-7 * block.norm()
        for block in widen_in_blocks(weight)
    )


class HalvesProduct:
    """FBGEMM reads 16-bit weights and multiplies in float32. A few rows wait for memory, so they take half as long."""

    def __init__(self, weight: Tensor) -> None:
        self._packed = torch.ops.quantized.linear_prepack_fp16(weight.float(), None)

    def __call__(self, rows: Tensor) -> Tensor:
        product: Tensor = torch.ops.quantized.linear_dynamic_fp16.default(rows.float(), self._packed)
        return product

    def unpack(self) -> Tensor:
        """The weights, in the bfloat16 that they were saved in."""
        weight: Tensor = torch.ops.quantized.linear_unpack_fp16(self._packed)[0]
        return weight.bfloat16()


class _Float32Product(torch.autograd.Function):
    """The float32 product of [row, in] and frozen bfloat16 weights of [out, in]."""

    @staticmethod
    def forward(context: Any, rows: Tensor, weight: Tensor) -> Tensor:
        context.weight = weight
        if rows.is_cuda:
            return torch.mm(rows, weight.T, out_dtype=torch.float32)
        rows = rows.float()  # Only CUDA has such a product, so elsewhere the weights are widened block by block.
        return torch.cat([multiply(rows, block) for block in widen_in_blocks(weight)], 1)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient.to(context.weight.dtype) @ context.weight, None


class Float32Head(nn.Linear):
    """An output layer of bfloat16 weights whose logits are not rounded."""

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, enabled=False):
            logits: Tensor = _Float32Product.apply(input.to(self.weight.dtype).flatten(0, -2), self.weight)
        logits = logits.view(*input.shape[:-1], self.out_features)
        return logits if self.bias is None else logits + self.bias
