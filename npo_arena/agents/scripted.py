"""The base of the built-in agents that ask no model, so that their moves cost nothing and can be made again."""

import random
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from npo_arena.agents.mcts import SearchAgent
from npo_arena.core.errors import UsageError
from npo_arena.core.protocols import Agent, Identity, describe_agent
from npo_arena.core.records import Choice, Decision, Seat
from npo_arena.envs.game import Game


class ScriptedAgent(ABC):
    """An agent that needs to know which game it plays."""

    name: str

    @property
    def identity(self) -> Identity:
        return {"agent": self.name}

    def __repr__(self) -> str:
        return describe_agent(self)

    def check_game(self, game: Game) -> None:  # noqa: B027
        """Raise `UsageError` for a game that it cannot play."""

    @abstractmethod
    def choose(self, decision: Decision, seat: Seat, draws: random.Random) -> Choice: ...

    def act(self, decisions: Sequence[Decision]) -> list[Choice]:
        choices = []
        for decision in decisions:
            if decision.seat is None:
                raise UsageError(f"{self.name} plays only games, and this decision is not from one.")
            self.check_game(decision.seat.game)
            choices.append(self.choose(decision, decision.seat, random.Random(decision.seed)))
        return choices


def refuse_unsuited(games: Iterable[Game], agents: Sequence[Agent], opponent: Agent | None = None) -> None:
    """A game for one player ignores the opponent."""
    for game in games:
        for agent in [*agents, opponent] if game.players > 1 else agents:
            if isinstance(agent, ScriptedAgent | SearchAgent):
                agent.check_game(game)
