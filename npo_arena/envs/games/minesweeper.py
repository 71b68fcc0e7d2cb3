import random
from collections.abc import Iterable, Mapping, Sequence
from itertools import batched, chain, compress, islice, product
from operator import not_
from typing import Self

from pydantic import Field, model_validator

from npo_arena.core.errors import UsageError
from npo_arena.core.seeds import derive_seed
from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.chance import derive_deal_seeds
from npo_arena.envs.scripted_play import Shortcut, select_best
from npo_arena.envs.solvers.minesweeper import Cell, estimate_risks, list_clues, list_neighbours
from npo_arena.envs.solvers.puzzle_text import read_labelled_rows
from npo_arena.envs.text import cell_actions, grid

_MINE = -1
_SIGNS = {_MINE: "*", **{count: str(count) for count in range(9)}}
_MOST_DEALS = 1000


class Minesweeper(TextArenaGame):
    """Open the safe cells. The score is the share of the hidden safe cells opened.

    - The seed makes the first click, which in TextArena decides where the mines lie.
    - A mine ends the game. In TextArena it is an invalid move.
    - There is no `max_turns`: each move opens a cell.
    - The reference opens a cell that must be safe, or else the one least likely to hide a mine. It is not exact.
    """

    name = "Minesweeper"
    engine = "Minesweeper:MinesweeperEnv"
    version = 1
    players = 1
    information = "hidden"
    score_range = (0.0, 1.0)

    rows: int = Field(8, ge=4, le=30)
    cols: int = Field(8, ge=4, le=30)
    num_mines: int = Field(10, ge=1)

    @model_validator(mode="after")
    def _check_mines_fit(self) -> Self:
        # The first click keeps nine cells clear, and TextArena searches for room without end.
        if self.num_mines > (most := self.rows * self.cols - 10):
            raise ValueError(f"num_mines can be at most {most} on this board")
        return self

    @property
    def most_moves(self) -> int:
        return self.rows * self.cols - self.num_mines

    def rules(self) -> str:
        return (
            f"Minesweeper. {self.num_mines} mines lie under the hidden cells (.). An open cell shows how many of "
            "its eight neighbours are mines, and a 0 opens all its neighbours. Open one hidden cell a turn; "
            "a mine ends the game. Your score is the share of the safe hidden cells that you open.\n"
            "Write your move as [row column], both counted from 0."
        )

    def position(self, env: Env, player: int) -> str:
        cells = zip(chain(*env.grid), chain(*env.revealed), strict=True)
        signs = [_SIGNS[count] if is_open else "." for count, is_open in cells]
        return grid(batched(signs, self.cols), range(self.cols), range(self.rows))

    def moves(self, env: Env) -> Iterable[str]:
        return compress(cell_actions(self.rows, self.cols), map(not_, chain(*env.revealed)))

    def begin(self, env: Env, seed: int) -> None:
        """TextArena lays the mines at the first click, so the seed makes that click for every agent."""
        clicks = random.Random(derive_seed("first click", seed))
        env.max_turns = self.rows * self.cols  # Each move opens a cell, so the limit never cuts a game short.
        for deal in islice(derive_deal_seeds(seed), _MOST_DEALS):
            super().begin(env, deal)
            solved, _ = env.step(f"[{clicks.randrange(self.rows)} {clicks.randrange(self.cols)}]")
            if not solved:
                return
        raise UsageError(f"With num_mines={self.num_mines}, the first click solves the board. Use more mines.")

    def step(self, env: Env, action: str) -> None:
        row, column = map(int, action.strip("[]").split())
        if env.grid[row][column] == _MINE:  # TextArena would forgive it as an invalid move.
            env.state.set_outcome(env._get_percentage_completion())
            env.revealed[row][column] = True
        else:
            env.step(action)

    def redraw_secrets(self, env: Env, player: int, draws: random.Random) -> None:
        """Shuffle the hidden cells that touch no open number."""
        cells = list(product(range(self.rows), range(self.cols)))

        def around(row: int, column: int) -> list[tuple[int, int]]:
            return [(r, c) for r, c in cells if abs(r - row) <= 1 and abs(c - column) <= 1]

        free = [cell for cell in cells if not any(env.revealed[r][c] for r, c in around(*cell))]
        mines = {(r, c) for r, c in cells if env.grid[r][c] == _MINE}
        mines = mines.difference(free).union(draws.sample(free, len(mines.intersection(free))))
        for r, c in cells:
            env.grid[r][c] = _MINE if (r, c) in mines else len(mines.intersection(around(r, c)))

    def metrics(self, env: Env) -> dict[str, float]:
        return {"solved": float(env._is_solved())}

    def find_reference_actions(self, observation: str, actions: Sequence[str], draws: random.Random) -> Sequence[str]:
        rows, hidden = read_labelled_rows(observation), _read_cells(actions)
        numbers = {(r, c): int(sign) for r, row in enumerate(rows) for c, sign in enumerate(row) if sign != "."}
        risks = estimate_risks(list_clues(numbers, hidden), hidden, self.num_mines)
        safest = select_best(actions, (-risks[cell] for cell in hidden))
        if not min(risks.values()):
            return safest
        # With few neighbours in doubt, a guess is likeliest to settle some.
        doubts = (sum(0 < risks.get(near, 0) < 1 for near in list_neighbours(cell)) for cell in _read_cells(safest))
        return select_best(safest, (-count for count in doubts))

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        """The legal actions show which cells are open, although not their numbers."""
        return {"away from the open cells": self._select_inland}

    def _select_inland(self, actions: Sequence[str], seat: int) -> Sequence[str]:
        """The fewest open neighbours, and then the fewest hidden ones, which makes a 0 likelier."""
        hidden = _read_cells(actions)
        costs = dict.fromkeys(product(range(self.rows), range(self.cols)), 9) | dict.fromkeys(hidden, 1)
        return select_best(actions, (-sum(costs.get(near, 0) for near in list_neighbours(cell)) for cell in hidden))


def _read_cells(actions: Sequence[str]) -> list[Cell]:
    return [(int(row), int(column)) for row, column in (action[1:-1].split() for action in actions)]
