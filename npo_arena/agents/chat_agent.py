"""A model behind an OpenAI-style chat API, where no trie is possible."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

from npo_arena.agents.dialogue import MoveDialogue, write_messages
from npo_arena.agents.spec import ModelSpec
from npo_arena.core.errors import NoAnswer
from npo_arena.core.protocols import Backend, Identity, Served, describe_agent
from npo_arena.core.reasoning import join_reasoning
from npo_arena.core.records import Choice, Decision
from npo_arena.core.seeds import derive_seed
from npo_arena.decoding.decoder import Decoding
from npo_arena.servers.chat_api import ChatReply
from npo_arena.servers.chat_model import ChatModel, Message
from npo_arena.servers.endpoint import Endpoint
from npo_arena.servers.faults import Refused

_MOST_ENUM_VALUES, _MOST_ENUM_CHARACTERS = 1000, 15_000  # OpenAI's limits on a schema. Others' are found by trying.
_PROBE = Decision("Be brief.", "Choose.", ("[kq 71]", "[zx 38]"), 0)  # Only the schema names these.
_SCHEMA_PROBES = 3  # One stray reply must not decide the mode of a whole run.


@dataclass(frozen=True, repr=False)
class ChatAgent(Served):
    """A chat model that answers under a JSON schema, or else in text that is read and asked for again."""

    name: str
    spec: ModelSpec
    decoding: Decoding
    model: ChatModel
    sampling: dict[str, Any]
    has_schema: bool = True
    prompt: str | None = None
    _refused_enums: list[tuple[int, int]] = field(default_factory=list)  # Their values and characters.

    @classmethod
    def connect(cls, spec: ModelSpec, decoding: Decoding) -> Self:
        _, name, url = spec.parts
        model = ChatModel(Endpoint(f"openai:{name}", url, spec), name, spec.max_tokens)
        if not decoding.think:  # First, since some models take a temperature only without reasoning.
            model.turn_off_reasoning()
        agent = cls(spec.label, spec, decoding, model, model.find_sampling(decoding.temperature), prompt=spec.prompt)
        return replace(agent, has_schema=agent._keeps_to_schema())

    @property
    def backend(self) -> Backend:
        return self.model.endpoint.backend

    @property
    def identity(self) -> Identity:
        """No limit on reasoning can be sent, so `think` is a number only where the model does not reason."""
        return {
            **self.model.identity,
            "think": "brief" if self.decoding.think else "unasked" if self.model.reasons else 0,
            "mode": self._mode,
            "temperature": self.sampling.get("temperature"),
            "sampling": sorted(self.sampling),
            **self.spec.model_dump(include={"max_tokens", "tries"}),
            "prompt": self.prompt,
        }

    @property
    def _mode(self) -> str:
        return "structured" if self.has_schema else "parsed"

    def __repr__(self) -> str:
        return describe_agent(self, **{key: self.identity[key] for key in ("think", "mode", "temperature")})

    def act(self, decisions: Sequence[Decision]) -> list[Choice]:
        return self.model.endpoint.each(self._choose, [decision.with_prompt(self.prompt) for decision in decisions])

    def _keeps_to_schema(self) -> bool:
        messages, form = _write_structured(_PROBE, with_reasoning=False)
        for attempt in range(_SCHEMA_PROBES):
            try:
                reply = self.model.probe(messages, response_format=form, **self._sample_with(0, attempt))
            except Refused:
                return False
            if _read_json(_PROBE, reply.text):
                return True
        if reply.finish == "cut off":
            raise self._describe_cut(_SCHEMA_PROBES)
        return False

    def _choose(self, decision: Decision) -> Choice:
        legal = decision.legal_actions
        try:
            if decision.answer_tokens:
                reply = self._ask(write_messages(decision.prompt, decision.observation, ""), decision.seed)
                return Choice(reply.text.strip(), reply.reasoning, constrained=False, mode="free", **_count(reply))
            if legal and len(legal) == 1:
                return Choice(legal[0], probability=1.0, mode=self._mode)
            return self._choose_move(decision)
        except Refused as refusal:
            self.model.probe()  # If this is rejected too, the fault is not the decision's.
            raise NoAnswer(str(refusal)) from None

    def _choose_move(self, decision: Decision) -> Choice:
        legal = decision.legal_actions or ()
        values, characters = len(legal), sum(map(len, legal))
        fits = 0 < values <= _MOST_ENUM_VALUES and characters <= _MOST_ENUM_CHARACTERS
        was_refused = any(values >= refused[0] and characters >= refused[1] for refused in self._refused_enums)
        if not self.has_schema or not fits or was_refused:
            return self._ask_until_legal(decision)
        try:
            return self._ask_under_schema(decision)
        except Refused:
            choice = self._ask_until_legal(decision)
            self._refused_enums.append((values, characters))  # Only now is it known that the schema was the cause.
            return choice

    def _ask_under_schema(self, decision: Decision) -> Choice:
        messages, form = _write_structured(decision, with_reasoning=bool(self.decoding.think))
        reply = self._ask(messages, decision.seed, partial(_read_json, decision), response_format=form)
        if (found := _read_json(decision, reply.text)) is None:
            raise self.model.endpoint.failure("it ignored the schema each time.", NoAnswer)
        return Choice(found[0], join_reasoning(reply.reasoning, found[1]), mode="structured", **_count(reply))

    def _ask_until_legal(self, decision: Decision) -> Choice:
        asked = decision.prompt, decision.observation, decision.legal_actions
        dialogue, replies = MoveDialogue(*asked, bool(self.decoding.think), self.spec.tries), list[ChatReply]()
        while True:
            replies.append(reply := self._ask(dialogue.messages, derive_seed(decision.seed, dialogue.illegal_replies)))
            if (action := dialogue.read(reply.text)) is not None:
                reasoning = join_reasoning(reply.reasoning, "" if reply.text.strip() == action else reply.text)
                counts = {"illegal_replies": dialogue.illegal_replies, **_count(*replies)}
                return Choice(action, reasoning, constrained=False, mode="parsed", **counts)

    def _ask(
        self, messages: list[Message], seed: int, is_usable: Callable[[str], object] = str.strip, **more: Any
    ) -> ChatReply:
        """A refused, empty or cut reply is never read as a move. Only a cut one is asked for under another seed."""
        for attempt in range(self.spec.tries):
            reply = self.model.insist(messages, is_usable, **self._sample_with(seed, attempt), **more)
            if reply.finish == "refused":
                cause = " ".join(reply.refusal.split())
                raise self.model.endpoint.failure(f"it refused to answer each time: {cause}", NoAnswer)
            if reply.finish == "complete":
                if not reply.text.strip():
                    raise self.model.endpoint.failure("its reply was empty each time.", NoAnswer)
                return reply
        raise self._describe_cut(self.spec.tries)

    def _sample_with(self, seed: int, attempt: int) -> dict[str, Any]:
        return self.sampling | ({"seed": derive_seed(seed, attempt) % (1 << 31)} if "seed" in self.sampling else {})

    def _describe_cut(self, replies: int) -> Exception:
        advice = "Raise max_tokens or the server's context."
        return self.model.endpoint.failure(f"{replies} replies in a row were cut off. {advice}", NoAnswer)


def _count(*replies: ChatReply) -> dict[str, Any]:
    tokens = [reply.tokens for reply in replies]
    return {"prompt_tokens": sum(each.read for each in tokens), "reply_tokens": sum(each.written for each in tokens)}


def _write_structured(decision: Decision, with_reasoning: bool) -> tuple[list[Message], dict[str, Any]]:
    """The messages, and the response format that allows only a legal action."""
    fields = {"reasoning": {"type": "string"}} if with_reasoning else {}
    properties = fields | {"action": {"type": "string", "enum": decision.legal_actions}}
    schema = {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
    form = {"type": "json_schema", "json_schema": {"name": "move", "strict": True, "schema": schema}}
    request = f"Answer in JSON, with {'your brief reasoning and ' if fields else ''}your action."
    return write_messages(decision.prompt, decision.observation, request), form


def _read_json(decision: Decision, text: str) -> tuple[str, str] | None:
    """The action and the reasoning, if the schema was followed."""
    try:
        answer = json.loads(text)
        is_legal = answer["action"] in (decision.legal_actions or ())
        return (answer["action"], str(answer.get("reasoning", ""))) if is_legal else None
    except (ValueError, LookupError, TypeError):
        return None
