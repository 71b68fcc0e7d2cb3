"""Episodes as text for a teacher, cut by one rule when they exceed its context."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from npo_arena.core.errors import UsageError
from npo_arena.core.records import Episode, Turn
from npo_arena.core.text import find_shared_opening

_LEAST_EXCERPT = 40  # Characters. Less reasoning than this tells nothing.


class Trace(NamedTuple):
    """One episode as the teacher sees it."""

    text: str | None  # None where there is room only for the score.
    score: float


type Render = Callable[[str, list[list[Trace]]], str]
"""Writes a request from the rules and each batch's traces."""


class Cut(NamedTuple):
    """The most that is shown. None is all."""

    reasoning: int | None = None  # Characters of each turn's reasoning.
    turns: int | None = None  # Of the learner's turns in each episode.
    episodes: int | None = None  # Of each batch.


def fit(batches: Sequence[Sequence[Episode]], render: Render, fits: Callable[[str], bool]) -> tuple[str, Cut]:
    """The request with the mildest cut that fits."""
    episodes = [episode for batch in batches for episode in batch]
    texts = defaultdict[str, list[str]](list)  # By game, of which a joint training has several.
    for episode in episodes:
        texts[episode.start.game] += [
            *(turn.observation for turn in episode.turns if turn.by_learner),
            episode.outcome.ending,
        ]
    rules = {game: find_shared_opening(each) for game, each in texts.items()}
    all_rules = "".join(f"In {game}:\n{text}" if game else text for game, text in rules.items())

    def write(cut: Cut) -> str:
        return render(all_rules.strip(), [_write_batch(batch, rules, cut) for batch in batches])

    if fits(whole := write(Cut())):
        return whole, Cut()
    cuts = list(_list_cuts(episodes, max(map(len, batches))))
    place = bisect_left(cuts, True, key=lambda cut: fits(write(cut)))
    if place == len(cuts):
        raise UsageError("The teacher's context cannot hold even one turn of an episode. Raise teacher_context.")
    return write(cuts[place]), cuts[place]


def _list_cuts(episodes: Sequence[Episode], batch_size: int) -> Iterator[Cut]:
    """From the mildest: shorten reasoning, then drop middle turns, and only then whole episodes."""
    by_episode = [[turn for turn in episode.turns if turn.by_learner] for episode in episodes]
    characters = max((len(turn.choice.reasoning) for turns in by_episode for turn in turns), default=0)
    most_turns, cut = max(map(len, by_episode)), Cut()
    while characters:
        characters = characters * 9 // 10 if characters > _LEAST_EXCERPT else 0
        yield (cut := Cut(characters))
    for turns in range(most_turns - 1, 1, -1):
        yield (cut := cut._replace(turns=turns))
    for shown in range(batch_size - 1, 0, -1):
        yield (cut := cut._replace(episodes=shown))
    if most_turns > 1:
        yield cut._replace(turns=1)


def _write_batch(batch: Sequence[Episode], rules: Mapping[str, str], cut: Cut) -> list[Trace]:
    """The middling episodes go first, so that the worst and the best remain."""
    ranked, kept = sorted(range(len(batch)), key=lambda place: batch[place].score), cut.episodes or len(batch)
    shown = {*ranked[: (kept + 1) // 2], *ranked[::-1][: kept // 2]}
    return [
        Trace(_write_episode(episode, rules[episode.start.game], cut) if place in shown else None, episode.score)
        for place, episode in enumerate(batch)
    ]


def _write_episode(episode: Episode, rules: str, cut: Cut) -> str:
    lines = [_write_turn(turn, rules, cut.reasoning) for turn in episode.turns]
    own = [place for place, turn in enumerate(episode.turns) if turn.by_learner]
    if cut.turns is not None and len(own) > cut.turns:
        first, left_out = cut.turns // 2, len(own) - cut.turns
        lines[own[first] : own[first + left_out]] = [f"({left_out} turns left out)"]
    heading = "Feedback" if any(turn.stage for turn in episode.turns) else "Final position"
    title = [f"Game: {episode.start.game}"] if episode.start.game else []
    return "\n".join([*title, *lines, f"{heading}:\n{episode.outcome.ending.removeprefix(rules)}"])


def _write_turn(turn: Turn, rules: str, most_characters: int | None) -> str:
    if not turn.by_learner:
        return f"Opponent's move: {turn.choice.action}"
    reasoning = _shorten(turn.choice.reasoning, most_characters)
    if turn.stage:
        thought = f"Reasoning: {reasoning}\n" if reasoning else ""
        return f"Input of {turn.stage}:\n{turn.observation}\n{thought}Output: {turn.choice.action}"
    thought = f"Player's reasoning: {reasoning}\n" if reasoning else ""
    return f"Position:\n{turn.observation.removeprefix(rules)}\n{thought}Player's move: {turn.choice.action}"


def _shorten(reasoning: str, most_characters: int | None) -> str:
    """The start shows how the position was read, and the end what was decided."""
    if most_characters is None or len(reasoning) <= most_characters:
        return reasoning
    half = most_characters // 2
    return f"{reasoning[:half]} (...) {reasoning[-half:]}" if half else ""
