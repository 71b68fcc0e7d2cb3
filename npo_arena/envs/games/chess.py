import random
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile

from pydantic import Field

from npo_arena.envs.bridge import Env, TextArenaGame, draw
from npo_arena.envs.openings import Opening
from npo_arena.envs.scripted_play import Shortcut, prefer
from npo_arena.envs.text import grid

_QUIET_LIMIT = 150  # The 75-move rule, in single moves.
_FOUR_MOVE_MATES = (
    prefer("[e2e4]", "[f1c4]", "[d1h5]", "[h5f7]"),
    prefer("[e7e5]", "[f8c5]", "[d8h4]", "[h4f2]"),
)
_EMPTY_SQUARES = {ord(str(run)): "." * run for run in range(1, 9)}


class Chess(TextArenaGame):
    """This is standard chess with a move limit. Whoever checkmates the other king wins.

    - The game is drawn at `max_turns`, which TextArena does not apply.
    - There is no `is_open` or `show_valid`: on a hidden board, the legal set would give it away.
    - The reference is a heuristic, not exact: it plays and avoids mates in one, counts exchanges and hunts the king.
    """

    name = "Chess"
    engine = "Chess:ChessEnv"
    players = 2
    information = "perfect"
    opening = Opening(lengths=(3,), lookahead=0, is_quiet=True)

    max_turns: int = Field(100, ge=1, le=10_000)

    @property
    def most_moves(self) -> int:
        return self.max_turns

    def rules(self) -> str:
        return (
            "Chess. White's pieces are upper case, Black's lower case, and . is an empty square. Checkmate wins. "
            f"The game is drawn after {self.max_turns} moves, counting both sides', and by stalemate, "
            "insufficient material, fivefold repetition or the 75-move rule.\n"
            "Write your move in UCI notation in brackets: the two squares, as in [g1f3], then q, r, b or n "
            "for a promotion. To castle, move the king two squares."
        )

    def position(self, env: Env, player: int) -> str:
        board = env.state.game_state["board"]
        pieces, _, castling, en_passant, *_ = board.fen().split()
        lines = [
            f"You are {('White', 'Black')[player]}.",
            grid(pieces.translate(_EMPTY_SQUARES).split("/"), "abcdefgh", "87654321"),
            f"Castling rights: {castling}. En passant: {en_passant}. Moves left: {self.max_turns - board.ply()}.",
        ]
        if repeats := sum(takewhile(bool, map(board.is_repetition, range(2, 5)))):
            lines.append(f"This position has occurred {repeats + 1} times.")
        if board.halfmove_clock and _QUIET_LIMIT - board.halfmove_clock < self.max_turns - board.ply():
            lines.append(f"Moves since the last capture or pawn move: {board.halfmove_clock} of {_QUIET_LIMIT}.")
        return "\n".join(lines)

    def moves(self, env: Env) -> Iterable[str]:
        return sorted(f"[{move.uci()}]" for move in env.state.game_state["board"].legal_moves)

    def at_limit(self, env: Env) -> None:
        draw(env)

    def find_reference_actions(self, observation: str, actions: Sequence[str], draws: random.Random) -> Sequence[str]:
        from npo_arena.envs.solvers.chess import find_best_moves  # Here, since the chess library is slow to import.

        return find_best_moves(observation, actions)

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        return {"the four-move mate": lambda actions, seat: _FOUR_MOVE_MATES[seat](actions, seat)}

    def is_level(self, env: Env) -> bool:
        board = env.state.game_state["board"]
        return board.occupied.bit_count() == 32 and not board.is_check()
