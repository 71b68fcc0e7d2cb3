"""The limits that local and remote teachers share."""

import re
from typing import Annotated

from pydantic import Field

from npo_arena.core.errors import UsageError
from npo_arena.core.options import Flag, Options

DEFAULT_CHAT_CONTEXT = 128_000
_TOKEN_AT_MOST = re.compile(r"[A-Za-z]{1,4}|[^A-Za-z ]| (?![A-Za-z])")


class TeacherLimits(Options):
    """A teacher's sizes and sampling. Where one is None, the teacher's own default holds."""

    teacher_context: Annotated[int | None, Field(ge=256), Flag("Tokens for the teacher's request and reply.", int)] = (
        None
    )
    teacher_tokens: Annotated[int | None, Field(ge=16), Flag("The teacher's longest reply, with reasoning.", int)] = (
        None
    )
    # Left out while unset, so that the stored hash of an agent's settings stays the same.
    teacher_think: int | None = Field(default=None, ge=0, exclude_if=lambda tokens: tokens is None)
    teacher_temperature: float | None = Field(default=None, ge=0)
    teacher_opening: str | None = None  # How the reply of a teacher that does not reason is begun for it.

    def override(self, given: "TeacherLimits") -> "TeacherLimits":
        """Only the limits of the two, each of which may be part of larger settings. What is given goes first."""
        keys = set(TeacherLimits.model_fields)
        return TeacherLimits(**self.model_dump(include=keys) | given.model_dump(include=keys, exclude_none=True))

    def room(self, context: int) -> tuple[int, int]:
        """The context's tokens for the request, and for the reply."""
        reply = self.teacher_tokens or min(context // 4, 8192)
        if reply >= context:
            raise UsageError(f"teacher_tokens={reply} leaves no room in the teacher's context of {context}.")
        return context - reply, reply

    def fits_by_estimate(self, request: str) -> bool:
        """For a teacher whose tokenizer is unknown. The estimate is on the high side."""
        room, _ = self.room(self.teacher_context or DEFAULT_CHAT_CONTEXT)
        return len(request) <= 5 * room and len(_TOKEN_AT_MOST.findall(request)) <= room
