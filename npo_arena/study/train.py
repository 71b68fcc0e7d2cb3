from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

from npo_arena.agents.language_model import ModelAgent
from npo_arena.agents.loading import Name, load_teacher
from npo_arena.agents.policy import Policy
from npo_arena.agents.search import refuse_unsuited
from npo_arena.analysis.results import Results, results
from npo_arena.core.errors import UsageError
from npo_arena.core.protocols import Agent, Teacher
from npo_arena.experiment.boards import TrainingBoards
from npo_arena.experiment.match import Match
from npo_arena.experiment.run import Terms
from npo_arena.models.teacher import TeacherLimits
from npo_arena.study import setup
from npo_arena.study.progress import stage
from npo_arena.study.settings import TrainSettings, given, with_preset
from npo_arena.study.training import Training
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
    settings, trainers = read_settings(preset, {"games": games, **options})
    found = setup.find_games(settings.games)
    for trainer, game in product(trainers, found):
        trainer.check_sizes(game.players, settings.budget)
    student, opponent = _players(settings)
    refuse_unsuited(found, [student, opponent])
    rival_prompt = setup.own_prompt(opponent, settings.opponent_prompt or settings.prompt)
    tasks = [GameTask(game, rival_prompt) for game in found]
    for trainer in trainers:
        trainer.check_student(student)
    teacher = _teacher(settings, student) if any(trainer.needs_teacher for trainer in trainers) else None
    identity = {
        "methods": {trainer.name: trainer.model_dump() | given({"source": trainer.source}) for trainer in trainers},
        "student": student.identity,
        "teacher": teacher and teacher.identity,
        "opponent": opponent.identity,
        "opponent_prompt": rival_prompt,
        **settings.model_dump(include={"prompt", "budget", "boards", "seed"}),
        **settings.model_dump(include={"pairing", "repeats", "curve"}, exclude_defaults=True),
    }
    with setup.opened("train", tasks, [UNTRAINED, *identity["methods"]], identity, out) as store:
        for task in tasks:
            start, tests = Policy(task.prompts_from(settings.prompt)), settings.boards * task.seats
            untrained = Match(task, opponent, store.log(task.name, UNTRAINED), settings.seed)
            with stage(f"{task.name}, {UNTRAINED}, test", tests, progress) as advance:
                untrained.test(student, start.prompts, settings.boards, advance)
            for repeat in range(settings.repeats):
                boards = TrainingBoards(task, settings.seed, settings.boards, repeat + 1)
                terms = Terms(boards, student, teacher, settings.budget, settings.pairing)
                for trainer in trainers:
                    log = store.repeats(task.name, trainer.name)[repeat]
                    points = {point: store.repeats(task.name, trainer.name, point)[repeat] for point in settings.curve}
                    training = Training(untrained, log, points, terms, start, settings.boards, progress)
                    training.complete(trainer, store.folder / task.name / log.name)
        return results(store)


def read_settings(preset: str | Path | None, options: Mapping[str, Any]) -> tuple[TrainSettings, list[Trainer]]:
    """A method's own settings are a table under its name."""
    values = with_preset(preset, options)
    methods = setup.listed(values.get("methods", TrainSettings.model_fields["methods"].default))
    classes = list(dict.fromkeys(trainer_class(str(method)) for method in methods))
    names = [each.name for each in classes]
    if not names:
        raise UsageError(f"Name at least one method: {', '.join(METHODS)}.")
    for name in names:
        if [*names, UNTRAINED, *TrainSettings.model_fields].count(name) > 1:
            raise UsageError(f"The method's name {name!r} is taken. Give it another.")
    tables = {name: values.pop(name, {}) for name in dict.fromkeys([*METHODS, *names])}
    for name, table in tables.items():
        if not isinstance(table, dict):
            raise UsageError(f"The option {name!r} must be a table of that method's settings.")
    settings = TrainSettings.parse(values, "train")
    if list(settings.curve) != sorted({point for point in settings.curve if point < settings.budget}):
        raise UsageError(f"The curve's points must rise, and stay below the budget of {settings.budget}.")
    trainers = [each.parse(tables[each.name], each.name) for each in classes]
    if settings.pairing == "rollout" and any(getattr(trainer, "same_boards", False) for trainer in trainers):
        raise UsageError("same_boards needs the pairing 'board': under 'rollout' every episode takes the next board.")
    return settings, trainers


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
