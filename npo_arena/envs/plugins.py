"""Find the game in a module, a user's file or an entry point."""

import inspect
import re
import sys
from importlib.metadata import EntryPoint
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType

from npo_arena.core.errors import UsageError, first_line
from npo_arena.core.seeds import fingerprint
from npo_arena.envs.game import Game


def game_in(module: ModuleType) -> type[Game]:
    source = getattr(module, "__file__", module.__name__)
    own = {each for each in vars(module).values() if _is_game(each) and each.__module__ == module.__name__}
    named = [each for each in own if hasattr(each, "name")]
    if len(named) != 1:
        raise UsageError(f"{source} must define one Game with a name, not {len(named)}.")
    return _checked(named[0])


def from_file(path: Path) -> type[Game]:
    """The game's `source` is a hash of the file, so that a run is never continued under changed rules."""
    try:
        text = decode_source(path.read_bytes())
        name = f"npo_arena_game_{fingerprint(text)[:16]}"
        if name not in sys.modules:
            _run(text, path, name)
    except Exception as error:
        raise UsageError(f"Cannot load {path}: {type(error).__name__}: {first_line(error)}") from error
    found = game_in(sys.modules[name])
    found.source = fingerprint(text)[:16]
    return found


def from_entry_point(entry: EntryPoint) -> type[Game]:
    try:
        found = entry.load()
    except Exception as error:
        raise UsageError(f"Cannot load the game {entry.name} from {entry.value}: {first_line(error)}") from error
    if not _is_game(found) or getattr(found, "name", None) != entry.name:
        raise UsageError(f"{entry.value} must be a Game named {entry.name!r}, as its entry point is.")
    return _checked(found)


def _run(text: str, path: Path, name: str) -> None:
    module = sys.modules[name] = ModuleType(name)  # Dataclasses look their module up while it runs.
    module.__file__ = str(path)
    try:
        exec(compile(text, path, "exec"), vars(module))
    except BaseException:
        del sys.modules[name]
        raise


def _is_game(value: object) -> bool:
    return inspect.isclass(value) and issubclass(value, Game)


def _checked(found: type[Game]) -> type[Game]:
    if not re.fullmatch(r"\w+", str(found.name), re.ASCII):  # It names a folder and a Gymnasium id.
        raise UsageError(f"The game's name {found.name!r} may hold only letters, digits and _.")
    if getattr(found, "players", None) not in (1, 2):
        raise UsageError(f"{found.name} must set players to 1 or 2.")
    if found.__abstractmethods__:
        raise UsageError(f"{found.name} must define {', '.join(sorted(found.__abstractmethods__))}.")
    return found
