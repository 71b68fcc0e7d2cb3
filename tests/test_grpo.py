from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch
from peft import PeftModel

import npo_arena as arena
from npo_arena.agents.language_model import ModelAgent
from npo_arena.models.lora import Adapter
from npo_arena.trainers import gradient
from npo_arena.trainers.grpo import advantages
from support import reference, tiny
from support.scripted import Dial, decisions

both_modes = pytest.mark.parametrize("mode", ["local", "global"])


def adapted(name, **decoding):
    """An agent with an adapter that already changes its play."""
    agent = arena.load_agent(name, temperature=0.6, **decoding)
    adapter, noise = Adapter.fresh(agent.model, 4, 8, None, 0), torch.Generator().manual_seed(0)
    for weight in adapter.parameters:
        weight.data.normal_(0, 0.1, generator=noise)
    return replace(agent, adapter=adapter)


def played(agent):
    batch = decisions("Nim", 1)[:3] + decisions("TicTacToe", 1)[-2:]
    return list(zip(batch, agent.act(batch), strict=True))


def taken_gradient(agent):
    found = torch.cat([weight.grad.flatten() for weight in agent.adapter.parameters])
    for weight in agent.adapter.parameters:
        weight.grad = None
    return found


@both_modes
@pytest.mark.parametrize("think", [0, 5])
@pytest.mark.parametrize("architecture", ["llama", "mistral"])  # The tree, and the plain path.
def test_every_ratio_is_one_before_an_update(architecture, think, mode, tmp_path):
    words = tiny.tokenizer(template=tiny.SWITCHES_THINK, think_tokens=True)
    agent = adapted(tiny.save(tmp_path, architecture, words), think=think, mode=mode)
    replies = gradient.replies(agent.decoder, played(agent), 1.0)
    again = gradient.log_probs(agent.decoder, [reply.trace for reply in replies])
    assert len(replies) >= 4
    assert [each.tolist() for each in again] == [pytest.approx(reply.sampled_log_probs, abs=1e-4) for reply in replies]


@both_modes
@pytest.mark.parametrize("pass_tokens", [1, 10_000])
def test_the_gradient_is_that_of_plain_forward_passes_one_reply_at_a_time(tiny_model, mode, pass_tokens):
    agent, words = adapted(tiny_model, think=0, mode=mode), tiny.tokenizer()
    turns = played(agent)
    gradient.accumulate(agent.decoder, gradient.replies(agent.decoder, turns, 2.0), 0.2, pass_tokens)
    ours, draws = taken_gradient(agent), sum(len(choice.sampled.log_probs) for _, choice in turns)
    for decision, choice in turns:
        spellings = [words.encode(action) for action in decision.legal_actions]
        found = reference.action_log_probs(
            agent.adapter.engine.model, reference.prompt_ids(words, decision), spellings, 0.6
        )
        (-2.0 / draws * found[mode][decision.legal_actions.index(choice.action)]).backward()
    assert ours.norm() > 0.01
    torch.testing.assert_close(ours, taken_gradient(agent), atol=1e-4, rtol=1e-3)


def test_over_three_turns_the_ids_trained_on_are_those_sampled(tmp_path):
    """Each turn is a chat of its own, so a template that rewrites earlier turns, as Qwen3's does, finds none."""
    rewriting = tiny.SWITCHES_THINK.replace("m.content", "m.content.split('</think>')[-1]")
    agent = adapted(tiny.save(tmp_path, words=tiny.tokenizer(template=rewriting, think_tokens=True)), think=6)
    agent.adapter.engine.score = asked = Mock(wraps=agent.adapter.engine.score)
    for decision in decisions("ConnectFour")[:6:2]:
        (choice,) = agent.act([decision])
        trace = agent.decoder.trace(decision, choice.action, choice.sampled)
        assert trace.action.prefix == asked.call_args.args[0][0].prefix
        assert tuple(fork.children[0] for fork in trace.reasoning.forks) == choice.sampled.reasoning_ids


def test_a_group_is_one_board_under_eight_sampling_streams(tiny_model, monkeypatch):
    seen, act = [], ModelAgent.act
    monkeypatch.setattr(
        ModelAgent, "act", lambda agent, batch: (agent.adapter and seen.append(batch)) or act(agent, batch)
    )
    arena.train(Dial(), methods="grpo", agent=tiny_model, budget=8, boards=1, think=0, report=False)
    assert (len({each.observation for each in seen[0]}), len({each.seed for each in seen[0]})) == (1, 8)


def test_a_forced_move_and_a_clipped_ratio_carry_no_gradient(tiny_model):
    agent, forced = adapted(tiny_model, think=3), arena.Decision("", "", ("[10 12]",), 0)
    assert gradient.replies(agent.decoder, [(forced, *agent.act([forced]))], 1.0) == []
    (reply, *_) = gradient.replies(agent.decoder, played(agent), 1.0)
    grown = reply._replace(sampled_log_probs=tuple(value - 0.5 for value in reply.sampled_log_probs))
    gradient.accumulate(agent.decoder, [grown], 0.2, 1024)
    assert not taken_gradient(agent).any()
    gradient.accumulate(agent.decoder, [grown._replace(weight=-1.0)], 0.2, 1024)
    assert taken_gradient(agent).any()


@pytest.mark.parametrize(
    ("scores", "expected"),
    [([1, -1, 1, -1], [0, 0, 0, 0]), ([0.1] * 6, [0] * 6), ([1, 0, -1, 0], [2**0.5, 0, -(2**0.5), 0])],
)
def test_an_advantage_compares_a_seat_with_itself(scores, expected):
    episodes = [
        SimpleNamespace(score=score, start=SimpleNamespace(seat=place % 2)) for place, score in enumerate(scores)
    ]
    assert advantages(episodes) == pytest.approx(expected)


def test_the_kl_term_has_the_gradient_of_its_formula_and_no_more(tiny_model):
    agent, plain = (
        adapted(tiny_model, think=0, mode="global"),
        arena.load_agent(tiny_model, think=0, mode="global", temperature=0.6),
    )
    turns = played(agent)[:1]
    (decision, choice), replies = turns[0], gradient.replies(agent.decoder, turns, 1.0)
    gradient.accumulate(agent.decoder, replies, 0.2, 1024)
    of_the_log_prob = -taken_gradient(agent)
    replies = gradient.anchored(plain.decoder, gradient.replies(agent.decoder, turns, 0.0, 0.5), 1024)
    gradient.accumulate(agent.decoder, replies, 0.2, 1024)
    ratio = plain.distribution([decision])[0][choice.action] / choice.probability
    assert abs(ratio - 1) > 0.05
    torch.testing.assert_close(taken_gradient(agent), 0.5 * (1 - ratio) * of_the_log_prob, atol=1e-4, rtol=1e-3)


def test_peft_alone_loads_the_adapter(tiny_model):
    results = arena.train(
        "Nim", methods="grpo", agent=tiny_model, budget=16, boards=1, think=0, grpo={"learning_rate": 0.02, "kl": 0.1}
    )
    folder, decision = results.folder / "Nim" / "grpo", decisions("Nim")[0]
    agent = arena.load_agent(folder)
    expected = reference.distributions(
        PeftModel.from_pretrained(tiny.network(), folder), tiny.tokenizer(), replace(decision, prompt=agent.prompt)
    )
    assert agent.distribution([decision])[0] == pytest.approx(expected["local"], abs=1e-4)
    assert replace(agent, adapter=None).distribution([decision])[0] != pytest.approx(expected["local"], abs=1e-2)


def test_it_learns_and_its_folder_plays_as_the_table_says(tiny_model):
    options = {"budget": 240, "boards": 40, "think": 0, "grpo": {"learning_rate": 0.01}}
    trained = arena.train(Dial(), methods="grpo", agent=tiny_model, **options)
    assert trained.rows[1].verdict == "better"
    group = [episode for episode in arena.episodes(trained.folder) if episode["split"] == "train"][:8]
    assert len({episode["board"] for episode in group}) == 1
    assert [episode["sample"] for episode in group] == list(range(8))
    assert len({episode["score"] for episode in group}) > 1
    again = arena.bench(Dial(), [tiny_model, trained.folder / "Dial" / "grpo"], boards=40)
    assert [row.mean for row in again.rows] == [row.mean for row in trained.rows]


def test_the_opponent_stays_frozen_while_the_student_changes(tiny_model):
    results = arena.train(
        "Nim", methods="grpo", agent=tiny_model, budget=32, boards=6, think=0, grpo={"learning_rate": 0.05}
    )
    untrained, moved = arena.load_agent(tiny_model, think=0), {True: [], False: []}
    for episode in arena.episodes(results.folder, turns=True):
        state = arena.make("Nim").new(episode["board"])
        for turn in episode["turns"]:
            decision = arena.Decision(episode["prompts"]["player"], turn["observation"], state.legal_actions(), 0)
            moved[turn["by_learner"]].append(
                abs(untrained.distribution([decision])[0][turn["action"]] - turn["probability"])
            )
            state.apply(turn["action"])
    assert max(moved[False]) < 1e-4 < 0.05 < max(moved[True])
