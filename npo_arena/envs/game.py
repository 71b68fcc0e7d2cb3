"""The contract of a game. Illegal moves are handled here, once."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar, Self

from npo_arena.core.errors import GameError, IllegalAction
from npo_arena.core.options import Options


class State(ABC):
    """One episode in progress."""

    _legal: tuple[str, ...] | None = None

    @property
    @abstractmethod
    def player(self) -> int | None:
        """Who moves; None when the game is over."""

    @abstractmethod
    def observe(self, player: int) -> str:
        """All that this player may know: the rules first, the changing part last."""

    @abstractmethod
    def scores(self) -> tuple[float, ...]:
        """One score for each player; zeros until the game is over."""

    def metrics(self) -> dict[str, float]:
        """The game's own measures, such as the largest tile."""
        return {}

    @abstractmethod
    def _moves(self) -> Iterable[str]: ...

    @abstractmethod
    def _play(self, action: str) -> None: ...

    def legal_actions(self) -> tuple[str, ...]:
        """One spelling of each legal move, in a fixed order; empty when the game is over."""
        if self.player is None:
            return ()
        if self._legal is None:
            self._legal = tuple(self._moves())
        if not self._legal:
            raise GameError("The game is not over, yet it has no legal move.")
        return self._legal

    def apply(self, action: str) -> None:
        legal = self.legal_actions()
        if not legal:
            raise IllegalAction(f"{action!r} cannot be played: the game is over.")
        if action not in legal:
            listed = ", ".join(legal[:9]) + (f" and {len(legal) - 9} more" if len(legal) > 9 else "")
            raise IllegalAction(f"{action!r} is not a legal action here. Legal: {listed}.")
        self._play(action)
        self._legal = None

    def clone(self) -> Self:
        """An independent copy, hidden state and future chance included."""
        return copy.deepcopy(self)


class Game(Options, ABC):
    """The rules of a game. Its fields are its options."""

    name: ClassVar[str]
    version: ClassVar[int] = 0  # Rises whenever a board, observation, legal set or score changes.
    players: ClassVar[int]
    score_range: ClassVar[tuple[float, float]] = (-1.0, 1.0)

    @abstractmethod
    def new(self, seed: int) -> State: ...
