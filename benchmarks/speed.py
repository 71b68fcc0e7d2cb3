"""The engine beside its peers, on the same decisions and weights."""

import argparse
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from itertools import islice, repeat
from statistics import geometric_mean
from typing import Any, NamedTuple

import episodes
import overheads
import peers
import sides
import torch
import workload
from sides import ENGINE, INT8, QUANTIZED_PEER

import npo_arena as arena

SMALL, LARGE = "HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM3-3B"
_TEACHER_READS, _TEACHER_WRITES = 7680, 500  # The small model's context is 8,192.
_SLOTS, _LARGE_SLOTS = 24, (8, 1024)  # llama-server's, and for the large model the tokens of each.
_MOST_FOR_GENERATE = 48  # Decisions of a batch. It takes 24 at a time, so more would not change its rate.

type Sides = dict[str, peers.Side]
type Rates = dict[str, float]


class Row(NamedTuple):
    game: str
    prompt: str
    live: int
    think: int
    batches: int = 1


GRIDS = {
    "decisions": [
        Row("Chess", "short", 1, 0, 12),
        Row("Nim", "long", 1, 0, 30),
        Row("Mastermind", "short", 24, 0),
        Row("2048", "short", 24, 0, 2),
        Row("Minesweeper", "long", 24, 0),
        Row("ConnectFour", "short", 200, 0),
        Row("TicTacToe", "long", 200, 0),
    ],
    "reasoning": [
        Row("Set", "short", 1, 300, 2),
        Row("ConnectFour", "long", 24, 64),
        Row("Nim", "short", 24, 300),
    ],
    "large": [Row("TicTacToe", "short", 1, 300), Row("ConnectFour", "short", 1, 64), Row("Nim", "short", 8, 64)],
}


def timed[Result](work: Callable[..., Result], *arguments: Any) -> tuple[float, Result]:
    began = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - began, result


def time_decisions(row: Row, running: Sides, seed: int) -> Rates:
    """Decisions a second. Sides take turns, so a busy moment slows all."""
    stream = workload.batches(row.game, row.live, workload.PROMPTS[row.prompt], seed)
    warm, seconds, counts = next(stream), Counter(), Counter()
    for side in running.values():  # Every cache holds the prompt first, and llama-server has one for each slot.
        has_slots = row.think and isinstance(side, peers.LlamaServer)
        side.act(warm[: _SLOTS if has_slots else 2], min(row.think, 2))
        peers.settle(side)
    for batch in islice(stream, row.batches):
        for name, side in running.items():
            part = batch[:_MOST_FOR_GENERATE] if isinstance(side, peers.Generate) else batch
            taken, actions = timed(side.act, part, row.think)
            if any(action not in each.legal_actions for each, action in zip(part, actions, strict=True)):
                raise SystemExit(f"{name} made an illegal move.")
            peers.settle(side)
            seconds[name] += taken
            counts[name] += len(part)
    return {name: counts[name] / seconds[name] for name in running}


def time_teacher(running: Sides, seed: int) -> Rates:
    """Calls a second, with nothing cached."""
    chat, rates = sides.load_chat(SMALL), {}
    prompt = chat.prompt(None, workload.build_teacher_prompt(seed), thinking=False)
    prompt = prompt[: _TEACHER_READS - 512] + prompt[-512:]
    for name, side in running.items():
        taken, written = timed(side.write, prompt, _TEACHER_WRITES)
        if (len(prompt), len(written)) != (_TEACHER_READS, _TEACHER_WRITES):
            raise SystemExit(f"{name} read {len(prompt)} tokens and wrote {len(written)}.")
        peers.settle(side)
        rates[name] = 1 / taken
    return rates


def compare_rates(rates: Rates) -> dict[str, float]:
    """The ratios that have a target. An 8-bit peer is compared only with the engine's int8."""
    exact = [rate for name, rate in rates.items() if name not in (ENGINE, INT8, QUANTIZED_PEER)]
    pairs = {
        "Engine over the fastest peer": (ENGINE, exact),
        "int8 over vLLM's fastest": (INT8, [rate for name, rate in rates.items() if name.startswith("vLLM")]),
        "int8 over Q8_0": (INT8, [rate for name, rate in rates.items() if name == QUANTIZED_PEER]),
    }
    return {label: rates[ours] / max(theirs) for label, (ours, theirs) in pairs.items() if theirs}


def print_table(title: str, rows: dict[str, Rates]) -> None:
    ratios = {label: compare_rates(rates) for label, rates in rows.items()}
    sides_run, compared = (list(next(iter(each.values()))) for each in (rows, ratios))
    print(f"\n| {' | '.join([title, *sides_run, *compared])} |\n{'|---' * (1 + len(sides_run) + len(compared))}|")
    for label, rates in rows.items():
        cells = [*(f"{rate:.3g}" for rate in rates.values()), *(f"{ratio:.2f}x" for ratio in ratios[label].values())]
        print(f"| {label} | {' | '.join(cells)} |")
    means = [f"{geometric_mean(each[name] for each in ratios.values()):.2f}x" for name in compared]
    print(f"| Geometric mean |{' |' * len(sides_run)} {' | '.join(means)} |", flush=True)


def run_grid(rows: Sequence[Row], running: Sides, seed: int) -> dict[str, Rates]:
    found = {}
    for row in rows:
        label = ", ".join(map(str, row[:4]))
        found[label] = rates = time_decisions(row, running, seed)
        print(label, {name: round(rate, 4) for name, rate in rates.items()}, file=sys.stderr, flush=True)
    return found


def global_distribution(agent: Any) -> None:
    state = arena.make("Mastermind").new(0)
    decision = arena.Decision(workload.PROMPTS["short"], state.observe(0), state.legal_actions()[:200], 0)
    model = agent.model
    model.engine.invalidate_cache()
    ours, (found,) = timed(agent.distribution, [decision], "global")
    prompt = model.chat.prompt(decision.prompt, decision.observation, thinking=False)

    @torch.inference_mode()
    def forced(action: str) -> torch.Tensor:
        ids = torch.tensor([prompt + (spelt := model.chat.spell(action))], device=model.engine.network.device)
        logits = model.engine.network(ids[:, :-1], logits_to_keep=len(spelt), use_cache=False).logits[0]
        return logits.log_softmax(1)[range(len(spelt)), spelt].sum()

    theirs, expected = timed(lambda: torch.stack([forced(action) for action in found]).softmax(0).tolist())
    error = max(abs(mine - plain) for mine, plain in zip(found.values(), expected, strict=True))
    print(f"\nGlobal, {len(found)} actions: {ours:.2f} s, {theirs / ours:.1f}x a pass for each; error {error:.0e}")


def run_small_model(parts: list[str], options: argparse.Namespace) -> None:
    with ExitStack() as stack:
        starts = sides.list_sides(SMALL, options, _SLOTS, 4096)
        running = {name: stack.enter_context(start()) for name, start in starts.items()}
        for part in parts:
            if part in GRIDS:
                print_table("Game, prompt, live, reasoning", run_grid(GRIDS[part], running, options.seed))
            elif part == "teacher":
                starts = sides.list_sides(SMALL, options, 1, 8192)  # llama-server needs a longer slot.
                longer = {name: stack.enter_context(start()) for name, start in starts.items() if "llama" in name}
                print_table("A teacher's calls", {"Small model": time_teacher(running | longer, options.seed)})
            elif part == "episodes":
                others = {name: side for name, side in running.items() if name not in (ENGINE, INT8, QUANTIZED_PEER)}
                episodes.compare(running[ENGINE].agent, others)
            else:
                global_distribution(running[ENGINE].agent)


def run_large_model(options: argparse.Namespace) -> None:
    """The memory holds one side at a time. Each has a process of its own, since malloc keeps what an engine frees."""
    found = defaultdict(dict)
    names = [name for name in sides.list_sides(LARGE, options, *_LARGE_SLOTS) if name != "generate"]
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for rows in pool.map(time_large_side, names, repeat(options)):
            for label, rates in rows.items():
                found[label] |= rates
    print_table("SmolLM3-3B: game, prompt, live, reasoning", found)


def time_large_side(name: str, options: argparse.Namespace) -> dict[str, Rates]:
    with sides.list_sides(LARGE, options, *_LARGE_SLOTS)[name]() as side:
        return run_grid(GRIDS["large"], {name: side}, options.seed)


def main() -> None:
    on_small = ["decisions", "reasoning", "teacher", "episodes", "global"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=[*on_small, "large", "overheads"], help="All of them by default.")
    parser.add_argument("--seed", type=int, default=0)
    sides.add_options(parser)
    options = parser.parse_args()
    parts = options.parts or [*on_small, "large", "overheads"]
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads, {sides.PRECISION}. Rates are for a second.")
    if small_parts := [part for part in parts if part in on_small]:
        run_small_model(small_parts, options)
    if "large" in parts:
        run_large_model(options)
    if "overheads" in parts:
        overheads.report(SMALL)


if __name__ == "__main__":
    main()
