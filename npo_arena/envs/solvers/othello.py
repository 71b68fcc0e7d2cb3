"""Othello on bitboards: its rules, which the game plays by, and the reference's search."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from npo_arena.envs.solvers.alpha_beta import WIN, find_best_actions
from npo_arena.envs.solvers.bitboards import split_bits

type Discs = tuple[int, int]  # The mover's, then the opponent's.

_NODES = 200
_MOVE, _CORNER, _GIVEAWAY, _EDGE = 4, 40, -14, 1  # What each is worth to the player who has it.


class Board:
    """A board of one size. Each row has a spare bit after it, so that no line wraps around an edge."""

    def __init__(self, size: int) -> None:
        width, last = size + 1, size - 1
        self.cells = {1 << row * width + column: (row, column) for row in range(size) for column in range(size)}
        self.actions = {bit: f"[{row} {column}]" for bit, (row, column) in self.cells.items()}
        self.bits = {action: bit for bit, action in self.actions.items()}
        self._all, self._shifts = sum(self.cells), (1, width - 1, width, width + 1)
        self.corners = sum(bit for bit, cell in self.cells.items() if set(cell) <= {0, last})
        self._edges = sum(bit for bit, cell in self.cells.items() if set(cell) & {0, last})
        self._around_corners = {corner: self._find_neighbours(corner) for corner in split_bits(self.corners)}

    def read_discs(self, marks: Iterable[str], own: str, other: str) -> Discs:
        """From each cell's mark, row by row."""
        cells = list(zip(self.cells, marks, strict=True))
        return sum(bit for bit, mark in cells if mark == own), sum(bit for bit, mark in cells if mark == other)

    def find_moves(self, own: int, other: int) -> int:
        ends = 0
        for shift in self._shifts:
            line = own << shift & other
            while line:
                ends |= (line := line << shift)
                line &= other
            line = own >> shift & other
            while line:
                ends |= (line := line >> shift)
                line &= other
        return ends & (self._all ^ own ^ other)

    def play(self, own: int, other: int, move: int) -> Discs:
        """The discs after the move, with the opponent's first."""
        flips = 0
        for shift in self._shifts:
            line, cell = 0, move << shift
            while cell & other:
                line, cell = line | cell, cell << shift
            if cell & own:
                flips |= line
            line, cell = 0, move >> shift
            while cell & other:
                line, cell = line | cell, cell >> shift
            if cell & own:
                flips |= line
        return other ^ flips, own | flips | move

    def search(self, discs: Discs, actions: Sequence[str]) -> list[str]:
        after = {action: self.play(*discs, self.bits[action]) for action in actions}
        return find_best_actions(after, self._expand, self._evaluate, _NODES)

    def _expand(self, discs: Discs) -> Iterator[Discs]:
        own, other = discs
        if moves := self.find_moves(own, other):
            for move in (*split_bits(moves & self.corners), *split_bits(moves & ~self.corners)):
                yield self.play(own, other, move)
        elif self.find_moves(other, own):
            yield other, own

    def _evaluate(self, discs: Discs) -> int:
        own, other = discs
        moves, replies = self.find_moves(own, other), self.find_moves(other, own)
        if not (moves or replies):
            lead = own.bit_count() - other.bit_count()
            return lead and lead + (WIN if lead > 0 else -WIN)
        taken = own | other
        giveaways = sum([around for corner, around in self._around_corners.items() if not corner & taken])
        value = _MOVE * (moves.bit_count() - replies.bit_count())
        for worth, cells in ((_CORNER, self.corners), (_GIVEAWAY, giveaways), (_EDGE, self._edges)):
            value += worth * ((own & cells).bit_count() - (other & cells).bit_count())
        return value

    def _find_neighbours(self, cell: int) -> int:
        return sum(cell << shift | cell >> shift for shift in self._shifts) & self._all


build_board = cache(Board)
