"""What a method tells a dry run about one training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class TeacherRequest(NamedTuple):
    """What one request shows the teacher, before any cut."""

    traces: int
    prompts: int


@dataclass(frozen=True)
class Workload:
    """The least and the most that a training does with its budget."""

    fewest_episodes: int
    most_episodes: int
    # The fewest and the most that the teacher is sent. None is unknown.
    requests: tuple[Sequence[TeacherRequest], Sequence[TeacherRequest]] | None = None
    unrevised: int = 0  # Episodes that are sure to be played under the first prompt.
    adapters: int = 0  # Versions of an adapter that are played. With any, the trained policy is sure to be tested.
    added_characters: int = 0  # The most that the method itself writes into a prompt, beside the teacher's text.
