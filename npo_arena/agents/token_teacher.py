"""A model that takes token ids, local or on a server, as the teacher."""

from collections.abc import Generator, Sequence
from itertools import batched
from typing import TYPE_CHECKING, NamedTuple

from npo_arena.agents.teacher_limits import TeacherLimits
from npo_arena.core.errors import UsageError
from npo_arena.core.prompts import FENCE
from npo_arena.core.protocols import Backend, Identity, Served
from npo_arena.core.records import TeacherReply
from npo_arena.core.seeds import derive_seed
from npo_arena.core.values import drop_none
from npo_arena.decoding import reasoning
from npo_arena.decoding.backend import Generation, Ids

if TYPE_CHECKING:
    from npo_arena.engine.load import LocalModel
    from npo_arena.servers.served import ServedModel

_TEMPERATURE = 0.7
LONGEST_DEFAULT_CONTEXT = 32_768
_MOST_CHARACTERS_PER_TOKEN = 16
_MOST_RESERVED_FOR_ANSWER = 2048
_ANSWER_OPENING = f"Here is the new instruction:\n{FENCE}text\n"  # Small models rarely write the fence unaided.


class _Written(NamedTuple):
    """A teacher's text, and whether it ended by itself."""

    text: str
    is_whole: bool
    tokens: int
    reasoning: str = ""


type _Writing = Generator[Generation, Ids, _Written]  # One reply: it yields what to sample, and is sent the tokens.


class TokenTeacher(Served):
    """A teacher that takes token ids. It reasons first if it can, and always has room left for the new prompt."""

    def __init__(self, model: "LocalModel | ServedModel", limits: TeacherLimits) -> None:
        context = limits.teacher_context or min(model.engine.context, LONGEST_DEFAULT_CONTEXT)
        if context > model.engine.context:
            raise UsageError(f"teacher_context={context} exceeds the {model.engine.context} tokens of {model.name}.")
        self._model, self._chat = model, model.chat
        self._request_room, self._reply_room = limits.room(context)
        self._temperature = _TEMPERATURE if limits.teacher_temperature is None else limits.teacher_temperature
        self._asked_think = limits.teacher_think
        self._think = _choose_reasoning_limit(limits, self._reply_room) if model.chat.has_thinking_mode else 0
        self._opening = "" if self._think else limits.teacher_opening or _ANSWER_OPENING
        if self._opening and self._opening.count(FENCE) != 1:
            raise UsageError(f"teacher_opening must open the prompt's fence, {FENCE}, once.")

    @property
    def identity(self) -> Identity:
        rooms = {"request_tokens": self._request_room, "reply_tokens": self._reply_room}
        sampling = drop_none({"temperature": self._temperature, "opening": self._opening, "think": self._asked_think})
        return {**self._model.identity, **rooms, **sampling}

    @property
    def backend(self) -> Backend | None:
        return self._model.backend if isinstance(self._model, Served) else None

    def price(self, read: int, written: int) -> float | None:
        return self._model.price(read, written)

    def fits(self, request: str) -> bool:
        worth_counting = len(request) <= self._request_room * _MOST_CHARACTERS_PER_TOKEN
        return worth_counting and len(self._prompt(request)) <= self._request_room

    def reply(self, request: str, seed: int) -> TeacherReply:
        return self.reply_all([(request, seed)])[0]

    def reply_all(self, requests: Sequence[tuple[str, int]]) -> list[TeacherReply]:
        prompts = [self._prompt(request) for request, _ in requests]
        writings = [self._write(prompt, seed) for prompt, (_, seed) in zip(prompts, requests, strict=True)]
        # A request that left the cache during its reasoning would be read again for its answer.
        together = self._model.engine.count_fitting(max(map(len, prompts)) + self._reply_room)
        written = [each for group in batched(writings, together) for each in self._complete(group)]
        return [
            TeacherReply(text, "complete" if is_whole else "cut off", len(prompt), tokens, thought)
            for prompt, (text, is_whole, tokens, thought) in zip(prompts, written, strict=True)
        ]

    def _complete(self, writings: Sequence[_Writing]) -> list[_Written]:
        waiting, written = {writing: next(writing) for writing in writings}, {}
        while waiting:
            sampled = self._model.engine.generate(list(waiting.values()), self._temperature)
            for writing, continuation in zip(list(waiting), sampled, strict=True):
                try:
                    waiting[writing] = writing.send(continuation.ids)
                except StopIteration as end:
                    written[writing] = end.value
                    del waiting[writing]
        self._model.engine.invalidate_cache()  # The next requests share almost nothing with these.
        return [written[writing] for writing in writings]

    def _write(self, prompt: Ids, seed: int) -> _Writing:
        if not self._think:
            return (yield from self._answer(prompt, self._opening, self._reply_room, seed))
        sampled = yield reasoning.request(self._chat, prompt, self._think, seed)
        thought = reasoning.close(self._chat, sampled)
        ended_turn = sampled[-1] in self._chat.end_ids and self._chat.decode(sampled[-1:]) != self._chat.frame.marker
        if ended_turn and FENCE in thought.text:  # It answered without closing its reasoning.
            return _Written(thought.text, True, len(sampled))
        # Cut off in mid-thought, a model would go on reasoning in its answer.
        opening = _ANSWER_OPENING if thought.end == "limit" else ""
        before = thought.ids + self._chat.spell(opening)
        if len(before) >= self._reply_room:
            return _Written("", False, len(sampled), thought.text)
        room = self._reply_room - len(before)
        answer = yield from self._answer(prompt + before, opening, room, derive_seed("answer", seed))
        return answer._replace(tokens=len(before) + answer.tokens, reasoning=thought.text)

    def _answer(self, before: Ids, opening: str, limit: int, seed: int) -> _Writing:
        """Where the fence was opened for the model, the next fence or the end of its turn closes it."""

        def has_ended(ids: Sequence[int]) -> bool:
            return ids[-1] in self._chat.end_ids or bool(opening and FENCE in self._chat.decode(ids[-len(FENCE) :]))

        ids = yield Generation(before, limit, seed, has_ended, self._chat.end_ids, FENCE if opening else None)
        text = self._chat.decode([token for token in ids if token not in self._chat.end_ids])
        if opening:
            inside = text.partition(FENCE)[0]
            text = f"{opening}{inside.rstrip()}\n{FENCE}" if inside.strip() else ""
        return _Written(text, has_ended(ids), len(ids))

    def _prompt(self, request: str) -> Ids:
        return self._chat.prompt(None, request, thinking=self._think > 0) + self._chat.spell(self._opening)


def _choose_reasoning_limit(limits: TeacherLimits, reply_room: int) -> int:
    if limits.teacher_think is None:
        return reply_room - min(reply_room // 2, _MOST_RESERVED_FOR_ANSWER)
    if limits.teacher_think >= reply_room:
        raise UsageError(f"teacher_think={limits.teacher_think} leaves no room in a reply of {reply_room} tokens.")
    return limits.teacher_think
