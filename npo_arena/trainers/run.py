"""All that a trainer can touch. The boards, seats, opponent, budget and record are kept here, once."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from npo_arena.agents.language_model import ModelAgent
from npo_arena.agents.policy import Policy
from npo_arena.core.errors import StoreError, UsageError
from npo_arena.core.prompts import join_prompts
from npo_arena.core.protocols import Agent, Batched, Teacher, find_backend
from npo_arena.core.records import Choice, Decision, Episode, Pairing, Start, TeacherReply
from npo_arena.core.seeds import derive_seed
from npo_arena.core.usage import Usage, complete_usage, metering
from npo_arena.core.values import fix_order
from npo_arena.rollout.episode import EpisodeSpec, open_episodes, seat_agents
from npo_arena.rollout.failures import FailureLimit
from npo_arena.rollout.replay import replay_learner_turns
from npo_arena.rollout.scheduler import Scheduler
from npo_arena.store.checkpoint import Arrays, Cursor, load_checkpoint, save_checkpoint
from npo_arena.store.events import TEACHER, Kind, find_kind
from npo_arena.store.log import Log
from npo_arena.tasks.curriculum import Curriculum
from npo_arena.tasks.game import GameTask
from npo_arena.trainers.briefing import write_briefing


@dataclass(frozen=True)
class Terms:
    """What is the same for every method."""

    curriculum: Curriculum
    student: Agent
    start: Policy
    opponent: Agent | None  # None in self-play.
    teacher: Teacher | None
    budget: int
    pairing: Pairing
    seed: int


class Run:
    """One training, as its trainer sees it."""

    def __init__(
        self, terms: Terms, log: Log, scheduler: Scheduler, offer: Callable[[int, Policy], None], folder: Path | None
    ) -> None:
        """`offer` is told the episodes spent and each offered policy. Checkpoints need a folder."""
        self._terms, self._log, self._scheduler, self._offer, self._folder = terms, log, scheduler, offer, folder
        self._curriculum, self._current = terms.curriculum, terms.start
        self.student, self.seats, self.score_range = terms.student, terms.curriculum.seats, terms.curriculum.score_range
        self.has_questions = terms.curriculum.has_questions  # Rather than a game's boards.
        self.seed = derive_seed("trainer", log.key.game, log.key.label, terms.seed)
        self.cursor = Cursor()

    @property
    def left(self) -> int:
        """Episodes left in the budget."""
        return self._terms.budget - self.cursor.spent

    def draw(self, count: int) -> list[Start]:
        """The next starts of the training stream, which is the same for every method."""
        self.cursor.drawn += operator.index(count)  # A checkpoint stores it as JSON.
        return self._curriculum.starts("train", range(self.cursor.drawn - count, self.cursor.drawn))

    def validation(self, count: int) -> list[Start]:
        return self._curriculum.starts("validation", range(count))

    def play(self, policy: Policy, starts: Iterable[Start]) -> list[Episode]:
        """Each episode counts against the budget, validation too. One that got no answer is left out of the list."""
        return [episode for episode in self.play_each(policy, starts) if episode]

    def play_each(self, policy: Policy, starts: Iterable[Start]) -> list[Episode | None]:
        """As `play`, with None in the place of an episode that got no answer."""
        starts = list(fix_order(starts))
        terms, numbers = self._terms, range(self.cursor.spent, self.cursor.spent + len(starts))
        if len(starts) > self.left:
            raise UsageError(f"{self._log.key.label} asked for {len(starts)} episodes with {self.left} left.")
        if any(start.split == "test" for start in starts):
            raise UsageError("A trainer cannot play test boards.")
        if terms.pairing == "rollout":
            stream = self._curriculum.starts("train", numbers)
            starts = [replace(given, split=asked.split) for given, asked in zip(stream, starts, strict=True)]
        self.cursor.spent += len(starts)
        self.cursor.on_test_boards += sum(map(self._curriculum.is_tested, starts))
        specs = self._seat(policy, starts)
        limit = FailureLimit(self._log, terms.budget, is_test=False)
        episodes = open_episodes(self._log, specs, numbers, limit, with_samples=policy.adapter is not None)
        self._scheduler.play(episodes, len(starts), is_test=False)
        # As they were stored, so that a continued run sees just the same.
        stored = (self._log.episode(number, is_test=False) for number in numbers)
        return [episode and self._curriculum.rescale(episode) for episode in stored]

    def _seat(self, policy: Policy, starts: Sequence[Start]) -> Iterator[EpisodeSpec]:
        agent, opponent = policy.agent(self.student), self._terms.opponent
        # Validations are compared with each other, so in self-play too they all face the same opponent.
        faced = {start.split: self._terms.start if start.split == "validation" else self._current for start in starts}
        rivals = {
            split: opponent or (agent if policy == each else each.agent(self.student)) for split, each in faced.items()
        }
        for start in starts:
            if isinstance(task := self._curriculum.tasks[start.game], GameTask) and not opponent:
                task = replace(task, opponent_prompt=join_prompts(faced[start.split].prompts), is_self_play=True)
            yield seat_agents(task, start, policy.prompts, agent, rivals[start.split])

    def list_sides(self, episode: Episode) -> list[Episode]:
        """The episode from each seat that the learner may have taken: in self-play both, and otherwise one."""
        is_self_play = self._terms.opponent is None and len(episode.outcome.scores) > 1
        return [episode, episode.swap_seats()] if is_self_play else [episode]

    def offer(self, policy: Policy) -> None:
        """Name the policy that training would return now, for the learning curve and as the opponent in self-play."""
        self._current = policy
        self._offer(self.cursor.spent, policy)

    def checkpoint(self, arrays: Arrays) -> None:
        """Keep the trainer's state, with the run's place in its streams."""
        if self._folder:
            save_checkpoint(self._folder, self.cursor, arrays)

    def restore(self) -> Arrays:
        """Go to the last checkpoint, and return its arrays. They are empty if there is none."""
        if not self._folder:
            return {}
        self.cursor, arrays = load_checkpoint(self._folder, self._log.count(is_test=False))
        return arrays

    def compute[Result](self, function: Callable[[], Result]) -> Result:
        """Do long work in this process. Where it plays no model, other jobs keep their servers busy meanwhile."""
        return self._scheduler.call(None if self._plays_here else "this process", function)

    def learner_turns(self, episode: Episode) -> list[tuple[Decision, Choice]]:
        return replay_learner_turns(self._curriculum.tasks[episode.start.game], episode)

    def write_briefing(self, episodes: Sequence[Episode]) -> str:
        """For the teacher: the student, how it answered in these episodes, the opponent and the range of scores."""
        return write_briefing(self._curriculum, self.student, self._terms.opponent, episodes)

    def teacher_fits(self, request: str) -> bool:
        return self._teacher.fits(request)

    def ask(self, request: str) -> TeacherReply:
        """The teacher's reply; on a continued run, the one that was stored."""
        number = self.cursor.events.get(TEACHER.name, 0)
        if (stored := self.recall(TEACHER)) is None:
            reply, metered = self._schedule_reply(request, derive_seed("teacher", self.seed, number))
            usage = complete_usage(self._teacher, metered, reply.prompt_tokens, reply.reply_tokens)
            self._log.add_usage("teacher", usage, is_test=False)
            self._scheduler.spend(usage)
        elif stored["request"] == request:
            reply = TeacherReply(**stored["reply"])
        else:
            raise StoreError(f"Stored teacher request {number} differs, so this run cannot be continued.")
        self.note(TEACHER.name, request=request, reply=asdict(reply))
        return reply

    def recall[Data](self, kind: Kind[Data]) -> Data | None:
        """The next event of this kind, if it was stored before the run was continued."""
        return self._log.event(kind, self.cursor.events.get(kind.name, 0))

    def note(self, kind: str, **data: Any) -> None:
        """Record an event, with the budget spent so far."""
        number, data = self.cursor.events.get(kind, 0), {"spent": self.cursor.spent, **data}
        self.cursor.events[kind] = number + 1
        if built_in := find_kind(kind, data):
            self._log.record(built_in, data, number)
        else:
            self._log.note(kind, data, number)

    def _schedule_reply(self, request: str, seed: int) -> tuple[TeacherReply, Usage]:
        """The teacher's reply, and what its server told of the cost."""
        teacher, ask = self._teacher, partial(_ask_teacher, self._teacher, request, seed)
        if backend := find_backend(teacher):
            return self._scheduler.call(backend.name, ask)
        if isinstance(teacher, Batched) and self._plays_here:
            return self._scheduler.call_together(teacher.reply_all, (request, seed)), Usage()
        return self.compute(ask)

    @property
    def _plays_here(self) -> bool:
        opponent = self._terms.opponent
        return not find_backend(self.student) or (isinstance(opponent, ModelAgent) and opponent.is_local)

    @property
    def _teacher(self) -> Teacher:
        if self._terms.teacher is None:
            raise UsageError(f"{self._log.key.label} needs a teacher.")
        return self._terms.teacher


def _ask_teacher(teacher: Teacher, request: str, seed: int) -> tuple[TeacherReply, Usage]:
    with metering() as meter:
        reply = teacher.reply(request, seed)
    return reply, meter.total
