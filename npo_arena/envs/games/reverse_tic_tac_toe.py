from collections.abc import Iterable

from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.openings import Opening
from npo_arena.envs.parts.numbered_cells import describe_numbering, format_board, list_cells


class ReverseTicTacToe(TextArenaGame):
    """Tic-tac-toe in which a line of three loses."""

    name = "ReverseTicTacToe"
    version = 1
    engine = "ReverseTicTacToe:ReverseTicTacToeEnv"
    players = 2
    information = "perfect"
    opening = Opening(lengths=(3, 4, 4), lookahead=4)

    @property
    def most_moves(self) -> int:
        return 9

    def rules(self) -> str:
        return (
            "Reverse tic-tac-toe. O and X take turns to mark a free cell, O first. You lose if three of your marks "
            "fill a row, column or diagonal. A full board with no such line is a draw.\n"
            f"{describe_numbering(3)} Write your move as that number in brackets: [cell]."
        )

    def position(self, env: Env, player: int) -> str:
        return f"You are {'OX'[player]}.\n{format_board(env.state.game_state['board'])}"

    def moves(self, env: Env) -> Iterable[str]:
        return (f"[{cell}]" for cell in list_cells(env.state.game_state["board"]))
