import copy
import json
import logging
from dataclasses import replace
from pathlib import Path

import pytest
import torch

import npo_arena as arena
from npo_arena.agents.registry import load_teacher
from npo_arena.agents.spec import LoadingRule
from npo_arena.agents.teacher_limits import TeacherLimits
from npo_arena.cli import main
from npo_arena.decoding.backend import Fork, Generation, Query, Span
from npo_arena.engine import load as loading
from npo_arena.engine.engine import Engine
from npo_arena.engine.lora import Adapter
from support import reference, tiny
from support.reference import variation
from support.scripted import decisions


@pytest.fixture
def device_has_bfloat16(monkeypatch):
    return lambda has: monkeypatch.setattr(loading, "has_bfloat16", lambda device: has)


def precisions(folder):
    settings = next(iter(arena.events(folder)))
    models = [
        *settings.get("agents", {}).values(),
        *(settings.get(role) for role in ("student", "opponent", "teacher")),
    ]
    return [model["precision"] for model in models if model and "precision" in model]


@pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
def test_every_architecture_keeps_its_path_and_its_distribution_in_bfloat16(architecture, tmp_path):
    network, batch = tiny.network(architecture).bfloat16(), decisions("Nim")[:4]
    if architecture == "gpt_oss":  # Where two experts nearly tie, rounding picks the other, which is no small change.
        network.config.num_experts_per_tok = network.config.num_local_experts
    name = tiny.save(tmp_path, model=network)
    exact, rounded = (arena.load_agent(name, think=0, precision=each) for each in ("float32", "bfloat16"))
    assert bool(rounded.model.engine.tree_limit) == bool(exact.model.engine.tree_limit)
    assert 0 < variation(exact.distribution(batch), rounded.distribution(batch)) < 0.015
    assert replace(rounded, decoding=rounded.decoding.model_copy(update={"think": 3})).act(batch)[0].reasoning


def test_a_real_models_distribution_in_bfloat16_is_near_that_in_float32(real_model):
    batch = [decision for game in ("Nim", "TicTacToe", "ConnectFour") for decision in decisions(game)[:2]]
    exact, rounded = (arena.load_agent(f"hf:{real_model}", think=0, precision=each) for each in ("float32", "bfloat16"))
    assert variation(exact.distribution(batch), rounded.distribution(batch)) < 0.015


@pytest.mark.parametrize("cache_bytes", [None, 1], ids=["tree", "fallback"])
def test_sampling_scoring_and_the_loss_agree_where_logits_are_large(cache_bytes):
    network = tiny.network("phi", 64)
    network.lm_head.bias += 40  # Here bfloat16 has steps of 0.25.
    engine, prefix = Engine.from_network(copy.deepcopy(network).bfloat16(), 64, cache_bytes), (1, 2, 3)
    ((ids, sampled),) = engine.generate([Generation(prefix, 40, 0, lambda ids: False)], 1.0)
    (scores,) = engine.score([Query(prefix, [Fork(ids[:end], tuple(range(64))) for end in range(40)], True)], 1.0)
    ((trained, _),), _ = engine.score_with_gradients([Span(prefix, ids)], [], 1.0)
    scores = torch.tensor(scores).view(40, 64)
    assert scores.exp().sum(1).tolist() == pytest.approx([1] * 40, abs=1e-4)
    for again in (scores[range(40), list(ids)], trained):
        assert (again - torch.tensor(sampled)).abs().mean() < 0.015
    assert (scores - reference.log_softmax_rows(network, prefix + ids)[2:-1]).abs().mean() < 0.03


def test_large_attention_scores_keep_their_differences_while_reasoning():
    network = tiny.network(vocabulary=64, attention_bias=True)
    for layer in network.model.layers:  # As in Qwen2: a bias on the slowest rotation shifts all scores alike.
        layer.self_attn.k_proj.bias[3::8], layer.self_attn.q_proj.bias[3::8] = 16, 16
    engine = Engine.from_network(network.bfloat16(), 64)
    ((ids, sampled),) = engine.generate([Generation((1, 2, 3), 60, 0, lambda ids: False)], 1.0)
    ((trained, _),), _ = engine.score_with_gradients([Span((1, 2, 3), ids)], [], 1.0)
    assert (trained - torch.tensor(sampled)).abs().mean() < 0.02


@pytest.mark.parametrize(("has", "auto"), [(True, "bfloat16"), (False, "float32")])
def test_what_is_given_comes_before_an_agent_file_and_that_before_the_device(
    has, auto, tiny_model, device_has_bfloat16
):
    device_has_bfloat16(has)
    other = "float32" if has else "bfloat16"
    Path("own.toml").write_text(f'model = "{tiny_model}"\nprecision = "{other}"')
    for given, expected in ((None, [auto, other]), ("auto", [auto, auto]), (other, [other, other])):
        results = arena.bench("Nim", [tiny_model, "own.toml"], think=0, boards=1, precision=given, report=False)
        assert precisions(results.folder) == expected


def test_a_wrong_precision_is_named(tiny_model, capsys):
    with pytest.raises(arena.UsageError, match="Did you mean 'bfloat16'"):
        arena.load_agent(tiny_model, precision="bfloat")
    assert main(["bench", "Nim", "--agent", tiny_model, "--precision", "half"]) == 2
    assert "'bfloat16'" in capsys.readouterr().err


def test_a_saved_policy_plays_in_its_precision_and_so_does_its_baseline(tiny_model, device_has_bfloat16):
    device_has_bfloat16(True)
    arena.train("Nim", methods="grpo", agent=tiny_model, think=0, budget=8, boards=1, precision="float32", out="run")
    assert json.loads(Path("run/Nim/grpo/policy.json").read_text())["precision"] == "float32"
    assert precisions(arena.bench("Nim", [tiny_model, "run/Nim/grpo"], boards=1).folder) == ["float32"] * 2
    assert arena.load_agent("run/Nim/grpo", precision="bfloat16").identity["precision"] == "bfloat16"


@pytest.mark.parametrize("out", [None, "run"])
@pytest.mark.parametrize("began_with", [False, True])
@pytest.mark.parametrize("command", ["bench", "train"])
def test_a_run_continues_in_the_precision_that_it_began_in(command, began_with, out, tiny_model, device_has_bfloat16):
    def run():
        options = {"think": 0, "boards": 2, "out": out, "report": False}
        if command == "bench":
            return arena.bench("Nim", tiny_model, **options)
        options |= {"npo": {"minibatch": 1}, "teacher_tokens": 16}
        return arena.train("Nim", agent=tiny_model, methods="npo", budget=2, **options)

    device_has_bfloat16(began_with)
    first = run()
    device_has_bfloat16(not began_with)
    assert run() == first
    assert set(precisions(first.folder)) == {"bfloat16" if began_with else "float32"}


def test_a_named_precision_is_never_changed_nor_passed_to_another_command(tiny_model, device_has_bfloat16):
    device_has_bfloat16(True)
    named = arena.bench("Nim", tiny_model, think=0, boards=1, precision="float32")
    assert precisions(arena.bench("Nim", tiny_model, think=0, boards=1).folder) == ["bfloat16"]
    assert precisions(arena.bench("Nim", tiny_model, think=0, boards=2, out=named.folder).folder) == ["float32"]
    with pytest.raises(arena.StoreError, match="precision was 'float32', now 'bfloat16'"):
        arena.bench("Nim", tiny_model, think=0, boards=2, out=named.folder, precision="bfloat16")


def test_student_adapter_opponent_and_teacher_hold_the_weights_once(tiny_model):
    student, opponent = (arena.load_agent(tiny_model, precision="bfloat16") for _ in range(2))
    teacher = load_teacher(tiny_model, TeacherLimits(), LoadingRule("bfloat16"))
    engines = [student.model.engine, opponent.model.engine, teacher._model.engine]
    engines.append(Adapter.create(student.model, 2, 4, None, 0).engine)
    networks = [network for each in engines for network in (each.network, each._runner._body, each._runner._head)]
    held = {each.data_ptr(): each for network in networks for each in network.parameters() if not each.requires_grad}
    matrices = sum(each.numel() for each in tiny.network().parameters() if each.ndim == 2)
    assert sum(each.nbytes for each in held.values() if each.ndim == 2) == 2 * matrices


def test_the_fallback_says_so_once_and_does_not_look_ahead(tmp_path, caplog, tiny_model):
    agent, passes = arena.load_agent(tiny.save(tmp_path, "qwen3_5_text"), think=0), []
    agent.model.engine.network.register_forward_hook(lambda *_: passes.append(1))
    with caplog.at_level(logging.WARNING, "npo_arena"):
        arena.load_agent(tiny_model, think=0).act(decisions("Nim")[:1])
        assert not caplog.records
        for decision in decisions("Mastermind")[:2]:
            passes.clear()
            (choice,) = agent.act([decision])
            assert len(passes) == len(choice.sampled.log_probs)
    assert ["slower" in record.getMessage() for record in caplog.records if record.name == "npo_arena"] == [True]


def failing(network, times):
    """The network's next calls run out of memory as often as the returned list is long."""
    left = [1] * times
    network.get_input_embeddings().register_forward_pre_hook(
        lambda *_: (left and torch.empty(left.pop() << 60, dtype=torch.uint8), None)[1]
    )
    return left


def test_capacity_comes_back_after_a_passing_shortage():
    left = failing(network := tiny.network(vocabulary=16), 0)
    engine, query = Engine.from_network(network, 16, cache_bytes=1000 * 384), Query((1, 2), [Fork((), (3,))], True)
    expected = reference.log_softmax_rows(network, (1, 2))[-1, 3].item()
    for calls_to_recover in (1, 2, 4):
        left += [1] * 3
        for _ in range(calls_to_recover):
            engine.invalidate_cache()
            assert engine.score([query], 1.0)[0][0] == pytest.approx(expected, abs=1e-4)
        assert (engine.tree_limit, left) == (1000, [])


def test_a_shortage_on_the_fallback_leaves_the_cache_its_size():
    left = failing(network := tiny.network(vocabulary=16), 0)
    engine, long = Engine.from_network(network, 16, cache_bytes=8 * 384), Query((1,) * 20, [Fork((), (3,))], True)
    left += [1]
    assert engine.score([long], 1.0)[0][0] < 0
    left += [1, 1]
    with pytest.raises(arena.ModelError, match="memory"):
        engine.score([long], 1.0)
    assert engine.tree_limit == 8
