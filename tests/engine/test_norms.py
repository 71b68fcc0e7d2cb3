import pytest
import torch

from npo_arena.engine.norms import fuse_rms_norms
from support import reference, tiny


@pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
def test_fusing_the_norms_changes_no_probability(architecture):
    network, ids = tiny.network(architecture, 16, rms_norm_eps=0.01), (1, 2, 3, 4, 5)
    for weight in (weight for weight in network.parameters() if weight.ndim == 1):
        weight += torch.linspace(0, 0.5, len(weight))
    expected = reference.log_softmax_rows(network, ids)
    fuse_rms_norms(network)
    torch.testing.assert_close(reference.log_softmax_rows(network, ids), expected, atol=1e-4, rtol=0)
    if architecture == "qwen3":
        assert sum("forward" in vars(module) for module in network.modules()) == 9
