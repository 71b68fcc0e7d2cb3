from collections.abc import Iterable

from pydantic import Field

from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.parts.numbered_cells import free_cells, numbered_board


class SimpleTak(TextArenaGame):
    """Place stones. The first path between two opposite edges wins."""

    name = "SimpleTak"
    engine = "SimpleTak:SimpleTakEnv"
    players = 2
    information = "perfect"

    board_size: int = Field(4, ge=3, le=12)

    @property
    def most_moves(self) -> int:
        return self.board_size**2

    def rules(self) -> str:
        return (
            "Simple Tak. O and X take turns to put a stone on a free cell, O first. You win with a path of your "
            "stones from the top row to the bottom row, or from the left column to the right column. The path may "
            "bend, but only cells that share a side are joined. A full board with no path is a draw.\n"
            f"Free cells show their number, 0 to {self.board_size**2 - 1}. "
            "Write your move as that number in brackets: [cell]."
        )

    def position(self, env: Env, player: int) -> str:
        return f"You are {'OX'[player]}.\n{numbered_board(env.state.game_state['board'])}"

    def moves(self, env: Env) -> Iterable[str]:
        return (f"[{cell}]" for cell in free_cells(env.state.game_state["board"]))
