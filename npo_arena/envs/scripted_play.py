"""What a game's reference player and its shortcuts are written with."""

from collections.abc import Callable, Iterable, Sequence

type Shortcut = Callable[[Sequence[str], int], Sequence[str]]
"""Play that never reads the board: from the legal actions and the seat, those among which it draws."""

_ROUNDING = 1e-9


def select_best(actions: Sequence[str], values: Iterable[float]) -> list[str]:
    """The actions whose value is the highest, up to rounding."""
    rated = list(zip(actions, values, strict=True))
    least = max(value for _, value in rated) - _ROUNDING
    return [action for action, value in rated if value >= least]


def measure_regret(values: Sequence[float], place: int) -> float:
    """How far the value at this place is below the highest; 0 up to rounding."""
    return regret if (regret := float(max(values) - values[place])) > _ROUNDING else 0.0


def prefer(*order: str) -> Shortcut:
    """The first of these actions that is legal, or else any."""
    return lambda actions, seat: next(([action] for action in order if action in actions), actions)
