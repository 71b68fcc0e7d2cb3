"""Seconds for the gradient of one GRPO group: the token tree beside padded, unshared sequences. Both checkpoint."""

import argparse
import random
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
import workload
from peft import LoraConfig, get_peft_model
from sides import PRECISION
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM

import npo_arena as arena
from npo_arena.decoding.decoder import Decoding
from npo_arena.engine import recompute
from npo_arena.engine.lora import Adapter
from npo_arena.trainers.grpo import Grpo
from npo_arena.trainers.policy_loss import PolicyLoss, Reply, build_replies

_GRPO, _PADDED_ROWS = Grpo(), 8
_ROWS = [("TicTacToe", "short", 0), ("Nim", "short", 300), ("Nim", "long", 64)]


def load_padded_model(name: str, adapter: Adapter) -> Any:
    """transformers and PEFT as they come, with the adapter's weights."""
    config = LoraConfig(r=_GRPO.rank, lora_alpha=_GRPO.alpha, target_modules=adapter.targets)
    model = get_peft_model(AutoModelForCausalLM.from_pretrained(name, dtype=getattr(torch, PRECISION)), config)
    model.load_state_dict(adapter.named_parameters, strict=False)
    model.activation_checkpointing_enable({"use_reentrant": False})
    return model.train().get_base_model()


def accumulate_padded_gradients(model: Any, replies: Sequence[Reply]) -> None:
    """The same loss, with each reply as a row of its own. Logits are made only where a token was drawn."""
    head = model.get_output_embeddings()
    for first in range(0, len(replies), _PADDED_ROWS):
        batch, loss = replies[first : first + _PADDED_ROWS], 0
        rows = [torch.tensor(reply.tokens.action.prefix + reply.tokens.action.forks[-1].path) for reply in batch]
        for row, reply in zip(
            model.model(pad_sequence(rows, batch_first=True), use_cache=False)[0], batch, strict=True
        ):
            spans, query, draws = reply.tokens
            log_probs = [
                head(row[len(span.prefix) - 1 : len(span.inputs)]).float().log_softmax(1)[range(len(ids)), ids]
                for span in spans
                if (ids := list(span.tokens))
            ]
            for fork, draw in zip(query.forks, draws, strict=True):
                logits = head.weight[list(fork.children)] @ row[len(query.prefix) + len(fork.path) - 1]
                log_probs.append(logits.float().log_softmax(0)[draw.taken, None])
            ratio = (torch.cat(log_probs) - reply.sampled_log_probs).exp()
            clipped = ratio.clamp(1 - _GRPO.clip, 1 + _GRPO.clip)
            loss -= torch.minimum(ratio * reply.advantage, clipped * reply.advantage).sum()
        loss.backward()


def play_group(agent: Any, game: str, prompt: str) -> list[Reply]:
    """Eight episodes on one board against random play, all in step."""
    live, draws, replies = {number: arena.make(game).new(0) for number in range(8)}, random.Random(0), []
    while live:
        batch = [arena.Decision(prompt, s.observe(0), s.legal_actions(), draws.getrandbits(31)) for s in live.values()]
        for (number, state), decision, choice in zip(live.items(), batch, agent.act(batch), strict=True):
            replies += build_replies(agent.decoder, [(decision, choice)], number - 3.5)
            state.apply(choice.action)
            while state.player == 1:
                state.apply(draws.choice(state.legal_actions()))
        live = {number: state for number, state in live.items() if state.player is not None}
    return replies


def collect_gradient(network: Any) -> torch.Tensor:
    gradient = torch.cat([weight.grad.flatten() for weight in network.parameters() if weight.requires_grad])
    network.zero_grad()
    return gradient


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    name = parser.parse_args().model
    recompute._MOST_SAVED_BYTES = 0  # Otherwise a small pass would not be checkpointed.
    agent = arena.load_agent(f"hf:{name}", precision=PRECISION)
    adapter = Adapter.create(agent.model, _GRPO.rank, _GRPO.alpha, None, 0)
    agent.model.chat.end_ids, padded = frozenset(), load_padded_model(name, adapter)  # It reasons to the limit.
    print("| Game | Prompt | Reasoning | Replies | Token tree, s | Padded, s | Ratio | Gradients differ by |")
    print("|---" * 8 + "|")
    for game, prompt, think in _ROWS:
        student = replace(agent, adapter=adapter, decoding=Decoding(think=think))
        replies, began = play_group(student, game, workload.PROMPTS[prompt]), time.perf_counter()
        PolicyLoss(student.decoder, replies, _GRPO.clip, _GRPO.pass_tokens).compute_gradient()
        ours = time.perf_counter() - began
        accumulate_padded_gradients(padded, replies)
        theirs = time.perf_counter() - began - ours
        found, expected = collect_gradient(adapter.engine.network), collect_gradient(padded)
        figures = (
            f"{ours:.1f} | {theirs:.1f} | {theirs / ours:.2f}x | {(found - expected).norm() / expected.norm():.0e}"
        )
        print(f"| {game} | {prompt} | {think} | {len(replies)} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
