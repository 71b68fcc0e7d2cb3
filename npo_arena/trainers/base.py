import math
from abc import ABC, abstractmethod
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self, cast

from npo_arena.agents.policy import Policy
from npo_arena.core import plugins, user_modules
from npo_arena.core.code_hash import hash_class
from npo_arena.core.errors import UsageError, unknown
from npo_arena.core.protocols import Agent
from npo_arena.core.records import Pairing
from npo_arena.trainers.run import Run
from npo_arena.trainers.workload import Workload

METHODS = ("npo", "gepa", "grpo", "opro", "protegi", "mipro")
BUILT_IN = "npo_arena.trainers."  # Begins the name of a built-in method's module.
_ENTRY_POINTS = "npo_arena.trainers"


class Circumstances(NamedTuple):
    """What a method's default sizes must suit."""

    budget: int
    cycle: int  # The episodes in which a joint training plays every game from every seat. Otherwise 1.
    is_self_play: bool

    def round_up(self, episodes: int) -> int:
        """So that every game has an equal share. Means over different games could not be compared."""
        return math.ceil(episodes / self.cycle) * self.cycle


class Trainer(plugins.Plugin, ABC):
    """A training method. Its fields are its settings."""

    needs_teacher: ClassVar[bool] = True
    divides_budget: ClassVar[bool] = False  # Whether its first steps depend on the budget, which then cannot be raised.
    source: ClassVar[Any] = property(lambda trainer: _hash_code(trainer))  # A file's hash takes its place.

    def __init_subclass__(cls, **settings: Any) -> None:
        super().__init_subclass__(**settings)
        # A finished training is not replayed, as a game is. A Ray worker has no file, and is sent the hash.
        if (load := user_modules.Load.find(cls.__module__)) and load.path.is_file():
            cls.source = user_modules.hash_with_helpers(load)

    @property
    def least_budget(self) -> int:
        """The fewest episodes with which the method can change anything."""
        return 1

    @property
    def needs_validation(self) -> bool:
        """Whether it plays validation boards, of which a small data set may have none."""
        return False

    def choose_defaults(self, circumstances: Circumstances) -> dict[str, int]:
        """Values for those settings whose usual default would mislead the method."""
        return {}

    def adapt_to(self, circumstances: Circumstances) -> Self:
        """A copy with those defaults. A setting that was given stays."""
        defaults = self.choose_defaults(circumstances)
        changed = {key: defaults[key] for key in defaults.keys() - self.model_fields_set}
        return self.model_copy(update=changed) if changed else self

    def estimate_work(self, budget: int) -> Workload:
        """For a dry run. Unless a method says more, what it asks of its teacher is unknown."""
        return Workload(self.least_budget, budget)

    def check_student(self, student: Agent) -> None:
        """Refuse, before any method starts, a student with which it would fail later."""

    def check_pairing(self, pairing: Pairing) -> None:
        """Refuse one under which the method's settings would mean nothing."""

    def check_sizes(self, seats: int, budget: int) -> None:
        if budget < self.least_budget:
            raise UsageError(f"{self.name} needs a budget of at least {self.least_budget} episodes, not {budget}.")

    @abstractmethod
    def train(self, run: Run, start: Policy) -> Policy: ...


def _hash_code(trainer: Trainer) -> str | None:
    """None for a built-in or installed method, which its name stands for."""
    if trainer.__module__.startswith(BUILT_IN):
        return None
    installed = entry_points(group=_ENTRY_POINTS, name=trainer.name)
    return None if any(entry.load() is type(trainer) for entry in installed) else hash_class(type(trainer))


def find_trainer_class(method: Any) -> type[Trainer]:
    """By its name, file, class or object. A built-in one is imported late, since each brings its own libraries."""
    if issubclass(kind := method if isinstance(method, type) else type(method), Trainer):
        return cast(type[Trainer], plugins.check_class(kind))
    method = str(method)
    if method.lower() in METHODS:
        found = plugins.find_in_module(import_module(BUILT_IN + method.lower()), Trainer)
    elif method.lower().endswith(".py"):
        found = plugins.load_from_file(Path(method).expanduser(), Trainer)
    elif method.lower() in (installed := {entry.name.lower(): entry for entry in entry_points(group=_ENTRY_POINTS)}):
        found = plugins.load_entry_point(installed[method.lower()], Trainer)
    else:
        raise unknown("method", method, [*METHODS, *installed])
    return cast(type[Trainer], found)
