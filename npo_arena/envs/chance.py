"""Private random streams for TextArena, whose games all draw from the global `random` module."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import ModuleType
from typing import Any

_stream: ContextVar[random.Random | None] = ContextVar("stream", default=None)


class _Redirect:
    """Stands in for `random`. Outside `drawing_from` it is the global module, so TextArena works as ever."""

    def __getattr__(self, name: str) -> Any:
        return getattr(_stream.get() or random, name)


def redirect(module: ModuleType) -> None:
    """Saving and restoring the global state instead would race with other threads."""
    if vars(module).get("random") is random:
        vars(module)["random"] = _Redirect()


@contextmanager
def drawing_from(stream: random.Random) -> Iterator[None]:
    token = _stream.set(stream)
    try:
        yield
    finally:
        _stream.reset(token)


class PairedRandom(random.Random):
    """Spends one draw on a choice, however long the list, so that later draws never shift."""

    def choice(self, seq: Any) -> Any:
        return seq[int(self.random() * len(seq))]
