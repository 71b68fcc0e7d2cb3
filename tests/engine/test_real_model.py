from dataclasses import replace

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import npo_arena as arena
from support import reference
from support.scripted import decisions


@pytest.fixture(scope="module")
def agent(real_model):
    return arena.load_agent(f"hf:{real_model}", think=0, precision="float32")


@pytest.mark.parametrize("game", ["Nim", "2048", "Chess"])
def test_both_distributions_equal_a_plain_forward_pass(real_model, agent, game):
    network = AutoModelForCausalLM.from_pretrained(real_model, dtype=torch.float32)
    # The others share the last one's pass. The plain network takes a pass for each action, so few are kept.
    batch = [replace(each, legal_actions=each.legal_actions[-7:]) for each in decisions(game)[:4]]
    expected = reference.distributions(network, AutoTokenizer.from_pretrained(real_model), batch[1])
    assert agent.model.engine.tree_limit == 8192
    for mode in ("local", "global"):
        assert agent.distribution(batch, mode)[1] == pytest.approx(expected[mode], abs=1e-4)


@pytest.mark.parametrize("think", [0, 6])
def test_it_moves_legally_in_the_papers_games(agent, think):
    batch = [decisions(game)[0] for game in arena.games("paper6")]
    for decision, choice in zip(batch, arena.load_agent(agent.name, think=think).act(batch), strict=True):
        assert choice.action in decision.legal_actions
        assert bool(choice.sampled.reasoning_ids) == bool(think)


def test_core22_observations_leave_room_to_reason_in_2000_tokens(agent):
    for game in arena.games("core22"):
        longest = max((decision.observation for seed in range(3) for decision in decisions(game, seed)), key=len)
        assert len(agent.model.chat.prompt("Play to win.", longest, thinking=True)) < 1000, game
