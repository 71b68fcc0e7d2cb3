from collections.abc import Iterable

from npo_arena.envs.bridge import Env, TextArenaGame, higher_wins, mover_loses
from npo_arena.envs.openings import Opening, has_equal_pieces
from npo_arena.envs.text import grid

_FILES, _RANKS = "abcde", "54321"


class Alquerque(TextArenaGame):
    """Step forward and jump on a small board. Leave the opponent without a move, or capture more in 60 moves, to win.

    - A player loses by having no move on their own turn. In TextArena a player who is blocked just after moving
      loses at once, even if that move blocked the opponent too or the reply would free a piece.
    """

    name = "Alquerque"
    engine = "Alquerque:AlquerqueEnv"
    players = 2
    information = "perfect"
    opening = Opening(lengths=(4, 5, 6), lookahead=0, is_quiet=True)

    @property
    def most_moves(self) -> int:
        return 60

    def rules(self) -> str:
        return (
            "Alquerque. R and B take turns to move one piece, R first. R moves up towards rank 5, B down towards "
            "rank 1. A piece steps one square forward, straight or diagonally, to an empty square (.). Or it jumps "
            "in any of the eight directions over an adjacent enemy piece to the empty square beyond, capturing it. "
            "Jumps are optional, and one jump ends your turn. If you have no piece or no move on your turn, you lose; "
            "this is also tested after the last move. Otherwise, after 60 moves, 30 for each side, whoever has "
            "captured more wins; equal counts are a draw.\n"
            "Write your move as [from to], naming each square by its file and rank, as in [a2 a3]."
        )

    def position(self, env: Env, player: int) -> str:
        game = env.state.game_state
        board = grid(([cell or "." for cell in row] for row in game["board"]), _FILES, _RANKS)
        red, black = (points // env.SCORE_PER_CAPTURE for points in game["score"])
        return (
            f"You are {'RB'[player]}.\n{board}\n"
            f"Captures: R {red}, B {black}. Moves left: {env.MAX_MOVES - game['move_count']}."
        )

    def moves(self, env: Env) -> Iterable[str]:
        mover = env.state.current_player_id
        own, enemy = "RB"[mover], "BR"[mover]
        cells = {(r, c): cell for r, row in enumerate(env.state.game_state["board"]) for c, cell in enumerate(row)}
        for (r, c), piece in cells.items():
            if piece != own:
                continue
            steps = [(r + down, c + right) for down, right in env.forward_dirs[mover]]
            jumps = [
                (r + 2 * down, c + 2 * right)
                for down, right in env.neighbours
                if cells.get((r + down, c + right)) == enemy
            ]
            for row, column in steps + jumps:
                if cells.get((row, column)) == "":
                    yield f"[{_FILES[c]}{_RANKS[r]} {_FILES[column]}{_RANKS[row]}]"

    def step(self, env: Env, action: str) -> None:
        """TextArena's verdict is set aside: `when_stuck` and `at_limit` end the game."""
        mover = env.state.current_player_id
        env.step(action)
        env.state.rewards, env.state.done, env.state.current_player_id = None, False, 1 - mover

    def when_stuck(self, env: Env) -> None:
        mover_loses(env)

    def at_limit(self, env: Env) -> None:
        higher_wins(env, *env.state.game_state["score"])

    def is_level(self, env: Env) -> bool:
        return has_equal_pieces(env.state.game_state["board"], "R", "B")
