"""Monte Carlo tree search with random playouts. Won and lost lines are proved, and not merely averaged."""

import math
import random
from collections.abc import Sequence

from pydantic import Field

from npo_arena.core.errors import UsageError
from npo_arena.core.options import Options
from npo_arena.core.protocols import Identity
from npo_arena.core.records import Choice, Decision, Position
from npo_arena.envs.game import Game

_DEFAULT_SIMULATIONS = 1000
_EXPLORATION = 0.7  # In units of the game's score range.
_NEEDS = "mcts plays only games without chance or secrets, since a copy of the game would show it the future."


class SearchAgent(Options):
    """Monte Carlo tree search with random playouts."""

    simulations: int = Field(_DEFAULT_SIMULATIONS, ge=1, le=100_000)

    @property
    def name(self) -> str:
        return "mcts" if self.simulations == _DEFAULT_SIMULATIONS else f"mcts:{self.simulations}"

    @property
    def identity(self) -> Identity:
        return {"agent": "mcts", "simulations": self.simulations}

    def check_game(self, game: Game) -> None:
        if game.information != "perfect":
            raise UsageError(f"{_NEEDS} {game.name} is not one.")

    def act(self, decisions: Sequence[Decision]) -> list[Choice]:
        return [Choice(self._search(decision)) for decision in decisions]

    def _search(self, decision: Decision) -> str:
        if decision.position is None:
            raise UsageError(_NEEDS)
        if len(actions := decision.position.known_actions()) == 1:
            return actions[0]
        draws = random.Random(decision.seed)
        root = _Node("", decision.position, draws)
        for _ in range(self.simulations):
            if root.proved:
                break
            _simulate(root, decision.position, draws, *decision.score_range)
        return root.best(decision.score_range[0]).action


class _Node:
    """A position in the search tree, with the results of the playouts through it."""

    def __init__(self, action: str, position: Position, draws: random.Random) -> None:
        self.action, self.mover = action, position.player or 0
        self.proved = tuple(position.scores()) if position.player is None else None  # The scores under best play.
        self.untried = draws.sample(position.known_actions(), len(position.known_actions()))
        self.children: list[_Node] = []
        self.visits, self.total = 0, 0.0  # For the player who chose this node.

    def value(self, child: "_Node") -> float:
        return child.proved[self.mover] if child.proved else child.total / child.visits

    def promising(self, width: float) -> "_Node":
        bonus = _EXPLORATION * width * math.sqrt(math.log(self.visits))
        bounds = [
            child.proved[self.mover] if child.proved else child.total / child.visits + bonus / child.visits**0.5
            for child in self.children
        ]
        return self.children[bounds.index(max(bounds))]

    def best(self, worst: float) -> "_Node":
        if self.proved:
            return max((child for child in self.children if child.proved), key=self.value)
        return max(self.children, key=lambda child: (self.value(child) > worst, child.visits, self.value(child)))

    def prove(self, best: float) -> None:
        proved = [child for child in self.children if child.proved]
        if proved:
            top = max(proved, key=self.value)
            if self.value(top) >= best or (not self.untried and len(proved) == len(self.children)):
                self.proved = top.proved


def _simulate(root: _Node, start: Position, draws: random.Random, worst: float, best: float) -> None:
    line = [root]
    while not (line[-1].untried or line[-1].proved):
        line.append(line[-1].promising(best - worst))
    scores = line[-1].proved or _expand_and_play_out(line, start.clone(), draws)
    root.visits += 1
    for parent, child in zip(line[-2::-1], line[:0:-1], strict=True):
        child.visits += 1
        child.total += scores[parent.mover]
        if child.proved:
            parent.prove(best)


def _expand_and_play_out(line: list[_Node], position: Position, draws: random.Random) -> Sequence[float]:
    """From the root's position, add an untried move to the end of the line, and return the scores of random play."""
    for node in line[1:]:
        position.apply(node.action)
    position.apply(action := line[-1].untried.pop())
    line[-1].children.append(_Node(action, position, draws))
    line.append(line[-1].children[-1])
    while position.player is not None:
        position.apply(draws.choice(position.known_actions()))
    return position.scores()
