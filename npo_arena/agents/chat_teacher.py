"""Any OpenAI-style chat endpoint as the teacher."""

from npo_arena.agents.teacher_limits import TeacherLimits
from npo_arena.core.errors import TooLong
from npo_arena.core.protocols import Backend, Identity, Served
from npo_arena.core.records import TeacherReply
from npo_arena.servers.chat_model import ChatModel
from npo_arena.servers.endpoint import Endpoint
from npo_arena.servers.faults import Refused


class ChatTeacher(Served):
    """A teacher behind a chat API."""

    def __init__(self, endpoint: Endpoint, model: str, limits: TeacherLimits) -> None:
        self._limits = limits
        self.fits("")  # Refuses limits that leave no room.
        self._model = ChatModel(endpoint, model, limits.teacher_tokens, limits.teacher_temperature)

    @property
    def identity(self) -> Identity:
        return {**self._model.identity, **self._limits.model_dump(exclude={"teacher_opening", "teacher_think"})}

    @property
    def backend(self) -> Backend:
        return self._model.endpoint.backend

    def fits(self, request: str) -> bool:
        return self._limits.fits_by_estimate(request)

    def reply(self, request: str, seed: int) -> TeacherReply:
        """The seed is not sent: not every server takes one, and none promises to honour it."""
        try:
            reply = self._model.insist([{"role": "user", "content": request}])
        except TooLong as error:
            raise TooLong(f"{error} Lower teacher_context.") from None
        except Refused as refusal:
            self._model.probe()  # If this is rejected too, the fault is not the request's.
            return TeacherReply(str(refusal), "refused")
        return TeacherReply(reply.text, reply.finish, reply.tokens.read, reply.tokens.written, reply.reasoning)
