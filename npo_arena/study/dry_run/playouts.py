"""Episodes in several scripted styles, which show how long a task's episodes can be."""

import random
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import count, product
from typing import NamedTuple

from npo_arena.agents.random import RandomAgent
from npo_arena.agents.reference import LadderAgent, ReferenceAgent
from npo_arena.core.errors import GameError, wrap_errors
from npo_arena.core.protocols import Agent, Task
from npo_arena.core.records import Choice, Decision, Episode, Outcome, Prompts, Start, Turn
from npo_arena.envs.game import State
from npo_arena.tasks import boards
from npo_arena.tasks.game import GameTask

_FEWEST_EPISODES, _MOST_EPISODES, _ROWS = 6, 48, 200
_ENOUGH_TURNS = 240  # Of one style. Short games, whose lengths vary most, so get more episodes.
_MOST_TRIED = 8  # Moves, as copying a game is slow.
_QUERY_CHARACTERS = 120

type Style = Callable[[Decision, State | None], str]
"""Picks an action. In a game for one player it may peek at the state."""


class Playout(NamedTuple):
    """A scripted episode, with the decisions of each side."""

    episode: Episode
    own: list[Decision]
    other: list[Decision]


def _play_randomly(decision: Decision, _: State | None) -> str:
    return random.Random(decision.seed).choice(decision.known_actions)


def _play_first(decision: Decision, _: State | None) -> str:
    return decision.known_actions[0]


def _play_middle(decision: Decision, _: State | None) -> str:
    return (moves := decision.known_actions)[len(moves) // 2]


def _play_mostly_first(decision: Decision, state: State | None) -> str:
    """A model has habits, yet seldom repeats itself for ever."""
    has_whim = random.Random(decision.seed + 1).random() < 0.5
    return (_play_randomly if has_whim else _play_first)(decision, state)


def _play_last(decision: Decision, _: State | None) -> str:
    return decision.known_actions[-1]


def _play_on(decision: Decision, state: State | None) -> str:
    """It peeks, and so lasts as a good player does: it never steps on a mine."""
    assert state is not None
    moves = decision.known_actions
    for move in random.Random(decision.seed).sample(moves, min(len(moves), _MOST_TRIED)):
        (after := state.clone()).apply(move)
        if after.player is not None:
            break
    return move


def _answer_nothing(decision: Decision, _: State | None) -> str:
    return ""


def _answer_with_question(decision: Decision, _: State | None) -> str:
    """So that a stage which searches by this answer finds passages."""
    return decision.observation[:_QUERY_CHARACTERS]


def _play_well(decision: Decision, _: State | None) -> str:
    return ReferenceAgent().act([decision])[0].action


def _list_styles(scripted: Agent | None, otherwise: Style) -> list[Style]:
    """The ladder's games are taken to last between those of its two ends."""
    known: dict[type, list[Style]] = {
        RandomAgent: [_play_randomly],
        ReferenceAgent: [_play_well],
        LadderAgent: [_play_randomly, _play_well],
    }
    return known.get(type(scripted), [otherwise])


class Playouts:
    """A task's scripted episodes. Each pair of styles is played once, for all the agents that may play so."""

    def __init__(self, task: Task, prompts: Prompts, seed: int) -> None:
        self._task, self._prompts = task, prompts
        self._game = task.game if isinstance(task, GameTask) else None
        size = min(_ROWS, len(task.pool("test") or ())) or _MOST_EPISODES
        self._starts = boards.starts(task, "test", seed, range(size))
        self._sample = cache(self._play_all)

    def play_styles(self, own: Agent | None, other: Agent | None) -> list[list[Playout]]:
        """A sample for each way in which two may play. Each is given by its agent if that is scripted."""
        styles: list[Style] = [_play_randomly, _play_first, _play_middle, _play_last, _play_mostly_first]
        if not self._game:
            styles = [_answer_nothing, _answer_with_question]
        elif self._game.players == 1:
            styles.append(_play_on)
        other = other if self._task.seats > 1 else RandomAgent()
        pairs = [pair for style in styles for pair in product(*(_list_styles(each, style) for each in (own, other)))]
        return [self._sample(*pair) for pair in dict.fromkeys(pairs)]

    def _play_all(self, own: Style, other: Style) -> list[Playout]:
        playouts, turns = list[Playout](), 0
        for start in self._starts:
            if self._game and start.seat == 0 and len(playouts) >= _FEWEST_EPISODES and turns >= _ENOUGH_TURNS:
                break
            with wrap_errors(self._task.name, GameError):
                playouts.append(self._play(start, own, other))
            turns += len(playouts[-1].episode.turns)
        return playouts

    def _play(self, start: Start, own: Style, other: Style) -> Playout:
        state = self._game.new(start.board) if self._game and own is _play_on else None
        play, outcome = self._task.play(start, self._prompts), Outcome(0.0, {}, "")
        turns, by_side = list[Turn](), {True: list[Decision](), False: list[Decision]()}
        try:
            seat, decision = next(play)
            for answered in count(1):
                is_own = seat == start.seat
                choice = Choice((own if is_own else other)(decision, state))
                turns.append(Turn(is_own, decision.observation, choice, decision.stage))
                by_side[is_own].append(replace(decision, position=None))
                if decision.stage and answered == len(self._prompts):  # A user's scorer may ask a paid model.
                    break
                if state:
                    state.apply(choice.action)
                seat, decision = play.send(choice)
        except StopIteration as end:
            outcome = end.value
        return Playout(Episode(start, self._prompts, tuple(turns), outcome), by_side[True], by_side[False])
