"""A trained prompt, word for word, on other students."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from npo_arena.agents.language_model import ModelAgent
from npo_arena.agents.loading import Name, Player, common_decoding, load_agent
from npo_arena.agents.policy import SavedPolicy
from npo_arena.analysis.results import Results
from npo_arena.core.errors import UsageError
from npo_arena.envs import registry
from npo_arena.store import database
from npo_arena.study import setup
from npo_arena.study.bench import bench
from npo_arena.study.settings import Settings, given


def transfer(
    folder: Name,
    students: str | Sequence[str],
    *,
    games: setup.Games | None = None,
    opponent: Player = "random",
    progress: bool = True,
    **options: Any,
) -> list[Results]:
    """One `bench` for each student: under the run's starting prompt, then under the trained one."""
    folder = Path(folder).expanduser().resolve()
    saved = SavedPolicy.read(folder)
    if saved.has_adapter:
        raise UsageError(f"{folder} holds an adapter, which fits only its own model. Only a prompt can be transferred.")
    with database.reading(folder.parents[1]) as store:
        run, game = store.settings, folder.parent.name
    games = games or registry.make(game, **run["games"][game]["options"])
    options = {key: run[key] for key in ("prompt", "boards", "seed")} | given(options)
    options |= common_decoding([folder], Settings.parse(options, "transfer").given_decoding).model_dump()
    (prompt,), found = saved.prompts.values(), []
    for name in setup.listed(students):
        student = load_agent(name, **Settings(**options).given_decoding)
        if not isinstance(student, ModelAgent) or student.prompt is not None:
            raise UsageError(f"A student must be an untrained model, hf:NAME, not {name!r}.")
        prompted = replace(student, name=f"{student.name} + {folder.name}", prompt=prompt)
        found.append(bench(games, [student, prompted], opponent=opponent, progress=progress, **options))
    return found
