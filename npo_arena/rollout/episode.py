"""One episode: what fixes it, and its state while it is played."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from npo_arena.agents.random import RandomAgent
from npo_arena.agents.scripted import ScriptedAgent
from npo_arena.core.errors import GameError, ModelError, NoAnswer, StoreError, wrap_errors
from npo_arena.core.protocols import Agent, PendingDecision, Task
from npo_arena.core.reasoning import set_reasoning_apart
from npo_arena.core.records import Choice, Decision, Episode, Prompts, Start, Turn
from npo_arena.core.seeds import fingerprint
from npo_arena.core.usage import Usage
from npo_arena.envs.scripted_play import measure_regret
from npo_arena.rollout.failures import FailureLimit
from npo_arena.store.log import Log, Role


@dataclass(frozen=True)
class EpisodeSpec:
    """An episode to play, with an agent for each seat. The learner sits at the start's seat."""

    task: Task
    start: Start
    prompts: Prompts
    agents: tuple[Agent, ...]


def seat_agents(task: Task, start: Start, prompts: Prompts, learner: Agent, opponent: Agent) -> EpisodeSpec:
    agents = tuple(learner if seat == start.seat else opponent for seat in range(task.seats))
    return EpisodeSpec(task, start, prompts, agents)


class LiveEpisode:
    """An episode in play. It has a pending decision until it has a `result`."""

    def __init__(self, task: Task, start: Start, prompts: Prompts) -> None:
        self._start, self._prompts, self._where = start, prompts, f"{task.name}, on board {start.board},"
        self._play = task.play(start, prompts)
        self._turns: list[Turn] = []
        self._regrets: dict[int, float] = {}
        self.result: Episode | None = None
        self.pending: PendingDecision
        self._advance(None)

    def answer(self, choice: Choice) -> None:
        seat, decision = self.pending
        choice = choice if decision.legal_actions else set_reasoning_apart(choice)
        if seat == self._start.seat and self._start.split == "test":
            self._grade(decision, choice.action)
        self._turns.append(Turn(seat == self._start.seat, decision.observation, choice, decision.stage))
        self._advance(choice)

    def _grade(self, decision: Decision, action: str) -> None:
        actions = decision.legal_actions or ()
        if decision.seat and (game := decision.seat.game).has_reference and len(actions) > 1 and action in actions:
            with wrap_errors(self._where, GameError):
                if (values := game.compute_exact_values(decision.observation, actions)) is not None:
                    self._regrets[len(self._turns)] = measure_regret(values, actions.index(action))

    def _advance(self, choice: Choice | None) -> None:
        with wrap_errors(self._where, GameError):
            try:
                self.pending = next(self._play) if choice is None else self._play.send(choice)
            except StopIteration as end:
                self.result = Episode(self._start, self._prompts, tuple(self._turns), end.value, self._regrets)


class LoggedEpisode(LiveEpisode):
    """A live episode whose turns are stored as they come, so that none is asked for twice."""

    def __init__(self, log: Log, number: int, spec: EpisodeSpec, limit: FailureLimit, with_samples: bool) -> None:
        super().__init__(spec.task, spec.start, spec.prompts)
        self.number, self._log, self._spec, self._with_samples = number, log, spec, with_samples
        self._limit, self._is_test = limit, limit.is_test
        self._stored = log.turns(number, is_test=self._is_test)
        self._go_on()

    @property
    def agent(self) -> Agent:
        return self._spec.agents[self.pending.seat]

    def answer(self, choice: Choice) -> None:
        if choice.sampled and not (self._with_samples and self.agent is self._spec.agents[self._spec.start.seat]):
            choice = replace(choice, sampled=None)  # They are large, and only a gradient needs them.
        is_free = isinstance(self.agent, RandomAgent | ScriptedAgent)
        decision = None if is_free else hash_decision(self.pending.decision)
        super().answer(choice)
        if decision and not self.result:
            self._log.add_turn(self.number, decision, choice, is_test=self._is_test)
        self._go_on()

    def fail(self, error: NoAnswer) -> None:
        """Its turns stay stored, in case it is tried again."""
        self._limit.add(self.number, self._spec.start, error)

    def add_usage(self, usage: Usage) -> None:
        """Of the pending decision."""
        role: Role = "student" if self.pending.seat == self._spec.start.seat else "opponent"
        self._log.add_usage(role, usage, is_test=self._is_test)

    def _go_on(self) -> None:
        while (
            self._stored
            and not self.result
            and (choice := self._stored.pop(hash_decision(self.pending.decision), None))
        ):
            super().answer(choice)
        if self.result:
            names = [self._log.key.against or agent.name for agent in self._spec.agents]
            names[self._spec.start.seat] = self._log.key.label
            self._log.add(self.number, self.result, names, is_test=self._is_test)


def hash_decision(decision: Decision) -> str:
    return fingerprint(decision.seed, decision.prompt, decision.observation)[:24]


def open_episodes(
    log: Log, specs: Iterable[EpisodeSpec], numbers: range, limit: FailureLimit, with_samples: bool
) -> Iterator[LoggedEpisode]:
    """Those that the log lacks."""
    limit.reopen(numbers)
    left_out = log.left_out(is_test=limit.is_test)
    for number, spec in zip(numbers, specs, strict=True):
        stored = log.episode(number, is_test=limit.is_test)
        if stored is None and number not in left_out:
            yield LoggedEpisode(log, number, spec, limit, with_samples)
        elif stored and (stored.start, stored.prompts) != (spec.start, spec.prompts):
            raise StoreError(
                f"Stored episode {number} of {log.key.title} at {log.key.game} had another board or prompt, "
                "so this run cannot be continued. Choose another folder."
            )


def play_alone(spec: EpisodeSpec) -> Episode:
    """Outside any study, and stored nowhere."""
    live = LiveEpisode(spec.task, spec.start, spec.prompts)
    while live.result is None:
        with wrap_errors((agent := spec.agents[live.pending.seat]).name, ModelError):
            (choice,) = agent.act([live.pending.decision])
        live.answer(choice)
    return live.result
