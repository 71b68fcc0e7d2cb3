"""Tasks from the names of games, suites and data sets."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from npo_arena.core.errors import GameError, UsageError, wrap_errors
from npo_arena.core.protocols import Task
from npo_arena.core.records import Starts
from npo_arena.envs import registry
from npo_arena.envs.game import Game
from npo_arena.tasks.game import GameTask
from npo_arena.tasks.questions.options import DataOptions
from npo_arena.tasks.questions.task import QuestionTask, Source


def find_tasks(games: Sequence[str | Path | Game], data: Mapping[str, Any], starts: Starts = "standard") -> list[Task]:
    options, found = DataOptions.parse(data, "data"), dict[str, Game | Source]()
    for entry in games:
        source = None if isinstance(entry, Game) else Source.named(str(entry))
        for each in [source] if source else [entry] if isinstance(entry, Game) else registry.expand(entry):
            if found.setdefault(each.name.lower(), each) != each:
                raise UsageError(f"{each.name} is given twice with different options. Use a run for each.")
    if not found:
        raise UsageError(f"Name a game or a suite: {', '.join([*registry.games(), *registry.SUITES])}.")
    if data and not any(isinstance(each, Source) for each in found.values()):
        raise UsageError("The options under `data` are for a data set, and none is named.")
    return [
        QuestionTask(each, options) if isinstance(each, Source) else _try_starting(each, starts)
        for each in found.values()
    ]


def _try_starting(game: Game, starts: Starts) -> GameTask:
    """A game that cannot start, for want of a word list say, must not fail hours into a run."""
    with wrap_errors(game.name, GameError):
        game = game.vary_starts() if starts == "varied" else game
        game.new(0).known_actions()
    return GameTask(game)
