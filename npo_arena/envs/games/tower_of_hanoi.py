import random
from collections.abc import Iterable, Mapping, Sequence
from itertools import permutations
from typing import Self

from pydantic import Field, model_validator

from npo_arena.envs.bridge import Env
from npo_arena.envs.parts.puzzles import Puzzle
from npo_arena.envs.solvers.puzzle_text import read_count, read_labelled_rows


class TowerOfHanoi(Puzzle):
    """Move the tower of disks from A to C. The score is the share of the disks in their final place.

    - A turn moves one disk to another tower. TextArena plays any number of moves in a turn, and takes `[C C]`.
    - The game ends after `max_turns` moves. TextArena allows one more.
    - A `max_turns` too small for a solution is refused.
    - The standard start's seven moves can be learnt by heart, and even the legal actions tell which is next.
    - The reference places as many disks as the moves left allow, in the fewest moves. It is exact.
    - A varied start is any arrangement with the largest disk on A or B. Three disks have only 18.
    """

    name = "TowerOfHanoi"
    engine = "TowerOfHanoi:TowerOfHanoiEnv"
    version = 1

    num_disks: int = Field(3, ge=1, le=10)
    max_turns: int = Field(14, ge=1, le=5000)

    @model_validator(mode="after")
    def _check_enough_turns(self) -> Self:
        if self.max_turns < (least := 2**self.num_disks - 1 + self.opening_moves):
            raise ValueError(f"max_turns must be at least {least} for {self.num_disks} disks")
        return self

    @property
    def most_moves(self) -> int:
        return self.max_turns

    def rules(self) -> str:
        return (
            "Tower of Hanoi. Each tower lists its disks by size, from bottom to top. A move takes the top disk of "
            "one tower to another tower that is empty or has a larger disk on top. "
            f"Bring all disks to tower C within {self.max_turns} moves. Your score is the share of the disks that "
            "end in their final place on C, counted from the largest up.\n"
            "Write your move as [from to], where from and to are each one of the letters A, B and C."
        )

    def position(self, env: Env, player: int) -> str:
        towers = env.state.game_state["towers"]
        lines = [f"{tower}: {' '.join(map(str, disks)) or 'empty'}" for tower, disks in towers.items()]
        return "\n".join([*lines, self.moves_left(env)])

    def moves(self, env: Env) -> Iterable[str]:
        for (source, taken), (target, disks) in permutations(env.state.game_state["towers"].items(), 2):
            if taken and (not disks or taken[-1] < disks[-1]):
                yield f"[{source} {target}]"

    def progress(self, env: Env) -> float:
        return float(env._get_percentage_completion())

    def find_reference_actions(self, observation: str, actions: Sequence[str], draws: random.Random) -> Sequence[str]:
        ranks = [(placed, -moves) for placed, moves in _plan_after_each(observation, actions)]
        return [action for action, rank in zip(actions, ranks, strict=True) if rank == max(ranks)]

    def compute_exact_values(self, observation: str, actions: Sequence[str]) -> Sequence[float]:
        return [placed / self.num_disks for placed, _ in _plan_after_each(observation, actions)]

    def deal_start(self, env: Env, draws: random.Random) -> None:
        """No arrangement needs more moves than the standard one. With the largest disk off C, it scores 0."""
        towers = env.state.game_state["towers"]
        towers["A"].clear()
        for disk in range(self.num_disks, 0, -1):
            towers[draws.choice("AB" if disk == self.num_disks else "ABC")].append(disk)


def _plan_after_each(observation: str, actions: Sequence[str]) -> list[tuple[int, int]]:
    """After each action, the most disks that can be placed in time, and the moves that this takes."""
    towers = dict(zip("ABC", read_labelled_rows(observation), strict=True))
    places = {int(disk): tower for tower, disks in towers.items() for disk in disks if disk != "empty"}
    moves_left, plans = read_count(observation, "Moves left") - 1, []
    for action in actions:
        source, target = action[1:-1].split()
        costs = _count_moves_to_place(places | {int(towers[source][-1]): target})
        plans.append(max((placed, moves) for placed, moves in enumerate(costs) if moves <= moves_left))
    return plans


def _count_moves_to_place(places: Mapping[int, str]) -> list[int]:
    """The fewest moves that bring the 0, 1, 2... largest disks to C. The smallest disk can use up any that are left."""
    costs = [0]
    for disk in range(len(places), 0, -1):
        # Once a larger disk has moved, this one lies at the bottom of a full stack on another tower.
        costs.append(costs[-1] + 2 ** (disk - 1) if costs[-1] else _count_moves_of_disk(places, disk, "C"))
    return costs


def _count_moves_of_disk(places: Mapping[int, str], disk: int, target: str) -> int:
    """The fewest moves that bring this disk to the target: the smaller ones first gather on the third tower."""
    if places[disk] == target:
        return 0
    moves, target = 1, _find_third_tower(places[disk], target)
    for smaller in range(disk - 1, 0, -1):
        if places[smaller] != target:
            moves, target = moves + 2 ** (smaller - 1), _find_third_tower(places[smaller], target)
    return moves


def _find_third_tower(first: str, second: str) -> str:
    return next(tower for tower in "ABC" if tower not in (first, second))
