import random
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain

from pydantic import Field

from npo_arena.envs.bridge import Env
from npo_arena.envs.chance import derive_deal_seeds
from npo_arena.envs.parts.puzzles import Puzzle
from npo_arena.envs.scripted_play import select_best
from npo_arena.envs.solvers.lights_out import LARGEST_EXACT_SIZE, count_fewest_lights, list_effects, list_solutions
from npo_arena.envs.solvers.puzzle_text import read_count, read_labelled_rows
from npo_arena.envs.text import cell_actions, grid


class LightsOut(Puzzle):
    """Switch all lights off. The score is the share by which the number of lit lights has fallen.

    - Ending with more lights on than at the start scores 0. In TextArena it scores below 0, even below -1.
    - A board that starts dark is scrambled again. TextArena crashes on it.
    - `max_turns` is at least 15, the longest scramble, so that every board can be solved.
    - The reference plays a shortest solution. Up to size 5 it is exact, even when too few moves are left for one.
    """

    name = "LightsOut"
    engine = "LightsOut:LightsOutEnv"

    size: int = Field(5, ge=2, le=15)
    max_turns: int = Field(20, ge=15, le=1000)

    @property
    def most_moves(self) -> int:
        return self.max_turns

    def rules(self) -> str:
        return (
            "Lights Out. Pressing a light switches it, and the lights directly above, below, left and right of it, "
            f"between on (O) and off (.). Switch all lights off within {self.max_turns} moves. Your score is "
            "1 - (lights on at the end) / (lights on at the start), but at least 0.\n"
            "Write your move as [row column], both counted from 0."
        )

    def position(self, env: Env, player: int) -> str:
        rows = (["O" if lit else "." for lit in row] for row in env.state.game_state["grid"])
        board = grid(rows, range(self.size), range(self.size))
        return f"{board}\nLights on at the start: {env._initial_on}. {self.moves_left(env)}"

    def moves(self, env: Env) -> Iterable[str]:
        return cell_actions(self.size, self.size)

    def progress(self, env: Env) -> float:
        return max(0.0, float(env._get_percentage_completion()))

    def begin(self, env: Env, seed: int) -> None:
        for deal in derive_deal_seeds(seed):
            with suppress(ZeroDivisionError):  # The scramble's presses cancelled out.
                super().begin(env, deal)
                return

    def find_reference_actions(self, observation: str, actions: Sequence[str], draws: random.Random) -> Sequence[str]:
        lights = _read_lights(observation)
        solutions = list_solutions(self.size, lights)
        if (fewest := min(map(int.bit_count, solutions))) <= read_count(observation, "Moves left"):
            shortest = [presses for presses in solutions if presses.bit_count() == fewest]
            return [action for cell, action in enumerate(actions) if any(each >> cell & 1 for each in shortest)]
        if (values := self.compute_exact_values(observation, actions)) is not None:
            return select_best(actions, values)
        return select_best(actions, (-(lights ^ effect).bit_count() for effect in list_effects(self.size)))

    def compute_exact_values(self, observation: str, actions: Sequence[str]) -> Sequence[float] | None:
        if self.size > LARGEST_EXACT_SIZE:
            return None
        fewest = count_fewest_lights(self.size, _read_lights(observation), read_count(observation, "Moves left"))
        at_start = read_count(observation, "Lights on at the start")
        return [max(0.0, (at_start - lit) / at_start) for lit in fewest]


def _read_lights(observation: str) -> int:
    return sum(1 << cell for cell, sign in enumerate(chain(*read_labelled_rows(observation))) if sign == "O")
