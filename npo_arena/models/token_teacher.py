"""A model that takes token ids, local or on a server, as the teacher."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from npo_arena.core.errors import UsageError
from npo_arena.core.protocols import Identity
from npo_arena.core.records import TeacherReply
from npo_arena.decoding.chat import OPEN
from npo_arena.decoding.model import Generation, Ids
from npo_arena.models.teacher import FENCE, TeacherLimits, without_reasoning

if TYPE_CHECKING:
    from npo_arena.models.loading import LocalModel
    from npo_arena.models.servers.served import ServedModel

_TEMPERATURE = 0.7
_LONGEST_DEFAULT_CONTEXT = 32_768
_MOST_CHARACTERS_PER_TOKEN = 16
_ANSWER_OPENING = f"Here is the new instruction:\n{FENCE}text\n"  # Small models rarely write the fence unaided.


class TokenTeacher:
    def __init__(self, model: "LocalModel | ServedModel", limits: TeacherLimits) -> None:
        context = limits.teacher_context or min(model.engine.context, _LONGEST_DEFAULT_CONTEXT)
        if context > model.engine.context:
            raise UsageError(f"teacher_context={context} exceeds the {model.engine.context} tokens of {model.name}.")
        self._model, self._chat = model, model.chat
        self._request_room, self._reply_room = limits.room(context)
        self._temperature = limits.teacher_temperature or _TEMPERATURE
        self._opening = "" if model.chat.has_thinking_mode else limits.teacher_opening or _ANSWER_OPENING
        if self._opening and self._opening.count(FENCE) != 1:
            raise UsageError(f"teacher_opening must open the prompt's fence, {FENCE}, once.")

    @property
    def identity(self) -> Identity:
        rooms = {"request_tokens": self._request_room, "reply_tokens": self._reply_room}
        return {**self._model.identity, **rooms, "temperature": self._temperature, "opening": self._opening}

    def fits(self, request: str) -> bool:
        worth_counting = len(request) <= self._request_room * _MOST_CHARACTERS_PER_TOKEN
        return worth_counting and len(self._prompt(request)) <= self._request_room

    def reply(self, request: str, seed: int) -> TeacherReply:
        prompt = self._prompt(request)
        stop_text = None if self._chat.has_thinking_mode else FENCE
        generation = Generation(prompt, self._reply_room, seed, self._has_ended, self._chat.end_ids, stop_text)
        ((ids, _),) = self._model.engine.generate([generation], self._temperature)
        self._model.engine.forget()  # The next request shares almost nothing with this one.
        text = self._whole(self._chat.decode([token for token in ids if token not in self._chat.end_ids]))
        reply = TeacherReply(text, "complete" if self._has_ended(ids) else "cut off", len(prompt), len(ids))
        return without_reasoning(reply)

    def _whole(self, written: str) -> str:
        """The fence was opened for the model, so the end of its turn closes it too."""
        if self._chat.has_thinking_mode:
            return OPEN + written
        inside = written.partition(FENCE)[0]
        return self._opening + inside + FENCE if inside.strip() else ""

    def _prompt(self, request: str) -> Ids:
        return self._chat.prompt(None, request, thinking=self._chat.has_thinking_mode) + self._chat.spell(self._opening)

    def _has_ended(self, ids: Sequence[int]) -> bool:
        fence_closed = not self._chat.has_thinking_mode and FENCE in self._chat.decode(ids[-len(FENCE) :])
        return fence_closed or ids[-1] in self._chat.end_ids
