"""Episodes as text for a teacher, cut by one rule when they exceed its context."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

from npo_arena.core.errors import UsageError
from npo_arena.core.records import Episode, Turn
from npo_arena.core.text import shared_opening


class Trace(NamedTuple):
    text: str
    score: float
    constrained: bool  # Whether the player could only make legal moves.


type Render = Callable[[str, list[list[Trace]]], str]
"""Writes a request from the rules and each batch's traces."""


class Fitted(NamedTuple):
    request: str
    episodes: int  # Shown, over all batches.
    turns: int | None  # The most shown of any episode; None if all are whole.


def fit(batches: Sequence[Sequence[Episode]], render: Render, fits: Callable[[str], bool]) -> Fitted:
    """Drop each batch's middling episodes until its worst and best remain, then each episode's middle turns."""
    episodes = [episode for batch in batches for episode in batch]
    texts = [turn.observation for episode in episodes for turn in episode.turns if turn.by_learner]
    rules = shared_opening(texts + [episode.outcome.ending for episode in episodes])

    def attempt(kept: int, turns: int | None) -> Fitted:
        traces = [[_trace(episode, rules, turns) for episode in _extremes(batch, kept)] for batch in batches]
        return Fitted(render(rules.strip(), traces), sum(map(len, traces)), turns)

    most_kept, most_turns = max(map(len, batches)), max(len(episode.turns) for episode in episodes)
    cuts: list[tuple[int, int | None]] = [(kept, None) for kept in range(most_kept, min(most_kept, 2) - 1, -1)]
    cuts += [(2, turns) for turns in range(most_turns - 1, 0, -1)]
    if fits((whole := attempt(*cuts[0])).request):
        return whole
    place = bisect_left(cuts, True, lo=1, key=lambda cut: fits(attempt(*cut).request))
    if place == len(cuts):
        raise UsageError("The teacher's context cannot hold even one turn of two episodes. Raise teacher_context.")
    return attempt(*cuts[place])


def _extremes(batch: Sequence[Episode], kept: int) -> list[Episode]:
    ranked = sorted(range(len(batch)), key=lambda place: batch[place].score)
    return [batch[place] for place in sorted({*ranked[: (kept + 1) // 2], *ranked[-(kept // 2) :][: kept // 2]})]


def _trace(episode: Episode, rules: str, most_turns: int | None) -> Trace:
    lines = [_turn(turn, rules) for turn in episode.turns]
    if most_turns is not None and len(lines) > most_turns:
        first = most_turns // 2
        lines[first : first - most_turns] = [f"({len(lines) - most_turns} turns left out)"]
    ending = episode.outcome.ending.removeprefix(rules)
    constrained = all(turn.choice.constrained for turn in episode.turns if turn.by_learner)
    heading = "Feedback" if any(turn.stage for turn in episode.turns) else "Final position"
    return Trace("\n".join([*lines, f"{heading}:\n{ending}"]), episode.score, constrained)


def _turn(turn: Turn, rules: str) -> str:
    if not turn.by_learner:
        return f"Opponent's move: {turn.choice.action}"
    if turn.stage:
        thought = f"Reasoning: {turn.choice.reasoning}\n" if turn.choice.reasoning else ""
        return f"Input of {turn.stage}:\n{turn.observation}\n{thought}Output: {turn.choice.action}"
    reasoning = f"Player's reasoning: {turn.choice.reasoning}\n" if turn.choice.reasoning else ""
    return f"Position:\n{turn.observation.removeprefix(rules)}\n{reasoning}Player's move: {turn.choice.action}"
