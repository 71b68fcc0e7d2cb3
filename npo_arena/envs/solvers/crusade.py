"""Crusade's reference: a search of the captures that can follow each move."""

from collections.abc import Iterator, Sequence

from npo_arena.envs.solvers.alpha_beta import find_best_actions
from npo_arena.envs.solvers.bitboards import read_rows, read_side, read_squares, split_bits, to_bitboard
from npo_arena.envs.solvers.puzzle_text import read_count

_NODES = 600
_PIECE = 100
_ALL = (1 << 64) - 1
_FILE_A = _ALL // 255
_NOT_A, _NOT_H, _NOT_AB, _NOT_GH = (_ALL ^ _FILE_A * files for files in (0x01, 0x80, 0x03, 0xC0))

type _Position = tuple[int, int, int]  # The mover's pieces, the opponent's, and the number of moves left.


def find_best_leaps(observation: str, actions: Sequence[str]) -> list[str]:
    cells = "".join(reversed(read_rows(observation)))
    own, other = (to_bitboard(cells, piece) for piece in ("WB" if read_side(observation) == "W" else "BW"))
    left = read_count(observation, "Moves left")
    after = {action: (other & ~(move := _read_move(action)), own ^ move, left - 1) for action in actions}
    return find_best_actions(after, _expand, _evaluate, _NODES)


def _read_move(action: str) -> int:
    return sum(1 << file + 8 * rank for file, rank in read_squares(action))


def _find_reach(pieces: int) -> int:
    """The squares that are a knight's move from any of these pieces."""
    one_file = pieces << 1 & _NOT_A | pieces >> 1 & _NOT_H
    two_files = pieces << 2 & _NOT_AB | pieces >> 2 & _NOT_GH
    return (one_file << 16 | one_file >> 16 | two_files << 8 | two_files >> 8) & _ALL


def _expand(position: _Position) -> Iterator[_Position]:
    """Each capture, and then a pass, which stands for all the other moves."""
    own, other, left = position
    if own and left:
        for target in split_bits(_find_reach(own) & other):
            for source in split_bits(_find_reach(target) & own):
                yield other ^ target, own ^ source ^ target, left - 1
        yield other, own, left - 1


def _evaluate(position: _Position) -> int:
    """The lead in pieces, with a capture that cannot be answered, and then the lead in squares within reach."""
    own, other, left = position
    lead = own.bit_count() - other.bit_count()
    if not (own and left):
        return _PIECE * lead
    own_reach, other_reach = _find_reach(own), _find_reach(other)
    if own_reach & other & (~other_reach if left > 1 else _ALL):
        lead += 1
    return _PIECE * lead + own_reach.bit_count() - other_reach.bit_count()
