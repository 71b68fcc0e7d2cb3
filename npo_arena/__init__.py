"""Seeded text games for comparing language-model agents and training methods on identical boards."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from npo_arena.core.errors import ArenaError, GameError, IllegalAction, MissingData, ModelError, StoreError, UsageError
from npo_arena.interop.registration import register_with_gymnasium as _register

if TYPE_CHECKING:
    from npo_arena.agents.policy import Policy
    from npo_arena.agents.registry import load_agent
    from npo_arena.analysis.conversations import conversations
    from npo_arena.analysis.export import episodes, events
    from npo_arena.analysis.report.page import report
    from npo_arena.analysis.results import results
    from npo_arena.core.records import Choice, Decision
    from npo_arena.envs.bridge import TextArenaGame
    from npo_arena.envs.check import check
    from npo_arena.envs.game import Game, State
    from npo_arena.envs.openings import Opening
    from npo_arena.envs.registry import games, make
    from npo_arena.interop.aec import aec_env
    from npo_arena.interop.trl import TrlGames
    from npo_arena.study.api import bench, rank, train
    from npo_arena.study.estimate import estimate
    from npo_arena.study.transfer import transfer
    from npo_arena.trainers.base import Trainer
    from npo_arena.trainers.revision import rewrite
    from npo_arena.trainers.run import Run

# Imported on first use, so that a program waits only for what it uses.
_LATE = {
    "report": "analysis.report.page",
    "results": "analysis.results",
    "Choice": "core.records",
    "Decision": "core.records",
    "Game": "envs.game",
    "State": "envs.game",
    "Opening": "envs.openings",
    "TextArenaGame": "envs.bridge",
    "check": "envs.check",
    "games": "envs.registry",
    "make": "envs.registry",
    "Run": "trainers.run",
    "estimate": "study.estimate",
    "transfer": "study.transfer",
    "Policy": "agents.policy",
    "Trainer": "trainers.base",
    "rewrite": "trainers.revision",
    "aec_env": "interop.aec",
    "bench": "study.api",
    "TrlGames": "interop.trl",
    "conversations": "analysis.conversations",
    "episodes": "analysis.export",
    "events": "analysis.export",
    "load_agent": "agents.registry",
    "rank": "study.api",
    "train": "study.api",
}

__all__ = [
    "ArenaError",
    "Choice",
    "Decision",
    "Game",
    "GameError",
    "IllegalAction",
    "MissingData",
    "ModelError",
    "Opening",
    "Policy",
    "Run",
    "State",
    "StoreError",
    "TextArenaGame",
    "Trainer",
    "TrlGames",
    "UsageError",
    "aec_env",
    "bench",
    "check",
    "conversations",
    "episodes",
    "estimate",
    "events",
    "games",
    "load_agent",
    "make",
    "rank",
    "report",
    "results",
    "rewrite",
    "train",
    "transfer",
]

_register()


def __getattr__(name: str) -> Any:
    if name not in _LATE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_LATE[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
