"""GEPA: the authors' library does the search; this file gives it our boards, budget and teacher."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch
from gepa.strategies.instruction_proposal import InstructionProposalSignature
from pydantic import Field

from npo_arena.agents.policy import Policy
from npo_arena.core.records import Episode, Start
from npo_arena.core.scores import compute_means, find_best
from npo_arena.trainers.base import Circumstances, Trainer
from npo_arena.trainers.revision import revise
from npo_arena.trainers.run import Run
from npo_arena.trainers.traces import Trace
from npo_arena.trainers.workload import TeacherRequest, Workload

type _Evaluation = EvaluationBatch[Episode | None, None]


class Gepa(Trainer):
    """Keeps a Pareto front of prompts, and has the teacher revise one from a few of its episodes."""

    name = "gepa"

    minibatch: int = Field(3, ge=1)  # Played by the parent, then by its child.
    validation: int = Field(18, ge=1)  # Played by the first prompt and by each child that beats its parent.

    @property
    def least_budget(self) -> int:
        return 2 * self.minibatch + 2 * self.validation

    @property
    def needs_validation(self) -> bool:
        return True

    def choose_defaults(self, circumstances: Circumstances) -> dict[str, int]:
        return {"validation": circumstances.round_up(self.validation)}

    def estimate_work(self, budget: int) -> Workload:
        """The rounds are fewest if each child is validated, and most if each is its parent and so is not played."""
        dearest_round = 2 * self.minibatch + self.validation
        spare, request = budget - self.validation - dearest_round, TeacherRequest(traces=self.minibatch, prompts=1)
        fewest, most = ([request] * (1 + spare // size) for size in (dearest_round, self.minibatch))
        first = self.validation + self.minibatch
        return Workload(max(budget - dearest_round + 1, first), budget, (fewest, most), unrevised=first)

    def train(self, run: Run, start: Policy) -> Policy:
        dearest_round = 2 * self.minibatch + self.validation
        bridge: Any = _Bridge(run, self.minibatch)

        def must_stop(gepa_state: Any) -> bool:
            best, *_ = find_best(compute_means(bridge.validations), run.score_range)
            with _bypass_gepa_handler():
                run.offer(Policy(dict(gepa_state.program_candidates[best])))
            return run.left < dearest_round

        try:
            result: Any = optimize(
                seed_candidate=dict(start.prompts),
                trainset=run.draw(run.left),
                valset=run.validation(self.validation),
                adapter=bridge,
                batch_sampler=bridge,
                logger=bridge,
                acceptance_criterion=bridge,
                # The library's own limit is checked only after it has been passed.
                stop_callbacks=must_stop,
                skip_perfect_score=False,  # It takes any score of 1 or more for perfect.
                use_merge=False,
                seed=run.seed,
            )
        except _Failure as failure:
            raise failure.error from None
        means = compute_means(bridge.validations)
        for prompts, parents, mean in zip(result.candidates, result.parents, means, strict=True):
            run.note("version", prompts=prompts, parent=parents[0], mean=mean)
        return Policy(result.candidates[find_best(means, run.score_range)[0]])


class _Failure(BaseException):
    """Carries an error past the library, which would log an `Exception` and search on."""

    def __init__(self, error: Exception) -> None:
        self.error = error


@contextmanager
def _bypass_gepa_handler() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise _Failure(error) from error


class _Bridge:
    """The library's adapter, batch sampler, acceptance criterion and logger."""

    def __init__(self, run: Run, minibatch: int) -> None:
        self._run, self._minibatch, self._drawn = run, minibatch, 0
        self.validations: list[list[float | None]] = []  # Each candidate's scores, with None for a failed episode.
        self._minibatches: list[list[float | None]] = []

    def next_minibatch_ids(self, loader: object, state: object) -> list[int]:
        """In the stream's order, where the library would shuffle."""
        self._drawn += self._minibatch
        return list(range(self._drawn - self._minibatch, self._drawn))

    def evaluate(self, batch: list[Start], candidate: dict[str, str], capture_traces: bool = False) -> _Evaluation:
        with _bypass_gepa_handler():
            episodes = self._run.play_each(Policy(dict(candidate)), batch)
        scores = [episode.score if episode else None for episode in episodes]
        (self.validations if batch[0].split == "validation" else self._minibatches).append(scores)
        # The library needs a number. It decides only that this candidate does not lead the front on that board.
        numbers = [self._run.score_range[0] if score is None else score for score in scores]
        return EvaluationBatch([None] * len(batch), numbers, episodes if capture_traces else None)

    def make_reflective_dataset(
        self, candidate: dict[str, str], eval_batch: _Evaluation, components_to_update: list[str]
    ) -> Mapping[str, Sequence[Mapping[str, Episode]]]:
        records = [{"episode": each} for each in eval_batch.trajectories or () if each]
        return dict.fromkeys(components_to_update, records)

    def propose_new_texts(
        self,
        candidate: dict[str, str],
        reflective_dataset: Mapping[str, Sequence[Mapping[str, Episode]]],
        components_to_update: list[str],
    ) -> dict[str, str]:
        """Only what changed, so no budget goes on a child that is its parent."""
        changed = {}
        for name in components_to_update:
            old, episodes = candidate[name], [record["episode"] for record in reflective_dataset[name]]
            with _bypass_gepa_handler():
                shown = [_at_stage(episode, name) for episode in episodes]
                if shown and (new := revise(self._run, {name: old}, [shown], partial(_request, old))[name]) != old:
                    changed[name] = new
        return changed

    def should_accept(self, proposal: Any, state: object) -> bool:
        """The library's strict improvement, except that rounding is none."""
        return find_best(compute_means(self._minibatches[-2:]), self._run.score_range) == [1]

    def log(self, message: str) -> None:
        """The run's record has all of it."""


def _at_stage(episode: Episode, name: str) -> Episode:
    """As in the library, the teacher sees only the inputs and outputs of the prompt that it revises."""
    return replace(episode, turns=tuple(turn for turn in episode.turns if turn.stage in ("", name)))


def _request(prompt: str, briefing: str, rules: str, batches: list[list[Trace]]) -> str:
    """The library's own request, after the facts that NPO's teacher is given too."""
    records = [
        ({"Inputs": rules, "Generated Outputs": trace.text} if trace.text else {})
        | {"Feedback": f"The player scored {trace.score:g}."}
        for trace in batches[0]
    ]
    fields = {"current_instruction_doc": prompt, "dataset_with_feedback": records}
    return f"About the assistant and its task:\n{briefing}\n\n{InstructionProposalSignature.prompt_renderer(fields)}"
