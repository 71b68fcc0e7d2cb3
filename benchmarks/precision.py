"""What each precision costs a real model: its distance from float32, its loading and its memory."""

import argparse
import gc
import resource
import time
from statistics import fmean

import sides
import torch
import workload
from transformers import AutoModelForCausalLM

import npo_arena as arena
from npo_arena.decoding.decoder import Decoding, TrieDecoder
from npo_arena.engine.engine import Engine

_GAMES = ("Nim", "TicTacToe", "ConnectFour", "Minesweeper", "Set", "2048")


def measure_memory(model: str, precision: str) -> None:
    batch, began = next(workload.batches("ConnectFour", 64, workload.PROMPTS["short"], 0)), time.perf_counter()
    arena.load_agent(f"hf:{model}", think=160, precision=precision).act(batch)  # So many rows fill the KV cache.
    seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(f"64 decisions with 160 reasoning tokens in {precision}: {seconds:.0f} s, {peak / 1e9:.2f} GB")


def compute_exact(model: str, batch: workload.Batch) -> list[dict[str, float]]:
    """In float32, on transformers' own products and norms. The tests compare this with plain forward passes."""
    network, chat = AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32), sides.load_chat(model)
    engine = Engine.from_network(network.requires_grad_(False), chat.vocabulary)
    return TrieDecoder(engine, chat, Decoding(think=0)).distribution(batch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("precisions", nargs="+", choices=("float32", "bfloat16", "int8"))
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM3-3B")
    parser.add_argument("--decisions", type=int, default=6, help="Of each of six games.")
    parser.add_argument("--memory", action="store_true", help="First the peak memory of play, in the first precision.")
    options = parser.parse_args()
    if options.memory:  # A process has one peak.
        measure_memory(options.model, options.precisions[0])
    streams = (workload.batches(game, options.decisions, workload.PROMPTS["short"], 0) for game in _GAMES)
    batch = [decision for stream in streams for decision in next(stream)]
    exact = compute_exact(options.model, batch)
    for precision in options.precisions:
        gc.collect()
        began = time.perf_counter()
        agent = arena.load_agent(f"hf:{options.model}", think=0, precision=precision)
        loading, found = time.perf_counter() - began, agent.distribution(batch)
        del agent
        distances = workload.compute_total_variations(found, exact)
        figures = f"mean {fmean(distances):.2g}, worst {max(distances):.2g}; loaded in {loading:.0f} s"
        print(f"{precision}, total variation over {len(batch)} decisions: {figures}", flush=True)


if __name__ == "__main__":
    main()
