"""When two scores are equal."""

from collections.abc import Iterable, Sequence

_ROUNDING = 1e-9


def find_rounding_margin(scores: Iterable[float], score_range: tuple[float, float]) -> float:
    """A difference up to this size is rounding, as between 0.1 + 0.2 and 0.3. The range sizes scores near zero."""
    return _ROUNDING * max(*map(abs, scores), min(score_range[1] - score_range[0], 1.0))


def find_best(scores: Sequence[float], score_range: tuple[float, float]) -> list[int]:
    """The places of the highest score and of those that equal it."""
    least = max(scores) - find_rounding_margin(scores, score_range)
    return [place for place, score in enumerate(scores) if score >= least]
