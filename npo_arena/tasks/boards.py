"""One stream of boards for each game, split and seed, whoever plays them."""

import random
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, lru_cache

from npo_arena.core.errors import UsageError
from npo_arena.core.protocols import Task
from npo_arena.core.records import Split, Start
from npo_arena.core.seeds import derive_seed

USUAL_BOARDS = 200  # In a test.
_MOST_REDRAWS = 32


def board_seed(game: str, split: Split, seed: int, number: int, redraw: int = 0) -> int:
    return derive_seed("board", game, split, seed, number, *([redraw] if redraw else []))


def starts(task: Task, split: Split, seed: int, places: range) -> list[Start]:
    """A stream gives each board from every seat in turn."""
    return list(stream(task, split, seed, places))


def stream(task: Task, split: Split, seed: int, places: range) -> Iterator[Start]:
    """A finite pool is gone through in a new order each time, and with other sampling streams."""
    pool = task.pool(split)
    if pool is not None and places and not pool:
        raise UsageError(f"{task.name} has no {split} rows.")
    for number, seat in (divmod(place, task.seats) for place in places):
        if pool is None:
            yield Start(split, board_seed(task.name, split, seed, number), seat)
        else:
            lap, place = divmod(number, len(pool))
            yield Start(split, pool[_order(len(pool), derive_seed("order", split, seed, lap))[place]], seat, lap)


def stream_scored(task: Task, split: Split, seed: int, size: int) -> Iterable[Start]:
    """The starts on which a study scores its agents. Training boards avoid a test of the usual size."""
    if split == "test":
        return stream(task, split, seed, range(size))
    return TrainingBoards(task, seed, USUAL_BOARDS).starts(split, range(size))


@lru_cache(maxsize=8)
def _order(size: int, seed: int) -> list[int]:
    return random.Random(seed).sample(range(size), size)


class TrainingBoards:
    """The training and validation streams, less the boards of the test wherever the game has others."""

    def __init__(self, task: Task, seed: int, test_boards: int, repeat: int = 1) -> None:
        self._stream = seed if repeat == 1 else derive_seed("repeat", seed, repeat)
        self.task, self._seed, self._test_boards = task, seed, test_boards
        self.fingerprint = cache(task.fingerprint)

    def starts(self, split: Split, places: range) -> list[Start]:
        if self.task.pool(split) is not None:
            return starts(self.task, split, self._stream, places)
        seats = self.task.seats
        return [Start(split, self._board(split, place // seats), place % seats) for place in places]

    def is_tested(self, board: int) -> bool:
        return self.task.pool("test") is None and self.fingerprint(board) in self._tested

    @cached_property
    def _tested(self) -> set[str]:
        numbers = range(self._test_boards)
        return {self.fingerprint(board_seed(self.task.name, "test", self._seed, number)) for number in numbers}

    def _board(self, split: Split, number: int) -> int:
        seeds = (board_seed(self.task.name, split, self._stream, number, redraw) for redraw in range(_MOST_REDRAWS))
        has_one_start = len(self._tested) == 1 < self._test_boards
        untested = () if has_one_start else (seed for seed in seeds if not self.is_tested(seed))
        return next(iter(untested), board_seed(self.task.name, split, self._stream, number))
