"""Games by name: built in, installed under an entry point, or in a Python file."""

import pkgutil
import tomllib
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from npo_arena.core import plugins
from npo_arena.core.errors import UsageError, unknown
from npo_arena.envs import games as built_in
from npo_arena.envs.game import Game

ENTRY_POINTS = "npo_arena.games"
_PAPER6 = ["2048", "Minesweeper", "Set", "Chess", "ConnectFour", "Crusade"]
_CORE22 = [
    *_PAPER6,
    *("Sokoban", "FrozenLake", "TowerOfHanoi", "LightsOut", "Mastermind", "Sudoku", "Blackjack", "TicTacToe"),
    *("Othello", "Nim", "SimpleTak", "Breakthrough", "LiarsDice", "PigDice", "GameOfPureStrategy", "Battleship"),
]
SUITES = ("paper6", "core22", "all")


def games(suite: str | None = None) -> list[str]:
    """The names of a suite's games, or of all games."""
    suite = _find_spelling("suite", suite or "all", list(SUITES))
    if suite == "paper6":
        return list(_PAPER6)
    core = [name for name in _CORE22 if _normalise_name(name) in _list_modules()]
    if suite == "core22":
        return core
    return list(dict.fromkeys([*core, *sorted(game.name for game in built_in_games()), *sorted(installed())]))


def make(name: str | Path, /, **options: Any) -> Game:
    """A game by TextArena's name without `-v0`, or by its file. Options may follow, as in `Nim:piles=[1,2]`."""
    name, written = _split(str(name))
    found = _find_game_class(name)
    return found.parse(written | options, found.name)


def resolve(game: str | Path | Game, /, **options: Any) -> Game:
    """As `make`, but it takes a game too."""
    if isinstance(game, Game):
        return game.parse(dict(game) | options, game.name)
    return make(game, **options)


def expand(name: str | Path) -> list[Game]:
    """The games that a game's or a suite's name stands for."""
    return [make(member) for member in (games(str(name)) if str(name).lower() in SUITES else [name])]


def built_in_games() -> list[type[Game]]:
    return [_load_built_in(key) for key in _list_modules()]


def is_built_in(name: str) -> bool:
    """Whether a built-in game has exactly this name. It loads only that game."""
    return (key := _normalise_name(name)) in _list_modules() and _load_built_in(key).name == name


def _find_game_class(name: str) -> type[Game]:
    if name.lower().endswith(".py"):
        return _check_players(plugins.load_from_file(Path(name).expanduser(), Game))
    if _normalise_name(name) in _list_modules():
        return _load_built_in(_normalise_name(name))
    for known, entry in installed().items():
        if known.lower() == name.lower():
            return _check_players(plugins.load_entry_point(entry, Game))
    raise unknown("game", name, [*games(), *SUITES])


def _check_players(game: type[Game]) -> type[Game]:
    if getattr(game, "players", None) not in (1, 2):
        raise UsageError(f"{game.name} must set players to 1 or 2.")
    return game


def _split(text: str) -> tuple[str, dict[str, Any]]:
    if "=" not in text or text.lower().endswith(".py"):
        return text, {}
    name = text[: text.index("=")].rpartition(":")[0]
    try:
        return name, tomllib.loads(f"options = {{{text[len(name) + 1 :]}}}")["options"]
    except tomllib.TOMLDecodeError:
        example = """Minesweeper:rows=5,cols=6, with quotes around text, as in difficulty="easy\""""
        raise UsageError(f"Cannot read the options in {text!r}. Write them as {example}.") from None


def _normalise_name(name: str) -> str:
    return name.lower().replace("_", "")


@cache
def _list_modules() -> dict[str, str]:
    """Map each built-in game's normalised name to its module, which is named after the game."""
    return {_normalise_name(module.name): module.name for module in pkgutil.iter_modules(built_in.__path__)}


@cache
def _load_built_in(key: str) -> type[Game]:
    return _check_players(plugins.find_in_module(import_module(f"{built_in.__name__}.{_list_modules()[key]}"), Game))


def installed() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=ENTRY_POINTS)}


def _find_spelling(kind: str, name: str, known: list[str]) -> str:
    for candidate in known:
        if candidate.lower() == str(name).lower():
            return candidate
    raise unknown(kind, str(name), known)
