"""What each kind of player spends on one decision. None of them is loaded or contacted."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np

from npo_arena.agents import policy
from npo_arena.agents.registry import (
    MODEL_FREE_NAMES,
    find_scripted,
    find_trained_folder,
    load_agents,
    override_decoding,
    resolve_decoding,
)
from npo_arena.agents.spec import ModelBacked, ModelSpec
from npo_arena.core.protocols import Agent
from npo_arena.core.records import Decision
from npo_arena.decoding.decoder import Decoding
from npo_arena.decoding.free_text import MOST_MOVE_TOKENS
from npo_arena.decoding.trie import ActionTrie
from npo_arena.servers.options import LEAST_PROBES, MOST_PROBES
from npo_arena.servers.prices import Price, find_price
from npo_arena.study.dry_run.bounds import DOLLARS, NOTHING, Bounds, Count, bound_usage, repeat
from npo_arena.study.dry_run.tokens import TokenCounter

UNCAPPED_REPLY = 8192
REPEATED = 1.05  # A server's requests, with those that are sent again.
_CHECKS, _ANSWERED_CHECKS, _CHECK_TOKENS = Count(LEAST_PROBES, MOST_PROBES), 5, 100
_INSTRUCTION_TOKENS, _SCHEMA_TOKENS, _CLOSING_TOKENS = Count(6, 15), 45, 12
_MOST_LISTED, _MOST_SCORED_IDS = 1000, 128


class Player:
    """A player that asks no model."""

    def __init__(self, name: str, scripted: Agent | None = None) -> None:
        self.name, self.scripted = name, scripted
        self.prompt: str | None = None
        self.unknowns: list[str] = []  # Sentences on why its price is unknown.
        self.assumptions: list[str] = []  # Sentences on its replies.

    def bound_decision(self, decision: Decision, added: float, *, is_revised: bool) -> Bounds:
        """The request may be longer by `added` tokens. A revised prompt may also be shorter than the first."""
        return NOTHING

    def count_reply(self, decision: Decision) -> Count:
        """The tokens that it writes."""
        return Count(0, 0)

    def count_answer(self, decision: Decision) -> float:
        """The most tokens of its reply that a pipeline hands to a later stage."""
        return self.count_reply(decision).high

    def bound_unread_episode(self) -> Bounds:
        """For data that is not on this machine."""
        return NOTHING

    def bound_checks(self) -> Bounds:
        """What it takes to connect it and try it."""
        return NOTHING

    def bound_upkeep(self, tests: int, adapters: int) -> Bounds:
        """Requests that play no move."""
        return NOTHING


class UnseenPlayer(Player):
    """A user's own code, which may pay for requests that no run can see."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.unknowns = [f"What {name} asks of any model is not seen, so its price is unknown."]

    def bound_decision(self, decision: Decision, added: float, *, is_revised: bool) -> Bounds:
        return self.bound_unread_episode()

    def bound_unread_episode(self) -> Bounds:
        return bound_usage(Count(0, 0), Count(0, 0), Count(0, 0), None)


class ModelPlayer(Player, ABC):
    """A language model."""

    def __init__(self, spec: ModelSpec, decoding: Decoding) -> None:
        super().__init__(spec.label)
        self.spec, self.decoding, self.prompt = spec, decoding, spec.prompt
        self.is_local, self.counter = spec.parts[0] == "hf", TokenCounter.find(spec)
        self.price: Price | None = (lambda *_: 0.0) if self.is_local else find_price(*spec.parts[1:], spec)
        self.price = self.price and cache(self.price)
        if not self.price:
            self.unknowns = [f"The price of {self.name} is unknown. An agent file can give it."]

    def bound_decision(self, decision: Decision, added: float, *, is_revised: bool) -> Bounds:
        low, high = self._count_request(decision)
        low = self._count_request(replace(decision, prompt="")).low if is_revised else low
        requests = self._count_requests(decision)
        return self.bound_answer(requests, Count(low, high + added), self.count_reply(decision))

    def bound_answer(self, requests: Count, read: Count, written: Count) -> Bounds:
        if self.is_local:
            bounds = bound_usage(Count(0, 0), read, written, None)
            bounds[:, DOLLARS] = 0
            return bounds
        return repeat(bound_usage(requests, read, written, self.price), 1, REPEATED)

    def bound_unread_episode(self) -> Bounds:
        return self.bound_answer(unknown := Count(math.nan, math.nan), unknown, unknown)

    def bound_checks(self) -> Bounds:
        if self.is_local:
            return NOTHING
        reply = self.spec.max_tokens or _CHECK_TOKENS
        read, written = Count(0, _ANSWERED_CHECKS * _CHECK_TOKENS), Count(0, _ANSWERED_CHECKS * reply)
        return bound_usage(_CHECKS, read, written, self.price)

    @abstractmethod
    def _count_request(self, decision: Decision) -> Count:
        """The tokens that it reads."""

    @abstractmethod
    def _count_requests(self, decision: Decision) -> Count: ...


class ChatPlayer(ModelPlayer):
    """A model behind a chat API. It takes one request for a move, and none for a forced one."""

    def __init__(self, spec: ModelSpec, decoding: Decoding) -> None:
        super().__init__(spec, decoding)
        if not spec.max_tokens:
            self.assumptions.append(
                f"{self.name} has no max_tokens, so the high figures assume replies of {UNCAPPED_REPLY:,} tokens."
            )

    def bound_decision(self, decision: Decision, added: float, *, is_revised: bool) -> Bounds:
        return NOTHING if is_forced(decision) else super().bound_decision(decision, added, is_revised=is_revised)

    def count_reply(self, decision: Decision) -> Count:
        return Count(0, 0) if is_forced(decision) else Count(1, self.spec.max_tokens or UNCAPPED_REPLY)

    def _count_request(self, decision: Decision) -> Count:
        """Only some servers count the schema, whose list of moves takes two tokens between each two."""
        low, high = self.counter.count_prompt(decision.prompt, decision.observation, thinking=False)
        if legal := (decision.legal_actions or ())[:_MOST_LISTED]:
            high += _SCHEMA_TOKENS + self.counter.count(" ".join(legal)).high + len(legal)
        asking = Count(0, 0) if decision.answer_tokens else _INSTRUCTION_TOKENS
        return Count(low + asking.low, high + asking.high)

    def _count_requests(self, decision: Decision) -> Count:
        return Count(1, 1)


class TokenPlayer(ModelPlayer):
    """A model that answers under the trie, here or on a server. Its prompt counts once for a move."""

    def count_reply(self, decision: Decision) -> Count:
        if legal := decision.legal_actions:
            low, high = self.counter.count(min(legal, key=len)).low, self.counter.count(max(legal, key=len)).high + 1
        else:
            low, high = 1, decision.answer_tokens or MOST_MOVE_TOKENS
        return (
            Count(low + 1, high + self.decoding.think + _CLOSING_TOKENS)
            if self._reasons(decision)
            else Count(low, high)
        )

    def count_answer(self, decision: Decision) -> float:
        return decision.answer_tokens

    def bound_upkeep(self, tests: int, adapters: int) -> Bounds:
        """Each test scores one trie twice for the report. Each adapter is loaded, then unloaded."""
        if self.is_local:
            return NOTHING
        sent = adapters + tests + 1 if adapters else 0
        return np.array([[0, 0, 0], [2 * tests + 2 * sent, 0, 0]], float)

    def _reasons(self, decision: Decision) -> bool:
        return self.decoding.think > 0 and not is_forced(decision)

    def _count_request(self, decision: Decision) -> Count:
        return self.counter.count_prompt(decision.prompt, decision.observation, thinking=self.decoding.think > 0)

    def _count_requests(self, decision: Decision) -> Count:
        """One for the reasoning. Then one for the action, or in the local mode up to one for each fork on its way."""
        if self.is_local or is_forced(decision):
            return Count(0, 0)
        legal, most = decision.legal_actions or (), 1
        if legal and self.spec.parts[0] != "llama":
            most = self._count_forks(legal) if self.decoding.mode == "local" else 1
            most += len(legal) // _MOST_SCORED_IDS
        return Count(self._reasons(decision) + 1, self._reasons(decision) + most)

    def _count_forks(self, legal: tuple[str, ...]) -> int:
        """On the way to any one action. Without a tokenizer, each character is taken for a token."""
        chat = self.counter.chat
        trie = chat.trie(legal) if chat else ActionTrie({action: tuple(map(ord, action)) for action in legal}, 0)
        return max(len(trie.forks_to(action)) for action in legal)


def is_forced(decision: Decision) -> bool:
    return len(decision.legal_actions or ()) == 1


def find_players(entries: Sequence[Any], given: dict[str, Any]) -> list[Player]:
    """As `load_agents` reads them. An entry that is given twice is one player."""
    entries = [fspath(entry) if isinstance(entry, PathLike) else entry for entry in entries]
    common = resolve_decoding([entry for entry in entries if isinstance(entry, str)], given)
    found = [
        _find_player(entry, common, given) if entries.index(entry) == place else None
        for place, entry in enumerate(entries)
    ]
    return [player for entry in entries if (player := found[entries.index(entry)])]


def find_model_player(spec: ModelSpec, decoding: Decoding) -> ModelPlayer:
    return ChatPlayer(spec, decoding) if spec.parts[0] == "openai" else TokenPlayer(spec, decoding)


def _find_player(entry: Any, common: Decoding, given: dict[str, Any]) -> Player:
    if isinstance(entry, ModelBacked):
        return find_model_player(entry.spec, entry.decoding)
    if isinstance(spec := ModelSpec.find(entry) if isinstance(entry, str) else entry, ModelSpec):
        return find_model_player(spec, override_decoding(common, spec, given))
    if isinstance(entry, str) and entry.lower() not in MODEL_FREE_NAMES:
        if (folder := find_trained_folder(entry)) and (spec := (saved := policy.SavedPolicy.read(folder)).spec):
            return find_model_player(saved.apply_to(spec, entry), common)
        path = Path(entry).expanduser()
        if path.suffix.lower() == ".py" and path.is_file():  # It is not run, as it may load a model.
            return UnseenPlayer(path.stem)
    (agent,) = load_agents([entry], given)  # Nothing with a model is left, and an unknown name gets its usual error.
    if (scripted := find_scripted(agent)) or entry == "human":
        return Player(agent.name, scripted)
    return UnseenPlayer(agent.name)
