"""One stream of boards for each game, split and seed, whoever plays them."""

from npo_arena.core.protocols import Task
from npo_arena.core.records import Split, Start
from npo_arena.core.seeds import derive_seed


def starts(task: Task, split: Split, seed: int, places: range) -> list[Start]:
    """A stream gives each board from every seat in turn."""
    return [
        Start(split, derive_seed("board", task.name, split, seed, place // task.seats), place % task.seats)
        for place in places
    ]
