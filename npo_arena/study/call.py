"""The command that reproduces a run, however it was started."""

import json
import shlex
from collections.abc import Iterator, Mapping
from os import PathLike, fspath
from typing import Any

from npo_arena.agents.spec import ModelSpec
from npo_arena.core.options import Options
from npo_arena.envs.game import Game
from npo_arena.study.config import as_list
from npo_arena.trainers.base import BUILT_IN

_NOT_OF_THE_RESULT = ("games", "ray", "gpus", "max_cost", "out", "progress", "report")


def write_command(command: str, config: type[Options], options: Mapping[str, Any]) -> str:
    """The options have any preset written out, so that the line does not depend on that file."""
    words, flags = ["npo-arena", command, *map(_spell, as_list(options.get("games", ())))], config.list_flags()
    for key, value in options.items():
        if key in flags and flags[key].kind is bool:
            words.append(flags[key].name.split("/")[not value])
        elif key in flags and key not in _NOT_OF_THE_RESULT and not isinstance(value, dict):
            words += [word for each in as_list(value) for word in (flags[key].name, _spell(each))]
        elif key not in _NOT_OF_THE_RESULT:
            words += [word for line in _list_assignments(key, value) for word in ("--set", line)]
    return shlex.join(words)


def _spell(value: Any) -> str:
    if isinstance(value, Game):
        changed = value.dump_plain(exclude_defaults=True)
        return f"{value.name}:{','.join(f'{key}={_to_toml(each)}' for key, each in changed.items())}".removesuffix(":")
    if getattr(value, "__module__", "").startswith(BUILT_IN):  # A trainer, or its class.
        return str(value.name)
    if isinstance(value, ModelSpec):
        return value.label
    if isinstance(value, str | int | float | PathLike):
        return str(fspath(value) if isinstance(value, PathLike) else value)
    return f"<Python: {getattr(value, '__name__', type(value).__name__)}>"


def _list_assignments(key: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (line for inner, each in value.items() for line in _list_assignments(f"{key}.{inner}", each))
    elif value is not None:
        yield f"{key}={_to_toml(value)}"


def _to_toml(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_spell)
