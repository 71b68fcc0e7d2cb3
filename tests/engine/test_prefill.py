import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from npo_arena.decoding.backend import Fork, Query
from npo_arena.engine.engine import Engine
from npo_arena.engine.prefill import schedule_prefill
from npo_arena.engine.prefix_tree import PrefixTree, new_root
from npo_arena.engine.split_attention import KV, Mask, attend_split
from support import reference, tiny

sequences = st.lists(st.lists(st.integers(0, 1), min_size=1, max_size=30).map(tuple), max_size=8)


def schedule(cached, new, max_tokens):
    """The batches, and for each node its ancestors and itself."""
    tree, root, paths = PrefixTree(10**6), new_root(), {}
    for group in (cached, new):
        tree.take_new()
        for nodes in (tree.find_nodes(root, ids) for ids in group):
            paths |= {node: nodes[: depth + 1] for depth, node in enumerate(nodes)}
    return list(schedule_prefill(tree.take_pending(), max_tokens)), paths


@given(sequences, sequences, st.sampled_from([1, 5, 16, 40, 768]))
def test_each_token_sees_each_of_its_ancestors_once_and_nothing_else(cached, new, max_tokens):
    batches, paths = schedule(cached, new, max_tokens)
    for batch in batches:
        seen = []
        for length, shared, own, visible in batch.segments:
            seen += [[*shared, *keys[row]] for keys, block in zip(own, visible, strict=True) for row in block][:length]
        assert seen == [paths[node] for node in batch.nodes]


def test_each_of_two_long_prompts_in_a_batch_is_fetched_once():
    prompts = [(first,) * 1000 for first in (1, 2)]
    (batch,), _ = schedule(prompts, [prompt + (board,) * 20 for prompt in prompts for board in range(3, 15)], 768)
    assert [len(segment.shared) for segment in batch.segments] == [1000, 1000]
    assert max(segment.own.shape[1] for segment in batch.segments) <= 40


@pytest.mark.parametrize("value_width", [8, 5], ids=["kernel", "plain"])
@pytest.mark.parametrize("shared_length", [0, 7])
def test_the_merged_parts_are_one_softmax_over_all_keys(shared_length, value_width):
    noise = torch.Generator().manual_seed(0)
    query = 3 * torch.randn(11, 6, 8, generator=noise)
    shared, own = (
        KV(*(torch.randn(blocks, 2, keys, width, generator=noise) for width in (8, value_width)))
        for blocks, keys in ((1, shared_length), (3, 5))
    )
    visible = torch.rand(3, 4, 5, generator=noise) < 0.5
    visible[..., 0] = True
    found = attend_split(query, shared, own, Mask(visible), 0.4)
    for token, head in np.ndindex(11, 6):
        keys, values = (
            torch.cat([first[0, head // 3], second[token // 4, head // 3][visible[token // 4, token % 4]]])
            for first, second in zip(shared, own, strict=True)
        )
        torch.testing.assert_close(found[token, head], (keys @ query[token, head] * 0.4).softmax(0) @ values)


def test_the_last_mlp_runs_only_where_a_logit_is_read_and_again_when_another_is():
    network, rows = tiny.network(vocabulary=16), []
    expected = reference.log_softmax_rows(network, ids := (1, 2, 3, 4, 5, 6))
    network.model.layers[-1].mlp.down_proj.register_forward_hook(lambda _, given, __: rows.append(given[0].shape[1]))
    engine = Engine.from_network(network, 16)
    rows.clear()
    for end in (6, 3, 3):
        ((score,),) = engine.score([Query(ids[:end], [Fork((), (7,))], True)], 1.0)
        assert score == pytest.approx(expected[end - 1, 7].item(), abs=1e-4)
    assert rows == [1, 1]
