from abc import ABC, abstractmethod
from importlib import import_module
from typing import ClassVar

from npo_arena.agents.policy import Policy
from npo_arena.core.errors import UsageError
from npo_arena.core.options import Options
from npo_arena.core.protocols import Agent
from npo_arena.experiment.run import Run

METHODS = {"npo": "Npo", "gepa": "Gepa", "grpo": "Grpo"}


class Trainer(Options, ABC):
    """A training method. Its fields are its settings."""

    name: ClassVar[str]
    needs_teacher: ClassVar[bool] = True

    @property
    @abstractmethod
    def least_budget(self) -> int:
        """The fewest episodes with which the method can change anything."""

    def check(self, student: Agent, seats: int, budget: int) -> None:
        """Refuse, before any method starts, what would fail later."""
        if budget < self.least_budget:
            raise UsageError(f"{self.name} needs a budget of at least {self.least_budget} episodes, not {budget}.")

    @abstractmethod
    def train(self, run: Run, start: Policy) -> Policy: ...


def trainer_class(method: str) -> type[Trainer]:
    """Imported late, since each brings its own libraries."""
    found: type[Trainer] = getattr(import_module(f"npo_arena.trainers.{method}"), METHODS[method])
    return found
