"""A plan's players, loaded in this process."""

import json
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, cast

from npo_arena.agents.blind import BlindAgent
from npo_arena.agents.language_model import ModelAgent
from npo_arena.agents.policy import Policy
from npo_arena.agents.registry import load_agents, load_teacher
from npo_arena.agents.scripted import refuse_unsuited
from npo_arena.agents.spec import LoadingRule, ModelBacked, ModelSpec
from npo_arena.core.errors import GameError, StoreError, UsageError, wrap_errors
from npo_arena.core.protocols import Agent, Identity, Task, Teacher, find_backend, find_own_prompt
from npo_arena.core.records import Choice, Decision
from npo_arena.core.usage import Usage, Wallet, metering
from npo_arena.core.values import drop_none
from npo_arena.rollout.scheduler import Scheduler
from npo_arena.servers.prices import find_price
from npo_arena.store.changes import describe_first_change
from npo_arena.store.log import LogKey
from npo_arena.store.manifest import Manifest
from npo_arena.store.run_store import RunStore
from npo_arena.study.config import TrainConfig
from npo_arena.study.kept import Kept, declare
from npo_arena.study.plan import START, UNTRAINED, Method, Plan, number_copies
from npo_arena.tasks import boards
from npo_arena.tasks.curriculum import Curriculum
from npo_arena.tasks.game import NEUTRAL_PROMPT, GameTask
from npo_arena.trainers.base import Trainer
from npo_arena.trainers.run import Terms


@dataclass(frozen=True)
class _Finished:
    """Stands for an agent on a server that has no work left, and so is not contacted."""

    name: str
    identity: Identity
    spec: ModelSpec

    def act(self, decisions: Sequence[Decision]) -> list[Choice]:
        raise AssertionError("`Lineup.find_agent` connects it first.")


class Lineup:
    """The agents, opponent and teachers of a study."""

    def __init__(self, plan: Plan, kept: Kept) -> None:
        self.plan, config = plan, plan.config
        self._rule = LoadingRule(config.precision, kept.precision, kept.revisions)
        asked = [*(_spare_finished(player, plan, kept) for player in plan.players[:-1]), plan.players[-1]]
        with metering() as self._meter:
            *players, self.opponent = self._load_agents(asked)
        names = number_copies(kept.names.get(each.name, each.name) for each in players)
        if plan.methods:
            names = [START if find_own_prompt(players[0], None) is not None else UNTRAINED]
        chosen_against = None if plan.opponents or plan.pairs else self.opponent
        players = [BlindAgent(chosen_against) if isinstance(each, BlindAgent) else each for each in players]
        self.agents = dict(zip(names, players, strict=True))
        self.first_name, self.student = names[0], _drop_prompt(players[0]) if plan.methods else players[0]
        for task in plan.tasks:
            if isinstance(task, GameTask):
                refuse_unsuited([task.game], players, self._find_opponent(task.name))
        # In a comparison it does not follow `prompt`, so that runs which compare prompts face the same opponent.
        usual = config.prompt if plan.methods or plan.pairs else NEUTRAL_PROMPT
        self._opponent_prompt = prompt = find_own_prompt(self.opponent, config.opponent_prompt or usual)
        self.tasks: dict[str, Task] = {
            task.name: replace(task, opponent_prompt=prompt) if isinstance(task, GameTask) else task
            for task in plan.tasks
        }
        self._teachers: dict[int, Teacher] = {}

    @property
    def checks(self) -> Usage:
        """What it took to connect the players and try them."""
        return self._meter.total

    def has_contacted(self, name: str) -> bool:
        return not isinstance(self.agents.get(name), _Finished)

    def find_agent(self, name: str) -> Agent:
        """Connects one that was taken for finished, and has episodes to play again after all."""
        if isinstance(agent := self.agents[name], _Finished):
            (connected,) = self._load_agents([agent.spec])
            if change := describe_first_change(agent.identity, json.loads(json.dumps(connected.identity))):
                raise StoreError(f"{name} is no longer the agent of this run ({change}). Choose another folder.")
            self.agents[name] = connected
        return self.agents[name]

    def find_match(self, key: LogKey) -> tuple[Task, Agent]:
        """A test's opponent, and its task, which holds that opponent's prompt."""
        if key.against and isinstance(task := self.tasks[key.game], GameTask):
            opponent = self.find_agent(key.against)
            return replace(task, opponent_prompt=find_own_prompt(opponent, self._opponent_prompt)), opponent
        return self.tasks[key.game], self._find_opponent(key.game)

    def _find_opponent(self, game: str) -> Agent:
        return self.plan.opponents.get(game, self.opponent)

    def _load_agents(self, players: Sequence[Any]) -> list[Agent]:
        agents = load_agents(players, self.plan.config.decoding, self._rule)
        for agent in agents:
            self._require_price(agent.spec if isinstance(agent, ModelBacked) else None)
        return agents

    def _require_price(self, spec: object) -> None:
        if not (self.plan.config.max_cost and isinstance(spec, ModelSpec)):
            return
        if spec.parts[0] != "hf" and not find_price(*spec.parts[1:], spec):
            raise UsageError(
                f"--max-cost needs the price of {spec.label}, which is unknown. "
                "Give it an agent file with input_price and output_price, in dollars for a million tokens."
            )

    def find_start(self, game: str, name: str) -> Policy:
        """What an agent plays under before any training."""
        return Policy(self.tasks[game].prompts_from(find_own_prompt(self.agents[name], self.plan.config.prompt)))

    def prepare_training(self, key: LogKey, count_held_out: Callable[[str], int]) -> tuple[Trainer, Terms]:
        """`count_held_out` tells how many of a game's test boards the training avoids."""
        config, method = self.plan.config, self.plan.methods[key.name]
        assert isinstance(config, TrainConfig)
        games = {game: game for game in self.plan.joint} or {"": key.game}
        streams = {
            label: boards.TrainingBoards(self.tasks[game], config.seed, count_held_out(game), key.repeat)
            for label, game in games.items()
        }
        start = self.find_start(next(iter(games.values())), self.first_name)
        others = None if config.is_self_play else self.opponent, self._load_teacher(method)
        return method.trainer, Terms(
            Curriculum(streams), self.student, start, *others, config.budget, config.pairing, config.seed
        )

    def _load_teacher(self, method: Method) -> Teacher | None:
        if method.trainer.needs_teacher and id(method.teacher) not in self._teachers:
            if not (teacher := method.teacher or (isinstance(self.student, ModelBacked) and self.student.spec)):
                raise UsageError("Name a teacher, such as hf:NAME or openai:NAME[@URL].")
            limits = cast(TrainConfig, self.plan.config).teacher_limits
            self._require_price(teacher)
            with metering() as meter:
                loaded = load_teacher(teacher, limits, self._rule)
            self._meter.add(meter.total)
            self._teachers[id(method.teacher)] = loaded
        return self._teachers[id(method.teacher)] if method.trainer.needs_teacher else None

    def open(self, store: RunStore, wallet: Wallet, sharers: int = 1) -> AbstractContextManager[Scheduler]:
        """A scheduler for jobs in this process, which takes its share of each back end's limit."""
        for agent in (*self.agents.values(), self.opponent):
            if isinstance(agent, ModelAgent) and agent.is_local:  # What it holds from earlier work changes rounding.
                agent.load_weights().engine.release_cache()
        limits = {name: limit // sharers for name, limit in self.find_limits().items()}
        return closing(Scheduler(store.connection, limits, wallet, lambda job, pool: job.run(self, store, pool)))

    def find_limits(self) -> dict[str, int]:
        """For each back end, the lowest that any of its loaded players sets."""
        backends = filter(None, map(find_backend, (*self.agents.values(), self.opponent, *self._teachers.values())))
        return dict(sorted(backends, key=lambda backend: -backend.limit))

    def describe_players(self) -> dict[str, Any]:
        identities = {name: agent.identity for name, agent in self.agents.items()}
        own = {"student": identities[self.first_name]} if self.plan.methods else {"agents": identities}
        others = {game: agent.identity for game, agent in self.plan.opponents.items()}
        return {**own, "opponent": {} if self.plan.pairs else self.opponent.identity, "opponents": others}

    @cached_property
    def manifest(self) -> Manifest:
        """Loads every teacher and tries every method, so that what must fail does so before any episode."""
        for game, name in product(self.tasks, self.agents):
            self._refuse_too_long(self.tasks[game], name)
        methods = {}
        for name, method in self.plan.methods.items():
            method.trainer.check_student(self.student)
            teacher = self._load_teacher(method)
            own = teacher.identity if teacher and name != method.trainer.name else None  # One of several.
            methods[name] = method.trainer.model_dump() | drop_none({"source": method.trainer.source, "teacher": own})
            methods[name] |= {"divides_budget": True} if method.trainer.divides_budget else {}
        config, tasks = self.plan.config, self.tasks.items()
        games = {name: {**task.identity, "score_range": task.score_range, "seats": task.seats} for name, task in tasks}
        for name, task in tasks:
            if (pool := task.pool(config.scored_split)) is not None:
                if not pool:
                    raise UsageError(f"{name} has no {config.scored_split} rows. {task.identity['about']}")
                games[name][f"{config.scored_split}_rows"] = len(pool)
        names = [*self.agents, *methods]
        return Manifest.of(
            command="train" if methods else "rank" if self.plan.pairs else "bench",
            games=games,
            names=names,
            # Sorted, since the first of a pair has other random streams than the second.
            pairs=sorted(sorted(names[place] for place in pair) for pair in self.plan.pairs),
            methods=methods,
            joint=self.plan.joint,
            self_play=isinstance(config, TrainConfig) and config.is_self_play,
            teacher=next(iter(self._teachers.values())).identity if len(self._teachers) == 1 else None,
            opponent_prompt=self._opponent_prompt,
            boards=config.game_boards,
            all_rows=any(config.count_boards(task) > config.game_boards for task in self.tasks.values()),
            **self.describe_players(),
            **config.model_dump(include={"prompt", "seed", "budget", "pairing", "repeats", "curve", "split"}),
        )

    def _refuse_too_long(self, task: Task, name: str) -> None:
        """By the first decision of the first board. A later one may still be too long, and fails its job then."""
        for start in boards.starts(task, "test", 0, range(task.seats)):
            with wrap_errors(task.name, GameError):
                first = next(task.play(start, self.find_start(task.name, name).prompts), None)
            asked = self.agents[name] if first and first.seat == start.seat else self.opponent
            if first and isinstance(asked, ModelAgent):
                asked.decoder.check(first.decision)


def _drop_prompt(student: Any) -> Any:
    """A trained student's own prompt is where training starts, and would otherwise override each new one."""
    if find_own_prompt(student, None) is None:
        return student
    if not isinstance(student, ModelBacked):
        raise UsageError("A student of your own cannot have a `prompt`, which training must change. Use --prompt.")
    return replace(cast(Any, student), prompt=None)


def _spare_finished(player: Any, plan: Plan, kept: Kept) -> Any:
    if kept.finished and (found := declare(player, plan)) and found[1] in kept.finished:
        return _Finished(found[0].label, kept.finished[found[1]], found[0])
    return player
