from collections.abc import Iterable

from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.parts.numbered_cells import free_cells, numbered_board


class WildTicTacToe(TextArenaGame):
    """Tic-tac-toe in which both players may use both marks. Whoever completes a line of three wins."""

    name = "WildTicTacToe"
    engine = "WildTicTacToe:WildTicTacToeEnv"
    players = 2
    information = "perfect"

    @property
    def most_moves(self) -> int:
        return 9

    def rules(self) -> str:
        return (
            "Wild tic-tac-toe. Two players take turns to mark a free cell, each time with X or O as they like. "
            "Whoever completes a row, column or diagonal of three equal marks wins, no matter who made the other two. "
            "A full board with no such line is a draw.\n"
            "Free cells show their number, 0 to 8. Write your move as [X cell] or [O cell], with that number."
        )

    def position(self, env: Env, player: int) -> str:
        return numbered_board(env.state.game_state["board"])

    def moves(self, env: Env) -> Iterable[str]:
        return (f"[{mark} {cell}]" for cell in free_cells(env.state.game_state["board"]) for mark in "XO")
