"""Square boards whose cells are numbered row by row from 0, and whose free cells hold an empty string.

A board is shown as a grid of marks and dots, then as lists of cells. Models misread a grid that mixes marks with cell
numbers: `benchmarks/layouts.py` measures that.
"""

from collections.abc import Iterable, Sequence
from itertools import chain

from npo_arena.envs.text import grid

type Board = Sequence[Sequence[str]]

_HEADINGS = {"O": "O", "X": "X", "": "Free"}


def describe_numbering(size: int) -> str:
    """For the rules: the cells' numbers, and what a dot is."""
    width = len(str(size * size - 1))
    key = grid([f"{size * row + column:>{width}}" for column in range(size)] for row in range(size))
    return f"The cells are numbered:\n{key}\nA dot is a free cell."


def format_board(board: Board) -> str:
    return "\n".join([*format_rows(board), *format_lists(board)])


def format_rows(board: Board) -> list[str]:
    return [" ".join([mark or "." for mark in row]) for row in board]


def format_lists(board: Board) -> list[str]:
    """O's cells, X's and the free ones."""
    return [f"{heading}: {format_list(list_cells(board, mark))}" for mark, heading in _HEADINGS.items()]


def format_list(items: Iterable[object]) -> str:
    return ", ".join(map(str, items)) or "none"


def list_cells(board: Board, mark: str = "") -> list[int]:
    """The cells with this mark; by default, the free ones."""
    return [cell for cell, held in enumerate(chain.from_iterable(board)) if held == mark]


def read_stones(observation: str) -> tuple[int, int]:
    """The mover's cells and the opponent's as bit masks, from an observation that ends with a board. O moves first."""
    first, second = (
        sum(1 << int(cell) for cell in line.partition(": ")[2].split(", ") if cell != "none")
        for line in observation.splitlines()[-3:-1]
    )
    return (first, second) if first.bit_count() == second.bit_count() else (second, first)


def read_cells(actions: Sequence[str]) -> list[int]:
    return [int(action[1:-1]) for action in actions]
