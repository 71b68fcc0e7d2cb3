import math
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import permutations, product
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from npo_arena.core.records import MOST_ACTIONS
from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.solvers.mastermind import find_best_guesses, select_consistent
from npo_arena.envs.solvers.puzzle_text import read_lines


class Mastermind(TextArenaGame):
    """Crack a secret code. The score is 1, or else the last guess's share of the pegs, a white one counting half.

    - The game ends after `max_turns` guesses. TextArena allows one more.
    - More than 10,000 codes, as in the `extreme` variant, are refused.
    - The reference guesses a code that fits all pegs so far and can earn the most different answers. It is not exact.
    """

    name = "Mastermind"
    engine = "Mastermind:MastermindEnv"
    players = 1
    information = "hidden"
    score_range = (0.0, 1.0)

    code_length: int = Field(4, ge=1, le=6)
    num_numbers: int = Field(6, ge=2, le=12)
    max_turns: int = Field(20, ge=1, le=100)
    duplicate_numbers: bool = False

    @model_validator(mode="after")
    def _check_code_count(self) -> Self:
        if not self._code_count:
            raise ValueError("without duplicate_numbers, num_numbers must be at least code_length")
        if self._code_count > MOST_ACTIONS:
            raise ValueError(f"there would be {self._code_count} codes, and at most {MOST_ACTIONS} can be listed")
        return self

    @property
    def _code_count(self) -> int:
        if self.duplicate_numbers:
            return int(self.num_numbers**self.code_length)
        return math.perm(self.num_numbers, self.code_length)

    @property
    def most_moves(self) -> int:
        return self.max_turns

    def rules(self) -> str:
        return (
            f"Mastermind. Find the secret code: {self._describe_code()}. You have {self.max_turns} guesses, each a "
            "possible code that you have not tried. A guess earns a black peg for each number in its right place, "
            "and a white peg for each further number that the code has in another place. Finding the code scores 1. "
            f"Otherwise you score (black + white / 2) / {self.code_length} for your last guess.\n"
            f"Write your move as [{' '.join('abcdef'[: self.code_length])}], with a number for each letter."
        )

    def position(self, env: Env, player: int) -> str:
        history = env.state.game_state["history"]
        lines = [f"{_format_code(turn['guess'])} {turn['black']} black, {turn['white']} white" for turn in history]
        return "\n".join([*lines, f"Guesses left: {self.max_turns - len(history)}."])

    def moves(self, env: Env) -> Iterable[str]:
        untried = _list_codes(self.code_length, self.num_numbers, self.duplicate_numbers).copy()
        for turn in env.state.game_state["history"]:
            untried.pop(tuple(turn["guess"]), None)
        return untried.values()

    def at_limit(self, env: Env) -> None:
        env.state.set_outcome(env._get_percentage_completion())

    def redraw_secrets(self, env: Env, player: int, draws: random.Random) -> None:
        game = env.state.game_state

        def fits(start: list[int], guess: list[int], black: int, white: int) -> bool:
            """Each place still open adds at most one peg."""
            room = self.code_length - len(start)
            placed = sum(ours == theirs for ours, theirs in zip(start, guess, strict=False))
            shared = (Counter(start) & Counter(guess)).total()
            return 0 <= black - placed <= room and 0 <= black + white - shared <= room

        def codes(start: list[int]) -> Iterator[list[int]]:
            if len(start) == self.code_length:
                yield start
                return
            for number in draws.sample(range(1, self.num_numbers + 1), self.num_numbers):
                longer = [*start, number]
                if self._could_begin_a_code(longer) and all(fits(longer, **turn) for turn in game["history"]):
                    yield from codes(longer)

        secret = game["secret_code"]
        game["secret_code"] = next((code for code in codes([]) if code != secret), secret)

    def metrics(self, env: Env) -> dict[str, float]:
        history = env.state.game_state["history"]
        solved = any(turn["black"] == self.code_length for turn in history)
        return {"solved": float(solved), "guesses": float(len(history))}

    def find_reference_actions(self, observation: str, actions: Sequence[str], draws: random.Random) -> Sequence[str]:
        turns = [[*map(int, re.findall(r"\d+", line))] for line in read_lines(observation)[:-1]]
        codes = np.array([*_list_codes(self.code_length, self.num_numbers, self.duplicate_numbers)], np.int8)
        guesses = find_best_guesses(select_consistent(codes, turns), len(turns) + 1 == self.max_turns, draws)
        return [_format_code(guess) for guess in guesses]

    def _describe_code(self) -> str:
        repeats = "repeats allowed" if self.duplicate_numbers else "all different"
        return f"{self.code_length} numbers from 1 to {self.num_numbers}, {repeats}"

    def _could_begin_a_code(self, numbers: list[int]) -> bool:
        in_range = all(1 <= number <= self.num_numbers for number in numbers)
        return in_range and (self.duplicate_numbers or len(set(numbers)) == len(numbers))


def _format_code(code: Sequence[int]) -> str:
    return f"[{' '.join(map(str, code))}]"


@cache
def _list_codes(length: int, highest: int, repeats: bool) -> dict[tuple[int, ...], str]:
    numbers = range(1, highest + 1)
    codes = product(numbers, repeat=length) if repeats else permutations(numbers, length)
    return {code: _format_code(code) for code in codes}
