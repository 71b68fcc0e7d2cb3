from collections.abc import Iterable

from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.text import grid


class TicTacToe(TextArenaGame):
    """Make a line of three."""

    name = "TicTacToe"
    engine = "TicTacToe:TicTacToeEnv"
    players = 2
    information = "perfect"

    @property
    def most_moves(self) -> int:
        return 9

    def rules(self) -> str:
        return (
            "Tic-tac-toe. O and X take turns to mark a free cell, O first. Three of your marks in a row, "
            "column or diagonal win; a full board is a draw.\n"
            "Free cells show their number, 0 to 8. Write your move as that number in brackets: [cell]."
        )

    def position(self, env: Env, player: int) -> str:
        rows = enumerate(env.state.game_state["board"])
        board = grid([mark or 3 * r + c for c, mark in enumerate(row)] for r, row in rows)
        return f"You are {'OX'[player]}.\n{board}"

    def moves(self, env: Env) -> Iterable[str]:
        board = env.state.game_state["board"]
        return (f"[{cell}]" for cell in range(9) if not board[cell // 3][cell % 3])
