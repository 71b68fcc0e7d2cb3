"""What bfloat16 costs a real model: the distance from float32's distribution, and the peak memory of play."""

import argparse
import resource
import time
from statistics import fmean

import workload

import npo_arena as arena

_GAMES = ("Nim", "TicTacToe", "ConnectFour", "Blackjack", "Othello", "2048")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM3-3B")
    name, prompt = f"hf:{parser.parse_args().model}", workload.PROMPTS["short"]

    # First, as a process has one peak. So many rows fill the KV cache.
    batch, began = next(workload.batches("ConnectFour", 64, prompt, 0)), time.perf_counter()
    arena.load_agent(name, think=160, precision="bfloat16").act(batch)
    seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(f"64 decisions with 160 reasoning tokens in bfloat16: {seconds:.0f} s, {peak / 1e9:.2f} GB")

    batch = [decision for game in _GAMES for decision in next(workload.batches(game, 6, prompt, 0))]
    rounded, exact = (
        arena.load_agent(name, think=0, precision=precision).distribution(batch)
        for precision in ("bfloat16", "float32")
    )
    distances = [sum(abs(a[key] - b[key]) for key in a) / 2 for a, b in zip(rounded, exact, strict=True)]
    print(f"Total variation over {len(batch)} decisions: mean {fmean(distances):.4f}, worst {max(distances):.4f}")


if __name__ == "__main__":
    main()
