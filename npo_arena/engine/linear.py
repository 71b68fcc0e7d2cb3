"""A network's linear layers on a CPU, moved to the fastest kernel for their precision."""

import ctypes
import platform
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import psutil
import torch
from torch import Tensor, nn

from npo_arena.engine import kernels

# The layers whose weights no model of transformers reads directly. Those named together take the same input.
_PROJECTIONS = [("q_proj", "k_proj", "v_proj"), ("gate_proj", "up_proj")]
_PROJECTIONS += [(name,) for name in ("qkv_proj", "o_proj", "gate_up_proj", "down_proj", "dense", "fc1", "fc2")]
_MAX_COPIED_BYTES = 2 << 30
_MAX_PACKERS = 4  # Each holds a few copies of its layers.


class _JointProduct:
    """One product for several layers that take the same input. Copies of the network share it."""

    def __init__(self, product: kernels.Product, sizes: list[int], weights: list[Tensor]) -> None:
        self._product, self._sizes, self._weights = product, sizes, weights

    @property
    def weights(self) -> list[Tensor]:
        """For the backward pass. A model that only plays never has to hold them beside the packed ones."""
        if not self._weights and isinstance(self._product, kernels.HalvesProduct):
            self._weights = list(self._product.unpack().split(self._sizes))
        return self._weights

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def take(self, rows: Tensor, place: int) -> Tensor:
        """One layer's part. The other parts wait on the input itself, so that threads share no state."""
        if len(self._sizes) == 1:
            return self._product(rows)
        waiting: dict[tuple[_JointProduct, int], Tensor] = vars(rows).setdefault("products", {})
        if (self, place) not in waiting:
            parts = self._product(rows).split_with_sizes(self._sizes, -1)
            waiting |= {(self, index): part for index, part in enumerate(parts)}
        return waiting.pop((self, place))


class _FrozenProduct(torch.autograd.Function):
    """A product that passes a gradient to its input and none to its weights."""

    @staticmethod
    def forward(context: Any, rows: Tensor, layer: "_PackedLinear") -> Tensor:
        context.weight, context.dtype = layer.product.weights[layer.place], layer.weight.dtype
        return layer.product.take(rows, layer.place).contiguous()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return kernels.multiply(gradient.to(context.dtype), context.weight.to(context.dtype).T), None


class _PackedLinear(nn.Linear):
    """A frozen linear layer whose weights are in a kernel's own layout."""

    product: _JointProduct
    place: int

    def forward(self, input: Tensor) -> Tensor:
        output = _FrozenProduct.apply(input, self) if input.requires_grad else self.product.take(input, self.place)
        return output if self.bias is None else output + self.bias


def pack_linear_layers(network: Any) -> None:
    """Give the linear layers a faster kernel where there is one. It changes no more than the rounding."""
    size = sum(layer.weight.nbytes for layers in find_projections(network) for layer in layers)
    can_copy = size <= min(_MAX_COPIED_BYTES, psutil.virtual_memory().total // 8)

    def pack(layers: list[nn.Linear]) -> None:
        weights, is_head = [layer.weight.data for layer in layers], layers[0] is network.get_output_embeddings()
        has_float32_results = is_head or weights[0].dtype == torch.float32
        if has_float32_results and all(map(kernels.fits_in_halves, weights)):
            product = kernels.HalvesProduct(torch.cat(weights))
            attach_product(layers, product, weights if is_head else [], frees_weights=not is_head)
        elif type(layers[0]) is not nn.Linear or not kernels.suits_onednn(weights[0]):
            return
        elif can_copy:
            attach_product(layers, kernels.pack_for_onednn(torch.cat(weights), copies=True), weights)
        else:
            for layer, weight in zip(layers, weights, strict=True):
                attach_product([layer], kernels.pack_for_onednn(weight, copies=False), [weight])

    pack_groups(network, pack)
    for layer in network.modules():  # A model may read the weights of these, so they stay as they are.
        if type(layer) is nn.Linear and kernels.suits_onednn(weight := layer.weight.data):
            attach_product([layer], kernels.pack_for_onednn(weight, copies=False), [weight])


def pack_groups(network: Any, pack: Callable[[list[nn.Linear]], None]) -> None:
    """Call `pack` on the head and on each group of projections. The kernels pack on one core, so it uses threads."""
    head, groups = network.get_output_embeddings(), find_projections(network)
    with ThreadPoolExecutor(min(torch.get_num_threads(), _MAX_PACKERS)) as pool:
        for _ in pool.map(pack, [[head], *groups] if isinstance(head, nn.Linear) else groups):
            _return_freed_memory()
    # Once glibc has freed so large a block, it keeps a pass's memory instead of faulting it in again for each layer.
    torch.empty(31 << 20, dtype=torch.uint8)


def _return_freed_memory() -> None:
    """glibc would keep the holes that the replaced weights leave, which come to as much as the model."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def find_projections(network: nn.Module) -> list[list[nn.Linear]]:
    """In groups that take the same input."""
    groups: list[list[Any]] = [
        [getattr(module, name) for name in names if type(getattr(module, name, None)) is nn.Linear]
        for module in network.modules()
        for names in _PROJECTIONS
    ]
    return [layers for layers in groups if len({layer.in_features for layer in layers}) == 1]


def attach_product(
    layers: list[Any], product: kernels.Product, weights: list[Tensor], frees_weights: bool = False
) -> None:
    """In place of a freed weight an empty one is left, since models and adapters ask for its type and device."""
    joint = _JointProduct(product, [layer.out_features for layer in layers], weights)
    for place, layer in enumerate(layers):
        layer.__class__, layer.product, layer.place = _PackedLinear, joint, place
        if frees_weights:
            layer.weight = nn.Parameter(layer.weight.new_empty(0), requires_grad=False)
