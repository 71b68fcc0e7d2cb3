"""The dry run: low and high figures for what a study would take. No weights are loaded, and nothing is sent."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from npo_arena.agents.spec import ModelSpec
from npo_arena.core.options import takes_fields_of
from npo_arena.core.protocols import Task
from npo_arena.core.values import drop_none
from npo_arena.study.baselines import make_baselines
from npo_arena.study.config import BenchConfig, RankConfig, StudyConfig, TrainConfig, apply_preset, as_list
from npo_arena.study.dry_run.bounds import DOLLARS, NOTHING, REQUESTS, TOKENS, Bounds, Range, read_range, repeat
from npo_arena.study.dry_run.episodes import Match, Seat, list_matches
from npo_arena.study.dry_run.players import Player, find_players
from npo_arena.study.dry_run.teachers import Teacher, find_teacher
from npo_arena.study.plan import (
    START,
    UNTRAINED,
    choose_opponents,
    find_unseen_games,
    list_agents,
    list_joint_games,
    list_methods,
    list_pairs,
    number_copies,
    read_settings,
)
from npo_arena.tasks.game import NEUTRAL_PROMPT, GameTask
from npo_arena.tasks.questions.rows import is_hub_name
from npo_arena.tasks.questions.task import Source
from npo_arena.tasks.registry import find_tasks
from npo_arena.trainers.workload import Workload

_ASSUMPTIONS = (
    "Low assumes the shortest games of several scripted styles, replies with no reasoning, and no cache discount.",
    "High assumes the longest of those games, every reply at its cap, and one request in 20 sent again.",
)
_UNNAMED_STUDENT = ModelSpec(model="vllm:unnamed", name="the unnamed student")


@dataclass(frozen=True)
class Estimate:
    """What one agent or method would take at one game. None is unknown."""

    game: str
    name: str
    training: int  # Episodes, at most.
    test: int
    student_tokens: int | None  # Read and written, at most.
    opponent_tokens: int | None
    teacher_tokens: int | None
    requests: Range | None  # These three are for student, opponent and teacher together.
    tokens: Range | None
    dollars: Range | None


class Estimates(list[Estimate]):
    """A dry run's rows, with their total and with what the figures assume."""

    def __init__(self, rows: Iterable[Estimate], total: Estimate, assumptions: Iterable[str]) -> None:
        super().__init__(rows)
        self.total = total  # It includes the requests that check each server.
        self.assumptions = list(dict.fromkeys(assumptions))


class _Row(NamedTuple):
    """An estimate while it can still be added to others."""

    game: str
    name: str
    training: int
    test: int
    student: Bounds
    opponent: Bounds
    teacher: Bounds = NOTHING

    def finish(self, checks: Bounds = NOTHING) -> Estimate:
        roles = self.student, self.opponent, self.teacher
        student, opponent, teacher = (
            int(found.high) if (found := read_range(role, TOKENS)) else None for role in roles
        )
        requests, tokens, dollars = (read_range(sum(roles, checks), each) for each in (REQUESTS, TOKENS, DOLLARS))
        return Estimate(*self[:4], student, opponent, teacher, requests, tokens, dollars)


class _Settings(TrainConfig):
    """Those of any command, for type checkers and editors."""

    agents: Any = None
    ranked: bool = False
    against: Any = None


@takes_fields_of(_Settings)
def estimate(games: Any = None, *, agents: Any = None, ranked: bool = False, **options: Any) -> Estimates:
    """The dry run of `train`; with `agents` that of `bench`, or if `ranked` that of `rank`, with their options."""
    if ranked:
        return _estimate_ranking({"games": games, "agents": agents, **options})
    if agents is None:
        return _estimate_training({"games": games, **options})
    return _estimate_bench({"games": games, "agents": agents, **options})


def _estimate_bench(options: dict[str, Any]) -> Estimates:
    config = BenchConfig.parse(drop_none(options), "bench")
    tasks = _find_tasks(config)
    usual, others = choose_opponents(config.opponent, tasks)
    *agents, opponent = players = find_players([*list_agents(config), usual], config.decoding)
    names = number_copies(agent.name for agent in agents)
    seat = Seat(opponent, opponent.prompt or config.opponent_prompt or NEUTRAL_PROMPT)
    rows = list[_Row]()
    for task in tasks:
        faced = Seat(Player(other.name, other)) if (other := others.get(task.name)) else seat
        rows += map(_estimate_test, list_matches(config, task, agents, faced), names)
        rows += _estimate_baselines(config, task, faced)
    return _sum_up(rows, players, [], tasks)


def _estimate_ranking(options: dict[str, Any]) -> Estimates:
    config = RankConfig.parse(drop_none(options), "rank")
    pairs, tasks = list_pairs(config), _find_tasks(config)
    players = find_players(as_list(config.agents), config.decoding)
    names, rows = number_copies(player.name for player in players), list[_Row]()
    for task in tasks:
        if isinstance(task, Source) or task.seats == 1:
            rows += map(_estimate_test, list_matches(config, task, players, Seat(players[0])), names)
            continue
        for second, player in enumerate(players):
            if firsts := [first for first, other in pairs if other == second]:
                seat = Seat(player, player.prompt or config.prompt)
                matches = list_matches(config, task, [players[first] for first in firsts], seat)
                rows += map(_estimate_test, matches, (f"{names[first]} against {names[second]}" for first in firsts))
    return _sum_up(rows, players, [], tasks)


def _estimate_training(options: dict[str, Any]) -> Estimates:
    config, trainers = read_settings(apply_preset(options))
    tasks = _find_tasks(config)
    methods = list_methods(config, trainers, [task for task in tasks if not isinstance(task, Source)])
    entry = config.agent or _UNNAMED_STUDENT
    student, opponent = players = find_players([entry, config.frozen_opponent or entry], config.decoding)
    entries = {id(teacher): teacher for trainer, teacher in methods.values() if trainer.needs_teacher}
    teachers = {key: find_teacher(teacher, student, config.teacher_limits) for key, teacher in entries.items()}
    seat, rows = Seat(opponent, opponent.prompt or config.opponent_prompt or config.prompt), list[_Row]()
    joint = list_joint_games(config, tasks)
    for task in (*tasks, *find_unseen_games(config, joint)):
        (match,) = list_matches(config, task, [student], seat)
        # Of the budget. The games of a joint training take turns.
        share = (task.name in joint) / len(joint) if joint else 1
        rows.append(_estimate_test(match, UNTRAINED if student.prompt is None else START))
        for name, (trainer, teacher) in methods.items():
            taught_by = teachers[id(teacher)] if trainer.needs_teacher else None
            rows.append(_estimate_method(config, match, name, trainer.estimate_work(config.budget), taught_by, share))
        rows += _estimate_baselines(config, task, seat)
    return _sum_up(rows, players, list(teachers.values()), tasks)


def _find_tasks(config: StudyConfig) -> list[Task | Source]:
    """The tasks that are on this machine, then the data sets that would have to be downloaded."""
    present, absent, test_from = [], [], str(config.data.get("test_from", ""))
    for entry in as_list(config.games):
        source = Source.named(entry) if isinstance(entry, str) else None
        if source and (is_hub_name(source.where) or is_hub_name(test_from)):
            absent.append(source)
        else:
            present.append(entry)
    return [*(find_tasks(present, config.data, config.starts) if present or not absent else []), *absent]


def _estimate_test(match: Match, name: str) -> _Row:
    size = match.test_size
    student = match.bound_learner(size) * size + match.learner.bound_upkeep(tests=1, adapters=0)
    return _Row(match.game, name, 0, size, student, match.bound_opponent(size) * size)


def _estimate_baselines(config: StudyConfig, task: Task | Source, opponent: Seat) -> list[_Row]:
    """Only those that are asked for against a model cost anything."""
    if not (config.baselines and isinstance(task, GameTask) and task.seats > 1) or opponent.player.scripted:
        return []
    players = [Player(f"{name} (baseline)", agent) for name, agent in make_baselines(task.game).items()]
    return [_estimate_test(match, match.learner.name) for match in list_matches(config, task, players, opponent)]


def _estimate_method(
    config: TrainConfig, match: Match, name: str, work: Workload, teacher: Teacher | None, share: float
) -> _Row:
    """A policy that training leaves as it was is not tested again, nor is one that a point of the curve repeats."""
    tests, unrevised = 1 + len(config.curve), math.floor(share * work.unrevised)
    fewest = math.floor(share * work.fewest_episodes) + (match.test_size if work.adapters else 0)
    training = math.ceil(share * work.most_episodes)
    most, sampled = training + tests * match.test_size, max(fewest, 1)
    revision = (teacher.longest_prompt if teacher else 0) + work.added_characters
    student = (
        match.bound_learner(sampled) * unrevised
        + repeat(match.bound_learner(sampled, revision), fewest - unrevised, most - unrevised)
        + match.learner.bound_upkeep(tests, work.adapters)
    )
    opponent = repeat(match.bound_opponent(sampled, revision if config.is_self_play else 0), fewest, most)
    taught = teacher.bound_training(work, match) * share if teacher and share else NOTHING
    episodes = config.repeats * training, config.repeats * tests * match.test_size
    return _Row(match.game, name, *episodes, *(config.repeats * each for each in (student, opponent, taught)))


def _sum_up(rows: list[_Row], players: list[Player], teachers: list[Teacher], tasks: list[Task | Source]) -> Estimates:
    connected = dict.fromkeys([*players, *(teacher.player for teacher in teachers)])
    checks = sum((player.bound_checks() for player in connected), NOTHING)
    _, _, *columns = zip(*rows, strict=True)
    total = _Row._make(["Total", "", *map(sum, columns)])
    assumptions = [
        *_ASSUMPTIONS,
        *(line for each in players for line in (*each.assumptions, *each.unknowns)),
        *(line for each in teachers for line in each.assumptions),
        *(
            f"{source.where} is not read, as a dry run downloads nothing. Name a file for its figures."
            for source in tasks
            if isinstance(source, Source)
        ),
    ]
    return Estimates((row.finish() for row in rows), total.finish(checks), assumptions)
