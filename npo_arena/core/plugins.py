"""Find a user's class in a Python file or under an entry point."""

import inspect
import re
from importlib.metadata import EntryPoint
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

from npo_arena.core import user_modules
from npo_arena.core.errors import UsageError, first_line
from npo_arena.core.options import Options


class Plugin(Options):
    """A game or a trainer, whose class may come from a file."""

    name: ClassVar[str]
    source: ClassVar[str | None] = None  # A hash of its code, so that a run is never continued under other code.

    def __init_subclass__(cls, **settings: Any) -> None:
        super().__init_subclass__(**settings)
        if load := user_modules.Load.find(cls.__module__):
            cls.source = load.source

    def __eq__(self, other: object) -> bool:
        """Each load of a file makes a new class, yet a game that is named twice is one game."""
        return isinstance(other, Plugin) and (_find_origin(self), dict(self)) == (_find_origin(other), dict(other))

    def __hash__(self) -> int:
        return hash(self.name)  # An option may be a list, which has no hash.


def _find_origin(plugin: Plugin) -> object:
    load = user_modules.Load.find((kind := type(plugin)).__module__)
    return (load.path, load.source, kind.__qualname__) if load else kind


def find_in_module(module: ModuleType, base: type) -> Any:
    """The one named subclass of `base` that the module defines."""
    own = {each for each in vars(module).values() if _is_a(each, base) and each.__module__ == module.__name__}
    named = [each for each in own if hasattr(each, "name")]
    if len(named) != 1:
        raise UsageError(f"{module.__file__} must define one {base.__name__} with a name, not {len(named)}.")
    return check_class(named[0])


def load_from_file(path: Path, base: type) -> Any:
    return find_in_module(run_file(path)[0], base)


def run_file(path: Path) -> tuple[ModuleType, str]:
    """The file as a new module, and a hash of its text."""
    try:
        return user_modules.run(path)
    except Exception as error:
        raise UsageError(f"Cannot load {path}: {type(error).__name__}: {first_line(error)}") from error


def load_entry_point(entry: EntryPoint, base: type) -> Any:
    try:
        found = entry.load()
    except Exception as error:
        raise UsageError(f"Cannot load {entry.name} from {entry.value}: {first_line(error)}") from error
    if not _is_a(found, base) or getattr(found, "name", None) != entry.name:
        raise UsageError(f"{entry.value} must be a {base.__name__} named {entry.name!r}, as its entry point is.")
    return check_class(found)


def _is_a(value: object, base: type) -> bool:
    return inspect.isclass(value) and issubclass(value, base)


def check_class(found: Any) -> Any:
    if not hasattr(found, "name"):
        raise UsageError(f"{found.__name__} must set a name.")
    if not re.fullmatch(r"\w+", str(found.name), re.ASCII):  # It names a folder.
        raise UsageError(f"The name {found.name!r} may hold only letters, digits and _.")
    if found.__abstractmethods__:
        raise UsageError(f"{found.name} must define {', '.join(sorted(found.__abstractmethods__))}.")
    return found
