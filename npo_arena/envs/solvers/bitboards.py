"""Bitboards, and reading boards and moves from a game's text."""

import re
from collections.abc import Iterator
from functools import lru_cache


def read_rows(observation: str) -> list[str]:
    """The board's rows from the top, with one character for each cell. Row labels and column numbers are left out."""
    lines = observation.rpartition("You are ")[2].splitlines()[2:]
    rows = (re.fullmatch(r"(?: *\d+:)?((?: *[A-Za-z.](?: |$))+)", line) for line in lines)
    return [row[1].replace(" ", "") for row in rows if row]


def read_side(observation: str) -> str:
    """The first letter of the side that the observation is for."""
    return observation.rpartition("You are ")[2][0]


@lru_cache(maxsize=4096)
def read_squares(action: str) -> tuple[tuple[int, int], ...]:
    """The file and rank, counted from 0, of each square that the action names as in `b1`."""
    return tuple((ord(file) - ord("a"), int(rank) - 1) for file, rank in re.findall(r"([a-z])(\d+)", action))


def to_bitboard(cells: str, piece: str) -> int:
    """Bit `n` is set if cell `n` holds the piece."""
    return sum(1 << index for index, cell in enumerate(cells) if cell == piece)


def split_bits(bitboard: int) -> Iterator[int]:
    """Each set bit as a bitboard of its own, the lowest first."""
    while bitboard:
        yield (lowest := bitboard & -bitboard)
        bitboard ^= lowest
