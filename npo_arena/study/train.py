from pathlib import Path
from typing import Any

from npo_arena.agents import policy
from npo_arena.agents.language_model import ModelAgent
from npo_arena.agents.loading import Name, load_teacher
from npo_arena.agents.policy import Policy, SavedPolicy
from npo_arena.agents.search import refuse_unsuited
from npo_arena.analysis.results import Results, results
from npo_arena.core.errors import StoreError, UsageError, unknown
from npo_arena.core.protocols import Agent, Teacher
from npo_arena.experiment.boards import TrainingBoards
from npo_arena.experiment.match import Match
from npo_arena.experiment.run import Run
from npo_arena.models.teacher import TeacherLimits
from npo_arena.study import setup
from npo_arena.study.progress import stage
from npo_arena.study.settings import TrainSettings, with_preset
from npo_arena.tasks.game import GameTask
from npo_arena.trainers.base import METHODS, Trainer, trainer_class

UNTRAINED = "untrained"


def train(
    games: setup.Games | None = None,
    *,
    preset: str | Path | None = None,
    out: Name | None = None,
    progress: bool = True,
    **options: Any,
) -> Results:
    """Train the student by each method on one stream of boards, then test all on boards that none has seen."""
    settings = TrainSettings.parse(with_preset(preset, {"games": games, **options}), "train")
    found, trainers = setup.find_games(settings.games), _trainers(settings)
    student, opponent = _players(settings)
    refuse_unsuited(found, [student, opponent])
    rival_prompt = setup.own_prompt(opponent, settings.opponent_prompt or settings.prompt)
    tasks = [GameTask(game, rival_prompt) for game in found]
    for seats in {task.seats for task in tasks}:
        for trainer in trainers:
            trainer.check(student, seats, settings.budget)
    teacher = _teacher(settings, student) if any(trainer.needs_teacher for trainer in trainers) else None
    identity = {
        "methods": {trainer.name: trainer.model_dump() for trainer in trainers},
        "student": student.identity,
        "teacher": teacher and teacher.identity,
        "opponent": opponent.identity,
        "opponent_prompt": rival_prompt,
        **settings.model_dump(include={"prompt", "budget", "boards", "seed"}),
    }
    with setup.opened("train", tasks, [UNTRAINED, *identity["methods"]], identity, out) as store:
        for task in tasks:
            start, tests = Policy(task.prompts_from(settings.prompt)), settings.boards * task.seats
            untrained = Match(task, opponent, store.log(task.name, UNTRAINED), settings.seed)
            with stage(f"{task.name}, {UNTRAINED}, test", tests, progress) as advance:
                untrained.test(student, start.prompts, settings.boards, advance)
            boards = TrainingBoards(task, settings.seed, settings.boards)
            for trainer in trainers:
                match = Match(task, opponent, store.log(task.name, trainer.name), settings.seed)
                folder = store.folder / task.name / trainer.name
                if not match.log.events("trained"):
                    with stage(f"{task.name}, {trainer.name}, training", settings.budget, progress) as advance:
                        run = Run(match, boards, student, teacher, settings.budget, advance)
                        trained = trainer.train(run, start)
                    policy.save(trained, student, folder)
                    facts = {"unchanged": trained == start, "on_test_boards": run.on_test_boards}
                    match.log.note("trained", 0, _summary(trained) | facts)
                trained = _saved(match, folder, student)
                if trained == start:
                    match.copy_test(untrained.log)
                    continue
                with stage(f"{task.name}, {trainer.name}, test", tests, progress) as advance:
                    match.test(trained.agent(student), trained.prompts, settings.boards, advance)
                if trained.adapter:
                    trained.adapter.engine.forget()
        return results(store)


def _trainers(settings: TrainSettings) -> list[Trainer]:
    methods = list(dict.fromkeys(str(method).lower() for method in setup.listed(settings.methods)))
    if not methods:
        raise UsageError(f"Name at least one method: {', '.join(METHODS)}.")
    for method in methods:
        if method not in METHODS:
            raise unknown("method", method, METHODS)
    return [trainer_class(method).parse(getattr(settings, method), method) for method in methods]


def _players(settings: TrainSettings) -> list[Agent]:
    if settings.agent is None:
        raise UsageError("Name the student with --agent hf:NAME, or use --preset quick.")
    student, opponent = setup.find_agents([settings.agent, settings.opponent or settings.agent], settings)
    if getattr(student, "prompt", None) is not None:
        raise UsageError(
            "The student must be an untrained model, hf:NAME. To go on from a trained prompt, use --prompt."
        )
    return [student, opponent]


def _teacher(settings: TrainSettings, student: Agent) -> Teacher:
    teacher = settings.teacher
    if teacher is None and isinstance(student, ModelAgent):
        teacher = f"hf:{student.model.name}"
    if isinstance(teacher, str):
        return load_teacher(teacher, TeacherLimits(**settings.model_dump(include=set(TeacherLimits.model_fields))))
    if not isinstance(teacher, Teacher):
        raise UsageError("Name a teacher: hf:NAME or openai:NAME[@URL].")
    return teacher


def _summary(trained: Policy) -> dict[str, Any]:
    return {"prompts": dict(trained.prompts), "adapter": trained.adapter and trained.adapter.fingerprint()}


def _saved(match: Match, folder: Path, student: Agent) -> Policy:
    """What is tested is what was saved, so the folder plays as the table says."""
    trained, (recorded,) = SavedPolicy.read(folder).policy(folder, student), match.log.events("trained")
    if any(recorded[key] != value for key, value in _summary(trained).items()):
        raise StoreError(f"{folder} has changed since it was trained, so this run cannot be continued.")
    return trained
