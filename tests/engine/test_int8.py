from dataclasses import replace

import pytest
import torch

import npo_arena as arena
from npo_arena.engine import int8, load
from npo_arena.engine.kernels import IS_X86
from npo_arena.engine.lora import Adapter
from support import tiny
from support.reference import variation
from support.scripted import decisions

pytestmark = pytest.mark.skipif(not IS_X86 or torch.cuda.is_available(), reason="int8 is for x86 processors")


@pytest.mark.filterwarnings("ignore:.*quantized tensor creation")
@pytest.mark.parametrize("rows", [1, 200], ids=["few", "many"])
def test_a_product_is_near_the_exact_one_with_outliers_that_the_sample_had_or_had_not(rows):
    noise = torch.Generator().manual_seed(0)
    weight, sample, given = (torch.randn(count, 192, generator=noise) for count in (96, 50, rows))
    for each in (sample, given):
        each[:, 5] = 30 * each[:, 5] + 100
    rest = given[:, 6:] @ weight[:, 6:].T
    product = int8.Int8Product([weight], sample)
    assert (product(given) - given @ weight.T).norm() < 0.06 * rest.norm()
    given[:, 70] = 500  # Rotated, it fills a block with the largest steps, whose sums overflow most easily.
    assert (product(given) - given @ weight.T).abs().max() < 0.02 * (given @ weight.T).abs().max()


def test_both_kernels_give_a_row_the_same_result_whatever_else_is_in_the_batch():
    noise = torch.Generator().manual_seed(0)
    weight, sample, given = (torch.randn(count, 64, generator=noise) for count in (48, 50, 100))
    given[50:] *= 1000
    product = int8.Int8Product([weight], sample)
    torch.testing.assert_close(product(given[:3]), product(given)[:3], atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("architecture", "has_bfloat16"),
    [(name, False) for name in tiny.ARCHITECTURES if name != "gpt2"] + [("qwen3", True), ("gpt_oss", True)],
)
def test_every_architecture_keeps_its_path_and_stays_near(architecture, has_bfloat16, tmp_path, monkeypatch):
    monkeypatch.setattr(load, "has_bfloat16", lambda device: has_bfloat16)
    network, batch = tiny.network(architecture), decisions("Nim")[:4]
    if hasattr(network.config, "num_experts_per_tok"):  # Rounding may pick another expert, which is no small change.
        network.config.num_experts_per_tok = 4
    name = tiny.save(tmp_path, model=network)
    exact, rounded = (arena.load_agent(name, think=0, precision=each) for each in ("float32", "int8"))
    assert bool(rounded.model.engine.tree_limit) == bool(exact.model.engine.tree_limit)
    assert 1e-4 < variation(exact.distribution(batch), rounded.distribution(batch)) < 0.05
    assert arena.load_agent(name, think=3, precision="int8").act(batch)[0].reasoning


def test_a_real_models_distribution_is_near_that_in_float32(real_model):
    batch = [decision for game in ("Nim", "TicTacToe", "ConnectFour") for decision in decisions(game)[:4]]
    exact, rounded = (arena.load_agent(f"hf:{real_model}", think=0, precision=each) for each in ("float32", "int8"))
    assert variation(exact.distribution(batch), rounded.distribution(batch)) < 0.03


def test_a_trained_adapter_plays_on_int8_weights(tiny_model, tmp_path):
    exact, rounded = (arena.load_agent(tiny_model, think=0, precision=each) for each in ("float32", "int8"))
    adapter, batch = Adapter.create(exact.model, 2, 4, None, 0), decisions("Nim")[:4]
    for weight in adapter.parameters:
        weight.data.normal_(0, 0.3, generator=torch.Generator().manual_seed(0))
    adapter.save(tmp_path)
    expected = replace(exact, adapter=adapter).distribution(batch)
    found = replace(rounded, adapter=Adapter.load(rounded.model, tmp_path)).distribution(batch)
    assert variation(found, expected) < 0.05 < 0.1 < variation(exact.distribution(batch), expected)


def test_a_run_records_int8_and_continues_in_it(tiny_model):
    first = arena.bench("Nim", tiny_model, think=0, boards=1, precision="int8", baselines=False)
    more = arena.bench("Nim", tiny_model, think=0, boards=2, baselines=False, out=first.folder)
    assert [each["precision"] for each in next(iter(arena.events(more.folder)))["agents"].values()] == ["int8"]


def test_what_int8_cannot_do_is_refused_by_name(tiny_model, tmp_path, monkeypatch):
    with pytest.raises(arena.UsageError, match="GRPO takes no gradient through int8"):
        arena.train("Nim", methods="grpo", agent=tiny_model, think=0, budget=8, boards=1, precision="int8")
    with pytest.raises(arena.UsageError, match="layers of gpt2"):
        arena.load_agent(tiny.save(tmp_path, "gpt2"), precision="int8")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    with pytest.raises(arena.UsageError, match="only for x86"):
        arena.load_agent(tiny_model, precision="int8")
