"""A game around one of TextArena's. Try it: `./run npo-arena check envs/short_nim.py`."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import xor
from typing import Any

import npo_arena as arena


class ShortNim(arena.TextArenaGame):
    name = "ShortNim"
    engine = "Nim:NimEnv"
    players = 2
    information = "perfect"

    piles: tuple[int, ...] = (13,)  # A field is passed to TextArena's constructor.

    def rules(self) -> str:
        return "Take 1 to 3 objects from a pile. Whoever takes the last object wins. Write [pile count]."

    def position(self, env: Any, player: int) -> str:
        return "\n".join(f"Pile {pile}: {size}" for pile, size in enumerate(env.state.game_state["piles"]))

    def moves(self, env: Any) -> Iterable[str]:
        for pile, size in enumerate(env.state.game_state["piles"]):
            yield from (f"[{pile} {count}]" for count in range(1, min(size, 3) + 1))

    def compute_exact_values(self, observation: str, actions: Sequence[str]) -> list[float]:
        """This gives the game its reference. A move wins if it brings the XOR of the sizes, each modulo 4, to 0."""
        sizes = [int(line.split()[-1]) for line in observation.splitlines() if line.startswith("Pile")]
        values = []
        for action in actions:
            pile, count = map(int, action.strip("[]").split())
            left = [size - count if each == pile else size for each, size in enumerate(sizes)]
            values.append(-1.0 if reduce(xor, left) % 4 else 1.0)
        return values
