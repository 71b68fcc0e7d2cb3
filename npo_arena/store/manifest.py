"""A run's settings as they are stored."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Self

from npo_arena.core.records import Pairing
from npo_arena.core.values import to_json

type Stored = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """Every setting that decides a run's episodes, by value. Games, agents and teachers are given by identity."""

    command: Literal["bench", "train", "rank"]
    games: dict[str, Stored]
    names: list[str]  # Of the agents or methods, in the table's order.
    agents: dict[str, Stored] = field(default_factory=dict)
    methods: dict[str, Stored] = field(default_factory=dict)
    student: Stored | None = None
    teacher: Stored | None = None
    opponent: Stored  # Empty in a ranking.
    opponents: dict[str, Stored] = field(default_factory=dict)  # By game, where it has another than `opponent`.
    opponent_prompt: str
    prompt: str
    boards: int
    all_rows: bool = False  # Whether a data set's test has all its test rows, however few `boards` are.
    seed: int
    budget: int | None = None
    pairing: Pairing = "board"
    repeats: int = 1
    curve: list[int] = field(default_factory=list)
    earlier_budgets: list[int] = field(default_factory=list)  # Their results stay, as points of the curve.
    pairs: list[list[str]] = field(default_factory=list)  # Of a ranking's agents. Each is sorted, and so is the list.
    joint: list[str] = field(default_factory=list)  # The games that one policy is trained on. It is tested on all.
    self_play: bool = False  # Whether training is against the current policy. The test is always against `opponent`.
    split: Literal["test", "train"] = "test"  # Whose boards the agents of a comparison play.

    @classmethod
    def of(cls, **values: Any) -> Self:
        """With each value as it would be read back."""
        return cls(**json.loads(to_json(values)))

    def carry_over(self, stored: "Manifest") -> Self:
        """With what a run keeps of its earlier commands."""
        pairs = sorted(map(list, {*map(tuple, self.pairs), *map(tuple, stored.pairs)}))
        return replace(self, earlier_budgets=stored.earlier_budgets, pairs=pairs)

    def count_boards(self, game: str) -> int:
        """In the game's test."""
        rows = int(self.games[game].get(f"{self.split}_rows", self.boards))
        return rows if self.all_rows else min(rows, self.boards)

    def find_opponent(self, game: str) -> Stored | None:
        """None in a game for one."""
        return self.opponents.get(game, self.opponent) if self.games[game]["seats"] > 1 else None

    def to_json(self) -> str:
        return json.dumps(asdict(self))


def find_models(values: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The identities of the models that take token ids, wherever they stand in a run's settings."""
    if {"model", "revision"} <= values.keys() and values.keys() & {"device", "server"}:
        yield values
    for value in list(values.values()):
        if isinstance(value, dict):
            yield from find_models(value)
