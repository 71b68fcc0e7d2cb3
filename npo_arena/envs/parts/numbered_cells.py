"""Square boards whose cells are numbered row by row from 0, and whose free cells hold an empty string."""

from itertools import chain

from npo_arena.envs.text import grid


def numbered_board(board: list[list[str]]) -> str:
    """Each cell shows its mark or, if it is free, its number."""
    size = len(board)
    width = len(str(size * size - 1))
    return grid([f"{mark or size * r + c:>{width}}" for c, mark in enumerate(row)] for r, row in enumerate(board))


def free_cells(board: list[list[str]]) -> list[int]:
    return [cell for cell, mark in enumerate(chain.from_iterable(board)) if not mark]
