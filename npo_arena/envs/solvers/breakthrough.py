"""Breakthrough's reference: a search that values pieces, their advance, their cover and a guarded home rank."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from npo_arena.envs.scripted_play import select_best
from npo_arena.envs.solvers.alpha_beta import WIN, find_best_actions
from npo_arena.envs.solvers.bitboards import read_rows, read_side, read_squares, split_bits, to_bitboard

_NODES = 600
_PIECE, _AT_HOME, _ADVANCED, _NEAR_GOAL, _COVERED, _SAFE_STEP = 100, 25, 10, 30, 5, 5

type _Position = tuple[int, int, bool]  # Bitboards of White's pieces and Black's, and whether White is to move.


def find_best_steps(observation: str, actions: Sequence[str]) -> list[str]:
    board, after = _play_each(observation, actions)
    return find_best_actions(after, board.expand, board.evaluate, _NODES)


def find_safe_steps(observation: str, actions: Sequence[str]) -> list[str]:
    """The moves that are best by the material and the threats right after them."""
    board, after = _play_each(observation, actions)
    return select_best(actions, (-board.evaluate(position, counts_placement=False) for position in after.values()))


def _play_each(observation: str, actions: Sequence[str]) -> tuple["_Board", dict[str, _Position]]:
    rows = read_rows(observation)
    board, cells = _build_board(len(rows)), "".join(row + " " for row in reversed(rows))
    position = to_bitboard(cells, "W"), to_bitboard(cells, "B"), read_side(observation) == "W"
    after = {
        action: _play(position, sum(1 << file + rank * board.width for file, rank in read_squares(action)))
        for action in actions
    }
    return board, after


def _play(position: _Position, move: int) -> _Position:
    """A move is the bitboard of its two squares."""
    white, black, is_white = position
    return (white ^ move, black & ~move, False) if is_white else (white & ~move, black ^ move, True)


class _Board:
    """The masks for one size of board. Bits run along each rank, with a spare one at its end so that no move wraps."""

    def __init__(self, size: int) -> None:
        self.width = size + 1
        ranks = [((1 << size) - 1) << rank * self.width for rank in range(size)]
        self._bottom, self._top = ranks[0], ranks[-1]
        zones = (
            (_AT_HOME, slice(1)),
            (_ADVANCED, slice(size // 2 - 1, None)),
            (_ADVANCED, slice(size // 2, None)),
            (_NEAR_GOAL, slice(-3, None)),
        )
        self._zones = [(bonus, sum(ranks[zone]), sum(ranks[::-1][zone])) for bonus, zone in zones]

    def expand(self, position: _Position) -> Iterator[_Position]:
        """Captures come first."""
        white, black, is_white = position
        if white & self._top or black & self._bottom:
            return
        width, enemy = self.width, black if is_white else white
        for step, targets in ((width - 1, enemy), (width + 1, enemy), (width, ~(white | black))):
            for lower in split_bits(white & targets >> step if is_white else black >> step & targets):
                yield _play(position, lower | lower << step)

    def evaluate(self, position: _Position, counts_placement: bool = True) -> int:
        white, black, is_white = position
        if white & self._top or black & self._bottom:
            return -WIN
        up, down, empty = white << self.width, black >> self.width, ~(white | black)
        white_reach, black_reach = up << 1 | up >> 1, down << 1 | down >> 1
        if is_white:
            targets, goal = up & empty | white_reach & black, self._top
            free_captures = white_reach & black & ~black_reach
        else:
            targets, goal = down & empty | black_reach & white, self._bottom
            free_captures = black_reach & white & ~white_reach
        if not targets:
            return -WIN
        if targets & goal:
            return WIN // 2
        pieces = (white.bit_count() - black.bit_count()) * (1 if is_white else -1) + bool(free_captures)
        if not counts_placement:
            return _PIECE * pieces
        white_steps, black_steps = (
            up & empty & (white_reach | ~black_reach),
            down & empty & (black_reach | ~white_reach),
        )
        lead = _COVERED * ((white & white_reach).bit_count() - (black & black_reach).bit_count()) + _SAFE_STEP * (
            white_steps.bit_count() - black_steps.bit_count()
        )
        for bonus, white_zone, black_zone in self._zones:
            lead += bonus * ((white & white_zone).bit_count() - (black & black_zone).bit_count())
        return _PIECE * pieces + (lead if is_white else -lead)


_build_board = lru_cache(maxsize=16)(_Board)
