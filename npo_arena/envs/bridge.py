"""TextArena as the rule engine: a fresh raw game for each episode, sent only canonical actions."""

import importlib
import random
import sys
from abc import abstractmethod
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from npo_arena.core.errors import GameError, IllegalAction, UsageError
from npo_arena.core.records import Starts
from npo_arena.core.seeds import derive_seed
from npo_arena.envs.chance import Chance, drawing_from, import_textarena, redirect
from npo_arena.envs.cloning import copy_deeply
from npo_arena.envs.game import Game, State
from npo_arena.envs.muting import mute
from npo_arena.envs.openings import Opening, find_exact_values, play_opening, play_randomly
from npo_arena.envs.playout import has_one_start

type Env = Any  # A raw TextArena environment; the library has no types.

_MOST_OPENINGS, _MOST_BOARDS = 100, 30  # The openings that are tried on a board, and the boards for a seed.


class TextArenaGame(Game):
    """A game whose rules are run by TextArena. Its fields go to TextArena's constructor, under TextArena's names.

    What a game must remember beyond TextArena's state, it keeps as attributes of the env, so that clones carry it.
    """

    engine: ClassVar[str]  # "Folder:Class" under textarena.envs.
    free_text: ClassVar[bool] = False
    slow_start: ClassVar[bool] = False  # Whether a start costs enough to be kept and cloned.
    # For varied starts. A puzzle that sets it promises that random moves keep it solvable.
    opening: ClassVar[Opening | None] = None

    opening_moves: int = Field(0, ge=0, le=100)  # Seeded random moves before play begins.
    starts: Starts = "standard"  # "varied": a game with one start gets one for each seed.

    @model_validator(mode="after")
    def _check_one_kind_of_opening(self) -> Self:
        if self.starts == "varied" and self.opening_moves:
            raise ValueError('starts="varied" makes its own openings, so leave out opening_moves')
        return self

    def new(self, seed: int) -> State:
        is_kept = self.slow_start or self.starts == "varied"
        return _kept_start(self, seed).clone() if is_kept else _make_start(self, seed)

    def vary_starts(self) -> Self:
        if self.opening_moves or self.starts == "varied" or not (_can_vary(self) and _has_one_start(self)):
            return self
        return self.parse(dict(self) | {"starts": "varied"}, self.name)

    @abstractmethod
    def rules(self) -> str: ...

    @abstractmethod
    def position(self, env: Env, player: int) -> str:
        """What changes during the game, as far as this player may see it."""

    @abstractmethod
    def moves(self, env: Env) -> Iterable[str]:
        """The mover's legal actions, from what the mover can see. In a free-text game, some of them."""

    def arguments(self) -> dict[str, Any]:
        """Return the keyword arguments for TextArena's constructor."""
        return {key: value for key, value in self.dump_plain().items() if key not in TextArenaGame.model_fields}

    def load_engine(self) -> Any:
        """Import TextArena's class, and make it draw from each state's own streams."""
        return engine_class(self.engine)

    def build(self) -> Env:
        return self.load_engine()(**self.arguments())

    def begin(self, env: Env, seed: int) -> None:
        env.reset(num_players=self.players, seed=seed)

    def deal_start(self, env: Env, draws: random.Random) -> None:
        """For varied starts that random moves cannot make: turn the standard start into another that is as fair."""

    def is_level(self, env: Env) -> bool:
        """Whether nobody leads in material, as must hold after the opening of a varied start."""
        return True

    def step(self, env: Env, action: str) -> None:
        env.step(action)

    def refusal(self, env: Env, action: str) -> str | None:
        """In a free-text game: why the rules refuse this bracketed move, or None."""
        return None

    def chance_stream(self, env: Env, action: str) -> str:
        """The stream from which this move draws, such as "hand 3", so that no other stream's draws shift."""
        return ""

    def when_stuck(self, env: Env) -> None:
        """Settle a game that is not over, although the mover has no move: see `mover_loses` and `draw`."""
        raise GameError(f"{self.name} is not over, yet it has no legal move.")

    def at_limit(self, env: Env) -> None:
        """Settle a game that is still open after `most_moves`."""
        raise GameError(f"{self.name} is not over after {self.most_moves} moves.")

    def redraw_secrets(self, env: Env, player: int, draws: random.Random) -> None:
        """See `State.redraw_secrets`."""
        raise GameError(f"{self.name} has hidden information, so it must define redraw_secrets.")

    def metrics(self, env: Env) -> dict[str, float]:
        return {}


def draw(env: Env) -> None:
    env.state.rewards, env.state.done = {0: 0, 1: 0}, True


def win(env: Env, winner: int) -> None:
    env.state.rewards, env.state.done = {winner: 1, 1 - winner: -1}, True


def mover_loses(env: Env) -> None:
    win(env, 1 - env.state.current_player_id)


def higher_wins(env: Env, first: Any, second: Any) -> None:
    """End a two-player game by the players' totals."""
    if first == second:
        draw(env)
    else:
        win(env, int(second > first))


class TextArenaState(State):
    """An episode of a `TextArenaGame`, which holds its own raw environment and random streams."""

    def __init__(self, game: TextArenaGame, seed: int, is_dealt: bool = False) -> None:
        self._game, self._rules, self.free_text = game, game.rules(), game.free_text
        with drawing_from(random.Random(seed)):
            self._env = game.build()
            game.begin(self._env, seed)
            if is_dealt:
                game.deal_start(self._env, random.Random(derive_seed("start", seed)))
        if game.is_built_in and game.information == "perfect":  # A user's game may read what TextArena writes.
            mute(self._env)
        self._chance = Chance(seed)
        self._moves_left = game.most_moves
        self._drop_messages()

    def __setstate__(self, values: dict[str, Any]) -> None:
        vars(self).update(values)
        if hasattr(self._game, "engine"):  # In a new process, TextArena would draw from the global stream.
            self._game.load_engine()

    @property
    def player(self) -> int | None:
        state = self._env.state
        return None if state.done else int(state.current_player_id)

    def observe(self, player: int) -> str:
        if player not in range(self._game.players):
            raise UsageError(f"{self._game.name} has no player {player!r}.")
        return f"{self._rules}\n\n{self._game.position(self._env, player)}"

    def scores(self) -> tuple[float, ...]:
        state = self._env.state
        return tuple(float(state.rewards[player]) if state.done else 0.0 for player in range(self._game.players))

    def metrics(self) -> dict[str, float]:
        return self._game.metrics(self._env)

    def redraw_secrets(self, player: int, draws: random.Random) -> None:
        with drawing_from(draws):
            self._game.redraw_secrets(self._env, player, draws)

    def is_level(self) -> bool:
        return self._game.is_level(self._env)

    def clone(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self), _env=copy_deeply(self._env, {}), _chance=self._chance.copy())
        return other

    def _moves(self) -> Iterable[str]:
        return self._game.moves(self._env)

    def _play(self, action: str) -> None:
        game, env = self._game, self._env
        if game.free_text and (reason := game.refusal(env, action)):
            raise IllegalAction(f"{action!r:.200} is not a legal action here. {reason}")
        self._chance.stream = game.chance_stream(env, action)
        with drawing_from(self._chance):
            game.step(env, action)
        if env.state.error_count:
            raise GameError(f"TextArena refused {action!r}, which {game.name} takes for legal.")
        self._drop_messages()
        self._moves_left -= 1
        if not env.state.done:
            self._listed = self._list_moves() or None
            if self._listed is None:
                game.when_stuck(env)
        if not (self._moves_left or env.state.done):
            game.at_limit(env)

    def _drop_messages(self) -> None:
        """Clear TextArena's messages, which are never shown and would make each clone slower than the last."""
        state = self._env.state
        state.logs.clear()
        for messages in state.observations.values():
            messages.clear()


def _make_start(game: TextArenaGame, seed: int) -> TextArenaState:
    if game.starts == "varied" and _has_one_start(game):
        return _make_varied_start(game, seed)
    if not game.opening_moves:
        return TextArenaState(game, seed)
    for redraw in range(_MOST_BOARDS):
        if state := _play_opening(game, derive_seed("another board", seed, redraw) if redraw else seed):
            return state
    raise UsageError(f"{game.name} is over within opening_moves={game.opening_moves}. Use fewer.")


def _play_opening(game: TextArenaGame, seed: int) -> TextArenaState | None:
    """None if every opening that was tried on this board ended the game."""
    start, draws = TextArenaState(game, seed), random.Random(derive_seed("opening", seed))
    for _ in range(_MOST_OPENINGS):
        if (state := play_randomly(start.clone(), game.opening_moves, draws)).player is not None:
            return state
    return None


def _make_varied_start(game: TextArenaGame, seed: int) -> TextArenaState:
    if not _can_vary(game):
        raise UsageError(f'{game.name} has one start and defines no way to vary it. Use starts="standard".')
    if _deals_starts(game):
        return TextArenaState(game, seed, is_dealt=True)
    start, opening = TextArenaState(game, seed), game.opening or Opening()
    return play_opening(game, start, opening, TextArenaState.is_level, derive_seed("start", seed))


def _deals_starts(game: TextArenaGame) -> bool:
    return type(game).deal_start is not TextArenaGame.deal_start


def _can_vary(game: TextArenaGame) -> bool:
    """Unasked, random moves are played only where it can be told whether they have decided the game."""
    if game.opening or _deals_starts(game):
        return True
    if game.information != "perfect":
        return False
    return game.players == 2 or find_exact_values(game, TextArenaState(game, 0)) is not None


@lru_cache(maxsize=256, typed=True)
def _has_one_start(game: TextArenaGame) -> bool:
    return has_one_start(game.model_copy(update={"starts": "standard"}))


# Typed, since two loads of a file give equal games, although what the file reads may have changed.
_kept_start = lru_cache(maxsize=8192, typed=True)(_make_start)


@cache
def engine_class(engine: str) -> Any:
    folder, name = engine.split(":")
    package = f"textarena.envs.{folder}"
    import_textarena()
    module = importlib.import_module(f"{package}.env")
    for loaded, each in list(sys.modules.items()):
        if loaded.startswith(f"{package}."):
            redirect(each)
    return getattr(module, name)
