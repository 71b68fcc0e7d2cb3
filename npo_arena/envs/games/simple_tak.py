import random
from collections.abc import Iterable, Mapping, Sequence

from pydantic import Field

from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.openings import Opening
from npo_arena.envs.parts.numbered_cells import describe_numbering, format_board, list_cells, read_cells, read_stones
from npo_arena.envs.scripted_play import Shortcut, prefer
from npo_arena.envs.solvers.placement import MOST_CELLS, find_urgent_cells
from npo_arena.envs.solvers.simple_tak import find_board

# The best that a local search found at `board_size=4`: against the ladder, then against an erring reference.
_BEST_ORDERS = {
    "the best order for O": [5, 6, 10, 4, 11, 3, 2, 14, 15, 7, 1, 0, 13, 8, 9, 12],
    "the best order for X": [5, 6, 4, 7, 3, 2, 10, 11, 14, 15, 9, 8, 13, 12, 1, 0],
    "a bend, then the second row": [5, 6, 10, 4, 7, 2, 3, 11, 14, 15, 9, 13, 12, 8, 0, 1],
}


class SimpleTak(TextArenaGame):
    """Place stones. The first path between two opposite edges wins.

    - The reference is exact up to `board_size=4`, and among equal moves prefers those that do best against an
      opponent who errs. On larger boards it is a short search.
    - The ladder's careless player takes a win and blocks one, and else plays at random.
    """

    name = "SimpleTak"
    version = 1
    engine = "SimpleTak:SimpleTakEnv"
    players = 2
    information = "perfect"
    opening = Opening(lengths=(3, 4), lookahead=2)
    careless_strength = 0.25

    board_size: int = Field(4, ge=3, le=12)

    @property
    def most_moves(self) -> int:
        return self.board_size**2

    def rules(self) -> str:
        return (
            "Simple Tak. O and X take turns to put a stone on a free cell, O first. You win with a path of your "
            "stones from the top row to the bottom row, or from the left column to the right column. The path may "
            "bend, but only cells that share a side are joined. A full board with no path is a draw.\n"
            f"{describe_numbering(self.board_size)} Write your move as that number in brackets: [cell]."
        )

    def position(self, env: Env, player: int) -> str:
        return f"You are {'OX'[player]}.\n{format_board(env.state.game_state['board'])}"

    def moves(self, env: Env) -> Iterable[str]:
        return (f"[{cell}]" for cell in list_cells(env.state.game_state["board"]))

    def find_reference_actions(self, observation: str, actions: Sequence[str], draws: random.Random) -> Sequence[str]:
        board = find_board(self.board_size)
        player = board.table if self.board_size**2 <= MOST_CELLS else board
        return [f"[{cell}]" for cell in player.find_best_cells(*read_stones(observation), read_cells(actions))]

    def find_careless_actions(self, observation: str, actions: Sequence[str]) -> Sequence[str]:
        has_path = find_board(self.board_size).has_path
        return [f"[{cell}]" for cell in find_urgent_cells(*read_stones(observation), read_cells(actions), has_path)]

    def compute_exact_values(self, observation: str, actions: Sequence[str]) -> Sequence[float] | None:
        if self.board_size**2 > MOST_CELLS:
            return None
        return find_board(self.board_size).table.compute_values(*read_stones(observation), read_cells(actions))

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        size = self.board_size
        middle_rows_first = sorted(range(size**2), key=lambda cell: abs(cell // size - size // 2))
        orders = {"the middle rows first": middle_rows_first, **(_BEST_ORDERS if size == 4 else {})}
        return {name: prefer(*(f"[{cell}]" for cell in order)) for name, order in orders.items()}
