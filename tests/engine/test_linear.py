import copy

import pytest
import torch

from npo_arena.engine import kernels, linear
from support import tiny

pytestmark = pytest.mark.skipif(not kernels.IS_X86, reason="The kernels are for x86 processors")


@pytest.mark.parametrize("saved_in", ["bfloat16", "float32", "float32, too large to copy"])
@pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
def test_packing_changes_neither_logits_nor_gradients(architecture, saved_in, monkeypatch):
    plain, ids = tiny.network(architecture, 16), torch.tensor([[1, 2, 3, 4, 5]])
    for name, weight in plain.named_parameters():
        weight += 0.1 * name.endswith("bias")
        weight.copy_(weight.bfloat16() if saved_in == "bfloat16" else weight)
    if "large" in saved_in:
        monkeypatch.setattr(linear, "_MAX_COPIED_BYTES", 0)
    linear.pack_linear_layers(packed := copy.deepcopy(plain))
    assert torch.nn.Linear not in map(type, packed.modules())
    results = []
    for network in (packed, plain):
        embedded = network.get_input_embeddings()(ids).requires_grad_()
        logits = network(inputs_embeds=embedded, use_cache=False).logits
        results.append((logits, *torch.autograd.grad(logits.square().mean(), embedded)))
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("scale", "fits"), [(1, True), (2**20, False), (2**-20, False), (1.001, False)])
def test_weights_are_held_in_16_bits_only_where_that_loses_nothing(scale, fits):
    weight = torch.randn(64, 64, generator=torch.Generator().manual_seed(0)).bfloat16().float()
    assert kernels.fits_in_halves(weight * scale) == fits


def test_layers_that_share_a_product_each_follow_their_own_input():
    plain = tiny.network()
    linear.pack_linear_layers(packed := copy.deepcopy(plain))
    first, second = torch.randn(2, 3, 32, generator=torch.Generator().manual_seed(0))
    for name, rows in [("q_proj", first), ("k_proj", second), ("v_proj", first), ("v_proj", first)]:
        torch.testing.assert_close(*(getattr(each.model.layers[0].self_attn, name)(rows) for each in (packed, plain)))
