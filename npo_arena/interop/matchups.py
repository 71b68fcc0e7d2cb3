"""The games and opponents that `bench` would use, for a tool that brings its own model."""

from typing import Any

from npo_arena.agents.reference import choose_default_opponent
from npo_arena.agents.registry import as_agent
from npo_arena.agents.scripted import refuse_unsuited
from npo_arena.core.errors import UsageError
from npo_arena.core.protocols import Agent
from npo_arena.core.records import Starts
from npo_arena.envs.game import Game
from npo_arena.study.config import BenchConfig, as_list
from npo_arena.tasks.game import GameTask
from npo_arena.tasks.registry import find_tasks


def open_games(games: Any, opponent: Any, starts: Starts) -> dict[str, tuple[Game, Agent]]:
    """By name, each game with its opponent."""
    tasks = find_tasks(as_list(games), {}, BenchConfig.parse({"starts": starts}, "game").starts)
    given, found = None if opponent is None else as_agent(opponent), {}
    for task in tasks:
        if not isinstance(task, GameTask):
            raise UsageError(f"{task.name} is a data set. Only games can be handed to another tool.")
        refuse_unsuited([task.game], [], given)
        found[task.name] = task.game, given or choose_default_opponent(task.game)
    return found
