"""What `bench` and `train` do alike before play: find the games and agents, and open the run's folder."""

import platform
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

from npo_arena.agents.loading import Name, Player, as_agent, common_decoding, load_agent
from npo_arena.core.errors import UsageError
from npo_arena.core.protocols import Agent, Task
from npo_arena.core.seeds import fingerprint
from npo_arena.envs import registry
from npo_arena.envs.game import Game
from npo_arena.store import database
from npo_arena.store.records import Store
from npo_arena.study.settings import Settings

type Games = str | Path | Game | Sequence[str | Path | Game]

_LIBRARIES = ("npo-arena", "textarena", "gepa", "numpy", "torch", "transformers", "peft")


def listed(values: Any) -> list[Any]:
    return list(values) if isinstance(values, list | tuple) else [values]


def find_games(games: Games) -> list[Game]:
    found: dict[str, Game] = {}
    for entry in listed(games):
        for game in [entry] if isinstance(entry, Game) else registry.expand(entry):
            if found.setdefault(game.name, game) != game:
                raise UsageError(f"{game.name} is given twice with different options. Use a run for each.")
    if not found:
        raise UsageError(f"Name a game or a suite: {', '.join([*registry.games(), *registry.SUITES])}.")
    for game in found.values():
        game.new(0)  # A game that cannot start, for want of a word list say, must not fail hours into a run.
    return list(found.values())


def find_agents(agents: Sequence[Player], settings: Settings) -> list[Agent]:
    """Named agents share one decoding, so that a gain never comes from a setting that the user did not see."""
    names = [agent for agent in agents if isinstance(agent, str | PathLike)]
    decoding = common_decoding(names, settings.given_decoding).model_dump()
    loaded = {name: load_agent(name, **decoding) for name in dict.fromkeys(names)}
    return [loaded[agent] if isinstance(agent, str | PathLike) else as_agent(agent) for agent in agents]


def own_prompt(agent: Agent, otherwise: str) -> str:
    prompt: str | None = getattr(agent, "prompt", None)
    return otherwise if prompt is None else prompt


@contextmanager
def opened(
    command: str, tasks: Sequence[Task], names: Sequence[str], identity: Mapping[str, Any], out: Name | None
) -> Iterator[Store]:
    """The default folder is named after the settings, so the same command continues the same run."""
    games = {task.name: {**task.identity, "score_range": task.score_range} for task in tasks}
    settings = {"command": command, "games": games, "names": list(names), **identity}
    label = tasks[0].name if len(tasks) == 1 else f"{len(tasks)}-games"
    default = Path("runs", f"{command}-{label}-{fingerprint(settings, list(games))[:8]}")
    with database.writing(default if out is None else Path(out).expanduser(), settings) as store:
        log = store.log("", "")
        software = {"python": platform.python_version(), **{library: version(library) for library in _LIBRARIES}}
        if software not in (earlier := log.events("software")):
            log.note("software", len(earlier), software)
        yield store
