import random
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from pydantic import Field, model_validator

from npo_arena.core.records import MOST_ACTIONS
from npo_arena.core.seeds import derive_seed
from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.scripted_play import Shortcut


class GuessTheNumber(TextArenaGame):
    """Find a number from hints of higher and lower. The score is 1 if it is found, else the last guess's closeness.

    - There are `max_turns` guesses. TextArena allows one more.
    - A seed hides another number than in TextArena, where a random player with the same seed finds it at once.
    """

    name = "GuessTheNumber"
    engine = "GuessTheNumber:GuessTheNumberEnv"
    players = 1
    information = "hidden"
    score_range = (0.0, 1.0)

    min_number: int = Field(1, ge=0, le=1_000_000)  # TextArena reads no minus sign.
    max_number: int = Field(20, ge=1, le=1_000_000)
    max_turns: int = Field(10, ge=1, le=100)

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if not 0 < self.max_number - self.min_number < MOST_ACTIONS:
            raise ValueError(f"max_number must be above min_number, by less than {MOST_ACTIONS}")
        return self

    @property
    def most_moves(self) -> int:
        return min(self.max_turns, self.max_number - self.min_number + 1)

    def rules(self) -> str:
        return (
            f"Guess the Number. Find a secret whole number from {self.min_number} to {self.max_number}. After each "
            "wrong guess you learn whether the secret is higher or lower. You may not repeat a guess. "
            "Finding it scores 1. If your guesses run out, you score 1 - d / "
            f"{self.max_number - self.min_number}, where d is the distance from your last guess to the secret.\n"
            "Write your move as [number]."
        )

    def position(self, env: Env, player: int) -> str:
        hints = [f"The secret is {hint} than {guess}." for guess, hint in env.state.game_state["guess_history"]]
        if env.state.done:
            return "\n".join([*hints, f"The secret was {env.game_number}."])
        return "\n".join([*hints, f"Guesses left: {self.max_turns - len(hints)}"])

    def moves(self, env: Env) -> Iterable[str]:
        return (f"[{number}]" for number in self._numbers() if number not in env.guessed_numbers)

    def begin(self, env: Env, seed: int) -> None:
        super().begin(env, derive_seed("secret", seed))

    def at_limit(self, env: Env) -> None:
        env.state.set_outcome(env._get_percentage_completion())

    def redraw_secrets(self, env: Env, player: int, draws: random.Random) -> None:
        if env.state.done:
            return
        low = max((guess + 1 for guess in env.guessed_numbers if guess < env.game_number), default=self.min_number)
        high = min((guess - 1 for guess in env.guessed_numbers if guess > env.game_number), default=self.max_number)
        env.game_number = env.state.game_state["game_number"] = draws.randint(low, high)

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        left_at_last_guess = len(self._numbers()) - self.most_moves + 1

        def count_up_then_halve(actions: Sequence[str], seat: int) -> Sequence[str]:
            return [actions[len(actions) // 2 if len(actions) == left_at_last_guess else 0]]

        return {"count up, and end in the middle of the rest": count_up_then_halve}

    def metrics(self, env: Env) -> dict[str, float]:
        return {"solved": float(env.game_number in env.guessed_numbers), "guesses": float(len(env.guessed_numbers))}

    def _numbers(self) -> range:
        return range(self.min_number, self.max_number + 1)
