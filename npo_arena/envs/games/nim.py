import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from operator import xor
from typing import Annotated

from pydantic import Field

from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.scripted_play import Shortcut, prefer, select_best

# For each seat, the best order of the actions that a local search found against the ladder, at the default piles.
_BEST_ORDERS = {
    "first": "1 4, 2 4, 2 5, 2 1, 2 3, 2 2, 1 3, 1 2, 1 1, 0 3, 0 2, 0 1",
    "second": "0 3, 0 2, 0 1, 2 5, 2 1, 2 4, 2 2, 1 4, 1 3, 2 3, 1 2, 1 1",
}


class Nim(TextArenaGame):
    """Players take turns to remove objects from one pile. Whoever takes the last object wins.

    - The reference is exact. In a lost position it leaves the smallest share of winning replies.
    - A varied start has as many piles or one more, and at least three, of up to 8 or twice the mean size. With best
      play, each seat wins half of those starts.
    """

    name = "Nim"
    engine = "Nim:NimEnv"
    players = 2
    information = "perfect"

    piles: tuple[Annotated[int, Field(ge=1, le=100)], ...] = Field((3, 4, 5), min_length=1, max_length=20)

    @property
    def most_moves(self) -> int:
        if self.starts == "varied":
            return (max(len(self.piles), 3) + 1) * self._largest_dealt_pile
        return sum(self.piles)

    def rules(self) -> str:
        return (
            "Nim. Two players take turns to remove one or more objects from a single pile. "
            "Whoever takes the last object wins.\n"
            "Write your move as [pile count]: the pile's number, then how many objects you remove."
        )

    def position(self, env: Env, player: int) -> str:
        return "\n".join([f"Pile {pile}: {size}" for pile, size in enumerate(env.state.game_state["piles"])])

    def moves(self, env: Env) -> Iterable[str]:
        piles = env.state.game_state["piles"]
        return (f"[{pile} {count}]" for pile, size in enumerate(piles) for count in range(1, size + 1))

    def find_reference_actions(self, observation: str, actions: Sequence[str], draws: random.Random) -> Sequence[str]:
        return select_best(actions, (-_compute_winning_share(piles) for piles in _play_each(observation, actions)))

    def compute_exact_values(self, observation: str, actions: Sequence[str]) -> Sequence[float]:
        return [-1.0 if reduce(xor, piles) else 1.0 for piles in _play_each(observation, actions)]

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        return {
            f"the best order for the {seat} player": prefer(*(f"[{move}]" for move in order.split(", ")))
            for seat, order in _BEST_ORDERS.items()
        }

    def deal_start(self, env: Env, draws: random.Random) -> None:
        is_won = draws.random() < 0.5
        while True:
            count = max(len(self.piles), 3) + draws.randint(0, 1)
            piles = [draws.randint(1, self._largest_dealt_pile) for _ in range(count)]
            if bool(reduce(xor, piles)) == is_won and sorted(piles)[-3] > 1:  # With fewer, it is soon over.
                env.state.game_state["piles"] = piles
                return

    @property
    def _largest_dealt_pile(self) -> int:
        return max(2 * sum(self.piles) // len(self.piles), 8)


def _play_each(observation: str, actions: Sequence[str]) -> Iterator[list[int]]:
    """The piles that each action leaves."""
    piles = [int(line.split()[-1]) for line in observation.partition("\n\n")[2].splitlines()]
    for action in actions:
        pile, count = map(int, action[1:-1].split())
        yield [*piles[:pile], piles[pile] - count, *piles[pile + 1 :]]


def _compute_winning_share(piles: Sequence[int]) -> float:
    """The share of the moves that win. Those bring the nim-sum to 0, and each pile has at most one."""
    nim_sum = reduce(xor, piles)
    return sum(size ^ nim_sum < size for size in piles) / sum(piles) if nim_sum else 0.0
