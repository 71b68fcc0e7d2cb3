import random
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from pydantic import Field, field_validator

from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.scripted_play import Shortcut, prefer, select_best
from npo_arena.envs.solvers._2048 import rate_moves
from npo_arena.envs.solvers.puzzle_text import read_grid
from npo_arena.envs.text import grid


class Game2048(TextArenaGame):
    """Slide and merge tiles. The score is 1 for the target tile, and otherwise rises with progress.

    - Progress is TextArena's: p = points / (6 * (target - 2)) + largest tile / (2 * target). A lost game scores p up
      to 0.5, and 1 - 1 / (4 * p) beyond, which keeps rising and stays below 1. In TextArena it can score 1.
    - A new tile spends a fixed number of random draws, so two agents' streams stay in step.
    - The reference is an expectimax search of one to three moves, deeper on a crowded board. It is not exact.
    """

    name = "2048"
    engine = "Game2048:Game2048Env"
    version = 1
    players = 1
    information = "chance"
    score_range = (0.0, 1.0)

    target_tile: int = Field(2048, ge=8, le=2**17)
    board_size: int = Field(4, ge=2, le=10)

    @field_validator("target_tile")
    @classmethod
    def _check_power_of_two(cls, tile: int) -> int:
        if tile.bit_count() != 1:
            raise ValueError("it must be a power of two")
        return tile

    @property
    def most_moves(self) -> int:
        return self.board_size**2 * self.target_tile // 4  # Each move adds 2 or more to tiles of half the target.

    def rules(self) -> str:
        return (
            "2048. A move slides all tiles one way and must change the board. Two equal tiles that meet merge "
            "into their sum, which you gain as points. A 2 or a 4 then appears on an empty cell (.). "
            f"Make a {self.target_tile} tile to win. If no move is left, more points and a larger tile score higher.\n"
            "Write your move as [Up], [Down], [Left] or [Right]."
        )

    def position(self, env: Env, player: int) -> str:
        game = env.state.game_state
        return f"{grid([tile or '.' for tile in row] for row in game['board'])}\nPoints: {game['score']}"

    def moves(self, env: Env) -> Iterable[str]:
        rows = env.state.game_state["board"]
        columns = [*zip(*rows, strict=True)]
        slides = (("[Up]", columns, 1), ("[Down]", columns, -1), ("[Left]", rows, 1), ("[Right]", rows, -1))
        for action, lines, way in slides:
            if any(tile and ahead in (0, tile) for line in lines for ahead, tile in pairwise(line[::way])):
                yield action

    def step(self, env: Env, action: str) -> None:
        done, _ = env.step(action)
        if done and env._max_tile() < self.target_tile:
            env.state.set_outcome(self._score_loss(env.state.game_state["score"], env._max_tile()))

    def metrics(self, env: Env) -> dict[str, float]:
        return {"largest_tile": float(env._max_tile()), "points": float(env.state.game_state["score"])}

    def find_reference_actions(self, observation: str, actions: Sequence[str], draws: random.Random) -> Sequence[str]:
        board = tuple(tuple(0 if tile == "." else int(tile) for tile in row) for row in read_grid(observation))
        return select_best(actions, rate_moves(board, actions, self.target_tile))

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        return {
            "left, down, right, up": prefer("[Left]", "[Down]", "[Right]", "[Up]"),
            "left, down, up, right": prefer("[Left]", "[Down]", "[Up]", "[Right]"),
            "left, else up or down": _select_keeping_left,
        }

    def _score_loss(self, points: int, largest_tile: int) -> float:
        progress = points / (6 * (self.target_tile - 2)) + largest_tile / (2 * self.target_tile)
        return progress if progress <= 0.5 else 1 - 1 / (4 * progress)  # The two meet with the same slope.


def _select_keeping_left(actions: Sequence[str], seat: int) -> Sequence[str]:
    return select_best(actions, ((action == "[Left]") - (action == "[Right]") for action in actions))
