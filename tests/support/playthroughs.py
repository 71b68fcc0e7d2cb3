"""Recorded games. To record one: `./run python tests/support/playthroughs.py GAME...`."""

import random
import sys
from pathlib import Path

import npo_arena as arena
from npo_arena.core.seeds import fingerprint

FOLDER = Path(__file__).parents[1] / "games" / "playthroughs"


def playthrough(name):
    """For two seeds: a hash of all that the movers saw, the moves, and the end."""
    game = arena.make(name)
    parts = [f"{name}, version {game.version}", game.new(0).observe(0)]
    for seed in (0, 1234):
        state, draws, seen, moves = game.new(seed), random.Random(seed), [], []
        while state.player is not None:
            seen.append((state.player, state.observe(state.player), state.legal_actions()))
            moves.append(draws.choice(state.known_actions()))
            state.apply(moves[-1])
        digest = fingerprint(seen, state.scores(), state.metrics())[:16]
        ending = state.observe(0).partition("\n\n")[2]
        parts.append(f"Seed {seed}, {digest}\n{' '.join(moves)}\n{ending}\n{state.scores()} {state.metrics()}")
    return "\n\n".join(parts) + "\n"


def recorded(name):
    return (FOLDER / f"{name}.txt").read_text(encoding="utf-8")


if __name__ == "__main__":
    for each in sys.argv[1:]:
        (FOLDER / f"{each}.txt").write_text(playthrough(each), encoding="utf-8")
