"""Games as a task of Inspect, on `bench`'s test boards. Inspect finds it by this package's entry point."""

from collections.abc import Mapping
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageSystem, ChatMessageUser, get_model
from inspect_ai.scorer import Score, Scorer, Target, grouped, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver

from npo_arena.agents.dialogue import MoveDialogue
from npo_arena.core.errors import ModelError
from npo_arena.core.records import Starts
from npo_arena.interop.gym import GameEnv
from npo_arena.interop.matchups import open_games
from npo_arena.study.config import BenchConfig
from npo_arena.tasks import boards as streams
from npo_arena.tasks.game import NEUTRAL_PROMPT, GameTask

_MESSAGES: Mapping[str, Any] = {"system": ChatMessageSystem, "user": ChatMessageUser, "assistant": ChatMessageAssistant}
_TRIES = 3


@task
def play(
    games: str | list[str] = "TicTacToe",
    boards: int = streams.USUAL_BOARDS,
    opponent: str | None = None,
    starts: Starts = "standard",
    seed: int = 0,
    prompt: str = NEUTRAL_PROMPT,
    reasoning: bool = True,
) -> Task:
    """One sample for each board and seat. The options are `bench`'s; `reasoning` asks for some before each move."""
    config = BenchConfig.parse({"boards": boards, "seed": seed, "prompt": prompt}, "play")
    matchups = open_games(games, opponent, starts)
    samples = [
        Sample(
            f"{name}, board {start.board}, seat {start.seat}",
            id=f"{name}-{number}",
            metadata={"game": name, "board": start.board, "seat": start.seat},
        )
        for name, (game, _) in matchups.items()
        for number, start in enumerate(
            streams.stream(GameTask(game), "test", config.seed, range(config.game_boards * game.players))
        )
    ]

    @solver
    def play_episode() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            await _play(state, GameEnv(*matchups[state.metadata["game"]]), config.prompt, reasoning)
            return state

        return solve

    metrics = _make_metrics()
    if len(matchups) > 1:  # Their scores have different ranges, so a mean over them would mean little.
        metrics = [
            grouped(each, "game", all=False, name_template=f"{{group_name}} {name}")
            for each, name in zip(metrics, ("mean", "stderr"), strict=True)
        ]
    return Task(samples, solver=play_episode(), scorer=game_score(), metrics=metrics)


async def _play(state: TaskState, environment: GameEnv, prompt: str, reasoning: bool) -> None:
    observation, info = environment.reset(seed=state.metadata["board"], options={"seat": state.metadata["seat"]})
    is_over, state.messages = False, []
    while not is_over:
        legal = info["legal_actions"]
        if legal is None or len(legal) > 1:
            action = await _ask(state, MoveDialogue(prompt, observation, legal, reasoning, _TRIES))
        else:  # The move is forced, or the opponent's first move has ended the game.
            action = "".join(legal)
        observation, score, is_over, _, info = environment.step(action)
    state.store.set("outcome", {"score": score, "ending": observation, "metrics": info["metrics"]})


async def _ask(state: TaskState, dialogue: MoveDialogue) -> str:
    """Each move is a conversation of its own, as in `bench`. The sample's messages are all of them in a row."""
    while True:
        messages: list[ChatMessage] = [_MESSAGES[each["role"]](content=each["content"]) for each in dialogue.messages]
        for _ in range(_TRIES):
            state.output = await get_model().generate(messages)
            if state.output.stop_reason in ("stop", "unknown") and state.output.completion.strip():
                break
        else:
            raise ModelError(f"The model's reply was empty, refused or cut off {_TRIES} times. That is no move.")
        if (action := dialogue.read(state.output.completion)) is not None:
            state.messages += [*messages[1 if state.messages else 0 :], state.output.message]
            return action


def _make_metrics() -> list[Any]:
    return [mean(), stderr(cluster="board")]


@scorer(metrics=_make_metrics())
def game_score() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        outcome = state.store.get("outcome")
        if outcome is None:  # Inspect scores a sample that one of its limits has stopped.
            raise ModelError("A limit stopped the game before its end, so it has no score.")
        return Score(value=outcome["score"], explanation=outcome["ending"], metadata=outcome["metrics"])

    return score
