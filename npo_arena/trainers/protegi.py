"""ProTeGi: the teacher criticises a prompt's failures and corrects it, and a bandit chooses the next beam."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean

from pydantic import Field

from npo_arena.agents.policy import Policy
from npo_arena.core.errors import UsageError
from npo_arena.core.prompts import join_prompts
from npo_arena.core.records import Episode, Prompts, Start
from npo_arena.core.scores import find_best
from npo_arena.trainers import traces
from npo_arena.trainers.base import Circumstances, Trainer
from npo_arena.trainers.revision import answer_format, revise, rewrite_all
from npo_arena.trainers.run import Run
from npo_arena.trainers.workload import TeacherRequest, Workload

_LONGEST_CRITICISM = 1500  # Characters. It must leave room for the failures in the next request.


@dataclass(eq=False)
class _Candidate:
    """A prompt, with its scores in the last selection that it took part in."""

    prompts: Prompts
    parent: "_Candidate | None" = None
    pulls: int = 0
    scores: list[float] = field(default_factory=list)

    @property
    def mean(self) -> float | None:
        return fmean(self.scores) if self.scores else None


class Protegi(Trainer):
    """A beam search over prompts, whose steps are the teacher's criticisms of failed episodes."""

    name = "protegi"
    divides_budget = True

    rounds: int = Field(3, ge=1)  # Fewer are played if the budget is too small.
    beam: int = Field(2, ge=1)
    minibatch: int = Field(12, ge=1)  # Played by each prompt of the beam, to find its failures.
    failures: int = Field(3, ge=1)  # Shown for each criticism.
    criticisms: int = Field(2, ge=1)  # Of each prompt of the beam. Each leads to one correction.
    paraphrases: int = Field(1, ge=0)  # Of its corrections in turn, and then of itself.
    pull: int = Field(4, ge=1)  # The episodes that the bandit plays at a time.
    exploration: float = Field(2.0, ge=0)  # UCB's constant, for scores from 0 to 1.

    @property
    def least_budget(self) -> int:
        """To play one prompt's minibatch, and try it and each of its children once."""
        return self.minibatch + self.pull * (1 + self.criticisms + self.paraphrases)

    def check_sizes(self, seats: int, budget: int) -> None:
        super().check_sizes(seats, budget)
        if self.pull % seats:
            raise UsageError(f"The protegi pull must give each of {seats} seats an equal share.")

    def choose_defaults(self, circumstances: Circumstances) -> dict[str, int]:
        return {"pull": circumstances.round_up(self.pull)}

    def estimate_work(self, budget: int) -> Workload:
        """It asks the least if no criticism is usable, so that the first prompt stays alone in the beam."""
        rounds, criticism = self._count_rounds(budget), TeacherRequest(min(self.failures, self.minibatch), 1)
        requests = [criticism, criticism._replace(prompts=2)] * self.criticisms + [
            TeacherRequest(0, 1)
        ] * self.paraphrases
        fewest, most = [criticism._replace(traces=1)] * rounds, requests * (1 + self.beam * (rounds - 1))
        return Workload(budget - self.pull + 1, budget, (fewest, most), unrevised=self.minibatch)

    def _count_rounds(self, budget: int) -> int:
        return min(self.rounds, 1 + (budget - self.least_budget) // (self.beam * self.least_budget))

    def train(self, run: Run, start: Policy) -> Policy:
        beam = everyone = [_Candidate(start.prompts)]
        for later_rounds in reversed(range(self._count_rounds(run.left))):
            boards, pool = run.draw(self.minibatch), list(beam)
            for parent in beam:
                for prompts in self._expand(run, parent.prompts, run.play(Policy(parent.prompts), boards)):
                    if all(prompts != each.prompts for each in pool):
                        pool.append(_Candidate(prompts, parent))
            everyone = everyone + pool[len(beam) :]
            later_parents = later_rounds * self.beam  # Each parent's family gets an equal share of the selections.
            episodes = (run.left - later_parents * self.minibatch) * len(beam) // (len(beam) + later_parents)
            beam = self._select(run, pool, episodes // self.pull)
            run.offer(Policy(beam[0].prompts))
        for each in everyone:
            parent_number = everyone.index(each.parent) if each.parent else None
            run.note("version", prompts=dict(each.prompts), parent=parent_number, mean=each.mean)
        return Policy(beam[0].prompts)

    def _expand(self, run: Run, prompts: Prompts, episodes: Sequence[Episode]) -> Iterator[Prompts]:
        ranked = sorted(episodes, key=lambda episode: episode.score)[: self.criticisms * self.failures]
        worst = [episode for episode in ranked if episode.score < run.score_range[1]] or ranked
        corrections = []
        for failures in filter(None, (worst[first :: self.criticisms] for first in range(self.criticisms))):
            if criticism := _criticise(run, prompts, failures):
                corrections.append(revise(run, prompts, [failures], partial(_ask_for_correction, prompts, criticism)))
        yield from corrections
        for number in range(self.paraphrases):
            original = [*corrections, prompts][number % (len(corrections) + 1)]
            yield rewrite_all(run, original, _ask_for_paraphrase(original), None)

    def _select(self, run: Run, pool: Sequence[_Candidate], pulls: int) -> list[_Candidate]:
        """UCB. Each candidate is tried once first, and the nth pull of each is on the same boards."""
        boards: list[list[Start]] = []
        for candidate in pool:
            candidate.pulls, candidate.scores = 0, []
        for pulled in range(pulls):
            candidate = max(pool, key=partial(self._compute_bound, run.score_range, pulled))
            if candidate.pulls == len(boards):
                boards.append(run.draw(self.pull))
            candidate.scores += [
                episode.score for episode in run.play(Policy(candidate.prompts), boards[candidate.pulls])
            ]
            candidate.pulls += 1
        rest, beam = list(pool), list[_Candidate]()
        while rest and len(beam) < self.beam:
            beam.append(rest.pop(find_best([each.mean for each in rest], run.score_range)[0]))
        return beam

    def _compute_bound(self, score_range: tuple[float, float], pulled: int, candidate: _Candidate) -> float:
        if (mean := candidate.mean) is None:
            return math.inf
        bonus = self.exploration * math.sqrt(math.log(1 + pulled) / len(candidate.scores))
        return (mean - score_range[0]) / (score_range[1] - score_range[0]) + bonus


def _criticise(run: Run, prompts: Prompts, failures: Sequence[Episode]) -> str:
    """The textual gradient. It is empty if the teacher gave none."""
    write = partial(_ask_for_criticism, prompts, run.write_briefing(failures))
    reply = run.ask(traces.fit([failures], write, run.teacher_fits)[0])
    return "" if reply.finish == "refused" else reply.text.strip()[:_LONGEST_CRITICISM]


def _show_failures(prompts: Prompts, briefing: str, rules: str, batches: list[list[traces.Trace]]) -> str:
    parts = [f"A language model works under an instruction. Here are episodes in which it did worst.\n{briefing}"]
    parts += [f"# Shown to it at every turn\n{rules}"] if rules else []
    parts.append(f"# The instruction\n{join_prompts(prompts)}")
    parts += [f"## Episode with score {trace.score:g}\n{trace.text}" for trace in batches[0] if trace.text]
    return "\n\n".join(parts)


def _ask_for_criticism(prompts: Prompts, briefing: str, rules: str, batches: list[list[traces.Trace]]) -> str:
    task = "In a few sentences, name one fault of the instruction that explains these episodes. Do not rewrite it."
    return f"{_show_failures(prompts, briefing, rules, batches)}\n\n# Your task\n{task}"


def _ask_for_correction(
    prompts: Prompts, criticism: str, briefing: str, rules: str, batches: list[list[traces.Trace]]
) -> str:
    task = f"Revise the instruction so that it no longer has this fault. {answer_format(prompts)}"
    return f"{_show_failures(prompts, briefing, rules, batches)}\n\n# Its fault\n{criticism}\n\n# Your task\n{task}"


def _ask_for_paraphrase(prompts: Prompts) -> str:
    task = f"Say the same in other words. {answer_format(prompts)}"
    return f"# An instruction for a language model\n{join_prompts(prompts)}\n\n# Your task\n{task}"
