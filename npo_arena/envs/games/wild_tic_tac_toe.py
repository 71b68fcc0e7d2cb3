from collections.abc import Iterable

from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.openings import Opening
from npo_arena.envs.parts.numbered_cells import describe_numbering, format_board, list_cells


class WildTicTacToe(TextArenaGame):
    """Tic-tac-toe in which both players may use both marks. Whoever completes a line of three wins."""

    name = "WildTicTacToe"
    version = 1
    engine = "WildTicTacToe:WildTicTacToeEnv"
    players = 2
    information = "perfect"
    opening = Opening(lengths=(3, 4))

    @property
    def most_moves(self) -> int:
        return 9

    def rules(self) -> str:
        return (
            "Wild tic-tac-toe. Two players take turns to mark a free cell, each time with X or O as they like. "
            "Whoever completes a row, column or diagonal of three equal marks wins, no matter who made the other two. "
            "A full board with no such line is a draw.\n"
            f"{describe_numbering(3)} Write your move as [X cell] or [O cell], with the cell's number."
        )

    def position(self, env: Env, player: int) -> str:
        return format_board(env.state.game_state["board"])

    def moves(self, env: Env) -> Iterable[str]:
        return (f"[{mark} {cell}]" for cell in list_cells(env.state.game_state["board"]) for mark in "XO")
