import random
from collections.abc import Iterable, Mapping, Sequence

from pydantic import Field

from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.openings import Opening
from npo_arena.envs.scripted_play import Shortcut, prefer
from npo_arena.envs.solvers.connect_four import find_best_drops
from npo_arena.envs.text import grid


class ConnectFour(TextArenaGame):
    """Players take turns to drop discs into columns. The first line of four wins.

    - There is no `is_open`: on a hidden board, the legal set would give it away.
    - The reference searches a few moves ahead, and further where moves are forced. It is not exact.
    """

    name = "ConnectFour"
    engine = "ConnectFour:ConnectFourEnv"
    players = 2
    information = "perfect"
    opening = Opening(lengths=(4, 5))

    num_rows: int = Field(6, ge=4, le=30)
    num_cols: int = Field(7, ge=4, le=30)

    @property
    def most_moves(self) -> int:
        return self.num_rows * self.num_cols

    def rules(self) -> str:
        return (
            "Connect Four. X and O take turns to drop a disc into a column that is not full, X first. "
            "The disc falls to the lowest empty cell (.). Four of your discs in a line, across, down or "
            "diagonally, win; a full board is a draw.\n"
            f"Write your move as [col N], where N is a column from 0 to {self.num_cols - 1}."
        )

    def position(self, env: Env, player: int) -> str:
        return f"You are {'XO'[player]}.\n{grid(env.state.game_state['board'], range(self.num_cols))}"

    def moves(self, env: Env) -> Iterable[str]:
        top_row = env.state.game_state["board"][0]
        return [f"[col {column}]" for column, cell in enumerate(top_row) if cell == "."]

    def find_reference_actions(self, observation: str, actions: Sequence[str], draws: random.Random) -> Sequence[str]:
        return find_best_drops(observation, actions)

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        columns = sorted(range(self.num_cols), key=lambda column: abs(2 * column + 1 - self.num_cols))
        order = [f"[col {column}]" for column in columns]
        return {f"fill {first}, then the others from the centre": prefer(first, *order) for first in order[:4]}
