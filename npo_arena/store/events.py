"""The kinds of event that a run stores beside its episodes, each with the type of its data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

from pydantic import TypeAdapter, ValidationError

from npo_arena.core.records import PolicySummary


@dataclass(frozen=True)
class Kind[Data]:
    """A kind of event: its stored name, and the type of its data."""

    name: str
    shape: type[Data]


class Command(TypedDict):
    """A command that wrote to the run."""

    line: str


class StoredReply(TypedDict):
    """A `TeacherReply` as JSON."""

    text: str
    finish: Any
    prompt_tokens: int
    reply_tokens: int
    reasoning: NotRequired[str]


class TeacherCall(TypedDict):
    """A request to the teacher, with its reply."""

    request: str
    reply: StoredReply
    spent: NotRequired[int]


class Revision(TypedDict):
    """What was read from a teacher's reply."""

    old: str
    new: str | None
    problem: str | None
    cut: Mapping[str, int | None] | None


class Version(TypedDict):
    """One prompt of a method, with the mean by which it was selected or not."""

    prompts: dict[str, str]
    mean: NotRequired[float | None]
    parent: NotRequired[int | None]


class Group(TypedDict):
    """One GRPO group. The measures of its update are stored beside these fields."""

    equal_rewards: bool
    mean_sampler_gap: NotRequired[float]


class Trained(PolicySummary):
    """The policy that a training returned."""

    unchanged: bool
    on_test_boards: NotRequired[int]


class Point(PolicySummary):
    """The policy at a point of the learning curve."""

    spent: int


class Time(TypedDict):
    """One attempt at a training."""

    seconds: float


class HeldOut(TypedDict):
    """How many test boards training avoided, in a run whose number of boards has changed."""

    boards: int


class Overlap(TypedDict):
    """How many training episodes began on a test board."""

    on_test_boards: int


class LeftOut(TypedDict):
    """An episode that is not scored. The event has the episode's number."""

    split: str
    board: int
    seat: int
    cause: str


class Shortcut(TypedDict):
    """The policy that `blind` plays. The event's number is the seat."""

    name: str


class OneStart(TypedDict):
    """A puzzle whose boards all begin alike, or any game that does so although varied starts were asked for."""

    can_vary: bool


class Stop(TypedDict):
    """Why the last command did not finish."""

    cause: str


COMMAND = Kind("command", Command)
SOFTWARE = Kind("software", dict[str, str])
ANSWERS = Kind("answers", dict[str, list[str]])
TRIE = Kind("trie", dict[str, Any])
TEACHER = Kind("teacher", TeacherCall)
REVISION = Kind("revision", Revision)
VERSION = Kind("version", Version)
GROUP = Kind("group", Group)
TRAINED = Kind("trained", Trained)
POINT = Kind("point", Point)
TIME = Kind("time", Time)
HELD_OUT = Kind("held_out", HeldOut)
OVERLAP = Kind("overlap", Overlap)
FAILED_TRAINING = Kind("failed_training", LeftOut)
FAILED_TEST = Kind("failed_test", LeftOut)
TRAINED_ON = Kind("trained_on", LeftOut)
SHORTCUT = Kind("shortcut", Shortcut)
ONE_START = Kind("one_start", OneStart)
WRONG_SETTING = Kind("wrong_setting", Stop)
DECLARED = Kind("declared", dict[str, str])  # By agent on a server: a hash of how it was asked for.

_OPEN_TO_TRAINERS: dict[str, Kind[Any]] = {kind.name: kind for kind in (TEACHER, REVISION, VERSION, GROUP)}


def find_kind(name: str, data: Mapping[str, Any]) -> Kind[Any] | None:
    """The kind of a trainer's note, if it has a built-in kind's name and type. Analysis reads no other note."""
    if (kind := _OPEN_TO_TRAINERS.get(name)) is None:
        return None
    try:
        TypeAdapter(kind.shape).validate_python(data)
    except ValidationError:
        return None
    return kind
