import random
from collections.abc import Iterable

from pydantic import Field

from npo_arena.core.seeds import derive_seed
from npo_arena.envs.bridge import Env, TextArenaGame

_DECIMALS = 4


class Secretary(TextArenaGame):
    """Stop at the highest of a row of random values. The score is 1 for the highest, else 0.

    - The last value is taken without a move. TextArena asks for one, which changes nothing.
    - Values are compared as shown, to four decimals. TextArena also compares digits that it does not show.
    - The rules say how the values are drawn.
    - A seed gives other values than in TextArena, where a random player with the same seed draws the same numbers.
    """

    name = "Secretary"
    engine = "Secretary:SecretaryEnv"
    players = 1
    information = "hidden"
    score_range = (0.0, 1.0)

    N: int = Field(5, ge=2, le=100)

    @property
    def most_moves(self) -> int:
        return self.N - 1

    def rules(self) -> str:
        return (
            f"Secretary. {self.N} values, each drawn uniformly between 0 and 1, are shown one at a time. Accept the "
            "current value, which ends the game, or give it up for good and see the next. If you reach the last "
            f"value, you take it. You score 1 if none of the {self.N} values is higher than yours, else 0.\n"
            "Write your move as [accept] or [continue]."
        )

    def position(self, env: Env, player: int) -> str:
        values = [f"{value:.{_DECIMALS}f}" for value in env.state.game_state["draws"]]
        seen = env.state.game_state["current_idx"]
        passed = f"Given up: {', '.join(values[: seen - 1]) or 'none'}"
        if env.state.done:
            return f"{passed}\nTaken: {values[seen - 1]}\nStill to come: {', '.join(values[seen:]) or 'none'}"
        return f"{passed}\nCurrent value: {values[seen - 1]}\nValues still to come: {self.N - seen}"

    def moves(self, env: Env) -> Iterable[str]:
        return "[accept]", "[continue]"

    def begin(self, env: Env, seed: int) -> None:
        draws = random.Random(derive_seed("values", seed))
        env.value_sampler = lambda: _draw_value(draws)
        super().begin(env, seed)
        del env.value_sampler

    def at_limit(self, env: Env) -> None:
        env.step("[accept]")

    def redraw_secrets(self, env: Env, player: int, draws: random.Random) -> None:
        if not env.state.done:
            seen = env.state.game_state["current_idx"]
            env.state.game_state["draws"][seen:] = [_draw_value(draws) for _ in range(self.N - seen)]

    def metrics(self, env: Env) -> dict[str, float]:
        return {"solved": float(env.state.done and env.state.rewards[0] == 1)}


def _draw_value(draws: random.Random) -> float:
    return round(draws.random(), _DECIMALS)
