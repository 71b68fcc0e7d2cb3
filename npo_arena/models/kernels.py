"""Frozen linear layers on oneDNN. On x86, torch's default float32 product can take twice as long."""

import platform
from typing import Any

import torch
from torch import Tensor, nn


def _product(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    result: Tensor = torch.ops.mkldnn._linear_pointwise(rows.contiguous(), weight, bias, "none", [], "")
    return result


class _FrozenProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.weight = weight
        return _product(rows, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _product(gradient, context.weight.T, None), None, None


class _OneDnnLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        product = _FrozenProduct.apply if input.requires_grad else _product
        return product(input, self.weight, self.bias)


def speed_up(model: nn.Module) -> None:
    if platform.machine().lower() not in ("x86_64", "amd64") or not torch.backends.mkldnn.is_available():
        return
    for layer in model.modules():
        if type(layer) is nn.Linear and _suits(layer.weight):
            layer.__class__ = _OneDnnLinear


def _suits(weight: Tensor) -> bool:
    return weight.is_cpu and weight.dtype == torch.float32 and not weight.requires_grad
