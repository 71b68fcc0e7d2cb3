"""What an episode of a task takes, from its scripted playouts."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from npo_arena.agents.random import RandomAgent
from npo_arena.core.protocols import Task
from npo_arena.core.records import Decision
from npo_arena.study.config import StudyConfig
from npo_arena.study.dry_run.bounds import NOTHING, Bounds, bound_mean, cover
from npo_arena.study.dry_run.players import Player, is_forced
from npo_arena.study.dry_run.playouts import Playout, Playouts
from npo_arena.tasks.game import GameTask
from npo_arena.tasks.questions.task import Source

_MEASURED = 5  # Decisions of an episode. The others are taken to be like them.
_SOLVER_SHARE = 0.25  # Of a turn limit: Mastermind is solved in 5 of its 20 turns.
_ROOM_TO_REASON = 1024


class Seat(NamedTuple):
    """A player, with its prompt."""

    player: Player
    prompt: str | None = None  # None leaves each decision its own.
    revision: float = 0  # The most tokens of a prompt that a teacher has written in its place.


class Match:
    """A learner and its opponent at one task. It has no samples if the task's data is not on this machine."""

    def __init__(
        self, game: str, test_size: int, samples: list[list[Playout]], learner: Player, opponent: Seat
    ) -> None:
        self.game, self.test_size, self.samples = game, test_size, samples
        self.learner, self._opponent = learner, opponent
        self._measure = cache(self._measure_samples)

    def bound_learner(self, played: int, revision: float = 0) -> Bounds:
        """For each episode, on average over so many."""
        if not self.samples:
            return self.learner.bound_unread_episode()
        seat = Seat(self.learner, self.learner.prompt, revision)
        return self._cover(self._measure(seat, is_own=True), played)

    def bound_opponent(self, played: int, revision: float = 0) -> Bounds:
        if not self.samples:  # Only a data set is absent, and it has no opponent.
            return NOTHING
        return self._cover(self._measure(self._opponent._replace(revision=revision), is_own=False), played)

    def _cover(self, samples: list[list[Bounds]], played: int) -> Bounds:
        seats = len({playout.episode.start.seat for playout in self.samples[0]})
        return cover([bound_mean(sample, played, seats) for sample in samples])

    def _measure_samples(self, seat: Seat, *, is_own: bool) -> list[list[Bounds]]:
        return [[_bound_side(seat, each.own if is_own else each.other) for each in sample] for sample in self.samples]


def list_matches(config: StudyConfig, task: Task | Source, learners: Sequence[Player], opponent: Seat) -> list[Match]:
    """One for each learner."""
    if isinstance(task, Source):
        return [Match(task.name, config.game_boards, [], learner, opponent) for learner in learners]
    playouts, matches = Playouts(task, task.prompts_from(config.prompt), config.seed), []
    for learner in learners:
        samples = playouts.play_styles(learner.scripted, opponent.player.scripted)
        if isinstance(task, GameTask) and not isinstance(learner.scripted, RandomAgent):
            samples += _list_early_ends(task, samples[0], learner)
        matches.append(Match(task.name, config.count_boards(task) * task.seats, samples, learner, opponent))
    return matches


def _list_early_ends(task: GameTask, playouts: list[Playout], learner: Player) -> list[list[Playout]]:
    """Episodes that end sooner than scripted play does: in a quick win, or in an illegal move."""
    decisions = [decision for playout in playouts for decision in playout.own]
    samples = []
    can_reason = any(learner.count_reply(decision).high >= _ROOM_TO_REASON for decision in decisions[:_MEASURED])
    if "max_turns" in type(task.game).model_fields and (task.seats == 1 or can_reason):
        samples.append([_shorten(each, math.ceil(_SOLVER_SHARE * len(each.episode.turns))) for each in playouts])
    if any(decision.legal_actions is None for decision in decisions):
        samples.append([_shorten(each, 1) for each in playouts])
    return samples


def _shorten(playout: Playout, length: int) -> Playout:
    turns = playout.episode.turns[:length]
    own = sum(turn.by_learner for turn in turns)
    return Playout(replace(playout.episode, turns=turns), playout.own[:own], playout.other[: len(turns) - own])


def _bound_side(seat: Seat, decisions: Sequence[Decision]) -> Bounds:
    total, earlier_answers = NOTHING, 0.0
    for kind in ([each for each in decisions if is_forced(each) == forced] for forced in (False, True)):
        measured = _spread(kind)
        for decision in measured:
            added = seat.revision + earlier_answers
            one = seat.player.bound_decision(decision.with_prompt(seat.prompt), added, is_revised=seat.revision > 0)
            total = total + one * len(kind) / len(measured)
            earlier_answers += seat.player.count_answer(decision) if decision.stage else 0
    return total


def _spread(decisions: list[Decision]) -> list[Decision]:
    """A few from all through an episode."""
    size = min(len(decisions), _MEASURED)
    return [decisions[(2 * place + 1) * len(decisions) // (2 * size)] for place in range(size)]
