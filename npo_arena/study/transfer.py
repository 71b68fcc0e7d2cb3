"""A trained prompt, word for word, on other students."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import fspath
from pathlib import Path
from typing import Any

from npo_arena.agents.policy import SavedPolicy
from npo_arena.agents.registry import Name, resolve_decoding
from npo_arena.agents.spec import ModelSpec
from npo_arena.analysis.report.page import TRANSFERS, report
from npo_arena.analysis.results import Results
from npo_arena.core.errors import UsageError
from npo_arena.core.values import drop_none
from npo_arena.envs import registry
from npo_arena.envs.game import Game
from npo_arena.store import database
from npo_arena.study.api import run_study
from npo_arena.study.config import BenchConfig, as_list
from npo_arena.study.plan import plan_bench
from npo_arena.study.trained_on import read_trained_boards
from npo_arena.tasks.registry import find_tasks


def transfer(folder: Name, students: str | Sequence[str], *, games: Any = None, **options: Any) -> list[Results]:
    """One `bench` for each student: under the run's starting prompt, then under the trained one."""
    folder = Path(folder).expanduser().resolve()
    saved = SavedPolicy.read(folder)
    if saved.has_adapter:
        raise UsageError(f"{folder} holds an adapter, which fits only its own model. Only a prompt can be transferred.")
    with database.reading(folder.parents[1]) as store:
        run, game = store.manifest, folder.parent.name
    games = as_list(games) or [_built_in(each, run.games[each]) for each in run.joint or [game]]
    if not saved.trained_on:
        tasks = find_tasks(as_list(games), options.get("data", {}))
        seen = sorted(each for task in tasks for each in read_trained_boards(folder, task))
        saved = saved.model_copy(update={"trained_on": tuple(seen)})
    options = {"prompt": run.prompt, "boards": None if run.all_rows else run.boards, "seed": run.seed} | drop_none(
        options
    )
    options |= resolve_decoding([folder], BenchConfig.parse(options, "transfer").decoding).model_dump()
    found = []
    for name in as_list(students):
        spec = ModelSpec.find(fspath(name))
        if spec is None or spec.prompt is not None:
            raise UsageError(f"A student must be an untrained model, such as hf:NAME, not {name!r}.")
        prompted = saved.apply_to(spec, f"{spec.label} + {folder.name}")
        plan = plan_bench({**options, "games": games, "agents": [spec, prompted], "out": None, "report": False})
        found.append(run_study(plan, folder.parents[1] / TRANSFERS))
    page = report(folder.parents[1])
    return [replace(each, report=page) for each in found]


def _built_in(game: str, stored: Mapping[str, Any]) -> Game:
    """A run's folder never chooses a file to be read or run."""
    if "options" not in stored or game not in registry.games():
        raise UsageError(f"{game} came from a file. Name it again with --game, as in the training.")
    return registry.make(game, **stored["options"])
