"""TextArena as the rule engine: a fresh raw game for each episode, sent only canonical actions."""

import importlib
import operator
import random
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, ClassVar

from npo_arena.core.errors import GameError, UsageError
from npo_arena.core.seeds import derive_seed
from npo_arena.envs.chance import PairedRandom, drawing_from, redirect
from npo_arena.envs.game import Game, State

type Env = Any  # A raw TextArena environment; the library has no types.


class TextArenaGame(Game):
    """Fields are passed to TextArena's constructor, under TextArena's own names."""

    engine: ClassVar[str]  # "Folder:Class" under textarena.envs.

    def new(self, seed: int) -> State:
        return TextArenaState(self, seed)

    @abstractmethod
    def rules(self) -> str: ...

    @abstractmethod
    def position(self, env: Env, player: int) -> str:
        """What changes during the game, as far as this player may see it."""

    @abstractmethod
    def moves(self, env: Env) -> Iterable[str]:
        """The mover's legal actions, from what the mover can see."""

    def begin(self, env: Env, seed: int) -> None:
        env.reset(num_players=self.players, seed=seed)

    def step(self, env: Env, action: str) -> None:
        env.step(action)

    def metrics(self, env: Env) -> dict[str, float]:
        return {}


class TextArenaState(State):
    def __init__(self, game: TextArenaGame, seed: int) -> None:
        seed = operator.index(seed)  # TextArena takes None as "do not seed".
        self._game = game
        with drawing_from(random.Random(seed)):
            self._env = _engine_class(game.engine)(**game.model_dump(mode="json"))
            game.begin(self._env, seed)
        self._chance = PairedRandom(derive_seed("chance", seed))

    @property
    def player(self) -> int | None:
        return None if self._env.state.done else int(self._env.state.current_player_id)

    def observe(self, player: int) -> str:
        if player not in range(self._game.players):
            raise UsageError(f"{self._game.name} has no player {player!r}.")
        return f"{self._game.rules()}\n\n{self._game.position(self._env, player)}"

    def scores(self) -> tuple[float, ...]:
        state = self._env.state
        return tuple(float(state.rewards[player]) if state.done else 0.0 for player in range(self._game.players))

    def metrics(self) -> dict[str, float]:
        return self._game.metrics(self._env)

    def _moves(self) -> Iterable[str]:
        return self._game.moves(self._env)

    def _play(self, action: str) -> None:
        with drawing_from(self._chance):
            self._game.step(self._env, action)
        state = self._env.state
        if state.error_count:
            raise GameError(f"TextArena refused {action!r}, which {self._game.name} lists as legal.")
        # TextArena's messages are never shown, and would make each clone dearer than the last.
        state.logs.clear()
        for messages in state.observations.values():
            messages.clear()


@cache
def _engine_class(engine: str) -> Any:
    folder, name = engine.split(":")
    module = importlib.import_module(f"textarena.envs.{folder}.env")  # Late: it takes two seconds.
    redirect(module)
    redirect(importlib.import_module("textarena.core"))
    return getattr(module, name)


def grid(rows: Iterable[Iterable[object]], columns: Sequence[object] = (), labels: Sequence[object] = ()) -> str:
    """Cells separated by spaces, under column names and beside row labels if given."""
    table = [[str(cell) for cell in row] for row in rows]
    if labels:
        table = [[f"{label}:", *row] for label, row in zip(labels, table, strict=True)]
    if columns:
        table.insert(0, [""] * bool(labels) + [str(column) for column in columns])
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        table = [[cell.rjust(width) for cell, width in zip(row, widths, strict=True)] for row in table]
    return "\n".join(" ".join(row) for row in table)
