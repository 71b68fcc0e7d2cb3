"""What local and remote teachers share."""

from dataclasses import replace

from pydantic import Field

from npo_arena.core.errors import UsageError
from npo_arena.core.options import Options
from npo_arena.core.records import TeacherReply
from npo_arena.decoding.template import THINK_TAGS

FENCE = "```"
_OPEN, _CLOSE = THINK_TAGS.opening.strip(), THINK_TAGS.marker


class TeacherLimits(Options):
    """Where one is None, the teacher's own default holds."""

    teacher_context: int | None = Field(default=None, ge=256)  # Request and reply together.
    teacher_tokens: int | None = Field(default=None, ge=16)  # The longest reply, with any reasoning.
    teacher_temperature: float | None = Field(default=None, gt=0)
    teacher_opening: str | None = None  # How the reply of a local teacher without a thinking mode is begun for it.

    def room(self, context: int) -> tuple[int, int]:
        """The context's tokens for the request, and for the reply."""
        reply = self.teacher_tokens or min(context // 4, 8192)
        if reply >= context:
            raise UsageError(f"teacher_tokens={reply} leaves no room in the teacher's context of {context}.")
        return context - reply, reply


def without_reasoning(reply: TeacherReply) -> TeacherReply:
    """Drop a leading think block, whose opening tag may have been in the template. Other tags are plain text."""
    thought, closed, answer = reply.text.partition(_CLOSE)
    opened = thought.lstrip().startswith(_OPEN)
    if opened and not closed:
        return replace(reply, text="", finish="cut off")
    # A tag inside a fenced prompt has an odd number of fences on each side. Reasoning may mention one fence alone.
    is_fenced = thought.count(FENCE) % 2 and answer.count(FENCE) % 2
    is_quoted = thought.rfind(_OPEN) > thought.rfind("\n")
    return replace(reply, text=answer) if closed and (opened or not (is_fenced or is_quoted)) else reply
