import math
import random
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from pydantic import Field, model_validator

from npo_arena.envs.bridge import Env
from npo_arena.envs.parts.puzzles import COMPASS, Puzzle
from npo_arena.envs.scripted_play import Shortcut, prefer, select_best
from npo_arena.envs.solvers.puzzle_text import read_count, read_grid
from npo_arena.envs.text import grid

_TURNS = 100


class FrozenLake(Puzzle):
    """Walk round the holes to the goal. The score is 1 for reaching it, else 0.

    - There is no partial score. TextArena pays for the distance from the start, up to 0.95 for falling into a hole.
    - The game ends after 100 moves. TextArena allows one more.
    - More holes than leave room for a path are refused. TextArena then makes fewer.
    - The reference takes a shortest path. It is exact.
    """

    name = "FrozenLake"
    engine = "FrozenLake:FrozenLakeEnv"

    size: int = Field(4, ge=2, le=10)  # No path across it is then longer than the move limit.
    num_holes: int = Field(3, ge=0)
    randomize_start_goal: bool = False

    @model_validator(mode="after")
    def _check_holes_fit(self) -> Self:
        if self.num_holes > (most := (self.size - 1) ** 2):
            raise ValueError(f"num_holes can be at most {most} on this lake")
        return self

    @property
    def most_moves(self) -> int:
        return _TURNS

    def rules(self) -> str:
        return (
            "Frozen Lake. You (P) walk over the ice (.) one cell a move, never slip, and cannot leave the grid. "
            f"Reach the goal (G) within {_TURNS} moves to score 1. Stepping into a hole (H) or running out of "
            "moves ends the game with a score of 0.\n"
            "Write your move as [up], [down], [left] or [right]."
        )

    def position(self, env: Env, player: int) -> str:
        game = env.state.game_state
        rows = [[cell.strip() or "." for cell in row] for row in game["grid"]]
        row, column = game["player_pos"]
        ending = {"H": "You fell into a hole.", "G": "You reached the goal."}.get(rows[row][column])
        rows[row][column] = "P"
        return f"{grid(rows)}\n{ending or self.moves_left(env)}"

    def moves(self, env: Env) -> Iterable[str]:
        (row, column), lake = env.state.game_state["player_pos"], range(self.size)
        return (action for action, (down, right) in COMPASS.items() if row + down in lake and column + right in lake)

    def progress(self, env: Env) -> float:
        return float(env.state.game_state["player_pos"] == env.goal_pos)

    def begin(self, env: Env, seed: int) -> None:
        del env.cell_mapping  # TextArena never reads it, and each clone would copy it.
        super().begin(env, seed)

    def find_reference_actions(self, observation: str, actions: Sequence[str], draws: random.Random) -> Sequence[str]:
        return select_best(actions, (-moves for moves in _count_moves_to_goal(observation, actions)))

    def compute_exact_values(self, observation: str, actions: Sequence[str]) -> Sequence[float]:
        moves_left = read_count(observation, "Moves left")
        return [float(moves <= moves_left) for moves in _count_moves_to_goal(observation, actions)]

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        return {
            "down or right": lambda actions, seat: [way for way in actions if way in ("[down]", "[right]")] or actions,
            "down, then right": prefer("[down]", "[right]"),
            "right, then down": prefer("[right]", "[down]"),
        }


def _count_moves_to_goal(observation: str, actions: Sequence[str]) -> list[float]:
    """The length of the shortest path that starts with each action. It is infinite for a step into a hole."""
    lake = {(r, c): sign for r, row in enumerate(read_grid(observation)) for c, sign in enumerate(row)}
    places = {sign: cell for cell, sign in lake.items()}
    queue, moves = [places["G"]], {places["G"]: 1}
    for row, column in queue:
        for down, right in COMPASS.values():
            if lake.get(cell := (row + down, column + right), "H") != "H" and cell not in moves:
                moves[cell] = moves[row, column] + 1
                queue.append(cell)
    row, column = places["P"]
    return [moves.get((row + down, column + right), math.inf) for down, right in map(COMPASS.__getitem__, actions)]
