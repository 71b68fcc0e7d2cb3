"""What the scheduler and a run need of agents, teachers and tasks."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from npo_arena.core.records import Choice, Decision, Outcome, Prompts, Split, Start, TeacherReply

type Identity = Mapping[str, object]
"""JSON that changes whenever behaviour does. Stored episodes are reused only while it is equal."""

UNDECLARED = "once"  # The key of an identity that equals no other.


def make_undeclared_identity() -> Identity:
    """For a user's code that declares none. Nothing tells when it, or a file that it reads, has changed."""
    return {UNDECLARED: uuid.uuid4().hex}


@runtime_checkable
class Agent(Protocol):
    """A player. It may also be `Concurrent`, `Sequential`, `Served` or `Prompted`."""

    @property
    def name(self) -> str: ...

    @property
    def identity(self) -> Identity: ...

    def act(self, decisions: Sequence[Decision]) -> list[Choice]:
        """One choice for each decision, drawn from that decision's seed alone."""


@runtime_checkable
class Teacher(Protocol):
    """A model that writes new prompts. It may also be `Batched`, `Concurrent` or `Served`."""

    @property
    def identity(self) -> Identity: ...

    def fits(self, request: str) -> bool:
        """Whether the request leaves room for a reply in the teacher's context."""

    def reply(self, request: str, seed: int) -> TeacherReply: ...


@runtime_checkable
class Batched(Protocol):
    """A teacher that writes several replies faster together than one after another."""

    def reply_all(self, requests: Sequence[tuple[str, int]]) -> list[TeacherReply]:
        """One reply for each request with its seed."""


class Backend(NamedTuple):
    """Somewhere that takes several requests at a time. All who name it share its limit."""

    name: str
    limit: int


@runtime_checkable
class Concurrent(Protocol):
    """An agent or teacher that is given one decision or request a call, from up to this many threads."""

    @property
    def concurrency(self) -> int | None: ...


@runtime_checkable
class Sequential(Protocol):
    """An agent that may gain nothing from a batch. It is then asked one decision a call, and each answer is stored."""

    @property
    def is_sequential(self) -> bool: ...


class Served(ABC):
    """An agent or teacher whose model may be on a server."""

    @property
    @abstractmethod
    def backend(self) -> Backend | None: ...


@runtime_checkable
class Prompted(Protocol):
    """An agent that may have a prompt of its own, which takes the place of the study's."""

    @property
    def prompt(self) -> str | None: ...


def find_backend(player: object) -> Backend | None:
    """None for one that is called in this process, on the scheduler's thread."""
    if isinstance(player, Served):
        return player.backend
    limit = player.concurrency if isinstance(player, Concurrent) else None
    return Backend(f"object {id(player)}", limit) if limit else None


def describe_agent(agent: Agent, **settings: object) -> str:
    """An agent's repr."""
    return f"<Agent {agent.name!r}{''.join(f', {key}={value!r}' for key, value in settings.items())}>"


def find_own_prompt[Otherwise](agent: Agent, otherwise: Otherwise) -> str | Otherwise:
    return agent.prompt if isinstance(agent, Prompted) and agent.prompt is not None else otherwise


class PendingDecision(NamedTuple):
    """A decision, with the seat that must make it."""

    seat: int
    decision: Decision


type Play = Generator[PendingDecision, Choice, Outcome]


class Task(Protocol):
    """A game with its seats, or a data set with its pipeline, as a source of decisions."""

    @property
    def name(self) -> str: ...

    @property
    def identity(self) -> Identity: ...

    @property
    def seats(self) -> int: ...

    @property
    def score_range(self) -> tuple[float, float]: ...

    def pool(self, split: Split) -> Sequence[int] | None:
        """All of a split's boards; None where any seed is a board."""

    def fingerprint(self, board: int) -> str:
        """Equal for seeds that give the same board."""

    def prompts_from(self, text: str) -> Prompts:
        """The task's named prompts, given one starting text."""

    def play(self, start: Start, prompts: Prompts) -> Play:
        """Yield each decision, be sent its choice, and return the learner's outcome."""
