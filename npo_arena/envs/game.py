"""The contract of a game. Illegal moves are handled here, once."""

import copy
import operator
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from itertools import islice
from typing import Any, ClassVar, Literal, Self

from npo_arena.core.errors import GameError, IllegalAction, UsageError
from npo_arena.core.plugins import Plugin
from npo_arena.core.records import MOST_ACTIONS
from npo_arena.core.text import find_last_bracketed
from npo_arena.core.values import fix_order
from npo_arena.envs.scripted_play import Shortcut, select_best


class State(ABC):
    """One episode in progress."""

    free_text = False  # Whether the moves are too many to list, so that a player writes its own.
    _listed: tuple[str, ...] | None = None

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

    def redraw_secrets(self, player: int, draws: random.Random) -> None:
        """Change what this player cannot see, keeping all that it has seen true. The checker finds leaks by it."""
        raise GameError("A game with hidden information must define redraw_secrets.")

    @abstractmethod
    def _moves(self) -> Iterable[str]:
        """The legal actions; in a free-text game, some of them. A set is sorted."""

    @abstractmethod
    def _play(self, action: str) -> None:
        """In a free-text game it raises `IllegalAction`, before any change, for a move that the rules refuse."""

    def legal_actions(self) -> tuple[str, ...] | None:
        """One spelling of each legal move, in a fixed order; empty when the game is over; None for free text."""
        return None if self.free_text and self.player is not None else self.known_actions()

    def known_actions(self) -> tuple[str, ...]:
        """The legal actions; in a free-text game, those from which random play draws."""
        if self.player is None:
            return ()
        if self._listed is None:
            self._listed = self._list_moves()
        if len(self._listed) > MOST_ACTIONS and not self.free_text:
            raise GameError(
                f"The game lists more than {MOST_ACTIONS:,} legal actions. Split the move, or use free text."
            )
        if not self._listed:
            raise GameError("The game is not over, yet it has no legal move.")
        return self._listed

    def _list_moves(self) -> tuple[str, ...]:
        return tuple(islice(fix_order(self._moves()), None if self.free_text else MOST_ACTIONS + 1))

    def apply(self, action: str) -> None:
        """In a free-text game the last bracketed part of the text counts."""
        if not (legal := self.known_actions()):
            raise IllegalAction(f"{action!r} cannot be played: the game is over.")
        if self.free_text:
            if not (action := find_last_bracketed(action)):
                raise IllegalAction("The reply holds no move in square brackets.")
        elif action not in legal:
            listed = ", ".join(legal[:9]) + (f" and {len(legal) - 9} more" if len(legal) > 9 else "")
            raise IllegalAction(f"{action!r:.200} is not a legal action here. Legal: {listed}.")
        self._listed = None
        self._play(action)

    def clone(self) -> Self:
        """An independent copy, hidden state and future chance included."""
        return copy.deepcopy(self)

    def redrawn(self, player: int, draws: random.Random) -> Self:
        """A copy that this player should be unable to tell from the original."""
        other = self.clone()
        other.redraw_secrets(player, draws)
        other._listed = None
        return other


class Game(Plugin, ABC):
    """The rules of a game. Its fields are its options."""

    version: ClassVar[int] = 0  # Rises whenever a board, observation, legal set, score or reference's move changes.
    players: ClassVar[int]
    score_range: ClassVar[tuple[float, float]] = (-1.0, 1.0)
    # "perfect": the observation decides all that can follow. "chance": but for draws yet to come.
    # "hidden": something is already decided that a player cannot see, such as a hand or a sealed move.
    information: ClassVar[Literal["perfect", "chance", "hidden"]] = "chance"
    # Where the ladder plays `find_careless_actions` alone, between random play at 0 and the reference at 1.
    careless_strength: ClassVar[float] = 0.5

    def __init_subclass__(cls, **settings: Any) -> None:
        super().__init_subclass__(**settings)
        if "new" in vars(cls):
            cls.new = _take_any_integer(cls.new)  # type: ignore[method-assign]

    @property
    def is_built_in(self) -> bool:
        """Then its version changes whenever its play does."""
        return type(self).__module__.startswith("npo_arena.envs.")

    @property
    def most_moves(self) -> int:
        """No episode is longer, counting all players' moves."""
        return 1000

    def checked_seat(self, seat: int) -> int:
        if seat not in range(self.players):
            raise UsageError(f"{self.name} has no seat {seat!r}. Use {' or '.join(map(str, range(self.players)))}.")
        return int(seat)

    def forfeit(self, player: int) -> tuple[float, ...]:
        """The scores after an illegal move from outside: the worst there is, so that quitting never pays."""
        worst, best = self.score_range
        return tuple(worst if each == player else best for each in range(self.players))

    @abstractmethod
    def new(self, seed: int) -> State: ...

    def vary_starts(self) -> Self:
        """This game with a start for each seed. It is itself if seeds already differ, or if it knows no way."""
        return self

    @property
    def has_reference(self) -> bool:
        """A subclass does not inherit a reference player, as its rules or its text may differ."""
        return not vars(type(self)).keys().isdisjoint(("find_reference_actions", "compute_exact_values"))

    def find_reference_actions(self, observation: str, actions: Sequence[str], draws: random.Random) -> Sequence[str]:
        """The legal actions that a strong player finds equally good. It is asked only where there is a choice."""
        if (values := self.compute_exact_values(observation, actions)) is None:
            raise GameError(f"{self.name} gives neither a reference action nor exact values here.")
        return select_best(actions, values)

    def compute_exact_values(self, observation: str, actions: Sequence[str]) -> Sequence[float] | None:
        """For each action, the mover's expected score under best play by all. None where that is not known exactly."""
        return None

    @property
    def has_careless_player(self) -> bool:
        """Like a reference player, it is not inherited."""
        return "find_careless_actions" in vars(type(self))

    def find_careless_actions(self, observation: str, actions: Sequence[str]) -> Sequence[str]:
        """The legal actions of a player who sees the obvious and plans nothing. The ladder's middle rungs use them."""
        return actions

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        """Ways to score without reading the board, by name, which `blind` tries beside its own."""
        return {}


def _take_any_integer(new: Callable[..., State]) -> Any:
    """`random.Random` refuses NumPy's integers as seeds, and takes None for "do not seed"."""

    @wraps(new)
    def convert_seed(game: Game, seed: int, *others: Any, **options: Any) -> State:
        return new(game, operator.index(seed), *others, **options)

    return convert_seed
