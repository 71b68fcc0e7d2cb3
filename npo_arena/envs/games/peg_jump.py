import random
from collections.abc import Iterable

from pydantic import Field

from npo_arena.envs.bridge import Env
from npo_arena.envs.parts.puzzles import Puzzle

_ROWS = ((1,), (2, 3), (4, 5, 6), (7, 8, 9, 10), (11, 12, 13, 14, 15))
_HOLES = {(row, place): hole for row, holes in enumerate(_ROWS) for place, hole in enumerate(holes)}
_DEALT_PEGS = 9
_JUMPS = tuple(  # From, over, to.
    (hole, _HOLES[row + down, place + right], _HOLES[row + 2 * down, place + 2 * right])
    for (row, place), hole in _HOLES.items()
    for down, right in ((-1, -1), (-1, 0), (0, -1), (0, 1), (1, 0), (1, 1))
    if (row + 2 * down, place + 2 * right) in _HOLES
)


class PegJump(Puzzle):
    """Peg solitaire on a triangle of 15 holes. The score is 1 for one peg left, and 1/14 less for each further peg.

    - The jumps are the straight lines of the board. TextArena lacks those along the bottom row and has four bent ones.
    - A varied start has nine pegs that can be brought down to one, whatever `initial_empty` is.
    """

    name = "PegJump"
    engine = "PegJump:PegJumpEnv"

    initial_empty: int = Field(5, ge=1, le=15)

    @property
    def most_moves(self) -> int:
        return len(_HOLES) - 2

    def rules(self) -> str:
        return (
            "Peg Jump. Each numbered hole of the triangle holds a peg (X) or is empty (.). A peg jumps in a straight "
            "line, along a row or a diagonal, over a neighbouring peg into the empty hole right behind it. The peg "
            "that was jumped over is removed. The game ends when no jump is left. One peg left scores 1, and each "
            "further peg costs 1/14.\n"
            "Write your move as [from to], with the two holes' numbers."
        )

    def position(self, env: Env, player: int) -> str:
        pegs = env.state.game_state["board"]
        return "\n".join(
            "   " * (len(_ROWS) - len(holes)) + "  ".join(f"{hole:2}:{'X' if pegs[hole] else '.'}" for hole in holes)
            for holes in _ROWS
        )

    def moves(self, env: Env) -> Iterable[str]:
        pegs = env.state.game_state["board"]
        return (f"[{start} {end}]" for start, over, end in _JUMPS if pegs[start] and pegs[over] and not pegs[end])

    def progress(self, env: Env) -> float:
        return float(env._get_percentage_completion())

    def begin(self, env: Env, seed: int) -> None:
        env.ALLOWED_MOVES = _JUMPS
        super().begin(env, seed)

    def metrics(self, env: Env) -> dict[str, float]:
        return super().metrics(env) | {"pegs_left": float(sum(env.state.game_state["board"]))}

    def deal_start(self, env: Env, draws: random.Random) -> None:
        """Jumps are undone from a single peg, so there is a solution."""
        pegs = set[int]()
        while len(pegs) < _DEALT_PEGS:
            undoable = [jump for jump in _JUMPS if pegs.intersection(jump) == {jump[-1]}]
            pegs = pegs ^ set(draws.choice(undoable)) if undoable else {draws.randint(1, len(_HOLES))}
        env.state.game_state["board"] = [hole in pegs for hole in range(len(_HOLES) + 1)]
