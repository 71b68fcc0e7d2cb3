import random
from collections.abc import Iterable, Mapping, Sequence
from string import ascii_lowercase

from pydantic import Field

from npo_arena.envs.bridge import Env, TextArenaGame, mover_loses
from npo_arena.envs.openings import Opening, has_equal_pieces
from npo_arena.envs.scripted_play import Shortcut, select_best
from npo_arena.envs.solvers.bitboards import read_squares
from npo_arena.envs.solvers.breakthrough import find_best_steps, find_safe_steps
from npo_arena.envs.text import grid


class Breakthrough(TextArenaGame):
    """A race of pawns that step straight and capture diagonally. The first to reach the far rank wins.

    - A player who cannot move loses. In TextArena the game stays open, with no move to make.
    - There is no `is_open`, and so no `blind` variant: on a hidden board, the legal set would give it away.
    - The reference searches a few moves ahead. It is not exact.
    - The ladder's careless player takes a piece, leaves none unguarded and stops a runner, and else plays at random.
    """

    name = "Breakthrough"
    engine = "Breakthrough:BreakthroughEnv"
    players = 2
    information = "perfect"
    opening = Opening(lengths=(4,), lookahead=2, is_quiet=True)
    careless_strength = 0.25

    board_size: int = Field(8, ge=5, le=16)

    @property
    def most_moves(self) -> int:
        """Every piece comes to one rank short of its goal, and then one arrives."""
        size = self.board_size
        return 2 * size * ((size - 2) + (size - 3)) + 1

    def rules(self) -> str:
        return (
            f"Breakthrough. W and B take turns to move one piece, W first. W moves up towards rank {self.board_size}, "
            "B down towards rank 1. A piece goes one square straight ahead if that square is empty (.), or one square "
            "diagonally ahead if an enemy piece stands there, which is captured. It cannot go diagonally to an empty "
            "square. The first piece to reach the far rank wins. If you have no move on your turn, you lose.\n"
            "Write your move as the two squares in brackets, each a file and a rank, with no space, as in [a2a3]."
        )

    def position(self, env: Env, player: int) -> str:
        rows = ([cell or "." for cell in row] for row in reversed(env.state.game_state["board"]))
        board = grid(rows, ascii_lowercase[: self.board_size], range(self.board_size, 0, -1))
        return f"You are {'WB'[player]}.\n{board}"

    def moves(self, env: Env) -> Iterable[str]:
        board, size = env.state.game_state["board"], self.board_size
        own, enemy, ahead = (("W", "B", 1), ("B", "W", -1))[env.state.current_player_id]
        return (
            f"[{ascii_lowercase[c]}{r + 1}{ascii_lowercase[to]}{r + ahead + 1}]"
            for r, row in enumerate(board)
            for c, piece in enumerate(row)
            if piece == own
            for to in (c - 1, c, c + 1)
            if 0 <= to < size and board[r + ahead][to] == ("" if to == c else enemy)
        )

    def when_stuck(self, env: Env) -> None:
        mover_loses(env)

    def find_reference_actions(self, observation: str, actions: Sequence[str], draws: random.Random) -> Sequence[str]:
        return find_best_steps(observation, actions)

    def find_careless_actions(self, observation: str, actions: Sequence[str]) -> Sequence[str]:
        return find_safe_steps(observation, actions)

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        return {
            "push the foremost piece": self._build_shortcut(capture=0, advance=1),
            "capture, or push the foremost piece": self._build_shortcut(capture=1, advance=1),
            "capture, or push the rearmost piece": self._build_shortcut(capture=1, advance=-1),
            "capture, or push any piece": self._build_shortcut(capture=1, advance=0),
        }

    def _build_shortcut(self, capture: int, advance: int) -> Shortcut:
        """It ranks moves by a win, then a capture, which shows as a change of file, then the rank that is reached."""
        size = self.board_size

        def rate(action: str, seat: int) -> int:
            (file, _), (new_file, rank) = read_squares(action)
            progress = size - 1 - rank if seat else rank
            return 4 * size * (progress == size - 1) + capture * size * (file != new_file) + advance * progress

        return lambda actions, seat: select_best(actions, (rate(action, seat) for action in actions))

    def is_level(self, env: Env) -> bool:
        return has_equal_pieces(env.state.game_state["board"], "W", "B")
