"""Naive Prompt Optimization: one line of prompts, each written from the last rounds' full traces."""

from collections.abc import Sequence
from functools import partial
from operator import not_
from statistics import fmean
from typing import NamedTuple

from pydantic import Field

from npo_arena.agents.policy import Policy
from npo_arena.core.records import Episode, Prompts
from npo_arena.experiment.run import Run
from npo_arena.trainers.base import Trainer
from npo_arena.trainers.revision import revise
from npo_arena.trainers.traces import Trace


class Round(NamedTuple):
    number: int
    prompts: Prompts
    mean: float


class Npo(Trainer):
    name = "npo"

    minibatch: int = Field(24, ge=1)  # N: fresh episodes in each round.
    window: int = Field(2, ge=1)  # W: the rounds that the teacher sees.
    same_boards: bool = Field(False, exclude_if=not_)  # Whether each round replays the boards of the one before.

    @property
    def least_budget(self) -> int:
        return 2 * self.minibatch

    def traces_shown(self, budget: int) -> int:
        return self.minibatch * sum(min(played, self.window) for played in range(1, budget // self.minibatch))

    def train(self, run: Run, start: Policy) -> Policy:
        prompts = start.prompts
        rounds: list[Round] = []
        batches: list[list[Episode]] = []
        boards = run.draw(self.minibatch)
        while True:
            episodes = run.play(Policy(prompts), boards)
            rounds.append(Round(len(rounds), prompts, fmean(episode.score for episode in episodes)))
            run.note("version", prompts=dict(prompts), mean=rounds[-1].mean)
            run.offer(best := Policy(max(reversed(rounds), key=lambda each: each.mean).prompts))
            if run.left < self.minibatch:  # A further version could not be played, so it could not be chosen.
                return best
            batches = [*batches, episodes][-self.window :]
            prompts = {name: self.next_prompt(run, name, rounds[-self.window :], batches) for name in prompts}
            boards = boards if self.same_boards else run.draw(self.minibatch)

    def next_prompt(self, run: Run, name: str, window: Sequence[Round], batches: list[list[Episode]]) -> str:
        return revise(run, window[-1].prompts[name], batches, partial(_request, name, window))


def _request(name: str, window: Sequence[Round], rules: str, batches: list[list[Trace]]) -> str:
    parts = ["A language model plays a game under an instruction. Here is how its latest instructions did."]
    if rules:
        parts.append(f"# Shown to the player at every turn\n{rules}")
    for played, traces in zip(window, batches, strict=True):
        parts.append(f"# Instruction {played.number} (mean score {played.mean:.3g})\n{played.prompts[name]}")
        parts += [f"## Episode with score {trace.score:.3g}\n{trace.text}" for trace in traces]
    constrained = all(trace.constrained for traces in batches for trace in traces)
    legality = "The player's moves are always legal" if constrained else "An illegal move forfeits the game"
    parts.append(
        f"# Your task\nRevise instruction {window[-1].number} so that the player scores higher in new games. "
        f"Learn from what went well and badly above. {legality}, so give advice on how to "
        "play. Write only the new instruction, between two lines of three backticks (```)."
    )
    return "\n\n".join(parts)
