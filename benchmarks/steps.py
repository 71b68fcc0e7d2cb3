"""The cost of a step with its observation and legal set, beside a raw TextArena step with its observation.

TextArena is timed on moves of the same random play, replayed on a copy of the raw game that each state holds.
"""

import argparse
import copy
import random
from statistics import median
from time import perf_counter

import npo_arena as arena
from npo_arena.envs.chance import drawing_from
from npo_arena.envs.muting import unmute


def microseconds(name: str, moves: int) -> tuple[float, float]:
    game, draws = arena.make(name), random.Random(0)
    ours = theirs = 0.0
    timed = seed = 0
    while timed < moves:
        state, seed = game.new(seed), seed + 1
        while state.player is not None:
            action = draws.choice(state.known_actions())
            raw, spare = copy.deepcopy(state._env), random.Random(0)
            unmute(raw)
            state = state.clone()  # So that both start from a fresh copy, equally warm.
            began = perf_counter()
            state.apply(action)
            state.observe(state.player or 0)
            state.legal_actions()
            own = perf_counter() - began
            with drawing_from(spare):
                began = perf_counter()
                raw.step(action)
                raw.get_observation()
                peer = perf_counter() - began
            if not raw.state.error_count:  # Such as a mine: TextArena's refusal is not a step.
                ours, theirs, timed = ours + own, theirs + peer, timed + 1
    return 1e6 * ours / timed, 1e6 * theirs / timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=arena.games("core22"))
    parser.add_argument("--moves", type=int, default=500)
    options = parser.parse_args()
    print(f"{'Game':<27}{'Here, µs':>10}{'Raw, µs':>10}{'Ratio':>8}")
    ratios = []
    for name in options.games:
        ours, theirs = microseconds(name, options.moves)
        ratios.append(ours / theirs)
        print(f"{name:<27}{ours:>10.0f}{theirs:>10.0f}{ratios[-1]:>8.2f}", flush=True)
    print(f"Median ratio: {median(ratios):.2f}")


if __name__ == "__main__":
    main()
