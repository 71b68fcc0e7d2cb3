"""Run a user's Python file afresh, with the modules beside it.

Each load is a package under this module, so that no two share a `helper`. The package's name holds the file's path and
the hash of its text. Another process can therefore import it, which is all that pickle needs.
"""

import ast
import site
import sys
import uuid
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import (
    EXTENSION_SUFFIXES,
    SOURCE_SUFFIXES,
    ExtensionFileLoader,
    FileFinder,
    ModuleSpec,
    PathFinder,
    SourceFileLoader,
)
from importlib.util import decode_source, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple, Self
from urllib.parse import quote, unquote
from weakref import WeakValueDictionary

from npo_arena.core.seeds import fingerprint

__path__: list[str] = []  # Lets this module be the parent of others.
PREFIX = f"{__name__}."  # Of the modules that are made from files.

_retired: WeakValueDictionary[str, ModuleType] = WeakValueDictionary()


class Load(NamedTuple):
    """One run of a file."""

    token: str  # Tells it from other runs of the same file.
    source: str  # A hash of the file's text.
    path: Path

    @classmethod
    def find(cls, module: str) -> Self | None:
        """The load to which a module of this name belongs, if any."""
        if not module.startswith(PREFIX):
            return None
        token, source, path = module.removeprefix(PREFIX).partition(".")[0].split("-", 2)
        return cls(token, source, Path(unquote(path)))

    @property
    def package(self) -> str:
        return f"{PREFIX}{self.token}-{self.source}-{_escape(str(self.path))}"

    @property
    def main(self) -> str:
        """The name of the file's own module."""
        return f"{self.package}.{_escape(self.path.stem)}"


def run(path: Path) -> tuple[ModuleType, str]:
    """The file as a new module, and a hash of its text."""
    load = Load(uuid.uuid4().hex[:12], _hash_text(path), path.parent.resolve() / path.name)
    _retire_loads(load.path)
    return import_module(load.main), load.source


def hash_with_helpers(load: Load) -> str:
    """Of the file and all that it may import from beside it. Without any such module, the hash of its own text."""
    files = [load.path]
    for file in files:
        with suppress(SyntaxError):  # A package may hold a file that is never imported.
            for name in _list_imports(ast.parse(file.read_bytes())):
                if _is_beside(name, load.path):
                    top = load.path.with_name(name.partition(".")[0])
                    files += sorted({*top.rglob("*.py"), *filter(Path.is_file, [top.with_suffix(".py")])} - {*files})
    texts = [file.read_bytes().decode("utf-8-sig", "replace").splitlines() for file in files[1:]]
    return fingerprint(load.source, texts)[:16] if texts else load.source


def _list_imports(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from [node.module] if node.module else (alias.name for alias in node.names)


def _retire_loads(path: Path) -> None:
    """Let a file's earlier loads live only while they are in use, since each may hold a model."""
    for name in list(sys.modules):
        if (load := Load.find(name)) and load.path == path:
            _retired[name] = sys.modules.pop(name)
            globals().pop(name.removeprefix(PREFIX), None)


def _hash_text(path: Path) -> str:
    return fingerprint(decode_source(path.read_bytes()))[:16]


def _escape(text: str) -> str:
    return quote(text).replace(".", "%2E")


class _Finder:
    """An import hook for the modules of all loads."""

    def find_spec(self, name: str, folders: Any = None, _: object = None) -> ModuleSpec | None:
        if not (load := Load.find(name)):
            return None
        if module := _retired.get(name):
            return ModuleSpec(name, _Reviver(module))
        if name == load.package:
            package = ModuleSpec(name, None)
            package.submodule_search_locations = [str(load.path.parent)]
            return package
        if name != load.main:
            return next(filter(None, (_find_in(folder, name) for folder in folders)), None)
        if _hash_text(load.path) != load.source:
            raise ImportError(f"{load.path} has changed since it was loaded.")
        return spec_from_file_location(name, load.path, loader=_SourceLoader(name, str(load.path)))


def _find_in(folder: str, name: str) -> ModuleSpec | None:
    """With a new finder, since one remembers what its folder held."""
    finder = FileFinder(folder, (ExtensionFileLoader, EXTENSION_SUFFIXES), (_SourceLoader, SOURCE_SUFFIXES))
    return finder.find_spec(name)


class _Reviver(Loader):
    """Gives back a retired module that is still in use, without running it again."""

    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = self._module


class _SourceLoader(SourceFileLoader):
    """Compiles a file each time. Cached bytecode would hide an edit made within the same second."""

    def exec_module(self, module: ModuleType) -> None:
        self._package = sys.modules[self._load.package]  # So that any function in use keeps all of its load alive.
        super().exec_module(module)

    def __reduce__(self) -> tuple[type[Self], tuple[str, str]]:
        """Ray sends a module with its loader, and cannot follow the circle through the package."""
        return type(self), (self.name, self.path)

    def get_code(self, fullname: str) -> CodeType:
        path = Path(self.path)
        shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path  # In error messages.
        tree = ast.parse(decode_source(path.read_bytes()), shown)
        _redirect_imports(tree, self._load)
        return compile(ast.fix_missing_locations(tree), shown, "exec", dont_inherit=True)

    @property
    def _load(self) -> Load:
        load = Load.find(self.name)
        assert load
        return load


def _redirect_imports(tree: ast.AST, load: Load) -> None:
    """Make each import of a module beside the file name this load's own copy."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module and not node.level and _is_beside(node.module, load.path):
            node.module = f"{load.package}.{node.module}"
        elif isinstance(node, ast.Import):
            node.names = [each for alias in node.names for each in _redirect_alias(alias, load)]


def _redirect_alias(alias: ast.alias, load: Load) -> list[ast.alias]:
    if not _is_beside(alias.name, load.path):
        return [alias]
    top = alias.name.partition(".")[0]
    names = [alias.name] if alias.asname else [alias.name, top]  # `import a.b` loads b, and binds a.
    return [ast.alias(f"{load.package}.{name}", alias.asname or top) for name in names]


def _is_beside(module: str, file: Path) -> bool:
    """Libraries go first, so that a file may be called `random.py` or `chess.py`."""
    top = module.partition(".")[0]
    if top in ("npo_arena", *sys.stdlib_module_names) or not (beside := _find_in(str(file.parent), top)):
        return False
    # A folder without `__init__.py` may just hold data, so it comes after all other modules.
    folders = [*site.getsitepackages(), site.getusersitepackages()] if beside.origin else sys.path
    return not ((other := PathFinder.find_spec(top, folders)) and other.origin)


sys.meta_path.insert(0, _Finder())
