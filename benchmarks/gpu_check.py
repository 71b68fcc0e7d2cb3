"""The engine and GRPO on a randomly initialised model of Qwen3-8B's shape, in bfloat16. Nothing is downloaded.

It compares the engine with a plain float32 pass, times it beside `generate`, and takes a GRPO step on long replies.
It exits with 1 if a figure is past its limit.
"""

import argparse
import resource
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from statistics import fmean
from typing import Any, NamedTuple

import peers
import random_model
import torch
import workload

from npo_arena.decoding.chat import ChatFormat
from npo_arena.decoding.decoder import Decoding, TrieDecoder
from npo_arena.engine.engine import Engine
from npo_arena.engine.load import LocalModel
from npo_arena.engine.lora import Adapter
from npo_arena.trainers.grpo import Grpo
from npo_arena.trainers.policy_loss import PolicyLoss, build_replies

_MOST_VARIATION, _MOST_RATIO_ERROR = 0.015, 0.02
_REPLIES = 4


class Size(NamedTuple):
    """The size of the network and of the work that it is given."""

    shape: dict[str, int]
    live: int  # Decisions in a timed batch.
    think: int  # Reasoning tokens in the timed batches that have any.
    reply: int  # Reasoning tokens in a reply that GRPO learns from.


SIZES = {"8b": Size(random_model.QWEN3_8B, 24, 128, 2048), "small": Size(random_model.SMALL, 4, 8, 300)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, default="8b", help="small is for a CPU")
    options = parser.parse_args()
    if options.size == "8b" and not torch.cuda.is_available():
        parser.error("No CUDA device was found. --size small runs on a CPU.")
    size, device = SIZES[options.size], "cuda" if torch.cuda.is_available() else "cpu"
    print(f"{torch.cuda.get_device_name() if device == 'cuda' else 'CPU'}, torch {torch.__version__}")
    network, chat = random_model.build_network(size.shape, device), random_model.build_chat(size.shape["vocab_size"])

    # The engine adapts the network to itself, so transformers goes first.
    compared = [each for game in ("Nim", "ConnectFour") for each in next(workload.batches(game, 4, "Play well.", 0))]
    expected = compute_plain_distributions(network, chat, compared)
    theirs = time_generate(network, chat, size)
    plain_error = measure_plain_ratio_error(network, chat, size.reply)
    print(f"Mean |ratio - 1| between transformers' own generate and forward pass: {plain_error:.4f}")
    model = LocalModel("random", "", "bfloat16", Engine.from_network(network, chat.vocabulary), chat)
    if not model.engine.tree_limit:
        raise SystemExit("Failed: the engine refused this model, and would use the slow fallback.")
    found = TrieDecoder(model.engine, chat, Decoding(think=0)).distribution(compared)
    variation = fmean(workload.compute_total_variations(found, expected))
    print(f"Mean total variation from a plain float32 pass: {variation:.4f} (limit {_MOST_VARIATION})")
    with peak_memory("play"):
        for think, rate in theirs.items():
            ours = measure_rate(TrieDecoder(model.engine, chat, Decoding(think=think)).act, size.live)
            print(f"Decisions a second, {think} reasoning tokens: {ours:.1f}; generate {rate:.1f}; {ours / rate:.2f}x")
    ratio_error = take_grpo_step(model, size.reply)
    if not (variation <= _MOST_VARIATION and ratio_error <= _MOST_RATIO_ERROR):
        raise SystemExit("Failed: a figure is past its limit.")
    print("Passed.")


@torch.no_grad()
def compute_plain_distributions(network: Any, chat: ChatFormat, decisions: workload.Batch) -> list[dict[str, float]]:
    """The local distribution from a whole forward pass for each action."""
    found = []
    with random_model.in_float32(network):
        for decision in decisions:
            prompt = chat.prompt(decision.prompt, decision.observation, thinking=False)
            spellings = {action: chat.spell(action) for action in decision.legal_actions}
            found.append(dict.fromkeys(spellings, 1.0))
            for action, ids in spellings.items():
                tokens = torch.tensor([prompt + ids[:-1]], device=network.device)
                for depth, logits in enumerate(network(tokens, logits_to_keep=len(ids), use_cache=False).logits[0]):
                    allowed = sorted({other[depth] for other in spellings.values() if other[:depth] == ids[:depth]})
                    found[-1][action] *= float(logits[allowed].softmax(0)[allowed.index(ids[depth])])
    return found


def time_generate(network: Any, chat: ChatFormat, size: Size) -> dict[int, float]:
    """By reasoning tokens, its best rate: with or without a cached opening, and with or without cuDNN's attention."""
    rates = {0: 0.0, size.think: 0.0}
    for uses_cudnn in (True, False) if network.device.type == "cuda" else (False,):
        torch.backends.cuda.enable_cudnn_sdp(uses_cudnn)
        for peer in (peers.Generate(network, chat, cached) for cached in (False, True)):
            for think in rates:
                rate = measure_rate(lambda batch, peer=peer, think=think: peer.act(batch, think), size.live)
                rates[think] = max(rates[think], rate)
    return rates


@torch.no_grad()
def measure_plain_ratio_error(network: Any, chat: ChatFormat, reply_tokens: int) -> float:
    """What rounding alone does to the ratio: the GRPO step's prompt and lengths, with nothing of the engine."""
    decision = build_grpo_decisions()[0]
    prompt = chat.prompt(decision.prompt, decision.observation, thinking=True)
    prompts = torch.tensor([prompt] * _REPLIES, device=network.device)
    options = peers.SAMPLING | {"max_new_tokens": reply_tokens, "output_logits": True}
    output, errors = network.generate(prompts, attention_mask=torch.ones_like(prompts), **options), []
    for row, ids in enumerate(output.sequences):
        sampled = torch.stack([step[row] for step in output.logits])  # [token, vocabulary]
        again = network(ids[None, :-1], logits_to_keep=reply_tokens, use_cache=False).logits[0].float()
        log_ratios = (again.log_softmax(1) - sampled.log_softmax(1)).gather(1, ids[-reply_tokens:, None])
        errors.append(float(log_ratios.expm1().abs().mean()))
    return fmean(errors)


def build_grpo_decisions() -> workload.Batch:
    first = next(workload.batches("ConnectFour", 1, "Play well.", 0))[0]
    return [replace(first, seed=seed) for seed in range(_REPLIES)]


def measure_rate(act: Callable[[workload.Batch], object], live: int) -> float:
    """Decisions a second over two batches of ConnectFour, after one that warms up."""
    warm, *timed = islice(workload.batches("ConnectFour", live, workload.PROMPTS["short"], 0), 3)
    act(warm)
    began = time.perf_counter()
    for batch in timed:
        act(batch)
    return live * len(timed) / (time.perf_counter() - began)


def take_grpo_step(model: LocalModel, reply_tokens: int) -> float:
    """Sample four long replies and learn from them. Returns the mean |ratio - 1| before the step."""
    grpo = Grpo(epochs=1)
    adapter = Adapter.create(model, grpo.rank, grpo.alpha, grpo.targets, seed=0)
    decoder, before = TrieDecoder(adapter.engine, model.chat, Decoding(think=reply_tokens)), adapter.fingerprint()
    decisions = build_grpo_decisions()
    turns = list(zip(decisions, decoder.act(decisions), strict=True))
    replies = [reply for place, turn in enumerate(turns) for reply in build_replies(decoder, [turn], place - 1.5)]
    loss = PolicyLoss(decoder, replies, grpo.clip, grpo.pass_tokens)
    with peak_memory("the step"):
        began = time.perf_counter()
        record = grpo.update(adapter, torch.optim.AdamW(adapter.parameters, grpo.learning_rate, weight_decay=0), loss)
        lengths = [len(choice.sampled.reasoning_ids) for _, choice in turns]
        print(f"A GRPO step on replies of {lengths} tokens: {time.perf_counter() - began:.1f} s")
        print(f"Mean |ratio - 1| before it: {record['ratio_error']:.4f} (limit {_MOST_RATIO_ERROR})")
    if adapter.fingerprint() == before:
        raise SystemExit("Failed: the step did not change the adapter.")
    return record["ratio_error"]


@contextmanager
def peak_memory(during: str) -> Iterator[None]:
    if not torch.cuda.is_available():
        yield
        print(f"Peak memory up to the end of {during}: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MiB")
        return
    torch.cuda.reset_peak_memory_stats()
    held = torch.cuda.memory_allocated()
    yield
    print(f"Peak memory in {during}: {torch.cuda.max_memory_allocated() / 2**30:.1f} GiB, from {held / 2**30:.1f}")


if __name__ == "__main__":
    main()
