"""A game's strong scripted player, and the opponent whose strength varies from board to board."""

import random
from collections.abc import Sequence

from npo_arena.agents.scripted import ScriptedAgent
from npo_arena.core.errors import UsageError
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
        return Choice(draws.choice(_find_best(decision, seat.game, draws)), is_drawn=True)


class LadderAgent(ReferenceAgent):
    """It makes the reference's move or a random one, with odds that the board fixes."""

    name = "ladder"

    def choose(self, decision: Decision, seat: Seat, draws: random.Random) -> Choice:
        if draws.random() < seat.seed % RUNGS / (RUNGS - 1):
            return super().choose(decision, seat, draws)
        return Choice(draws.choice(decision.known_actions), is_drawn=True)


def _find_best(decision: Decision, game: Game, draws: random.Random) -> Sequence[str]:
    if len(actions := decision.known_actions) == 1:
        return actions
    return game.find_reference_actions(decision.observation, actions, draws)
