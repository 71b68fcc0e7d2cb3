"""A study as it is asked for: its settings, games and methods. No model is loaded yet."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, count, product
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple

from npo_arena.agents.random import RandomAgent
from npo_arena.agents.reference import LadderAgent, choose_default_opponent
from npo_arena.agents.registry import find_scripted
from npo_arena.agents.spec import ModelSpec
from npo_arena.core.errors import UsageError, unknown
from npo_arena.core.protocols import Agent, Task
from npo_arena.core.values import drop_none, to_plain
from npo_arena.store.log import JOINT
from npo_arena.study.call import write_command
from npo_arena.study.config import BenchConfig, RankConfig, StudyConfig, TrainConfig, apply_preset, as_list
from npo_arena.tasks.game import GameTask
from npo_arena.tasks.registry import find_tasks
from npo_arena.trainers.base import METHODS, Circumstances, Trainer, find_trainer_class

UNTRAINED, START = "untrained", "start"  # The first row of a training; the second if its student was trained before.
_MOST_RANKED = 200


class Method(NamedTuple):
    """A trainer with its teacher."""

    trainer: Trainer
    teacher: Any  # None stands for the student's own model.


@dataclass(frozen=True)
class Plan:
    """A study whose settings are checked and whose tasks are found. A comparison of agents has no methods."""

    config: StudyConfig
    command: str
    tasks: list[Task]
    players: list[Any]  # The agents or the student, then the opponent.
    methods: dict[str, Method] = field(default_factory=dict)
    opponents: dict[str, Agent] = field(default_factory=dict)  # By game, where it has another than the last player.
    pairs: list[tuple[int, int]] = field(default_factory=list)  # The places of the players who meet in a ranking.
    joint: list[str] = field(default_factory=list)  # The games that one policy is trained on. It is tested on all.

    def list_baselined(self) -> Iterator[tuple[GameTask, Agent | None]]:
        """The games that get baselines, each with its opponent if that is scripted, and so costs nothing."""
        for task in self.tasks:
            if isinstance(task, GameTask):
                opponent = self.opponents.get(task.name) or find_scripted(self.players[-1])
                opponent = opponent if task.seats > 1 else RandomAgent()
                if opponent if self.config.baselines is None else self.config.baselines:
                    yield task, opponent


def plan_bench(options: Mapping[str, Any]) -> Plan:
    config = BenchConfig.parse(given := to_plain(drop_none(options)), "bench")
    tasks = find_tasks(as_list(config.games), config.data, config.starts)
    agents, (opponent, others) = list_agents(config), choose_opponents(config.opponent, tasks)
    command = write_command("bench", BenchConfig, given)
    return Plan(config, command, tasks, [*agents, opponent], opponents=others)


def list_agents(config: BenchConfig) -> list[Any]:
    if not (agents := as_list(config.agents)):
        raise UsageError("Name at least one agent, such as random or hf:NAME.")
    return agents


def plan_ranking(options: Mapping[str, Any]) -> Plan:
    """The opponent among its players is never seated."""
    config = RankConfig.parse(given := to_plain(drop_none(options)), "rank")
    pairs, tasks = list_pairs(config), find_tasks(as_list(config.games), config.data, config.starts)
    command = write_command("rank", RankConfig, given)
    return Plan(config, command, tasks, [*as_list(config.agents), RandomAgent()], pairs=pairs)


def list_pairs(config: RankConfig) -> list[tuple[int, int]]:
    """Every two places among the agents, or only those that include one of `against`."""
    agents, chosen = ([_spell_agent(each) for each in as_list(given)] for given in (config.agents, config.against))
    if not 2 <= len(agents) <= _MOST_RANKED:
        raise UsageError(f"A ranking takes from 2 to {_MOST_RANKED} agents, such as --agent random --agent hf:NAME.")
    for missing in (each for each in chosen if each not in agents):
        # An address can hold a login, so only what stands before it is shown.
        shown = [str(getattr(each, "name", each)).partition("@")[0] for each in (missing, *agents)]
        raise unknown("agent for --against", shown[0], shown[1:])
    pairs = combinations(range(len(agents)), 2)
    return [pair for pair in pairs if not chosen or any(agents[place] in chosen for place in pair)]


def _spell_agent(agent: Any) -> Any:
    return fspath(agent) if isinstance(agent, PathLike) else agent


def choose_opponents(given: Any, tasks: Iterable[object]) -> tuple[Any, dict[str, Agent]]:
    """The given one, or `bench`'s default: `ladder` if any game has one, with the games that get `random` instead."""
    if given is not None:
        return given, {}
    games = [task.game for task in tasks if isinstance(task, GameTask) and task.seats > 1]
    by_game = {game.name: choose_default_opponent(game) for game in games}
    usual = next((each for each in by_game.values() if isinstance(each, LadderAgent)), RandomAgent())
    return usual, {game: each for game, each in by_game.items() if each.name != usual.name}


def plan_training(options: Mapping[str, Any]) -> Plan:
    config, trainers = read_settings(given := apply_preset(options))
    tasks = find_tasks(as_list(config.games), config.data, config.starts)
    methods, joint = list_methods(config, trainers, tasks), list_joint_games(config, tasks)
    tasks += find_unseen_games(config, joint)
    if config.agent is None:
        raise UsageError("Name the student with --agent hf:NAME, or use --preset quick.")
    if not any(trainer.needs_teacher for trainer in trainers):
        given.pop("teacher", None)  # Its URL has not been checked for a key, so it must not be stored.
    given |= _write_out_trainers(as_list(config.methods), trainers)
    players = [config.agent, config.frozen_opponent or config.agent]
    return Plan(config, write_command("train", TrainConfig, given), tasks, players, methods, joint=joint)


def list_joint_games(config: TrainConfig, tasks: Sequence[object]) -> list[str]:
    """Empty unless the training is joint. With one game, games that are only tested make it so."""
    if not (config.joint or as_list(config.test_on)):
        return []
    if not config.joint and len(tasks) > 1:
        raise UsageError("--test-on tests one policy. Add --joint, or train on one game.")
    if config.pairing == "rollout":
        raise UsageError("A joint training needs the pairing 'board', or a method would compare scores across games.")
    return [task.name for task in _require_games(tasks)]


def find_unseen_games(config: TrainConfig, joint: Sequence[str]) -> list[GameTask]:
    """Those of `test_on`, less the ones that are trained on, as a suite may hold them."""
    if not as_list(config.test_on):
        return []
    tasks = _require_games(find_tasks(as_list(config.test_on), {}, config.starts))
    find_tasks([*as_list(config.games), *as_list(config.test_on)], {})  # It refuses one game under two sets of options.
    if not (unseen := [task for task in tasks if task.name not in joint]):
        raise UsageError("Every game of --test-on is also trained on. Name another.")
    return unseen


def _require_games(tasks: Sequence[object]) -> list[GameTask]:
    if len(games := [task for task in tasks if isinstance(task, GameTask)]) < len(tasks):
        raise UsageError("--joint and --test-on take games, not data sets, whose stages have prompts of their own.")
    if any(task.name.lower() == JOINT for task in games):
        raise UsageError(f"A joint training is stored as {JOINT!r}, so no game of it can have that name.")
    return games


def _write_out_trainers(methods: list[Any], trainers: list[Trainer]) -> dict[str, Any]:
    """For the command: the settings of those that were passed as objects, as tables under their names."""
    names = {method.name for method in methods if isinstance(method, Trainer)}
    return {each.name: each.dump_plain(exclude_defaults=True) for each in trainers if each.name in names}


def read_settings(given: Mapping[str, Any]) -> tuple[TrainConfig, list[Trainer]]:
    """A method's own settings are a table under its name."""
    values = to_plain(dict(given))
    methods = as_list(values.get("methods", TrainConfig.model_fields["methods"].default))
    if not (classes := list(map(find_trainer_class, methods))):
        raise UsageError(f"Name at least one method: {', '.join(METHODS)}.")
    taken = {UNTRAINED, START, *TrainConfig.model_fields.keys() - METHODS}
    tables = {name: values.pop(name, {}) for name in dict.fromkeys(each.name for each in classes) if name not in taken}
    for name in (name for name, table in tables.items() if not isinstance(table, dict)):
        raise UsageError(f"The option {name!r} must be a table of that method's settings.")
    made = [_make_trainer(kind, each, tables.get(kind.name, {})) for kind, each in zip(classes, methods, strict=True)]
    trainers = list(dict.fromkeys(made))
    names = [each.name for each in trainers]
    for name in (name for name in names if name in taken or names.count(name) > 1):
        raise UsageError(f"The method's name {name!r} is taken. Give it another.")
    settings = TrainConfig.parse(values, "train")
    if list(settings.curve) != sorted({point for point in settings.curve if point < settings.budget}):
        raise UsageError(f"The curve's points must rise, and stay below the budget of {settings.budget}.")
    for trainer in trainers:
        trainer.check_pairing(settings.pairing)
    return settings, trainers


def _make_trainer(kind: type[Trainer], method: Any, table: dict[str, Any]) -> Trainer:
    """The settings that an object was made with go before the table's, which may be a preset's."""
    if not isinstance(method, Trainer):
        return kind.parse(table, kind.name)
    own = {key: value for key, value in method if key in method.model_fields_set}
    return kind.parse(table | own, kind.name) if table else method


def number_copies(names: Iterable[str]) -> list[str]:
    """A name that comes again becomes `name #2`."""
    unique: list[str] = []
    for name in names:
        copies = (name if copy == 1 else f"{name} #{copy}" for copy in count(1))
        unique.append(next(each for each in copies if each not in unique))
    return unique


def _as_spec(teacher: Any) -> Any:
    if isinstance(teacher, dict):  # An agent file's keys, as a table in a preset.
        return ModelSpec.parse(teacher, "teacher")
    return (ModelSpec.find(fspath(teacher)) if isinstance(teacher, str | PathLike) else None) or teacher


def list_methods(config: TrainConfig, trainers: list[Trainer], tasks: list[Task]) -> dict[str, Method]:
    """With several teachers, a method that needs one runs with each, as `npo-TEACHER`."""
    seats = max((task.seats for task in tasks), default=1)
    cycle = len(tasks) * seats if config.joint and len(tasks) > 1 else 1
    trainers = [
        each.adapt_to(Circumstances(config.budget, cycle, config.is_self_play and seats > 1)) for each in trainers
    ]
    for trainer, task in product(trainers, tasks):
        trainer.check_sizes(task.seats, config.budget)
        if task.pool("train") is not None and config.pairing == "rollout":
            raise UsageError(f"{task.name} needs the pairing 'board', under which validation has rows of its own.")
        if task.pool("train") == [] or (task.pool("validation") == [] and trainer.needs_validation):
            raise UsageError(f"{task.name} has too few rows to train {trainer.name} on. {task.identity['about']}")
    teachers = [_as_spec(teacher) for teacher in as_list(config.teacher) or [None]]
    labels = [f"-{_label(teacher, place)}" if len(teachers) > 1 else "" for place, teacher in enumerate(teachers)]
    if len({label.lower() for label in labels}) < len(labels):
        raise UsageError("Two teachers have the same name. Give each an agent file with a name of its own.")
    return {
        trainer.name + label: Method(trainer, teacher)
        for trainer in trainers
        for label, teacher in (zip(labels, teachers, strict=True) if trainer.needs_teacher else [("", None)])
    }


def _label(teacher: Any, place: int) -> str:
    """A teacher's name, in characters that a folder's name may have."""
    name = (teacher.name or Path(teacher.parts[1]).name) if isinstance(teacher, ModelSpec) else str(place + 1)
    return re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)
