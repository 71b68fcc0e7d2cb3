"""Models, players, teachers and games that do as a test tells them."""

import random

import numpy as np

import npo_arena as arena
from npo_arena.agents.random import RandomAgent
from npo_arena.core.records import TeacherReply
from npo_arena.decoding.backend import Continuation
from npo_arena.envs.game import Game, State

HOSTILE = "=1+1 </script><script>document.title='run'</script><img src=x> $\\frac$ \x1b[2J"


def positions(game, seed=0):
    """The states of one game of random play. They are one object, so use each before taking the next."""
    state, moves = (arena.make(game) if isinstance(game, str) else game).new(seed), random.Random(seed)
    while state.player is not None:
        yield state
        state.apply(moves.choice(state.known_actions()))


def decisions(game, seed=0):
    return [
        arena.Decision("Play to win.", state.observe(state.player), state.legal_actions(), 1000 * seed + turn)
        for turn, state in enumerate(positions(game, seed))
    ]


class TokenModel:
    """Its reasoning is the given ids; `score(path, token)` is a token's raw log-probability."""

    context = 4096

    def __init__(self, score=lambda path, token: 0.0, reasoning=()):
        self._score, self._reasoning = score, tuple(reasoning)
        self.queries = []

    def lookahead_tokens(self, length):
        return 0

    def score(self, queries, temperature):
        self.queries += queries
        return [
            np.array([self._score(path, token) for path, tokens in query.forks for token in tokens]) / temperature
            for query in queries
        ]

    def generate(self, generations, temperature):
        return [self._continuation(generation) for generation in generations]

    def _continuation(self, generation):
        ids = self._reasoning[: generation.limit]
        length = next((length for length in range(1, len(ids)) if generation.stops(ids[:length])), len(ids))
        return Continuation(ids[:length], (0.0,) * length)


class Player:
    """`choose(decision)` gives an action, or None for a random one. It keeps all that it was asked."""

    def __init__(self, choose=lambda decision: None, name="scripted", reasoning=""):
        self.name, self.identity = name, {"agent": name}
        self._choose, self._reasoning = choose, reasoning
        self.seen = []

    def act(self, decisions):
        self.seen += decisions
        return [
            arena.Choice(self._choose(decision) or fallback.action, self._reasoning)
            for decision, fallback in zip(decisions, RandomAgent().act(decisions), strict=True)
        ]


class Teacher:
    """`write(number)` gives the reply to each request, counted from 1: a prompt or a whole `TeacherReply`."""

    def __init__(self, write=lambda number: f"<P{number}>"):
        self.identity, self._write, self.requests = {"teacher": "scripted"}, write, []

    def fits(self, request):
        return True

    def reply(self, request, seed):
        self.requests.append(request)
        reply = self._write(len(self.requests))
        return TeacherReply(f"Try this.\n```\n{reply}\n```", "complete") if isinstance(reply, str) else reply


class Dial(Game):
    """One move, which names its own score in hundredths. The observation shows the board's seed."""

    name = "Dial"
    players = 1

    def new(self, seed):
        return _DialState(seed)


class FreeDial(Dial):
    """The same in free text. Any bracketed text is a move, and scores by its length."""

    name = "FreeDial"

    def new(self, seed):
        return _FreeDialState(seed)


class _DialState(State):
    def __init__(self, seed):
        self._seed, self._score = seed, None

    @property
    def player(self):
        return 0 if self._score is None else None

    def observe(self, player):
        return f"Name your score.\n\nBoard {self._seed}"

    def scores(self):
        return (self._score or 0.0,)

    def _moves(self):
        return (f"[{hundredths}]" for hundredths in range(-100, 101))

    def _play(self, action):
        self._score = int(action.strip("[]")) / 100


class _FreeDialState(_DialState):
    free_text = True

    def _play(self, action):
        self._score = 1 / len(action)
