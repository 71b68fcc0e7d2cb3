"""Describe a game as JSON, from which another process loads it.

A module or a game's file is imported by its name. A running script is not run again: the game takes along only the
imports, definitions and plain values that it uses.
"""

import ast
import json
import sys
from collections.abc import Iterator
from functools import reduce
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, TypedDict

from npo_arena.core.errors import UsageError, first_line
from npo_arena.envs.game import Game

SCRIPT = "npo_arena_script"  # The module that a script's definitions make in the other process.

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Description(TypedDict):
    """Where a game's class is, and the game's options."""

    module: str
    script: str | None  # The code that stands for the module, if that is a running script.
    qualified_name: str
    options: dict[str, Any]


def describe_game(game: Game) -> Description:
    """Raise `UsageError` if no other process could load it."""
    module, name = type(game).__module__, type(game).__qualname__
    if "<locals>" in name:
        raise UsageError("Its class is defined inside a function.")
    script = _extract_script(sys.modules[module], name.partition(".")[0]) if module == "__main__" else None
    return Description(module=module, script=script, qualified_name=name, options=_dump_options(game))


def load_game(description: Description) -> Game:
    if description["script"] is None:
        module = import_module(description["module"])
    else:
        module = sys.modules[SCRIPT] = ModuleType(SCRIPT)
        exec(compile(description["script"], SCRIPT, "exec"), vars(module))
    kind: Any = reduce(getattr, description["qualified_name"].split("."), module)
    game: Game = kind.parse(description["options"], kind.name)
    return game


def _dump_options(game: Game) -> dict[str, Any]:
    try:
        options: dict[str, Any] = json.loads(json.dumps(game.dump_plain(exclude_defaults=True)))
        if game.parse(options, game.name) == game:
            return options
    except (UsageError, TypeError, ValueError) as error:
        raise UsageError(f"Its options cannot be sent as JSON: {first_line(error)}") from error
    raise UsageError("Its options change when they are sent as JSON.")


def _extract_script(script: ModuleType, name: str) -> str:
    """The code that defines this name, and all that it uses in turn. No assignment that calls anything is repeated."""
    try:
        statements = list(_list_repeatable(ast.parse(Path(vars(script)["__file__"]).read_bytes())))
    except (KeyError, OSError, SyntaxError, ValueError):
        raise UsageError("Its class is not defined in a Python file.") from None
    names, values, kept = [name, "__package__", "*"], list[str](), set[ast.stmt]()
    for used in names:
        if used in vars(script) and used != "__name__" and _is_literal(vars(script)[used]):
            values.append(f"{used} = {vars(script)[used]!r}")
            continue
        for statement in statements:
            if used in _list_bound_names(statement):
                kept.add(statement)
                names += sorted(set(_list_used_names(statement)).difference(names))
    future = [each for each in statements if isinstance(each, ast.ImportFrom) and each.module == "__future__"]
    return "\n".join([*map(ast.unparse, future), *values, *(ast.unparse(each) for each in statements if each in kept)])


def _list_repeatable(node: ast.AST) -> Iterator[ast.stmt]:
    """The imports, definitions and assignments without a call that lie outside any function or class."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import | ast.ImportFrom | ast.TypeAlias | _Definition):
            yield child
        elif not isinstance(child, ast.Assign | ast.AnnAssign):
            yield from _list_repeatable(child)
        elif not any(isinstance(part, ast.Call) for part in ast.walk(child)):
            yield child


def _list_bound_names(statement: ast.stmt) -> list[str]:
    if isinstance(statement, _Definition):
        return [statement.name]
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name.partition(".")[0] for alias in statement.names]
    return [node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]


def _list_used_names(statement: ast.stmt) -> list[str]:
    return [node.id for node in ast.walk(statement) if isinstance(node, ast.Name)]


def _is_literal(value: object, depth: int = 20) -> bool:
    """Whether its repr is code that makes it. The depth ends the search in a value that holds itself."""
    if isinstance(value, dict | list | tuple | set | frozenset) and type(value).__module__ == "builtins":
        parts = value.items() if isinstance(value, dict) else value
        return depth > 0 and all(_is_literal(part, depth - 1) for part in parts)
    return type(value) in (str, bytes, int, float, bool, range, type(None))
