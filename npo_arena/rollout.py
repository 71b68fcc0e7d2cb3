"""The one scheduler: it steps many episodes at once and hands each agent its decisions as a batch."""

from collections.abc import Iterator, Mapping
from itertools import islice

from npo_arena.core.errors import GameError, ModelError
from npo_arena.core.protocols import Agent, Question, Task
from npo_arena.core.records import Choice, Decision, Episode, Prompts, Start, Turn

WIDTH = 64  # Live episodes. More would gain little speed and push each other out of the engine's cache.


class _Live:
    def __init__(self, task: Task, start: Start, prompts: Prompts) -> None:
        self._start, self._prompts = start, prompts
        self._play = task.play(start, prompts)
        self._turns: list[Turn] = []
        self.episode: Episode | None = None
        self.question: Question
        self._advance(None)

    def answer(self, choice: Choice) -> None:
        self._turns.append(Turn(self.question.for_learner, self.question.decision.observation, choice))
        self._advance(choice)

    def _advance(self, choice: Choice | None) -> None:
        try:
            self.question = next(self._play) if choice is None else self._play.send(choice)
        except StopIteration as end:
            self.episode = Episode(self._start, self._prompts, tuple(self._turns), end.value)


def play(
    task: Task, starts: Mapping[int, Start], prompts: Prompts, learner: Agent, opponent: Agent, width: int = WIDTH
) -> Iterator[list[tuple[int, Episode]]]:
    """After each batch, yield the episodes that it finished, under their keys in `starts`."""
    waiting = iter(starts.items())
    live: dict[int, _Live] = {}
    while True:
        live |= {number: _Live(task, start, prompts) for number, start in islice(waiting, width - len(live))}
        if not live:
            return
        for agent in [learner] if learner is opponent else [learner, opponent]:
            running = [each for each in live.values() if not each.episode]
            asking = [each for each in running if (learner if each.question.for_learner else opponent) is agent]
            if asking:
                _ask(agent, asking)
            finished = [(number, each.episode) for number, each in live.items() if each.episode]
            for number, _ in finished:
                del live[number]
            yield finished


def _ask(agent: Agent, asking: list[_Live]) -> None:
    choices = agent.act([each.question.decision for each in asking])
    if len(choices) != len(asking):
        raise ModelError(f"{agent.name} gave {len(choices)} choices for {len(asking)} decisions.")
    for each, choice in zip(asking, choices, strict=True):
        each.answer(choice)


def learner_turns(task: Task, episode: Episode) -> list[tuple[Decision, Choice]]:
    """The learner's decisions in full, found by playing the episode's actions again."""
    live, turns = _Live(task, episode.start, episode.prompts), []
    for turn in episode.turns:
        if live.episode or live.question.decision.observation != turn.observation:
            raise GameError(f"{task.name} did not repeat itself on board {episode.start.board}.")
        if turn.by_learner:
            turns.append((live.question.decision, turn.choice))
        live.answer(turn.choice)
    return turns
