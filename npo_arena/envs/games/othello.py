from collections.abc import Iterable

from pydantic import Field

from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.text import grid


class Othello(TextArenaGame):
    """Trap discs to flip them. Whoever ends with more discs wins.

    - A forced pass is automatic. TextArena asks for a reply, and takes any text.
    - There is no `show_valid`, and so no `hard` variant: the observation never lists the legal moves.
    """

    name = "Othello"
    engine = "Othello:OthelloEnv"
    players = 2
    information = "perfect"

    board_size: int = Field(8, ge=4, le=16, multiple_of=2)

    @property
    def most_moves(self) -> int:
        return self.board_size**2 - 4

    def rules(self) -> str:
        return (
            "Othello. B and W take turns to put a disc on an empty cell (.), B first. The new disc must trap an "
            "unbroken line of enemy discs between itself and another of your discs: across, down or diagonally. "
            "Every line that it traps becomes yours. A player with no such move is skipped. When neither can move, "
            "whoever has more discs wins; equal counts are a draw.\n"
            "Write your move as [row column], both counted from 0."
        )

    def position(self, env: Env, player: int) -> str:
        game, indices = env.state.game_state, range(self.board_size)
        board = grid(([cell or "." for cell in row] for row in env.board), indices, indices)
        return f"You are {'BW'[player]}.\n{board}\nDiscs: B {game['black_count']}, W {game['white_count']}."

    def moves(self, env: Env) -> Iterable[str]:
        return (f"[{row} {column}]" for row, column in env.state.game_state["valid_moves"])

    def step(self, env: Env, action: str) -> None:
        env.step(action)
        if not (env.state.done or env.state.game_state["valid_moves"]):
            env.step("[pass]")
