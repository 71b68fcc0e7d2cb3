from importlib import import_module
from typing import Any

from npo_arena.core.errors import MissingData


def imported(module: str, extra: str) -> Any:
    """A library that comes with one of this package's extras."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        how = f'./run --extra {extra} npo-arena ..., or pip install ".[{extra}]" in the checkout'
        raise MissingData(f"{error.name} is not installed. It comes with the extra {extra!r}: {how}.") from None
