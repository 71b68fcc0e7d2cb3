"""GRPO's loss, against plain forward passes that share no code with it."""

from dataclasses import replace
from unittest.mock import Mock

import pytest
import torch
from peft import PeftModel
from torch._subclasses import FakeTensorMode
from transformers import AutoModelForCausalLM, Qwen3Config

import npo_arena as arena
from npo_arena.decoding.backend import Span
from npo_arena.engine import precision, recompute
from npo_arena.engine.lora import Adapter
from npo_arena.engine.runner import ModelRunner
from npo_arena.trainers import policy_loss as gradient
from npo_arena.trainers.grpo import Grpo
from support import reference, tiny
from support.scripted import decisions

TEMPERATURE = 0.6
both_modes = pytest.mark.parametrize("mode", ["local", "global"])
both_paths = pytest.mark.parametrize("architecture", ["llama", "mistral"], ids=["tree", "fallback"])
WORDS = tiny.tokenizer(template=tiny.SWITCHES_THINK, think_tokens=True)


def adapted(name, precision="float32", targets=None, **decoding):
    """An agent with an adapter that already changes its play."""
    agent = arena.load_agent(name, temperature=TEMPERATURE, precision=precision, **decoding)
    adapter, noise = Adapter.create(agent.model, 4, 8, targets, 0), torch.Generator().manual_seed(0)
    for weight in adapter.parameters:
        weight.data.normal_(0, 0.1, generator=noise)
    return replace(agent, adapter=adapter)


def played(agent):
    batch = decisions("Nim", 1)[:3] + decisions("TicTacToe", 1)[-2:]
    return list(zip(batch, agent.act(batch), strict=True))


def flat_gradient(network):
    return torch.cat([weight.grad.flatten() for name, weight in network.named_parameters() if "lora_" in name])


def compute_gradient(agent, replies, pass_tokens=1024):
    gradient.PolicyLoss(agent.decoder, replies, 0.2, pass_tokens).compute_gradient()
    return flat_gradient(agent.adapter.engine.network)


def plain_log_prob(network, decision, choice, mode):
    """Of the reasoning and the action together."""
    prompt, thought = reference.prompt_ids(WORDS, decision), list(choice.sampled.reasoning_ids)
    total = 0
    if thought:
        prompt = prompt[: prompt.index(WORDS.convert_tokens_to_ids("<think>")) + 1] + WORDS.encode("\n")
        rows = reference.log_softmax_rows(network, prompt + thought, TEMPERATURE)[len(prompt) - 1 : -1]
        total = rows[range(len(thought)), thought].sum()
        text = WORDS.decode(thought)
        forced = "" if text.endswith("</think>") else "</think>" if text.endswith("\n") else "\n</think>"
        prompt += thought + WORDS.encode(f"{forced}\n\n[")[:-1]
    spellings = [WORDS.encode(action) for action in decision.legal_actions]
    found = reference.action_log_probs(network, prompt, spellings, TEMPERATURE)
    return total + found[mode][decision.legal_actions.index(choice.action)]


@both_modes
@both_paths
@pytest.mark.parametrize("think", [0, 5])
def test_every_ratio_is_one_before_an_update(architecture, think, mode, tmp_path):
    agent = adapted(tiny.save(tmp_path, architecture, WORDS), think=think, mode=mode)
    replies = gradient.build_replies(agent.decoder, played(agent), 1.0)
    again = gradient.compute_log_probs(agent.decoder, [reply.tokens for reply in replies])
    assert len(replies) >= 4
    for reply, found in zip(replies, again, strict=True):
        torch.testing.assert_close(found.log_probs, reply.sampled_log_probs, atol=1e-4, rtol=0)


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.06)])
@pytest.mark.parametrize(
    ("architecture", "mode", "think", "pass_tokens", "is_large"),
    [
        ("llama", "local", 0, 1, False),
        ("llama", "global", 0, 10_000, False),
        ("llama", "local", 6, 10_000, False),
        ("qwen3", "global", 6, 1, True),
        ("qwen3", "local", 6, 10_000, True),
        ("mistral", "local", 6, 10_000, True),
    ],
)
def test_the_gradient_is_that_of_plain_float32_passes(
    architecture, mode, think, pass_tokens, is_large, precision, tolerance, tmp_path, monkeypatch
):
    if is_large:  # So that layers, attention blocks and logits are all computed again in the backward pass.
        monkeypatch.setattr(recompute, "_MOST_SAVED_BYTES", 0)
        monkeypatch.setattr("npo_arena.engine.attention._QUERY_BLOCK", 16)
        monkeypatch.setattr("npo_arena.engine.log_probs._ROWS", 4)
    network = tiny.network(architecture, len(WORDS))
    for weight in network.parameters():
        weight.copy_(weight.bfloat16())
    name = tiny.save(tmp_path, words=WORDS, model=network)
    agent = adapted(name, precision, ("q_proj", "k_proj", "down_proj", "lm_head"), think=think, mode=mode)
    turns = played(agent)
    ours = compute_gradient(agent, gradient.build_replies(agent.decoder, turns, 2.0), pass_tokens)
    agent.adapter.save(tmp_path / "adapter")
    plain = PeftModel.from_pretrained(network, tmp_path / "adapter", is_trainable=True).eval()
    draws = sum(len(choice.sampled.log_probs) for _, choice in turns)
    for decision, choice in turns:
        (-2.0 / draws * plain_log_prob(plain, decision, choice, mode)).backward()
    assert ours.norm() > 0.01
    assert (ours - flat_gradient(plain)).norm() / ours.norm() < tolerance


def test_over_three_turns_the_ids_trained_on_are_those_sampled(tmp_path):
    """Each turn is a chat of its own, so a template that rewrites earlier turns, as Qwen3's does, finds none."""
    rewriting = tiny.SWITCHES_THINK.replace("m.content", "m.content.split('</think>')[-1]")
    agent = adapted(tiny.save(tmp_path, words=tiny.tokenizer(template=rewriting, think_tokens=True)), think=6)
    agent.adapter.engine.score = asked = Mock(wraps=agent.adapter.engine.score)
    for decision in decisions("ConnectFour")[:6:2]:
        (choice,) = agent.act([decision])
        trace = agent.decoder.rebuild_tokens(decision, choice.action, choice.sampled)
        assert trace.action.prefix == asked.call_args.args[0][0].prefix
        assert [span.tokens for span in trace.spans] == [choice.sampled.reasoning_ids]


def test_a_forced_move_and_a_clipped_ratio_carry_no_gradient(tiny_model):
    agent, forced = adapted(tiny_model, think=3), arena.Decision("", "", ("[10 12]",), 0)
    assert gradient.build_replies(agent.decoder, [(forced, *agent.act([forced]))], 1.0) == []
    (reply, *_) = gradient.build_replies(agent.decoder, played(agent), 1.0)
    grown = replace(reply, old_log_probs=reply.sampled_log_probs - 0.5)
    assert not compute_gradient(agent, [grown]).any()
    assert compute_gradient(agent, [replace(grown, advantage=-1.0)]).any()


@pytest.mark.parametrize(("sampler_odds", "weight"), [(1.25, 0.8), (1 / 1.5, 1.5), (0.2, 2.0)])
def test_another_samplers_draws_are_weighted_by_their_capped_importance(tiny_model, sampler_odds, weight):
    agent = adapted(tiny_model, think=3)
    (reply, *_) = gradient.build_replies(agent.decoder, played(agent), 1.0)
    other = replace(reply, sampled_log_probs=reply.sampled_log_probs + torch.tensor(sampler_odds).log())
    expected = weight * compute_gradient(agent, [reply])
    torch.testing.assert_close(compute_gradient(agent, [other]), expected, atol=1e-4, rtol=1e-3)


def test_the_kl_term_has_the_gradient_of_its_formula_and_no_more(tiny_model):
    agent = adapted(tiny_model, think=0, mode="global")
    plain, turns = replace(agent, adapter=None), played(agent)[:1]
    of_the_log_prob = -compute_gradient(agent, gradient.build_replies(agent.decoder, turns, 1.0))
    loss = gradient.PolicyLoss(agent.decoder, gradient.build_replies(agent.decoder, turns, 0.0, 0.5), 0.2, 1024)
    loss.add_reference_log_probs(plain.decoder)
    draws, (decision, choice) = loss.compute_gradient(), turns[0]
    ratio = torch.tensor(plain.distribution([decision])[0][choice.action] / choice.probability)
    assert abs(ratio - 1) > 0.05
    found = flat_gradient(agent.adapter.engine.network)
    torch.testing.assert_close(found, 0.5 * (1 - ratio) * of_the_log_prob, atol=1e-4, rtol=1e-3)
    assert draws.reference_kl.item() == pytest.approx(float(ratio - 1 - ratio.log()), abs=1e-4)


def test_running_out_of_memory_makes_the_passes_smaller_for_good_and_keeps_the_gradient(tiny_model, monkeypatch):
    agent, compute, sizes = adapted(tiny_model, think=3), gradient.compute_log_probs, []
    replies = gradient.build_replies(agent.decoder, played(agent), 1.0)
    expected = compute_gradient(agent, replies)

    def short_of_memory(decoder, traces):
        sizes.append(len(traces))
        if len(traces) > 2 or sizes[-2:] == [2, 1]:  # Also after some of the gradient has been added.
            raise torch.OutOfMemoryError
        return compute(decoder, traces)

    monkeypatch.setattr(gradient, "compute_log_probs", short_of_memory)
    loss = gradient.PolicyLoss(agent.decoder, replies, 0.2, 1024)
    loss.compute_gradient()
    torch.testing.assert_close(flat_gradient(agent.adapter.engine.network), expected, atol=1e-5, rtol=1e-3)
    assert max(sizes) > 2
    sizes.clear()
    loss.compute_gradient()
    assert sum(sizes) == len(replies)


def test_a_step_is_cut_to_the_largest_norm_and_its_record_is_right(tiny_model):
    agent = adapted(tiny_model, think=4)
    (turn, *_), adapter = played(agent), agent.adapter
    norm = compute_gradient(agent, gradient.build_replies(agent.decoder, [turn], 1.0)).norm().item()
    before = torch.cat([weight.detach().flatten() for weight in adapter.parameters])
    loss = gradient.PolicyLoss(agent.decoder, gradient.build_replies(agent.decoder, [turn], 1.0), 0.2, 1024)
    record = Grpo(epochs=1, max_gradient_norm=0.01).update(adapter, torch.optim.SGD(adapter.parameters, 1.0), loss)
    step = torch.cat([weight.detach().flatten() for weight in adapter.parameters]) - before
    assert norm > 0.1
    assert step.norm().item() == pytest.approx(0.01, rel=1e-3)
    expected = {"gradient_norm": norm, "ratio": 1, "ratio_error": 0, "clip_fraction": 0, "kl": 0}
    assert {key: record[key] for key in expected} == pytest.approx(expected, abs=1e-4)


def test_entropy_kl_and_clip_fraction_are_those_of_plain_passes(tiny_model):
    agent, decision = adapted(tiny_model, think=0, mode="global"), decisions("Nim")[0]
    turns = [(each := replace(decision, seed=seed), *agent.act([each])) for seed in range(8)]
    (before,), adapter = agent.distribution([decision]), agent.adapter
    loss = gradient.PolicyLoss(agent.decoder, gradient.build_replies(agent.decoder, turns, 1.0), 0.2, 1024)
    optimizer, after = torch.optim.SGD(adapter.parameters, 0.1), []
    optimizer.register_step_pre_hook(
        lambda *_: after.append(
            reference.distributions(adapter.engine.network, tiny.tokenizer(), decision, TEMPERATURE)
        )
    )
    record = Grpo(epochs=2).update(adapter, optimizer, loss)
    ratios = torch.tensor([after[1]["global"][choice.action] / before[choice.action] for _, choice in turns])
    assert record["entropy"] == pytest.approx(
        torch.special.entr(torch.tensor([*before.values()])).sum().item(), abs=1e-4
    )
    assert record["kl"] == pytest.approx((ratios - 1 - ratios.log()).mean().item(), abs=1e-4)
    assert record["clip_fraction"] == ((ratios - 1).abs() > 0.2).sum() / 16 > 0


def test_the_cache_is_released_before_the_backward_pass(tiny_model):
    agent = adapted(tiny_model, think=3)
    replies, cache, held = gradient.build_replies(agent.decoder, played(agent), 1.0), agent.model.engine._cache, []
    assert cache._tables
    agent.adapter.parameters[0].register_hook(lambda _: held.append(len(cache._tables) + len(cache._hidden)))
    compute_gradient(agent, replies)
    assert set(held) == {0}


def test_a_trace_is_linear_in_its_reasoning(tiny_model):
    agent, decision = arena.load_agent(tiny_model, think=1500), decisions("Nim")[0]
    (choice,) = arena.load_agent(tiny_model, think=1).act([decision])
    trace = agent.decoder.rebuild_tokens(decision, choice.action, replace(choice.sampled, reasoning_ids=(7,) * 1500))
    assert repr(trace).count(",") < 3 * 1500


def test_what_qwen3_8b_saves_for_the_backward_pass_is_small_and_linear():
    """Fake tensors are on the meta device, but take autocast as real ones do."""
    sizes = {"hidden_size": 4096, "intermediate_size": 12288, "num_hidden_layers": 36, "num_key_value_heads": 8}
    saved = {}
    with FakeTensorMode(allow_non_fake_inputs=True):
        network = AutoModelForCausalLM.from_config(Qwen3Config(**sizes), dtype=torch.bfloat16).requires_grad_(False)
        precision.keep_sensitive_parts_in_float32(network)
        recompute.limit_saved_activations(network)
        network.model.layers[0].input_layernorm.requires_grad_(True)
        packed = ModelRunner(network.eval(), 151_936)
        for tokens in (1024, 2048):
            kept = {}

            def keep(tensor, kept=kept):
                storage = tensor.untyped_storage()
                return kept.setdefault(storage._cdata, (storage.nbytes(), tensor))

            with torch.autograd.graph.saved_tensors_hooks(keep, lambda packed: packed[1]):
                packed.score_with_gradients([Span((1,) * 16, (2,) * (tokens - 16))], [], 1.0)
            saved[tokens] = sum(size for size, _ in kept.values()) / 2**30
    assert 1 < saved[2048] <= 4
    assert saved[2048] <= 2.05 * saved[1024]


def test_a_prompt_longer_than_a_pass_is_still_computed_once(tiny_model):
    agent, tokens = adapted(tiny_model, think=3), []
    batch = [replace(decisions("Nim")[0], prompt="Take the last one. " * 60, seed=seed) for seed in range(6)]
    replies = gradient.build_replies(agent.decoder, list(zip(batch, agent.act(batch), strict=True)), 1.0)
    agent.adapter.engine._runner._body.embed_tokens.register_forward_hook(lambda *call: tokens.append(call[2].shape[1]))
    compute_gradient(agent, replies, pass_tokens=200)
    assert len(tokens) == 1
    assert tokens[0] > 400
