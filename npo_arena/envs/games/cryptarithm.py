import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Self

from pydantic import Field, model_validator

from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.scripted_play import Shortcut, prefer

_EQUATION = re.compile(r" *[A-Za-z]+ *(?:\+ *[A-Za-z]+ *)+= *[A-Za-z]+ *")


class Cryptarithm(TextArenaGame):
    """Give each letter a digit so that a sum holds. The score is 1 if it does, else 0.

    - Running out of turns scores 0. TextArena pays for each letter that has a digit, right or wrong.
    - The game ends after `max_turns` moves. TextArena allows one more.
    - Giving a letter the digit that it has is not a move.
    - The sum in digits shows ? for a letter that has none yet, so that O is never taken for 0.
    - An `equation` without a solution is refused. As in TextArena, every seed gives the same puzzle.
    """

    name = "Cryptarithm"
    engine = "Cryptarithm:CryptarithmEnv"
    version = 1
    players = 1
    information = "perfect"
    score_range = (0.0, 1.0)

    equation: str = Field("SEND + MORE = MONEY", max_length=100)
    max_turns: int = Field(100, ge=1, le=1000)

    @model_validator(mode="after")
    def _check_solvable(self) -> Self:
        if not _EQUATION.fullmatch(self.equation):
            raise ValueError("the equation must be a sum of words, such as TO + GO = OUT")
        words = self._list_words()
        if (letters := len(set("".join(words)))) > 10 or not _find_solution(words):
            raise ValueError("the equation has no solution")
        if self.max_turns < letters:
            raise ValueError(f"max_turns must be at least {letters}, the number of letters")
        return self

    @property
    def most_moves(self) -> int:
        return self.max_turns

    def rules(self) -> str:
        return (
            "Cryptarithm. Give each letter a different digit so that the sum is right. No word may begin with 0. "
            "Each turn, give one letter a digit that no letter has; you may change a letter's digit. "
            f"The game ends as soon as every letter has a digit, or after {self.max_turns} turns. "
            "You score 1 if the sum is then complete and right, else 0.\n"
            "Write your move as [letter digit], with the letter in capitals."
        )

    def position(self, env: Env, player: int) -> str:
        equation = f"{' + '.join(env.addends)} = {env.result}"
        digits = ", ".join(f"{letter}={env.mapping.get(letter, '?')}" for letter in sorted(env.letters))
        filled = "".join([str(env.mapping.get(symbol, "?")) if symbol.isalpha() else symbol for symbol in equation])
        return f"{equation}\n{filled}\n{digits}\nTurns left: {self.max_turns - env.state.turn}."

    def moves(self, env: Env) -> Iterable[str]:
        free = [digit for digit in range(10) if digit not in env.digit_used]
        return (
            f"[{letter} {digit}]"
            for letter in sorted(env.letters)
            for digit in free
            if digit or letter not in env.first_letters
        )

    def at_limit(self, env: Env) -> None:
        env.state.set_outcome(0.0)

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        """Every seed gives the same puzzle, so its solution can be learnt by heart."""
        solution = _find_solution(self._list_words())
        return {"the solution by heart": prefer(*(f"[{letter} {digit}]" for letter, digit in solution))}

    def metrics(self, env: Env) -> dict[str, float]:
        return {"solved": float(len(env.mapping) == len(env.letters) and env._equation_holds())}

    def _list_words(self) -> tuple[str, ...]:
        return tuple(re.findall("[A-Z]+", self.equation.upper()))


@cache
def _find_solution(words: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    """Each letter with its digit, or nothing. The last word is the total.

    Letters are tried by falling weight, while the rest could still balance the sum.
    """
    weights = Counter[str]()
    for word, sign in zip(words, [1] * (len(words) - 1) + [-1], strict=True):
        for place, letter in enumerate(reversed(word)):
            weights[letter] += sign * 10**place
    reach = 9 * sum(map(abs, weights.values()))
    letters = sorted(weights, key=lambda letter: -abs(weights[letter]))
    partial = {(0, 0): ""}  # The digits given, by their set as bits and the balance.
    for letter in letters:
        weight = weights[letter]
        reach -= 9 * abs(weight)
        digits = range(any(word[0] == letter for word in words), 10)
        partial = {
            (used | 1 << digit, balance + digit * weight): f"{given}{digit}"
            for (used, balance), given in partial.items()
            for digit in digits
            if not used >> digit & 1 and abs(balance + digit * weight) <= reach
        }
    return next((tuple(zip(letters, given, strict=True)) for given in partial.values()), ())
