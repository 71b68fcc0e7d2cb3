from collections.abc import Iterable

from pydantic import Field

from npo_arena.envs.bridge import Env, TextArenaGame, draw, mover_loses
from npo_arena.envs.openings import Opening, has_equal_pieces
from npo_arena.envs.text import grid

_DIAGONALS = ((-1, -1), (-1, 1), (1, -1), (1, 1))


class Checkers(TextArenaGame):
    """Checkers with single jumps. Whoever leaves the opponent without a move wins.

    - A player who can jump must, as in the board game. In TextArena jumps are optional, so a player can keep its
      back rows shut and move one piece to and fro until the opponent runs out of moves.
    - A player loses by having no move on their own turn. TextArena tests the player who has just moved, and crashes
      if that player is blocked.
    - The game is drawn after exactly `max_turns` moves. TextArena allows one more.
    """

    name = "Checkers"
    engine = "Checkers:CheckersEnv"
    version = 1
    players = 2
    information = "perfect"
    opening = Opening(lengths=(5, 6), lookahead=0, is_quiet=True)

    max_turns: int = Field(100, ge=1, le=10_000)

    @property
    def most_moves(self) -> int:
        return self.max_turns

    def rules(self) -> str:
        return (
            "Checkers. Red (r) and Black (b) take turns to move one piece, Red first. Red moves up towards row 0, "
            "Black down towards row 7. A piece steps diagonally forward to an empty square (.), or jumps diagonally "
            "forward over an adjacent enemy piece to the empty square beyond, capturing it. If any of your pieces "
            "can jump, your move must be a jump. One jump ends your turn. On the far row a piece becomes a king (R or "
            "B), which may also step and jump backward. If you have no piece or no move on your turn, you lose; this "
            f"is also tested after the last move. Otherwise the game is drawn after {self.max_turns} moves, counting "
            "both sides', even if one side has more pieces.\n"
            "Write your move as [row column row column]: from, then to, as in [5 0 4 1]."
        )

    def position(self, env: Env, player: int) -> str:
        board = grid(env.state.game_state["board"], range(8), range(8))
        return f"You are {('Red', 'Black')[player]}.\n{board}\nMoves left: {self.max_turns - env.state.turn}."

    def moves(self, env: Env) -> Iterable[str]:
        return _list_moves(env, squares=2) or _list_moves(env, squares=1)

    def step(self, env: Env, action: str) -> None:
        """TextArena's step without its faulty test for the end, which `when_stuck` and `at_limit` replace."""
        env._execute_player_move(action)
        env.state.step()

    def when_stuck(self, env: Env) -> None:
        mover_loses(env)

    def at_limit(self, env: Env) -> None:
        draw(env)

    def is_level(self, env: Env) -> bool:
        return has_equal_pieces(env.state.game_state["board"], "r", "b")


def _list_moves(env: Env, squares: int) -> list[str]:
    """The mover's moves of this length: 1 for steps, 2 for jumps."""
    mover = env.state.current_player_id
    own = ("rR", "bB")[mover]
    return [
        f"[{r} {c} {r + squares * down} {c + squares * right}]"
        for r, row in enumerate(env.state.game_state["board"])
        for c, piece in enumerate(row)
        if piece in own
        for down, right in _DIAGONALS
        if env._is_valid_move(mover, r, c, r + squares * down, c + squares * right)
    ]
