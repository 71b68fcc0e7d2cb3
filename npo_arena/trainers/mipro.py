"""An adaptation of MIPROv2: Optuna's TPE searches over proposed instructions and sets of demonstrations."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from pydantic import Field

from npo_arena.agents.policy import Policy
from npo_arena.core.errors import UsageError
from npo_arena.core.extras import import_extra
from npo_arena.core.prompts import join_prompts
from npo_arena.core.protocols import Agent
from npo_arena.core.records import Episode, Prompts
from npo_arena.core.scores import compute_means, find_best
from npo_arena.trainers.base import Circumstances, Trainer
from npo_arena.trainers.revision import answer_format, rewrite_all
from npo_arena.trainers.run import Run
from npo_arena.trainers.workload import TeacherRequest, Workload

type _Combination = tuple[int, ...]  # For each stage: its instruction, and then its set of demonstrations.

_USUAL_BUDGET = 408
_LONGEST_DEMONSTRATION = 2000  # Characters. A longer one is left out, since a cut board would mislead.
_RANDOM_TRIALS = 6  # Optuna's own ten would leave few for the search.
_HINTS = (
    "Be concrete about what to do.",
    "Keep it short and clear.",
    "Be detailed and descriptive.",
    "Give the model a fitting role.",
    "Try an unusual approach.",
    "Say that much is at stake.",
)


class _Sizes(NamedTuple):
    """In episodes."""

    bootstrap: int
    minibatch: int
    validation: int


class Mipro(Trainer):
    """Collects demonstrations, has the teacher propose instructions, and searches for the best combination."""

    name = "mipro"
    divides_budget = True

    instructions: int = Field(3, ge=1)  # With the starting one.
    sets: int = Field(6, ge=1)  # Of demonstrations, with the empty one.
    demonstrations: int = Field(3, ge=1)  # The most in a set.
    # Unless they are set, these three are 48, 12 and 36, and shrink with a budget below 408.
    bootstrap: int | None = Field(None, ge=1)
    minibatch: int | None = Field(None, ge=1)
    validation: int | None = Field(None, ge=1)
    trials: int = Field(6, ge=1)  # Between two validations.

    @property
    def least_budget(self) -> int:
        sizes = self._find_sizes(0)
        return sum(sizes) + sizes.validation

    @property
    def needs_validation(self) -> bool:
        return True

    def _find_sizes(self, budget: int) -> _Sizes:
        usual = (max(2 * (size * min(budget, _USUAL_BUDGET) // (2 * _USUAL_BUDGET)), 2) for size in (48, 12, 36))
        return _Sizes(
            *(own or size for own, size in zip((self.bootstrap, self.minibatch, self.validation), usual, strict=True))
        )

    def check_sizes(self, seats: int, budget: int) -> None:
        if budget < sum(sizes := self._find_sizes(budget)) + sizes.validation:
            raise UsageError(
                f"{self.name} needs a budget of at least {sum(sizes) + sizes.validation} episodes, not {budget}."
            )

    def check_student(self, student: Agent) -> None:
        import_extra("optuna", "mipro")

    def choose_defaults(self, circumstances: Circumstances) -> dict[str, int]:
        sizes = self._find_sizes(circumstances.budget)
        usual = {"minibatch": sizes.minibatch, "validation": sizes.validation}
        return {key: circumstances.round_up(size) for key, size in usual.items() if size % circumstances.cycle}

    def estimate_work(self, budget: int) -> Workload:
        sizes, proposals = self._find_sizes(budget), self.instructions - 1
        requests = [TeacherRequest(0, 1)] * proposals, [TeacherRequest(self.demonstrations, 1)] * proposals
        fewest, first = budget - sizes.minibatch - sizes.validation + 1, sizes.bootstrap + sizes.validation
        return Workload(
            max(fewest, first), budget, requests, first, added_characters=self.demonstrations * _LONGEST_DEMONSTRATION
        )

    def train(self, run: Run, start: Policy) -> Policy:
        sizes, draws = self._find_sizes(run.left), random.Random(run.seed)
        episodes = run.play(start, run.draw(sizes.bootstrap))
        examples = {stage: _collect_demonstrations(episodes, stage, run.score_range, draws) for stage in start.prompts}
        proposals = [start.prompts]
        for number in range(self.instructions - 1):
            shown = [each for found in examples.values() for each in self._draw_set(found, draws)]
            proposals.append(_propose(run, start.prompts, episodes, shown, _HINTS[number % len(_HINTS)]))
        choices: list[list[str]] = []
        for stage, found in examples.items():
            sets = ["", *(_write_set(self._draw_set(found, draws)) for _ in range(self.sets - 1))]
            choices += [list(dict.fromkeys(each[stage] for each in proposals)), list(dict.fromkeys(sets))]
        space = _Space(list(start.prompts), choices, run.seed)
        for proposal in proposals[1:]:
            space.try_first(proposal)
        return self._search(run, space, sizes)

    def _draw_set(self, examples: Sequence[str], draws: random.Random) -> list[str]:
        return draws.sample(examples, min(draws.randint(1, self.demonstrations), len(examples)))

    def _search(self, run: Run, space: "_Space", sizes: _Sizes) -> Policy:
        tried: dict[_Combination, list[float]] = defaultdict(list)
        validated: dict[_Combination, list[float | None]] = {}

        def validate(combination: _Combination) -> Policy:
            played = run.play_each(policy := space.build(combination), run.validation(sizes.validation))
            validated[combination] = [episode.score if episode else None for episode in played]
            means = compute_means(list(validated.values()))
            space.add(combination, means[-1])
            run.note("version", prompts=dict(policy.prompts), parent=0 if means[1:] else None, mean=means[-1])
            run.offer(best := space.build(list(validated)[find_best(means, run.score_range)[0]]))
            return best

        best = validate(space.start)
        while run.left >= sizes.minibatch + sizes.validation:
            for _ in range(min(self.trials, (run.left - sizes.validation) // sizes.minibatch)):
                trial, combination = space.ask()
                scores = [episode.score for episode in run.play(space.build(combination), run.draw(sizes.minibatch))]
                space.tell(trial, fmean(scores) if scores else None)
                tried[combination] += scores
            if fresh := [each for each in tried if tried[each] and each not in validated]:
                best = validate(fresh[find_best([fmean(tried[each]) for each in fresh], run.score_range)[0]])
        return best


class _Space:
    """The combinations, with the TPE that suggests the next one."""

    def __init__(self, stages: Sequence[str], choices: Sequence[Sequence[str]], seed: int) -> None:
        self._optuna = optuna = import_extra("optuna", "mipro")
        self._stages, self._choices, self.start = stages, choices, (0,) * len(choices)
        categorical = optuna.distributions.CategoricalDistribution
        self._variables = {str(place): categorical(range(len(each))) for place, each in enumerate(choices)}
        sampler = optuna.samplers.TPESampler(seed=seed % 2**32, multivariate=True, n_startup_trials=_RANDOM_TRIALS)
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)  # It would announce the study on stderr.
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        optuna.logging.set_verbosity(verbosity)

    def build(self, combination: _Combination) -> Policy:
        texts = [choices[chosen] for choices, chosen in zip(self._choices, combination, strict=True)]
        return Policy({stage: "".join(texts[2 * place : 2 * place + 2]) for place, stage in enumerate(self._stages)})

    def try_first(self, proposal: Prompts) -> None:
        """Its stages were written together, and chance would seldom try them so."""
        places = {2 * place: proposal[stage] for place, stage in enumerate(self._stages)}
        self._study.enqueue_trial({str(place): self._choices[place].index(text) for place, text in places.items()})

    def ask(self) -> tuple[Any, _Combination]:
        trial = self._study.ask(self._variables)
        return trial, tuple(trial.params[name] for name in self._variables)

    def tell(self, trial: Any, mean: float | None) -> None:
        self._study.tell(trial, mean, None if mean is not None else self._optuna.trial.TrialState.FAIL)

    def add(self, combination: _Combination, mean: float | None) -> None:
        if mean is not None:
            values: Mapping[str, int] = dict(zip(self._variables, combination, strict=True))
            self._study.add_trial(
                self._optuna.trial.create_trial(params=values, distributions=self._variables, value=mean)
            )


def _collect_demonstrations(
    episodes: Sequence[Episode], stage: str, score_range: tuple[float, float], draws: random.Random
) -> list[str]:
    """One decision from each of the best third of the episodes: half of the time the last, or else another."""
    ranked, found = sorted(episodes, key=lambda episode: -episode.score), []
    for episode in ranked[: -(-len(ranked) // 3)]:
        is_success = episode.score > ranked[-1].score or episode.score == score_range[1]
        if is_success and (turns := [turn for turn in episode.turns if turn.by_learner and turn.stage in ("", stage)]):
            turn = turns[-1] if draws.random() < 0.5 else draws.choice(turns[:-1] or turns)
            seen = turn.observation if turn.stage else turn.observation.removeprefix(episode.rules)
            found.append(
                f"Input{episode.start.game and f' ({episode.start.game})'}:\n{seen}\nAnswer: {turn.choice.action}"
            )
    return [each for each in dict.fromkeys(found) if len(each) <= _LONGEST_DEMONSTRATION]


def _write_set(examples: Sequence[str]) -> str:
    return "\n\n".join(["", "Examples that went well:", *examples]) if examples else ""


def _propose(run: Run, prompts: Prompts, episodes: Sequence[Episode], examples: Sequence[str], hint: str) -> Prompts:
    """The teacher sees no score."""
    rules = "\n\n".join(filter(None, {each.start.game: each.rules.strip() for each in episodes}.values()))
    opening = [f"A language model works under an instruction.\n{run.write_briefing(episodes)}"]
    opening += [f"# Shown to it at every turn\n{rules}"] if rules and not run.has_questions else []
    task = f"# Your task\nWrite a new instruction under which it scores higher. {hint} {answer_format(prompts)}"
    closing = [f"# The instruction\n{join_prompts(prompts)}", task]
    for shown in reversed(range(len(examples) + 1)):
        middle = [f"# An example that went well\n{each}" for each in examples[:shown]]
        if run.teacher_fits(request := "\n\n".join(opening + middle + closing)):
            cut = {"examples": len(examples), "examples_shown": shown} if examples[shown:] else None
            return rewrite_all(run, prompts, request, cut)
    raise UsageError("The teacher's context cannot hold even the rules and the prompt. Raise teacher_context.")
