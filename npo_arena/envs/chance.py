"""Private random streams for TextArena, whose games all draw from the global `random` module."""

import copy
import random
from collections.abc import Iterator
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from itertools import count
from types import ModuleType
from typing import Any

from npo_arena.core.seeds import derive_seed

_stream: ContextVar[object] = ContextVar("stream", default=None)


class _Redirect:
    """A stand-in for the `random` module, which draws from the global stream outside `drawing_from`."""

    def __getattr__(self, name: str) -> Any:
        source = _stream.get() or random
        return getattr(random if name == "Random" else source, name)


def _print(*values: Any, **settings: Any) -> None:
    if _stream.get() is None:
        print(*values, **settings)


def redirect(module: ModuleType) -> None:
    """Make a TextArena module draw from the current stream, and drop what it prints during a game.

    Saving and restoring the global random state instead would race with other threads.
    """
    if vars(module).get("random") is random:
        vars(module)["random"] = _Redirect()
    vars(module).setdefault("print", _print)


@cache
def import_textarena() -> None:
    """Import TextArena's core. This takes two seconds, so it waits until a game needs it."""
    callers = random.getstate()  # rich, which TextArena imports, draws a number as it loads.
    for name in ("textarena.core", "textarena.state"):
        redirect(import_module(name))
    random.setstate(callers)


class drawing_from:
    """A context manager in which TextArena draws from the given stream.

    It is a class because it is entered for every move, and a generator would take several times as long.
    """

    def __init__(self, stream: "random.Random | Chance") -> None:
        self._source = stream

    def __enter__(self) -> None:
        self._token = _stream.set(self._source)

    def __exit__(self, *_: object) -> None:
        _stream.reset(self._token)


class PairedRandom(random.Random):
    """A random stream that spends one draw on a choice, however long the list, so that later draws never shift."""

    def choice(self, seq: Any) -> Any:
        return seq[int(self.random() * len(seq))]


class Chance:
    """A board's named streams, each made when first drawn from. It acts as the one that `stream` names."""

    def __init__(self, seed: int) -> None:
        self.stream = ""
        self._seed = seed
        self._streams: dict[str, PairedRandom] = {}

    def copy(self) -> "Chance":
        other = Chance(self._seed)
        other._streams = {name: copy.copy(stream) for name, stream in self._streams.items()}
        return other

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # Such as the hooks that copy and pickle look for.
            raise AttributeError(name)
        if self.stream not in self._streams:
            parts = [self.stream] if self.stream else []
            self._streams[self.stream] = PairedRandom(derive_seed("chance", self._seed, *parts))
        return getattr(self._streams[self.stream], name)


def derive_deal_seeds(seed: int) -> Iterator[int]:
    """For a game that deals until a board is fit to play. The first is the seed itself, as in TextArena."""
    yield seed
    yield from (derive_seed("deal", seed, deal) for deal in count(1))
