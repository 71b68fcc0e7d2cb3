from collections.abc import Iterable
from contextlib import suppress
from itertools import count

from pydantic import Field

from npo_arena.core.seeds import derive_seed
from npo_arena.envs.bridge import Env
from npo_arena.envs.parts.puzzles import Puzzle
from npo_arena.envs.text import cell_actions, grid


class LightsOut(Puzzle):
    """Switch all lights off. The score is the share by which the number of lit lights has fallen.

    - Ending with more lights on than at the start scores 0. In TextArena it scores below 0, even below -1.
    - A board that starts dark is scrambled again. TextArena crashes on it.
    - `max_turns` is at least 15, the longest scramble, so that every board can be solved.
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
        for deal in count():
            with suppress(ZeroDivisionError):  # The scramble's presses cancelled out.
                super().begin(env, derive_seed("deal", seed, deal) if deal else seed)
                return
