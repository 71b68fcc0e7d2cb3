"""Games by name."""

from typing import Any

from npo_arena.core.errors import unknown
from npo_arena.envs.game import Game
from npo_arena.envs.games.chess import Chess
from npo_arena.envs.games.connect_four import ConnectFour
from npo_arena.envs.games.crusade import Crusade
from npo_arena.envs.games.game_2048 import Game2048
from npo_arena.envs.games.minesweeper import Minesweeper
from npo_arena.envs.games.nim import Nim
from npo_arena.envs.games.set import Set
from npo_arena.envs.games.tic_tac_toe import TicTacToe

_KNOWN_FROM_PAPER: tuple[type[Game], ...] = (Game2048, Minesweeper, Set, Chess, ConnectFour, Crusade)
_OTHERS: tuple[type[Game], ...] = (TicTacToe, Nim)
_GAMES = {game.name: game for game in _KNOWN_FROM_PAPER + _OTHERS}
SUITES = {"paper6": [game.name for game in _KNOWN_FROM_PAPER], "all": list(_GAMES)}


def games(suite: str | None = None) -> list[str]:
    """The names of a suite's games, or of all games."""
    return list(SUITES[_spelling("suite", suite or "all", list(SUITES))])


def make(name: str, **options: Any) -> Game:
    """A game by TextArena's name without `-v0`, with its options as keywords."""
    name = _spelling("game", name, list(_GAMES))
    return _GAMES[name].parse(options, name)


def expand(name: str) -> list[Game]:
    """The games that a game's or a suite's name stands for."""
    name = _spelling("game", name, [*_GAMES, *SUITES])
    return [make(member) for member in SUITES.get(name, [name])]


def _spelling(kind: str, name: str, known: list[str]) -> str:
    for candidate in known:
        if candidate.lower() == str(name).lower():
            return candidate
    raise unknown(kind, str(name), known)
