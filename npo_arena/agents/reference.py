"""A game's strong scripted player, and the opponent whose strength varies from board to board."""

import random
from collections.abc import Sequence

from npo_arena.agents.random import RandomAgent
from npo_arena.agents.scripted import ScriptedAgent
from npo_arena.core.errors import UsageError
from npo_arena.core.protocols import Agent
from npo_arena.core.records import Choice, Decision, Seat
from npo_arena.envs.game import Game

RUNGS = 5


class ReferenceAgent(ScriptedAgent):
    """It draws among the actions that the game's own code finds best, from the observation alone."""

    name = "reference"

    def check_game(self, game: Game) -> None:
        if not game.has_reference:
            raise UsageError(f"{game.name} has no reference player, so {self.name} cannot play it.")

    def choose(self, decision: Decision, seat: Seat, draws: random.Random) -> Choice:
        best: Sequence[str] = decision.known_actions
        if len(best) > 1:
            best = seat.game.find_reference_actions(decision.observation, best, draws)
        return Choice(draws.choice(best), is_drawn=len(best) > 1)


class LadderAgent(ReferenceAgent):
    """It makes the reference's move or a random one, with odds that the board fixes."""

    name = "ladder"

    def choose(self, decision: Decision, seat: Seat, draws: random.Random) -> Choice:
        is_strong = draws.random() < seat.seed % RUNGS / (RUNGS - 1)
        action = super().choose(decision, seat, draws).action if is_strong else draws.choice(decision.known_actions)
        return Choice(action, is_drawn=True)


def choose_default_opponent(game: Game) -> Agent:
    """That of `bench`."""
    return LadderAgent() if game.has_reference and game.players > 1 else RandomAgent()
