"""Naive Prompt Optimization: one line of prompts, each written from the last rounds' full traces."""

from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import NamedTuple

from pydantic import Field

from npo_arena.agents.policy import Policy
from npo_arena.core.errors import UsageError
from npo_arena.core.prompts import join_prompts
from npo_arena.core.records import Episode, Pairing, Prompts
from npo_arena.core.scores import compute_means, find_best
from npo_arena.trainers.base import Circumstances, Trainer
from npo_arena.trainers.revision import answer_format, revise
from npo_arena.trainers.run import Run
from npo_arena.trainers.traces import Trace
from npo_arena.trainers.workload import TeacherRequest, Workload


class Round(NamedTuple):
    """One version of the prompts, with how it played."""

    number: int
    prompts: Prompts
    mean: float  # On its training boards, which the teacher sees.


class Npo(Trainer):
    """Plays a minibatch, shows the teacher the latest rounds, and plays its revision next."""

    name = "npo"

    minibatch: int = Field(24, ge=1)  # N: fresh episodes in each round.
    window: int = Field(2, ge=1)  # W: the rounds that the teacher sees.
    validation: int = Field(0, ge=0)  # Further episodes in each round, by which the best is chosen.
    same_boards: bool = False  # Whether each round replays the boards of the one before.

    @property
    def least_budget(self) -> int:
        return 2 * self._round_size

    @property
    def _round_size(self) -> int:
        return self.minibatch + self.validation

    @property
    def needs_validation(self) -> bool:
        return self.validation > 0

    def choose_defaults(self, circumstances: Circumstances) -> dict[str, int]:
        """In self-play the opponent changes between rounds, so only a validation can compare their prompts."""
        minibatch = circumstances.round_up(self.minibatch)
        return {"minibatch": minibatch, "validation": minibatch if circumstances.is_self_play else self.validation}

    def estimate_work(self, budget: int) -> Workload:
        rounds = budget // self._round_size
        requests = [self._estimate_request(min(played, self.window)) for played in range(1, rounds)]
        return Workload(rounds * self._round_size, rounds * self._round_size, (requests, requests), self._round_size)

    def _estimate_request(self, rounds: int) -> TeacherRequest:
        return TeacherRequest(traces=rounds * self.minibatch, prompts=rounds)

    def check_pairing(self, pairing: Pairing) -> None:
        if self.same_boards and pairing == "rollout":
            raise UsageError(
                "same_boards needs the pairing 'board': under 'rollout' every episode takes the next board."
            )

    def train(self, run: Run, start: Policy) -> Policy:
        prompts, boards = start.prompts, run.draw(self.minibatch)
        versions: list[Prompts] = []
        judged: list[list[float | None]] = []  # For each version, the scores by which the best is chosen.
        rounds: list[Round] = []
        batches: list[list[Episode]] = []
        while True:
            played = run.play_each(Policy(prompts), boards)
            validated = run.play_each(Policy(prompts), run.validation(self.validation)) if self.validation else played
            versions.append(prompts)
            judged.append([episode.score if episode else None for episode in validated])
            means = compute_means(judged, is_paired=self.same_boards or self.validation > 0)
            run.note("version", prompts=dict(prompts), mean=means[-1])
            *_, latest_best = find_best(means, run.score_range)
            run.offer(best := Policy(versions[latest_best]))
            if run.left < self._round_size:  # A further version could not be played, so it could not be chosen.
                return best
            if episodes := [episode for episode in played if episode]:
                rounds.append(Round(len(versions) - 1, prompts, fmean(episode.score for episode in episodes)))
                batches = [*batches, episodes][-self.window :]
                prompts = self.next_prompts(run, rounds[-self.window :], batches)
            boards = boards if self.same_boards else run.draw(self.minibatch)

    def next_prompts(self, run: Run, window: Sequence[Round], batches: list[list[Episode]]) -> Prompts:
        return revise(run, window[-1].prompts, batches, partial(_request, run.has_questions, window))


def _request(
    has_questions: bool, window: Sequence[Round], briefing: str, rules: str, batches: list[list[Trace]]
) -> str:
    job = "answers questions" if has_questions else "plays a game"
    parts = [f"A language model {job} under an instruction. Here is how its latest instructions did.\n{briefing}"]
    if rules:
        parts.append(f"# Shown to the player at every turn\n{rules}")
    for played, traces in zip(window, batches, strict=True):
        parts.append(f"# Instruction {played.number} (mean score {played.mean:.4g})\n{join_prompts(played.prompts)}")
        parts += [f"## Episode with score {trace.score:g}\n{trace.text}" for trace in traces if trace.text]
        if others := [f"{trace.score:g}" for trace in traces if not trace.text]:
            parts.append(f"## Scores of the episodes that are not shown\n{', '.join(others)}")
    goal, advice = "the player scores higher in new games", "Give advice on how to play."
    if has_questions:
        goal, advice = "the model scores higher on new questions", "Give advice that holds beyond these examples."
    parts.append(
        f"# Your task\nRevise instruction {window[-1].number} so that {goal}. "
        f"Learn from what went well and badly above. {advice} {answer_format(window[-1].prompts)}"
    )
    return "\n\n".join(parts)
