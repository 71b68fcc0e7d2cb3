import random
from collections.abc import Iterable, Mapping, Sequence

from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.openings import Opening
from npo_arena.envs.scripted_play import Shortcut, select_best
from npo_arena.envs.solvers.bitboards import read_squares
from npo_arena.envs.solvers.crusade import find_best_leaps
from npo_arena.envs.text import grid


class Crusade(TextArenaGame):
    """Every piece moves like a chess knight. Whoever has captured more after 40 moves wins.

    - The reference searches the captures that can follow each move. It is not exact.
    """

    name = "Crusade"
    engine = "Crusade:CrusadeEnv"
    version = 1
    players = 2
    information = "perfect"
    opening = Opening(lengths=(2,), lookahead=0)

    @property
    def most_moves(self) -> int:
        return 40

    def rules(self) -> str:
        return (
            "Crusade. W and B take turns to move one piece, W first. Every piece moves like a chess knight, "
            "to an empty square (.) or onto an enemy piece, which is captured. After 40 moves, 20 for each side, "
            "whoever has captured more wins; equal counts are a draw. A side with no piece loses at once.\n"
            "Write your move as [from to], naming each square by its file (a to h) and rank (1 to 8), as in [b1 c3]."
        )

    def position(self, env: Env, player: int) -> str:
        game = env.state.game_state
        board = grid(([cell or "." for cell in row] for row in game["board"]), "abcdefgh", "87654321")
        return (
            f"You are {'WB'[player]}.\n{board}\n"
            f"Captures: W {game['score'][0]}, B {game['score'][1]}. Moves left: {env.MAX_MOVES - game['move_count']}."
        )

    def moves(self, env: Env) -> Iterable[str]:
        return sorted(env._legal_moves_for_player(env.state.current_player_id))

    def find_reference_actions(self, observation: str, actions: Sequence[str], draws: random.Random) -> Sequence[str]:
        return find_best_leaps(observation, actions)

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        return {
            "leap to the farthest rank": lambda actions, seat: _select_by_rank(actions, is_up=seat == 0),
            "leap to the nearest rank": lambda actions, seat: _select_by_rank(actions, is_up=seat == 1),
        }

    def is_level(self, env: Env) -> bool:
        """Two moves capture nothing, but they may leave a piece to be taken."""
        board = env.state.game_state["board"]
        return not any(board[8 - int(move[5])]["abcdefgh".index(move[4])] for move in self.moves(env))


def _select_by_rank(actions: Sequence[str], is_up: bool) -> list[str]:
    ranks = (read_squares(action)[1][1] for action in actions)
    return select_best(actions, (rank if is_up else -rank for rank in ranks))
