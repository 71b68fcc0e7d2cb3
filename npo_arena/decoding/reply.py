"""The think-then-act reply, `<think> reasoning </think> [action]`, with the action under the trie."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from pydantic import Field

from npo_arena.core.errors import UsageError, unknown
from npo_arena.core.options import Options
from npo_arena.core.records import Choice, Decision, Mode, Sampled
from npo_arena.core.seeds import derive_seed
from npo_arena.decoding import reasoning
from npo_arena.decoding.chat import CLOSE, SEPARATOR, ChatFormat
from npo_arena.decoding.model import Fork, Generation, Ids, Query, Scores, TokenModel
from npo_arena.decoding.trie import ActionTrie, Paths, log_softmax


class Decoding(Options):
    think: int = Field(512, ge=0)  # The most reasoning tokens; 0 skips reasoning.
    mode: Mode = "local"
    temperature: float = Field(1.0, gt=0)


class Draw(NamedTuple):
    """One sampling step under the trie: a softmax over options, each the sum of its edges' scores."""

    options: Paths
    taken: int


class Trace(NamedTuple):
    """How to compute a reply's `Sampled.log_probs` again, for a gradient."""

    reasoning: Query
    action: Query
    draws: list[Draw]


@dataclass(slots=True)
class _Reply:
    seed: int
    trie: ActionTrie
    prompt: Ids
    thought: reasoning.Closed = reasoning.SKIPPED
    reasoning_ids: Ids = ()
    log_probs: list[float] = field(default_factory=list)
    path: Ids = ()

    def query(self, forks: Sequence[Fork], mode: Mode) -> Query:
        return Query(self.prompt + self.thought.ids, forks, normalised=mode == "global")

    def draw(self, log_probs: Scores) -> int:
        point = random.Random(derive_seed("action", self.seed, len(self.path))).random()
        bounds = np.exp(log_probs).cumsum()
        taken = int(bounds.searchsorted(point * bounds[-1], side="right"))
        self.log_probs.append(float(log_probs[taken]))
        return taken

    def choice(self) -> Choice:
        return Choice(
            action=self.trie.leaves[self.path],
            reasoning=self.thought.text,
            probability=math.exp(sum(self.log_probs[len(self.reasoning_ids) :])),
            prompt_tokens=len(self.prompt),
            reply_tokens=len(self.thought.ids) + len(self.path),
            sampled=Sampled(self.reasoning_ids, tuple(self.log_probs)),
        )


@dataclass(frozen=True)
class TrieDecoder[Model: TokenModel]:
    model: Model
    chat: ChatFormat
    decoding: Decoding

    def act(self, decisions: Sequence[Decision]) -> list[Choice]:
        replies = self._think(decisions)
        if self.decoding.mode == "local":
            self._walk(replies)
        else:
            for reply, log_probs in zip(replies, self._log_probs(replies, "global"), strict=True):
                leaves = list(reply.trie.leaves)
                reply.path = leaves[reply.draw(log_probs) if len(leaves) > 1 else 0]
        return [reply.choice() for reply in replies]

    def distribution(self, decisions: Sequence[Decision], mode: Mode | None = None) -> list[dict[str, float]]:
        """Each legal action's probability, after the reasoning that `act` samples for the same seed."""
        mode = mode or self.decoding.mode
        if mode not in ("local", "global"):
            raise unknown("mode", mode, ("local", "global"))
        return [
            dict(zip(decision.legal_actions, np.exp(log_probs).tolist(), strict=True))
            for decision, log_probs in zip(decisions, self._log_probs(self._think(decisions), mode), strict=True)
        ]

    def trace(self, decision: Decision, action: str, reasoning_ids: Ids) -> Trace:
        reply, mode = self._begin(decision), self.decoding.mode
        if reasoning_ids:
            reply.thought = reasoning.close(self.chat, reasoning_ids)
        if mode == "global":
            forks = reply.trie.forks(mode)
            draws = [Draw(reply.trie.paths(forks), decision.legal_actions.index(action))] if forks else []
        else:
            forks, draws, first = reply.trie.forks_to(action), [], 0
            for path, children in forks:
                taken = children.index(reply.trie.spellings[action][len(path)])
                draws.append(Draw(np.arange(first, first + len(children))[:, None], taken))
                first += len(children)
        tokens = [Fork(reasoning_ids[:place], (token,)) for place, token in enumerate(reasoning_ids)]
        return Trace(Query(reply.prompt, tokens, normalised=True), reply.query(forks, mode), draws)

    def _begin(self, decision: Decision) -> _Reply:
        think = self.decoding.think
        trie = self.chat.trie(decision.legal_actions)
        prompt = self.chat.prompt(decision.prompt, decision.observation, thinking=think > 0)
        room = trie.depth + (think + len(self.chat.before_action(f"\n{CLOSE}{SEPARATOR}")) if think else 0)
        if len(prompt) + room > self.model.context:
            raise UsageError(
                f"The prompt and observation take {len(prompt)} tokens and the reply up to {room}, "
                f"but the model's context is {self.model.context}. Shorten the prompt or lower think."
            )
        return _Reply(decision.seed, trie, prompt)

    def _think(self, decisions: Sequence[Decision]) -> list[_Reply]:
        replies = [self._begin(decision) for decision in decisions]
        thinkers = [reply for reply in replies if self.decoding.think and len(reply.trie.leaves) > 1]
        stops = partial(reasoning.has_ended, self.chat)
        generations = [
            Generation(reply.prompt, self.decoding.think, derive_seed("think", reply.seed), stops) for reply in thinkers
        ]
        for reply, sampled in zip(thinkers, self.model.generate(generations, self.decoding.temperature), strict=True):
            reply.reasoning_ids, reply.log_probs = sampled.ids, list(sampled.log_probs)
            reply.thought = reasoning.close(self.chat, sampled.ids)
        return replies

    def _walk(self, replies: list[_Reply]) -> None:
        """Take all replies down their tries in step, asking the model only at forks on the sampled paths."""
        while replies:
            forks = [reply.trie.skip_forced(reply.path) for reply in replies]
            for reply, fork in zip(replies, forks, strict=True):
                reply.path = fork.path
            asking = [(reply, fork) for reply, fork in zip(replies, forks, strict=True) if fork.children]
            queries = [reply.query([fork], "local") for reply, fork in asking]
            for (reply, fork), scores in zip(asking, self.model.score(queries, self.decoding.temperature), strict=True):
                reply.path += (fork.children[reply.draw(log_softmax(scores))],)
            replies = [reply for reply, _ in asking]

    def _log_probs(self, replies: list[_Reply], mode: Mode) -> list[Scores]:
        queries = [reply.query(reply.trie.forks(mode), mode) for reply in replies]
        scores = self.model.score(queries, self.decoding.temperature)
        return [reply.trie.log_probs(mode, edges) for reply, edges in zip(replies, scores, strict=True)]
