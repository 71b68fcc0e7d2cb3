"""Frozen linear layers on oneDNN. On x86, torch's default float32 product can take twice as long."""

import platform
from typing import Any

import psutil
import torch
from torch import Tensor, nn
from torch.utils.weak import WeakTensorKeyDictionary

_HAS_ONEDNN = platform.machine().lower() in ("x86_64", "amd64") and torch.backends.mkldnn.is_available()
_MOST_REORDERED_BYTES = 2 << 30  # A copy in oneDNN's own layout is faster, but a large model cannot spare the memory.
_reordered = WeakTensorKeyDictionary()


def speed_up(model: nn.Module) -> None:
    layers = [layer for layer in model.modules() if type(layer) is nn.Linear and _suits(layer.weight)]
    is_small = sum(layer.weight.nbytes for layer in layers) <= min(
        _MOST_REORDERED_BYTES, psutil.virtual_memory().total // 8
    )
    for layer in layers:
        if is_small and layer.weight not in _reordered:
            _reordered[layer.weight] = torch.ops.mkldnn._reorder_linear_weight(layer.weight, 256)
        layer.__class__ = _OneDnnLinear
        vars(layer)["reordered"] = _reordered.get(layer.weight, layer.weight)
    # Once glibc has freed so large a block, it keeps a pass's memory instead of faulting it in again for each layer.
    torch.empty(31 << 20, dtype=torch.uint8)


def _suits(tensor: Tensor) -> bool:
    return _HAS_ONEDNN and tensor.is_cpu and tensor.dtype == torch.float32 and not tensor.requires_grad


def _product(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    result: Tensor = torch.ops.mkldnn._linear_pointwise.default(rows.contiguous(), weight, bias, "none", [], "")
    return result


class _FrozenProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, layer: "_OneDnnLinear") -> Tensor:
        context.weight = layer.weight
        return _product(rows, layer.reordered, layer.bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _product(gradient, context.weight.T, None), None


class _OneDnnLinear(nn.Linear):
    reordered: Tensor

    def forward(self, input: Tensor) -> Tensor:
        return _FrozenProduct.apply(input, self) if input.requires_grad else _product(input, self.reordered, self.bias)
