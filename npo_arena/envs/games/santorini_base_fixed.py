from collections.abc import Iterable
from typing import Any

from npo_arena.envs.bridge import Env, TextArenaGame, mover_loses
from npo_arena.envs.openings import Opening
from npo_arena.envs.text import grid

_COLOURS = "NW"
_ROWS = "ABCDE"


class SantoriniBaseFixed(TextArenaGame):
    """Santorini for two, from a fixed start and without god powers: be first to climb to the third level.

    - A player who cannot move loses only when its turn comes. In TextArena it loses as soon as its own move shuts it
      in, although the opponent's move might free it, or the opponent might have none.
    - There is no game for three players.
    - There is no `is_open`, `show_valid` or `error_allowance`: the board is always shown, and illegal moves are
      handled as in every other game.
    """

    name = "SantoriniBaseFixed"
    engine = "Santorini:SantoriniBaseFixedWorkerEnv"
    players = 2
    information = "perfect"
    opening = Opening(lengths=(2,), lookahead=0)

    @property
    def most_moves(self) -> int:
        return 25 * 4  # Each move builds a level.

    def arguments(self) -> dict[str, Any]:
        return {"is_open": False, "show_valid": False}  # These only add messages.

    def rules(self) -> str:
        return (
            "Santorini. One player has the workers N1 and N2, the other W1 and W2. Each square has a height from 0 "
            "to 4, where 4 is a dome. In a turn you move one worker to one of the eight squares around it, at most "
            "one level up but any number down. Then it builds, adding a level to one of the eight squares around "
            "its new place. You can neither move to nor build on a square with a worker or a dome. "
            "You win by moving up to height 3, and lose if you cannot move in your turn.\n"
            "Write your move as the worker, its square, its new square and the square to build on, without spaces: "
            "[N1C2B2A1] moves N1 from C2 to B2 and builds on A1. A winning move also names a square to build on."
        )

    def position(self, env: Env, player: int) -> str:
        workers = sorted(
            f"{_COLOURS[worker[0]]}{worker[1]} is on {_ROWS[r]}{c} at height {height}."
            for r, row in enumerate(env.board)
            for c, (height, worker) in enumerate(row, 1)
            if worker
        )
        heights = grid(([height for height, _ in row] for row in env.board), range(1, 6), _ROWS)
        return "\n".join([f"Your workers are {_COLOURS[player]}1 and {_COLOURS[player]}2. Heights:", heights, *workers])

    def moves(self, env: Env) -> Iterable[str]:
        return str(env.state.game_state["valid_moves"]).replace(",", "").split()

    def step(self, env: Env, action: str) -> None:
        state, player = env.state, env.state.current_player_id
        env.step(action)
        if state.done and state.rewards[player] < 0:  # Shut in, but it is the opponent's turn.
            state.done, state.rewards, state.current_player_id = False, None, 1 - player

    def when_stuck(self, env: Env) -> None:
        mover_loses(env)
