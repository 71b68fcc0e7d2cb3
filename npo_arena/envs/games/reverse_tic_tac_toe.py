from collections.abc import Iterable

from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.parts.numbered_cells import free_cells, numbered_board


class ReverseTicTacToe(TextArenaGame):
    """Tic-tac-toe in which a line of three loses."""

    name = "ReverseTicTacToe"
    engine = "ReverseTicTacToe:ReverseTicTacToeEnv"
    players = 2
    information = "perfect"

    @property
    def most_moves(self) -> int:
        return 9

    def rules(self) -> str:
        return (
            "Reverse tic-tac-toe. O and X take turns to mark a free cell, O first. You lose if three of your marks "
            "fill a row, column or diagonal. A full board with no such line is a draw.\n"
            "Free cells show their number, 0 to 8. Write your move as that number in brackets: [cell]."
        )

    def position(self, env: Env, player: int) -> str:
        return f"You are {'OX'[player]}.\n{numbered_board(env.state.game_state['board'])}"

    def moves(self, env: Env) -> Iterable[str]:
        return (f"[{cell}]" for cell in free_cells(env.state.game_state["board"]))
