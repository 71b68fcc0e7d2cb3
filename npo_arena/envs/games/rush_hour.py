from collections.abc import Iterable
from itertools import islice
from typing import Any, Literal

from npo_arena.envs.bridge import Env
from npo_arena.envs.chance import derive_deal_seeds
from npo_arena.envs.parts.puzzles import Puzzle
from npo_arena.envs.text import grid

_SIDE = 6
_EXIT_ROW = 2
_TURNS = 50
_MOST_SEARCHED = 1000  # TextArena's bound, which decides the boards that it deals.


class RushHour(Puzzle):
    """Slide the cars until car X reaches the exit. The score is 1 for success, else 0.

    - The game ends after 50 moves, within which every board can be solved. TextArena has no limit.
    - A board without a known solution is dealt again. TextArena keeps one after 20 tries.
    """

    name = "RushHour"
    engine = "RushHour:RushHourEnv"
    slow_start = True

    difficulty: Literal["easy", "medium", "hard"] = "medium"

    @property
    def most_moves(self) -> int:
        return _TURNS

    def rules(self) -> str:
        return (
            "Rush Hour. Each letter is a car. A move slides one car one cell along its length, onto an empty cell (.) "
            f"of the grid. Bring car X to the right edge, next to the exit (>), within {_TURNS} moves to score 1; "
            "otherwise you score 0.\n"
            "Write your move as the car's letter, then + for right or down, or - for left or up, such as [X+] or [A-]."
        )

    def position(self, env: Env, player: int) -> str:
        rows = [[car or "." for car in row] for row in env._occupied()]
        rows[_EXIT_ROW].append(">")
        return f"{grid(rows)}\n{self.moves_left(env)}"

    def moves(self, env: Env) -> Iterable[str]:
        taken, lot = env._occupied(), range(_SIDE)
        for letter, car in sorted(env.state.game_state["vehicles"].items()):
            for sign in "+-":
                row, column = car.front(sign == "+")
                if row in lot and column in lot and not taken[row][column]:
                    yield f"[{letter}{sign}]"

    def progress(self, env: Env) -> float:
        return float(env._is_solved())

    def begin(self, env: Env, seed: int) -> None:
        env._is_solvable = _is_solvable  # TextArena's own search takes up to a second.
        for deal in derive_deal_seeds(seed):
            super().begin(env, deal)
            if _is_solvable(env.initial_layout) and not env._is_solved():
                break
        del env._is_solvable, env.initial_layout


def _is_solvable(cars: list[Any]) -> bool:
    """Search breadth first for a solution. A layout has a bit mask of cells for each car, X first."""
    # A spare row above and a spare column make each step off the lot meet a wall.
    width = _SIDE + 1

    def mask(cells: Iterable[tuple[int, int]]) -> int:
        return sum(1 << ((row + 1) * width + column) for row, column in cells)

    walls = ~mask((row, column) for row in range(_SIDE) for column in range(_SIDE))
    way_out, steps = mask([(_EXIT_ROW, _SIDE - 1)]), [1 if car.horizontal else width for car in cars]
    start = tuple(mask(car.cells()) for car in cars)
    queue, moves_to = [start], {start: 0}
    for layout in islice(queue, _MOST_SEARCHED):
        taken = walls | sum(layout)
        for index, (car, step) in enumerate(zip(layout, steps, strict=True)):
            for moved in (car << step, car >> step):
                if moved & ~car & taken:
                    continue
                after = (*layout[:index], moved, *layout[index + 1 :])
                if after[0] & way_out:
                    return moves_to[layout] < _TURNS
                if after not in moves_to:
                    moves_to[after] = moves_to[layout] + 1
                    queue.append(after)
    return False
