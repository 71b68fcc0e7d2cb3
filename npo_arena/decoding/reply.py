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
from npo_arena.decoding import free_text, reasoning
from npo_arena.decoding.chat import CLOSE, SEPARATOR, ChatFormat
from npo_arena.decoding.model import Fork, Generation, Ids, Query, Scores, TokenModel
from npo_arena.decoding.trie import ActionTrie, Paths, by_fork, log_softmax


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
    draws: list[Draw] | None  # None for free text, where each of the action's tokens is a draw.


@dataclass(slots=True)
class _Reply:
    seed: int
    prompt: Ids
    thought: reasoning.Closed = field(default=reasoning.SKIPPED, init=False)
    reasoning_ids: Ids = field(default=(), init=False)
    log_probs: list[float] = field(default_factory=list, init=False)
    path: Ids = field(default=(), init=False)  # The action's tokens so far.

    @property
    def before_action(self) -> Ids:
        return self.prompt + self.thought.ids

    def choice(self, action: str, free: bool = False) -> Choice:
        return Choice(
            action=action,
            reasoning=self.thought.text,
            probability=math.exp(sum(self.log_probs[len(self.reasoning_ids) :])),
            prompt_tokens=len(self.prompt),
            reply_tokens=len(self.thought.ids) + len(self.path),
            sampled=Sampled(self.reasoning_ids, tuple(self.log_probs), self.path if free else ()),
            constrained=not free,
        )


@dataclass(slots=True)
class _TrieReply(_Reply):
    trie: ActionTrie

    def query(self, forks: Sequence[Fork], mode: Mode) -> Query:
        return Query(self.before_action, forks, normalised=mode == "global")

    def draw(self, log_probs: Scores) -> int:
        point = random.Random(derive_seed("action", self.seed, len(self.path))).random()
        bounds = np.exp(log_probs).cumsum()
        taken = int(bounds.searchsorted(point * bounds[-1], side="right"))
        self.log_probs.append(float(log_probs[taken]))
        return taken


@dataclass(frozen=True)
class TrieDecoder[Model: TokenModel]:
    model: Model
    chat: ChatFormat
    decoding: Decoding

    def act(self, decisions: Sequence[Decision]) -> list[Choice]:
        replies = self._think(decisions)
        listed = [reply for reply in replies if isinstance(reply, _TrieReply)]
        if self.decoding.mode == "local":
            self._walk(listed)
        else:
            for reply, log_probs in zip(listed, self._log_probs(listed, "global"), strict=True):
                leaves = list(reply.trie.leaves)
                reply.path = leaves[reply.draw(log_probs) if len(leaves) > 1 else 0]
        self._write([reply for reply in replies if not isinstance(reply, _TrieReply)])
        return [
            reply.choice(reply.trie.leaves[reply.path])
            if isinstance(reply, _TrieReply)
            else reply.choice(free_text.action(self.chat, reply.path), free=True)
            for reply in replies
        ]

    def distribution(self, decisions: Sequence[Decision], mode: Mode | None = None) -> list[dict[str, float]]:
        """Each legal action's probability, after the reasoning that `act` samples for the same seed."""
        mode = mode or self.decoding.mode
        if mode not in ("local", "global"):
            raise unknown("mode", mode, ("local", "global"))
        if any(decision.legal_actions is None for decision in decisions):
            raise UsageError("A free-text decision has no list of actions to give a distribution over.")
        replies = [reply for reply in self._think(decisions) if isinstance(reply, _TrieReply)]
        return [
            dict(zip(reply.trie.spellings, np.exp(log_probs).tolist(), strict=True))
            for reply, log_probs in zip(replies, self._log_probs(replies, mode), strict=True)
        ]

    def trace(self, decision: Decision, action: str, sampled: Sampled) -> Trace:
        reply, mode = self._begin(decision), self.decoding.mode
        if sampled.reasoning_ids:
            reply.thought = reasoning.close(self.chat, sampled.reasoning_ids)
        thought = _each_token(reply.prompt, sampled.reasoning_ids)
        if not isinstance(reply, _TrieReply):
            return Trace(
                thought, _each_token(free_text.opened(self.chat, reply.before_action), sampled.answer_ids), None
            )
        if mode == "global":
            forks = reply.trie.forks(mode)
            draws = [Draw(reply.trie.paths(forks), list(reply.trie.spellings).index(action))] if forks else []
        else:
            forks, draws, first = reply.trie.forks_to(action), [], 0
            for path, children in forks:
                taken = children.index(reply.trie.spellings[action][len(path)])
                draws.append(Draw(np.arange(first, first + len(children))[:, None], taken))
                first += len(children)
        return Trace(thought, reply.query(forks, mode), draws)

    def _begin(self, decision: Decision) -> _Reply:
        think = self.decoding.think
        trie = self.chat.trie(decision.legal_actions) if decision.legal_actions else None
        prompt = self.chat.prompt(decision.prompt, decision.observation, thinking=think > 0)
        room = trie.depth if trie else free_text.MOST_TOKENS + 1
        room += think + len(self.chat.before_action(f"\n{CLOSE}{SEPARATOR}")) if think else 0
        if len(prompt) + room > self.model.context:
            raise UsageError(
                f"The prompt and observation take {len(prompt)} tokens and the reply up to {room}, "
                f"but the model's context is {self.model.context}. Shorten the prompt or lower think."
            )
        return _TrieReply(decision.seed, prompt, trie) if trie else _Reply(decision.seed, prompt)

    def _think(self, decisions: Sequence[Decision]) -> list[_Reply]:
        replies = [self._begin(decision) for decision in decisions]
        choosing = (reply for reply in replies if not isinstance(reply, _TrieReply) or len(reply.trie.leaves) > 1)
        thinkers = list(choosing) if self.decoding.think else []
        stops = partial(reasoning.has_ended, self.chat)
        generations = [
            Generation(reply.prompt, self.decoding.think, derive_seed("think", reply.seed), stops) for reply in thinkers
        ]
        for reply, sampled in zip(thinkers, self.model.generate(generations, self.decoding.temperature), strict=True):
            reply.reasoning_ids, reply.log_probs = sampled.ids, list(sampled.log_probs)
            reply.thought = reasoning.close(self.chat, sampled.ids)
        return replies

    def _write(self, replies: list[_Reply]) -> None:
        generations = [free_text.generation(self.chat, reply.before_action, reply.seed) for reply in replies]
        for reply, sampled in zip(replies, self.model.generate(generations, self.decoding.temperature), strict=True):
            reply.path = sampled.ids
            reply.log_probs += sampled.log_probs

    def _walk(self, replies: list[_TrieReply]) -> None:
        """Take all replies down their tries in step, asking the model only at forks on the sampled paths."""
        while True:
            for reply in replies:
                reply.path = reply.trie.skip_forced(reply.path).path
            if not (replies := [reply for reply in replies if reply.path not in reply.trie.leaves]):
                return
            queries = [reply.query(forks, "local") for reply, forks in zip(replies, self._ahead(replies), strict=True)]
            found = self.model.score(queries, self.decoding.temperature)
            for reply, query, scores in zip(replies, queries, found, strict=True):
                by_path = dict(zip((fork.path for fork in query.forks), by_fork(query.forks, scores), strict=True))
                while (fork := reply.trie.skip_forced(reply.path)).path in by_path:
                    reply.path = fork.path
                    reply.path += (fork.children[reply.draw(log_softmax(by_path[fork.path]))],)

    def _ahead(self, replies: list[_TrieReply]) -> list[list[Fork]]:
        """Each reply's next fork, and whole levels of forks below it while they cost less than another call."""
        levels = [[reply.trie.skip_forced(reply.path)] for reply in replies]
        asked, spare = levels, self.model.spare_tokens
        while any(levels := [reply.trie.forks_after(level) for reply, level in zip(replies, levels, strict=True)]):
            asked_further = [forks + level for forks, level in zip(asked, levels, strict=True)]
            if sum(map(_tokens_between, asked_further)) > spare:
                break
            asked = asked_further
        return asked

    def _log_probs(self, replies: list[_TrieReply], mode: Mode) -> list[Scores]:
        queries = [reply.query(reply.trie.forks(mode), mode) for reply in replies]
        scores = self.model.score(queries, self.decoding.temperature)
        return [reply.trie.log_probs(mode, edges) for reply, edges in zip(replies, scores, strict=True)]


def _tokens_between(forks: Sequence[Fork]) -> int:
    """From the first fork to the others."""
    return len({path[:end] for path, _ in forks for end in range(len(forks[0].path) + 1, len(path) + 1)})


def _each_token(prefix: Ids, ids: Ids) -> Query:
    return Query(prefix, [Fork(ids[:place], (token,)) for place, token in enumerate(ids)], normalised=True)
