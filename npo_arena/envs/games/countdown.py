import random
from collections.abc import Iterable
from functools import lru_cache
from itertools import permutations, product
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from npo_arena.core.seeds import derive_seed
from npo_arena.envs.bridge import Env, TextArenaGame

_LARGEST = 1_000_000  # TextArena refuses a result beyond it.
_DEALT_TARGETS = range(100, 1000)

type _Numbers = Annotated[tuple[Annotated[int, Field(ge=1, le=1000)], ...], Field(min_length=2, max_length=6)]


class Countdown(TextArenaGame):
    """Reach a target by arithmetic. The score is the share of the starting distance to it that was closed.

    - Coming no closer scores 0. TextArena takes a thousandth from 1 for each unit of distance, which pays 0.568 for
      the numbers that its puzzle starts with.
    - As in TextArena, the default is one puzzle for every seed. With `numbers="random",target="random"` the seed
      deals two large numbers, four small ones and a target from 100 to 999.
    - The target can always be reached, and is not among the numbers. Other options are refused.
    - A sum or product has one spelling, with the lower index first.
    - There is no `max_turns`: each move uses up a number.
    - A varied start keeps the numbers, and deals a target that they can make.
    """

    name = "Countdown"
    engine = "Countdown:CountdownEnv"
    version = 1
    players = 1
    information = "perfect"
    score_range = (0.0, 1.0)
    slow_start = True

    numbers: _Numbers | Literal["random"] = (100, 75, 6, 4, 3, 2)
    target: Annotated[int, Field(ge=1, le=_LARGEST)] | Literal["random"] = 532

    @model_validator(mode="after")
    def _check_solvable(self) -> Self:
        if isinstance(self.numbers, str):
            if isinstance(self.target, int):
                raise ValueError('numbers="random" needs target="random"')
        elif isinstance(self.target, str):
            if not _find_targets(self.numbers).intersection(_DEALT_TARGETS):
                raise ValueError("these numbers make no target from 100 to 999")
        elif self.target not in _find_targets(self.numbers):
            raise ValueError("the target must be reachable from the numbers, and not one of them")
        return self

    @property
    def most_moves(self) -> int:
        return 5 if isinstance(self.numbers, str) else len(self.numbers) - 1

    def rules(self) -> str:
        return (
            "Countdown. Make the target. Each turn, replace two numbers by their sum, difference, product or "
            f"quotient. A result must be a whole number from -{_LARGEST} to {_LARGEST}. The game ends when you make "
            "the target or one number is left. You score 1 - d / D, where d is the distance from the target to the "
            "closest number that you have had, and D is that distance at the start.\n"
            "Write your move as [i j op]: two indices and one of + - * /. "
            "[2 0 -] is number 2 minus number 0. For + and *, put the lower index first."
        )

    def position(self, env: Env, player: int) -> str:
        numbers = [f"Number {index}: {number}" for index, number in enumerate(env.numbers)]
        closest = f"Closest at the start: {env.closest_at_start}. Closest so far: {env.best_value}."
        return "\n".join([f"Target: {env.target}", *numbers, closest])

    def moves(self, env: Env) -> Iterable[str]:
        return (
            f"[{i} {j} {sign}]"
            for i, j in permutations(range(len(env.numbers)), 2)
            for sign in ("+-*/" if i < j else "-/")
            if env._execute_operation(i, j, sign) is not None
        )

    def arguments(self) -> dict[str, Any]:
        return {}  # The puzzle is set in `begin`, which knows the seed.

    def begin(self, env: Env, seed: int) -> None:
        draws, numbers, target = random.Random(derive_seed("deal", seed)), self.numbers, self.target
        if isinstance(numbers, str):
            numbers = (*draws.sample(range(25, 101, 25), 2), *draws.sample(range(1, 11), 4, counts=[2] * 10))
        if isinstance(target, str):
            target = draws.choice(sorted(_find_targets(numbers).intersection(_DEALT_TARGETS)))
        env.orig_numbers, env.target = list(numbers), target
        super().begin(env, seed)
        env.closest_at_start = env.best_value

    def step(self, env: Env, action: str) -> None:
        done, _ = env.step(action)
        if done:
            env.state.set_outcome(1 - abs(env.best_value - env.target) / abs(env.closest_at_start - env.target))

    def metrics(self, env: Env) -> dict[str, float]:
        distance = abs(env.best_value - env.target)
        return {"solved": float(not distance), "distance": float(distance)}

    def deal_start(self, env: Env, draws: random.Random) -> None:
        targets = _find_targets(tuple(env.orig_numbers))
        target = draws.choice(sorted(targets.intersection(_DEALT_TARGETS) or targets))
        self.model_copy(update={"target": target}).begin(env, 0)


@lru_cache(maxsize=16)
def _find_targets(numbers: tuple[int, ...]) -> frozenset[int]:
    """The new positive numbers that can be made. Zero and negative steps add none."""
    made = {1 << index: {number} for index, number in enumerate(numbers)}  # By the subset used, as bits.
    for subset in range(1, 1 << len(numbers)):
        results = made.setdefault(subset, set())
        for part in range(1, subset):
            if part & subset == part and part < subset - part:
                for a, b in product(made[part], made[subset - part]):
                    low, high = (a, b) if a < b else (b, a)
                    results.update((high + low, high - low, high * low, 0 if high % low else high // low))
        made[subset] = {result for result in results if 0 < result <= _LARGEST}
    return frozenset(result for results in made.values() for result in results).difference(numbers)
