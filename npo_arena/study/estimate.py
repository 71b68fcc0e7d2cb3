"""What a training would take, from a little random play. No model is loaded."""

import os
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from npo_arena import rollout
from npo_arena.agents.loading import MODEL_FREE_NAMES
from npo_arena.agents.uniform import RandomAgent
from npo_arena.core.records import Episode, Turn
from npo_arena.decoding.reply import Decoding
from npo_arena.experiment import boards
from npo_arena.study import setup
from npo_arena.study.settings import given
from npo_arena.study.train import UNTRAINED, read_settings
from npo_arena.tasks.game import GameTask

_EPISODES = 6
_CHARACTERS_PER_TOKEN = 3


@dataclass(frozen=True)
class Estimate:
    game: str
    name: str
    training: int  # Episodes, at most.
    test: int
    student_tokens: int  # Read and written, if every move reasons to the limit.
    opponent_tokens: int
    teacher_tokens: int  # Of the traces that it is shown, before any cut.


def estimate(games: setup.Games | None = None, *, preset: str | Path | None = None, **options: Any) -> list[Estimate]:
    settings, trainers = read_settings(preset, {"games": games, **options})
    think = Decoding.parse(given({"think": settings.think}), "train").think
    rival = os.fspath(settings.opponent) if isinstance(settings.opponent, str | Path) else ""
    opponent_reads = rival.lower().partition(":")[0] not in MODEL_FREE_NAMES
    rows = []
    for task in map(GameTask, setup.find_games(settings.games)):
        for trainer in trainers:
            trainer.check_sizes(task.seats, settings.budget)
        episodes, tests = _random_episodes(task, settings.prompt), settings.boards * task.seats
        own, other = (_tokens(episodes, by_learner, settings.prompt, think) for by_learner in (True, False))
        other *= opponent_reads
        rows.append(Estimate(task.name, UNTRAINED, 0, tests, round(tests * own), round(tests * other), 0))
        training, tests = settings.repeats * settings.budget, settings.repeats * tests * (1 + len(settings.curve))
        for trainer in trainers:
            shown = settings.repeats * trainer.traces_shown(settings.budget)
            tokens = round((training + tests) * own), round((training + tests) * other), round(shown * own)
            rows.append(Estimate(task.name, trainer.name, training, tests, *tokens))
    return rows


def _random_episodes(task: GameTask, prompt: str) -> list[Episode]:
    starts = dict(enumerate(boards.starts(task, "train", 0, range(_EPISODES))))
    batches = rollout.play(task, starts, task.prompts_from(prompt), RandomAgent(), RandomAgent())
    return [episode for batch in batches for _, episode in batch]


def _tokens(episodes: list[Episode], by_learner: bool, prompt: str, think: int) -> float:
    def tokens(turn: Turn) -> float:
        return len(prompt + turn.observation + turn.choice.action) / _CHARACTERS_PER_TOKEN + think

    return fmean(sum(tokens(turn) for turn in each.turns if turn.by_learner == by_learner) for each in episodes)
