from collections.abc import Iterable
from functools import cache
from typing import Self

from pydantic import Field, model_validator

from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.chance import derive_deal_seeds

_LONGEST_SIDE = 4  # Of the rectangle from which TextArena takes the clues.


class Slitherlink(TextArenaGame):
    """Draw one loop that meets every clue. The score is 1, or else a part for the clues met beyond those at the start.

    - An empty board scores 0. TextArena pays for the clues of 0, which it meets.
    - Only a loop scores 1. TextArena also pays 1 for loose lines that meet the clues when the turns run out.
    - The game ends after `max_turns` moves. TextArena allows one more.
    - A board with no clue above 0 is dealt again. As in TextArena, some rectangle solves every board.
    """

    name = "Slitherlink"
    engine = "Slitherlink:SlitherlinkEnv"
    version = 1
    players = 1
    information = "perfect"
    score_range = (0.0, 1.0)

    rows: int = Field(4, ge=2, le=10)
    cols: int = Field(4, ge=2, le=10)
    max_turns: int = Field(200, ge=1, le=1000)

    @model_validator(mode="after")
    def _check_enough_turns(self) -> Self:
        if self.max_turns < (edges := 2 * (min(self.rows, _LONGEST_SIDE) + min(self.cols, _LONGEST_SIDE))):
            raise ValueError(f"max_turns must be at least {edges} on this board")
        return self

    @property
    def most_moves(self) -> int:
        return self.max_turns

    def rules(self) -> str:
        return (
            "Slitherlink. Join neighbouring dots (+) into one closed loop that never branches or touches itself, "
            "with no other lines. A clue says how many sides of its cell the loop uses; a cell marked . may have any "
            f"number. Each turn draws one line, or erases it if it is there. Solving within {self.max_turns} turns "
            "scores 1. Otherwise you score (clues met at the end - Z) / (clues - Z + 1), but at least 0, where Z is "
            "the number of clues that are 0.\n"
            "Write your move as [h row column] for the line from that dot to the right, or [v row column] for the "
            "line from that dot down. Dots are counted from 0."
        )

    def position(self, env: Env, player: int) -> str:
        columns = range(self.cols + 1)
        lines = [" " + "".join([f"{c:4}" for c in columns])]
        for r in range(self.rows + 1):
            across = "".join(["---+" if (r, c) in env.h_edges else "   +" for c in range(self.cols)])
            lines.append(f"{r:2}: +{across}")
            if r < self.rows:
                clues = ["." if clue is None else clue for clue in env.clues[r]] + [""]
                cells = "".join([f"{'|' if (r, c) in env.v_edges else ' '} {clues[c]} " for c in columns])
                lines.append(f"    {cells.rstrip()}")
        return "\n".join([*lines, f"Turns left: {self.max_turns - env.state.turn}."])

    def moves(self, env: Env) -> Iterable[str]:
        return _list_lines(self.rows, self.cols)

    def begin(self, env: Env, seed: int) -> None:
        for deal in derive_deal_seeds(seed):
            super().begin(env, deal)
            if any(map(any, env.clues)):
                return

    def at_limit(self, env: Env) -> None:
        clues = [clue for row in env.clues for clue in row if clue is not None]
        met, zeros = round(env._progress() * len(clues)), clues.count(0)
        env.state.set_outcome(max(0, met - zeros) / (len(clues) - zeros + 1))

    def metrics(self, env: Env) -> dict[str, float]:
        return {"solved": float(env._is_solved()), "clues_met": float(env._progress())}


@cache
def _list_lines(rows: int, columns: int) -> tuple[str, ...]:
    across = [f"[h {r} {c}]" for r in range(rows + 1) for c in range(columns)]
    down = [f"[v {r} {c}]" for r in range(rows) for c in range(columns + 1)]
    return (*across, *down)
