"""A game's strong scripted player, and the opponent whose strength varies from board to board."""

import random
from collections.abc import Sequence

from npo_arena.agents.random import RandomAgent
from npo_arena.agents.scripted import ScriptedAgent
from npo_arena.core.errors import GameError, UsageError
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
    """It makes the reference's move or a random one, with odds that the board fixes.

    Where the game has a careless player, the rungs lead from random play to that one, and from it to the reference. A
    random move overlooks even a plain threat, which lets play that never reads the board win.
    """

    name = "ladder"

    def check_game(self, game: Game) -> None:
        super().check_game(game)
        if not 0 < game.careless_strength < 1:
            raise GameError(f"{game.name}'s careless_strength is {game.careless_strength}, not between 0 and 1.")

    def choose(self, decision: Decision, seat: Seat, draws: random.Random) -> Choice:
        game, actions = seat.game, decision.known_actions
        strength, drawn = seat.seed % RUNGS / (RUNGS - 1), draws.random()
        middle = game.careless_strength if game.has_careless_player else 0.0
        if drawn < (strength - middle) / (1 - middle):
            return Choice(super().choose(decision, seat, draws).action, is_drawn=True)
        if game.has_careless_player and len(actions) > 1 and drawn < strength / middle:
            return Choice(draws.choice(game.find_careless_actions(decision.observation, actions)), is_drawn=True)
        return Choice(draws.choice(actions), is_drawn=True)


def choose_default_opponent(game: Game) -> Agent:
    """That of `bench`."""
    return LadderAgent() if game.has_reference and game.players > 1 else RandomAgent()
