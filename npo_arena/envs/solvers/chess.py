"""Chess's reference: it mates, avoids mate, counts exchanges and closes in on the king."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from math import inf
from operator import or_

import chess

from npo_arena.envs.solvers.bitboards import read_rows, read_side

_VALUES = {chess.PAWN: 100, chess.KNIGHT: 300, chess.BISHOP: 300, chess.ROOK: 500, chess.QUEEN: 900, chess.KING: 9000}
_MATE = 100_000
_ENDGAME = 800  # With no more than this left to the opponent, beside its king, the own king joins in.
_TIE = 4  # Positions are rated in steps of this size, so that moves tie and games vary.


def find_best_moves(observation: str, actions: Sequence[str]) -> list[str]:
    board = _read_board(observation)
    moves = {action: chess.Move.from_uci(action[1:-1]) for action in actions}
    checks = [action for action in actions if board.gives_check(moves[action])]
    for test in (chess.Board.is_checkmate, _is_mated_next):
        if mates := [action for action in checks if _ask_after(board, moves[action], test)]:
            return mates
    is_endgame = _count_material(board, not board.turn) <= _ENDGAME
    hopes = {action: _rate_move(board, move, is_endgame) for action, move in moves.items()}
    best, values = -inf, {}
    for action in sorted(actions, key=hopes.__getitem__, reverse=True):
        if hopes[action] < best:  # A reply can only lower a move's value.
            break
        value = hopes[action] - _ask_after(board, moves[action], _rate_best_reply)
        if value >= best and _ask_after(board, moves[action], _can_mate):
            value -= _MATE
        best, values[action] = max(best, value), value
    return [action for action in actions if values.get(action) == best]


def _read_board(observation: str) -> chess.Board:
    pieces = re.sub(r"\.+", lambda empty: str(len(empty[0])), "/".join(read_rows(observation)))
    castling, en_passant = re.findall(r"Castling rights: (\S+)\. En passant: (\S+)\.", observation)[-1]
    return chess.Board(f"{pieces} {read_side(observation).lower()} {castling} {en_passant}")


def _ask_after[Answer](board: chess.Board, move: chess.Move, ask: Callable[[chess.Board], Answer]) -> Answer:
    board.push(move)
    answer = ask(board)
    board.pop()
    return answer


def _can_mate(board: chess.Board) -> bool:
    return any(_ask_after(board, move, chess.Board.is_checkmate) for move in _find_possible_checks(board))


def _find_possible_checks(board: chess.Board) -> Iterator[chess.Move]:
    """Every move that gives check, and a few more. This is much quicker than playing each move to see."""
    king, occupied = _find_king(board, not board.turn), board.occupied
    leaps = chess.BB_KNIGHT_ATTACKS[king]
    diagonals = chess.BB_DIAG_ATTACKS[king][chess.BB_DIAG_MASKS[king] & occupied]
    lines = chess.BB_RANK_ATTACKS[king][chess.BB_RANK_MASKS[king] & occupied]
    lines |= chess.BB_FILE_ATTACKS[king][chess.BB_FILE_MASKS[king] & occupied]
    rays = diagonals | lines
    # A pawn may promote or take en passant, and a king may castle.
    pawn_targets = chess.BB_KING_ATTACKS[king] | chess.BB_BACKRANKS | chess.BB_RANK_3 | chess.BB_RANK_6
    targets = (0, pawn_targets, leaps, diagonals, lines, rays, chess.BB_BACKRANKS)  # By the type of piece.
    for move in board.generate_legal_moves():
        may_uncover = rays >> move.from_square & 1
        if may_uncover or targets[board.piece_type_at(move.from_square) or 0] >> move.to_square & 1:
            yield move


def _is_mated_next(board: chess.Board) -> bool:
    return all(_ask_after(board, move, _can_mate) for move in board.legal_moves)


def _count_material(board: chess.Board, side: chess.Color) -> int:
    return sum(_VALUES[piece] * board.pieces_mask(piece, side).bit_count() for piece in chess.PIECE_TYPES[:-1])


def _rate_move(board: chess.Board, move: chess.Move, is_endgame: bool) -> int:
    """What the move is worth if the opponent has no good reply."""
    value = _ask_after(board, move, _rate_box if is_endgame else _rate_attack)
    if board.piece_type_at(move.from_square) == chess.PAWN:
        value += 12 if is_endgame else 2
    if board.piece_type_at(move.from_square) == chess.KING and not is_endgame:
        value -= 12
    gain = _VALUES[chess.PAWN] if board.is_en_passant(move) else _value_at(board, move.to_square)
    if move.promotion:
        gain += _VALUES[move.promotion] - _VALUES[chess.PAWN]
    return gain + gain // 16 + value // _TIE * _TIE  # The extra share makes an even trade welcome.


def _value_at(board: chess.Board, square: chess.Square) -> int:
    return _VALUES.get(board.piece_type_at(square) or 0, 0)


def _find_attacked(board: chess.Board) -> chess.Bitboard:
    """The squares that the side that has just moved attacks."""
    return reduce(or_, map(board.attacks_mask, chess.scan_reversed(board.occupied_co[not board.turn])))


def _find_king(board: chess.Board, side: chess.Color) -> chess.Square:
    return chess.msb(board.pieces_mask(chess.KING, side))


def _rate_attack(board: chess.Board) -> int:
    attacked = _find_attacked(board)
    return attacked.bit_count() + 6 * (attacked & chess.BB_KING_ATTACKS[_find_king(board, board.turn)]).bit_count()


def _rate_box(board: chess.Board) -> int:
    """Higher as the mover's king has fewer squares to walk to, and as the other king comes nearer."""
    king, free = _find_king(board, board.turn), ~_find_attacked(board) & chess.BB_ALL
    box, last = chess.BB_SQUARES[king], 0
    while box != last:
        wide = box | box << 1 & ~chess.BB_FILE_A | box >> 1 & ~chess.BB_FILE_H
        box, last = box | (wide | wide << 8 | wide >> 8) & free, box
    return -2 * box.bit_count() - _TIE * chess.square_manhattan_distance(king, _find_king(board, not board.turn))


def _rate_best_reply(board: chess.Board) -> int:
    """What the mover gains by its best capture or promotion, or by a draw if it is behind."""
    if board.is_stalemate() or board.is_insufficient_material():
        return max(0, _count_material(board, not board.turn) - _count_material(board, board.turn))
    promoting = board.pieces_mask(chess.PAWN, board.turn) & (chess.BB_RANK_7 if board.turn else chess.BB_RANK_2)
    best = 0
    for move in board.generate_legal_moves(to_mask=board.occupied_co[not board.turn]):
        best = max(
            best,
            _rate_exchange(
                board, move.from_square, move.to_square, board.turn, board.occupied, _value_at(board, move.to_square)
            ),
        )
    for move in board.generate_legal_moves(from_mask=promoting) if promoting else ():
        if not board.is_attacked_by(not board.turn, move.to_square):
            best = max(best, _VALUES[chess.QUEEN] - _VALUES[chess.PAWN])
    return best


def _rate_exchange(
    board: chess.Board,
    source: chess.Square,
    target: chess.Square,
    side: chess.Color,
    occupied: chess.Bitboard,
    prize: int,
) -> int:
    """Static exchange evaluation: the sides take turns to recapture with their cheapest piece while that pays."""
    occupied ^= chess.BB_SQUARES[source]
    if not (defenders := board.attackers_mask(not side, target, occupied) & occupied):
        return prize
    cheapest = min(chess.scan_reversed(defenders), key=lambda square: _value_at(board, square))
    return prize - max(0, _rate_exchange(board, cheapest, target, not side, occupied, _value_at(board, source)))
