"""What a user can set, declared once for Python, the command line and presets, which are TOML files."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from npo_arena.agents.spec import AGENT_FORMS, FORMS, ModelOptions
from npo_arena.agents.teacher_limits import TeacherLimits
from npo_arena.core.errors import UsageError, first_line, unknown
from npo_arena.core.files import read_toml
from npo_arena.core.options import Flag
from npo_arena.core.protocols import Task
from npo_arena.core.records import Pairing, Starts
from npo_arena.core.values import drop_none, to_plain
from npo_arena.tasks.boards import USUAL_BOARDS
from npo_arena.tasks.game import NEUTRAL_PROMPT

_PRESETS = Path(__file__).with_name("presets")
_NOT_IN_PRESETS = {"out", "preset", "progress", "report"}
_BASELINES = "--baselines/--no-baselines"
_EPISODES = Field(ge=1, le=1_000_000)
_STARTS = Flag("standard, or varied for seeded openings in the games with one start.")
_METHODS = ("npo", "gepa", "grpo")
_Points = tuple[Annotated[int, Field(ge=1)], ...]


class StudyConfig(ModelOptions):
    """What `bench`, `train` and `rank` all take."""

    games: Any = Field(default=None, kw_only=False)
    prompt: Annotated[str, Flag("The system message. [default: a short neutral one]")] = NEUTRAL_PROMPT
    opponent_prompt: Annotated[str | None, Flag("The opponent's system message.")] = None
    boards: Annotated[
        int | None,
        _EPISODES,
        Flag(f"Test boards, played from every seat. [default: {USUAL_BOARDS}, or all test rows]", int),
    ] = None
    starts: Annotated[Starts, _STARTS] = "standard"
    baselines: Annotated[
        bool | None,
        Flag("Play random, blind and reference too. [default: unless a model is the opponent]", bool, _BASELINES),
    ] = None
    max_cost: Annotated[float | None, Field(gt=0), Flag("Stop once the run has cost this many dollars.", float)] = None
    seed: Annotated[int, Flag("Fixes the boards and all sampling.", int)] = 0
    data: dict[str, Any] = Field(default_factory=dict)  # `DataOptions`.
    out: Annotated[Any, Flag("The run's folder. [default: under runs/, named after the settings]", Path)] = None
    ray: Annotated[str | None, Flag("Run the jobs on Ray: local, auto or a cluster's address.")] = None
    gpus: Annotated[float | None, Field(ge=0), Flag("For each job on Ray. [default: 1 if there is any]", float)] = None
    progress: bool = True
    report: bool = True

    def count_boards(self, task: Task) -> int:
        """In the task's test."""
        pool = task.pool(self.scored_split)
        return self.game_boards if pool is None else min(len(pool), self.boards or len(pool))

    @property
    def scored_split(self) -> Literal["test", "train"]:
        return "test"

    @property
    def game_boards(self) -> int:
        return self.boards or USUAL_BOARDS


class BenchConfig(StudyConfig):
    """The settings of a comparison of agents."""

    agents: Annotated[Any, Flag(f"{AGENT_FORMS}. Repeat it; the first is the baseline.", list[str], "--agent")] = Field(
        default=None, kw_only=False
    )
    opponent: Annotated[Any, Flag("Faced by every agent. [default: ladder; random in a game with no reference]")] = None
    split: Annotated[Literal["test", "train"], Flag("test, or train for episodes that export --as can write.")] = "test"

    @property
    def scored_split(self) -> Literal["test", "train"]:
        return self.split


class RankConfig(StudyConfig):
    """The settings of a round robin. Its agents are each other's opponents, so it has no other and no baselines."""

    agents: Annotated[Any, Flag(f"{AGENT_FORMS}. Repeat it; the first is rated 0.", list[str], "--agent")] = Field(
        default=None, kw_only=False
    )
    against: Annotated[Any, Flag("Play only the pairs with this one of the agents; repeatable.", list[str])] = None
    starts: Annotated[Starts, _STARTS] = "varied"
    opponent_prompt: None = None
    baselines: Literal[False] = False


class TrainConfig(TeacherLimits, StudyConfig):
    """The settings of a comparison of training methods."""

    preset: Annotated[Any, Flag("quick, paper, ifbench, hotpotqa or FILE.toml. Options override it.")] = None
    methods: Annotated[
        Any, Flag("npo, gepa, grpo, opro, protegi, mipro or FILE.py; repeatable.", list[str], "--method")
    ] = _METHODS
    agent: Annotated[Any, Flag(f"The student: {FORMS}; or a trained folder to go on from.")] = None
    teacher: Annotated[Any, Flag("A model, as the student; repeatable. [default: the student]", list[str])] = None
    opponent: Annotated[Any, Flag(f"{AGENT_FORMS}; or self. [default: the student before training]")] = None
    joint: Annotated[
        bool, Flag("Train one policy on all the games, within one budget.", bool, "--joint/--no-joint")
    ] = False
    test_on: Annotated[Any, Flag("A game or suite on which that policy is only tested; repeatable.", list[str])] = None
    budget: Annotated[int, _EPISODES, Flag("Episodes for each method, with validation.", int)] = 408
    pairing: Annotated[Pairing, Flag("board, or the paper's rollout.")] = "board"
    repeats: Annotated[int, Field(ge=1, le=100), Flag("Trainings of each method, with other seeds.", int)] = 1
    curve: Annotated[
        _Points, Field(max_length=100), Flag("Also test after this many episodes; repeatable.", list[int])
    ] = ()
    npo: dict[str, Any] | None = None  # A method's own settings are a table under its name.
    gepa: dict[str, Any] | None = None
    grpo: dict[str, Any] | None = None
    opro: dict[str, Any] | None = None
    protegi: dict[str, Any] | None = None
    mipro: dict[str, Any] | None = None

    @property
    def is_self_play(self) -> bool:
        return isinstance(self.opponent, str) and self.opponent.lower() == "self"

    @property
    def teacher_limits(self) -> TeacherLimits:
        return TeacherLimits().override(self)

    @property
    def frozen_opponent(self) -> Any:
        """The one of the test. None stands for the student."""
        return None if self.is_self_play else self.opponent


def as_list(values: Any) -> list[Any]:
    values = to_plain(values)
    return [] if values is None else list(values) if isinstance(values, list | tuple) else [values]


def apply_preset(values: Mapping[str, Any]) -> dict[str, Any]:
    """The preset's settings under the given ones; a method's table is merged key by key."""
    given = to_plain(drop_none(values))
    merged = _read(str(given.pop("preset"))) if "preset" in given else {}
    for key, value in given.items():
        both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merged[key] | value if both_tables else value
    return merged


def parse_assignments(lines: Sequence[str], *arguments: str) -> dict[str, Any]:
    """Settings typed as lines of a preset. The command's own arguments are not settings."""
    try:
        values = tomllib.loads("\n".join(lines))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"Write --set as grpo.kl=0.04, with quotes around text: {first_line(error)}") from None
    if taken := values.keys() & {*_NOT_IN_PRESETS, *arguments}:
        raise UsageError(f"--set does not take {min(taken)!r}.")
    return values


def _read(preset: str) -> dict[str, Any]:
    built_in = {path.stem: path for path in _PRESETS.glob("*.toml")}
    path = built_in.get(preset.lower(), Path(preset).expanduser())
    if path.suffix.lower() != ".toml" and not path.is_file():
        raise unknown("preset", preset, [*built_in, "FILE.toml"])
    if taken := (values := read_toml(path)).keys() & _NOT_IN_PRESETS:
        raise UsageError(f"A preset does not take {min(taken)!r}.")
    return values
