"""The best play that never reads the board: a shortcut, a fixed order of moves or a fixed mixture of them."""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, count
from statistics import fmean, pstdev
from typing import NamedTuple

from npo_arena.agents.random import RandomAgent
from npo_arena.agents.reference import LadderAgent, ReferenceAgent, choose_default_opponent
from npo_arena.agents.scripted import ScriptedAgent
from npo_arena.core.protocols import Agent, PendingDecision
from npo_arena.core.records import Choice, Decision, Seat, Start
from npo_arena.envs.game import Game
from npo_arena.envs.scripted_play import Shortcut
from npo_arena.tasks.boards import board_seed
from npo_arena.tasks.game import GameEpisode, GameTask

_MOVES = 12_000  # Of both players: for learning a seat's weights, and as many again for choosing its policy.
_LEAST_MOVES = 8  # What an episode counts as at least, since a board takes time to make.
_BATCH, _LEARNING_RATE = 16, 0.2
_FAVOURED, _FAVOUR = 2, (0.5, 0.8)
_COMMON: dict[str, Shortcut] = {
    "random": lambda actions, seat: actions,
    "first legal": lambda actions, seat: actions[:1],
    "last legal": lambda actions, seat: actions[-1:],
}

type _Choices = list[tuple[tuple[str, ...], str]]


class BlindPolicy(NamedTuple):
    """A way to pick one of the legal actions, with its name for people."""

    name: str
    choose: Callable[[Sequence[str], random.Random], str]


class BlindAgent(ScriptedAgent):
    """For each game and seat, it plays the policy that did best on training boards against a scripted opponent."""

    name = "blind"

    def __init__(self, opponent: Agent | None = None) -> None:
        """It is chosen against this opponent if that answers at once, and else against `bench`'s default one."""
        self._opponent = opponent if type(opponent) in (RandomAgent, LadderAgent, ReferenceAgent) else None

    def find_policy(self, game: Game, seat: int) -> BlindPolicy:
        return _find_policy(game, seat, type(self._opponent or choose_default_opponent(game)))

    def choose(self, decision: Decision, seat: Seat, draws: random.Random) -> Choice:
        return Choice(self.find_policy(seat.game, seat.number).choose(decision.known_actions, draws), is_drawn=True)


@lru_cache(maxsize=256, typed=True)  # Typed, since two loads of a file give equal games.
def _find_policy(game: Game, seat: int, opponent: Callable[[], Agent]) -> BlindPolicy:
    return _Search(GameTask(game), seat, opponent()).find_best()


@dataclass
class _Search:
    """The search for one seat's policy. A count of moves bounds it, so every machine finds the same."""

    task: GameTask
    seat: int
    opponent: Agent
    moves: int = 0

    def find_best(self) -> BlindPolicy:
        """Successive halving: all who are left play the same boards, and the worse half leaves.

        The game's own shortcuts start a standard error ahead, since a smaller lead over them is often luck.
        """
        left, known = list(self._list_candidates()), self.task.game.list_shortcuts()
        scores, boards = {policy: list[float]() for policy in left}, count()
        rounds = math.ceil(math.log2(len(left)))
        for _ in range(rounds):
            end = self.moves + _MOVES // rounds
            while self.moves < end:
                board = next(boards)
                for policy in left:
                    scores[policy].append(self._play(policy, board, sample=0)[0])
            error = pstdev(chain.from_iterable(scores[policy] for policy in left)) / math.sqrt(len(scores[left[0]]))
            ratings = {policy: fmean(scores[policy]) + (error if policy.name in known else 0) for policy in left}
            left = sorted(left, key=ratings.__getitem__, reverse=True)[: (len(left) + 1) // 2]
        return left[0]

    def _list_candidates(self) -> Iterator[BlindPolicy]:
        for name, shortcut in {**_COMMON, **self.task.game.list_shortcuts()}.items():
            yield BlindPolicy(name, partial(_take_shortcut, shortcut, self.seat))
        weights, sizes = self._learn_weights()
        if weights:
            yield BlindPolicy("a learnt order", partial(_take_heaviest, weights))
            yield BlindPolicy("a learnt mixture", partial(_draw, weights))
        for action in sorted(sizes, key=lambda action: -len(sizes[action]))[:_FAVOURED]:
            for share in _FAVOUR:
                odds = share / (1 - share) * (fmean(sizes[action]) - 1)
                yield BlindPolicy(f"{action} about {share:.0%} of the time", partial(_draw, {action: math.log(odds)}))

    def _learn_weights(self) -> tuple[dict[str, float], dict[str, list[int]]]:
        """REINFORCE. It also returns, for each action, the sizes of the legal sets that held it."""
        weights, sizes, boards = defaultdict[str, float](float), defaultdict[str, list[int]](list), count()
        while self.moves < _MOVES:
            policy, batch = BlindPolicy("", partial(_draw, weights)), list[tuple[float, _Choices]]()
            while len(batch) < _BATCH and self.moves < _MOVES:
                batch.append(self._play(policy, next(boards), sample=1))
            scores, step = [score for score, _ in batch], defaultdict[str, float](float)
            mean, deviation = fmean(scores), pstdev(scores) or 1.0
            for score, turns in batch:
                advantage = (score - mean) / deviation / math.sqrt(len(turns) or 1)
                for actions, chosen in turns:
                    total = sum(odds := _compute_odds(weights, actions))
                    for action, each in zip(actions, odds, strict=True):
                        step[action] += advantage * ((action == chosen) - each / total)
                        sizes[action].append(len(actions))
            for action, change in step.items():
                weights[action] += _LEARNING_RATE * change
        return dict(weights), sizes

    def _play(self, policy: BlindPolicy, board: int, sample: int) -> tuple[float, _Choices]:
        """The score, and each choice that the policy had with what it chose."""
        start = Start("train", board_seed(self.task.name, "train", sample, board), self.seat)
        episode, turns, moves = GameEpisode(self.task, start, self.task.prompts_from("")), [], 0
        while isinstance(episode.now, PendingDecision):
            (seat, decision), moves = episode.now, moves + 1
            if seat != self.seat:
                episode.answer(self.opponent.act([decision])[0])
                continue
            action = policy.choose(decision.known_actions, random.Random(decision.seed))
            if len(decision.known_actions) > 1:
                turns.append((decision.known_actions, action))
            episode.answer(Choice(action))
        self.moves += max(moves, _LEAST_MOVES)
        return episode.now.score, turns


def _take_shortcut(shortcut: Shortcut, seat: int, actions: Sequence[str], draws: random.Random) -> str:
    return draws.choice(shortcut(actions, seat))


def _take_heaviest(weights: Mapping[str, float], actions: Sequence[str], draws: random.Random) -> str:
    return max(actions, key=lambda action: weights.get(action, 0.0))


def _draw(weights: Mapping[str, float], actions: Sequence[str], draws: random.Random) -> str:
    return draws.choices(actions, _compute_odds(weights, actions))[0]


def _compute_odds(weights: Mapping[str, float], actions: Sequence[str]) -> list[float]:
    return [math.exp(weights.get(action, 0.0)) for action in actions]
