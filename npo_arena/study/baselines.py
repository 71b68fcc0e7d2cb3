"""The baselines of each game: `random`, `blind` and `reference`, on the test's boards against the same opponent."""

import json
from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from functools import cache
from itertools import batched, starmap
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from platformdirs import user_cache_path

from npo_arena.agents.blind import BlindAgent
from npo_arena.agents.random import RandomAgent
from npo_arena.agents.reference import ReferenceAgent, choose_default_opponent
from npo_arena.core.files import replace_text
from npo_arena.core.protocols import Agent
from npo_arena.core.records import Episode, Outcome, Split, Start
from npo_arena.core.seeds import digest, fingerprint
from npo_arena.envs.game import Game
from npo_arena.rollout.episode import play_alone, seat_agents
from npo_arena.store.events import SHORTCUT
from npo_arena.store.log import Log
from npo_arena.store.run_store import RunStore
from npo_arena.study.config import BenchConfig
from npo_arena.tasks import boards
from npo_arena.tasks.game import NEUTRAL_PROMPT, GameTask

_EPISODES_IN_TRANSACTION = 50


class Played(NamedTuple):
    """A baseline's episode, with the name of the policy if `blind` played it."""

    episode: Episode
    shortcut: str


def make_baselines(game: Game, opponent: Agent | None = None) -> dict[str, Agent]:
    agents: list[Agent] = [RandomAgent(), BlindAgent(opponent), *([ReferenceAgent()] if game.has_reference else [])]
    return {agent.name: agent for agent in agents}


def describe_shortcut(game: Game, seat: int, agent: Agent) -> str:
    """What `blind` plays. Empty for any other agent."""
    return agent.find_policy(game, seat).name if isinstance(agent, BlindAgent) else ""


def record_shortcut(log: Log, seat: int, name: str) -> None:
    if name:
        log.record(SHORTCUT, {"name": name}, seat)


def play_baseline(task: GameTask, agent: Agent, opponent: Agent, starts: Iterable[Start]) -> Generator[Played]:
    """Against a scripted opponent. Of a built-in game only the results are kept, and those are cached.

    A user's game may read files that change, so it is never cached, and keeps its moves to be checked by.
    """
    file = _name_cache_file(task, agent, opponent) if task.game.is_built_in else None
    cached, is_changed, prompts = _read_cache(file) if file else {}, False, task.prompts_from(NEUTRAL_PROMPT)
    try:
        for start in starts:
            if not (played := cached.get(start)):
                episode = play_alone(seat_agents(task, start, prompts, agent, opponent))
                played = Played(episode, describe_shortcut(task.game, start.seat, agent))
                if file:
                    played, is_changed = cached.setdefault(start, _decode(*_encode(played))), True
            yield played
    finally:  # Also what was played before an interruption.
        if file and is_changed:
            with suppress(OSError):  # A home that cannot be written costs only time.
                file.parent.mkdir(parents=True, exist_ok=True)
                replace_text(file, json.dumps(list(map(_encode, cached.values()))))


def measure_default_baselines(game: Game) -> dict[str, float]:
    """Their mean scores at `bench`'s defaults."""
    task, opponent, config = GameTask(game), choose_default_opponent(game), BenchConfig()
    starts = boards.starts(task, "test", config.seed, range(config.game_boards * task.seats))
    return {
        name: fmean(played.episode.score for played in play_baseline(task, agent, opponent, starts))
        for name, agent in make_baselines(game).items()
    }


def store_baseline(store: RunStore, log: Log, task: GameTask, agent: Agent, opponent: Agent) -> None:
    """Add the episodes that the log lacks."""
    starts = boards.stream_scored(task, store.manifest.split, store.manifest.seed, store.test_size(task.name))
    stored = log.starts(is_test=True)
    missing = {number: start for number, start in enumerate(starts) if number not in stored}
    with closing(play_baseline(task, agent, opponent, missing.values())) as episodes:
        for step in batched(zip(missing, episodes, strict=True), _EPISODES_IN_TRANSACTION):
            with store.connection.transaction():
                for number, (episode, shortcut) in step:
                    seat = episode.start.seat
                    log.add(
                        number,
                        episode,
                        [(agent if each == seat else opponent).name for each in range(task.seats)],
                        is_test=True,
                    )
                    record_shortcut(log, seat, shortcut)


def _name_cache_file(task: GameTask, agent: Agent, opponent: Agent) -> Path:
    players = [agent.identity, opponent.identity][: task.seats]
    key = fingerprint(_hash_package(), task.identity, players, task.fingerprint(0))  # A board shows another word list.
    return user_cache_path("npo_arena") / "baselines" / f"{task.name}-{agent.name}-{key[:24]}.json"


@cache
def _hash_package() -> str:
    """Not its version number, which a checkout keeps while its players change."""
    return digest(path.read_text("utf-8") for path in sorted(Path(__file__).parents[1].rglob("*.py")))


def _read_cache(file: Path) -> dict[Start, Played]:
    with suppress(OSError, ValueError, TypeError, LookupError):  # What cannot be read is played again.
        return {each.episode.start: each for each in starmap(_decode, json.loads(file.read_bytes()))}
    return {}


def _encode(played: Played) -> list[Any]:
    episode, shortcut = played
    start, outcome = episode.start, episode.outcome
    return [
        start.split,
        start.board,
        start.seat,
        outcome.scores,
        outcome.metrics,
        list(episode.regrets.items()),
        shortcut,
    ]


def _decode(split: Split, board: int, seat: int, scores: Any, metrics: Any, regrets: Any, shortcut: str) -> Played:
    outcome = Outcome(scores[seat], metrics, "", tuple(scores))
    return Played(Episode(Start(split, board, seat), {}, (), outcome, dict(regrets)), shortcut)
