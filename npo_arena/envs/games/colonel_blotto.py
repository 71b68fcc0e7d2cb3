from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from math import comb
from string import ascii_uppercase
from typing import Self

from pydantic import Field, model_validator

from npo_arena.core.records import MOST_ACTIONS
from npo_arena.envs.bridge import Env
from npo_arena.envs.parts.sealed_moves import SealedMoves, match_position
from npo_arena.envs.scripted_play import Shortcut, prefer


class ColonelBlotto(SealedMoves):
    """Split an army over several fields, unseen, and outnumber the opponent on more of them. Whoever takes more
    rounds wins.

    - A move names every field, in order.
    - The variants `large` and `extreme` are not offered: they have too many moves to list.
    - There are at least three fields, since on two every round is tied.
    - Fewer units than fields are refused. TextArena silently adds units.
    """

    name = "ColonelBlotto"
    engine = "ColonelBlotto:ColonelBlottoEnv"

    num_fields: int = Field(3, ge=3, le=8)
    num_total_units: int = Field(20, ge=3, le=200)
    num_rounds: int = Field(9, ge=1, le=25)

    @model_validator(mode="after")
    def _check_army_fits(self) -> Self:
        if self.num_total_units < self.num_fields:
            raise ValueError("num_total_units must be at least num_fields")
        if (splits := comb(self.num_total_units + self.num_fields - 1, self.num_fields - 1)) > MOST_ACTIONS:
            raise ValueError(f"they allow {splits} moves, more than {MOST_ACTIONS}. Use fewer fields or units")
        return self

    @property
    def most_moves(self) -> int:
        return 2 * self.num_rounds

    def rules(self) -> str:
        fields = ascii_uppercase[: self.num_fields]
        return (
            f"Colonel Blotto. Each round both players split exactly {self.num_total_units} units over the fields "
            f"{', '.join(fields)} without seeing the other's split. A field may get 0. Whoever has more units on a "
            "field takes it, and whoever takes more fields takes the round; a tied field or round goes to no one. "
            f"The first to take {self.num_rounds // 2 + 1} rounds wins, or else whoever has taken more after round "
            f"{self.num_rounds}.\n"
            f"Write your move as [{' '.join(f'{field}n' for field in fields)}], with each n replaced by that "
            "field's number of units."
        )

    def position(self, env: Env, player: int) -> str:
        return match_position(env, player, env.state.game_state["scores"], self.num_rounds)

    def choices(self, env: Env, player: int) -> Sequence[str]:
        return _moves(self.num_fields, self.num_total_units)

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        fields = enumerate(ascii_uppercase[: self.num_fields])
        split = " ".join(f"{field}{(self.num_total_units + at) // self.num_fields}" for at, field in fields)
        return {"an even split": prefer(f"[{split}]")}

    def metrics(self, env: Env) -> dict[str, float]:
        return {"rounds": float(len(env.rounds))}


@cache
def _moves(fields: int, units: int) -> tuple[str, ...]:
    return tuple(f"[{split}]" for split in _list_splits(ascii_uppercase[:fields], units))


def _list_splits(fields: str, units: int) -> Iterator[str]:
    if len(fields) == 1:
        yield f"{fields}{units}"
        return
    for first in range(units + 1):
        yield from (f"{fields[0]}{first} {rest}" for rest in _list_splits(fields[1:], units - first))
