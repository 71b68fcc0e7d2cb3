"""What a data set supplies: its items, its stages and its score."""

from collections.abc import Generator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from npo_arena.core.records import Outcome, Prompts
from npo_arena.tasks.questions.rows import Row


class Item(NamedTuple):
    question: str
    answers: tuple[str, ...]  # Any one is right. Empty where a verifier judges.
    extra: Mapping[str, Any]  # JSON that the pipeline needs besides.


class Step(NamedTuple):
    stage: str
    text: str


type Steps = Generator[Step, str, Outcome]
"""Yields each stage's input and is sent its answer. The outcome's ending is written feedback."""


class Pipeline(Protocol):
    @property
    def columns(self) -> Sequence[str]:
        """The fields that every row has."""

    @property
    def prompts(self) -> Prompts:
        """Each stage's starting prompt."""

    @property
    def answer_tokens(self) -> int: ...

    def read(self, rows: Sequence[Row]) -> list[Item]:
        """One item for each row. It is called once, and refuses a row that could not be scored."""

    def about(self) -> tuple[str, Mapping[str, Any]]:
        """After `read`: how it scores, for a reader, and JSON that changes whenever that does."""

    def run(self, item: Item) -> Steps: ...
