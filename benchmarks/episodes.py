"""`bench` beside TextArena's `-train` loop on a peer. The model is asked, then the moves are replayed."""

import tempfile
import time
from collections.abc import Sequence
from statistics import geometric_mean
from typing import Any

import peers
import textarena

import npo_arena as arena
from npo_arena.agents.random import RandomAgent
from npo_arena.tasks.game import NEUTRAL_PROMPT

_BOARDS = {"TicTacToe": 12, "Nim": 12, "ConnectFour": 3}  # Games whose moves mean the same on both sides.


class AskedThenRandom:
    name = "model"

    def __init__(self, agent: Any) -> None:
        self._agent, self.identity, self.seconds = agent, agent.identity, 0.0

    def act(self, decisions: Sequence[arena.Decision]) -> list[arena.Choice]:
        began = time.perf_counter()
        self._agent.act(decisions)
        self.seconds += time.perf_counter() - began
        return RandomAgent().act(decisions)


def compare(agent: Any, sides: dict[str, Any]) -> None:
    print(
        f"\n| Game | Episodes | Here, an hour | Outside the model | {' | '.join(sides)} |\n{'|---' * (4 + len(sides))}|"
    )
    least = []
    for game, boards in _BOARDS.items():
        arena.make(game).new(0)
        agent.model.engine.invalidate_cache()
        with tempfile.TemporaryDirectory() as folder:
            bench, player, began = arena.bench, AskedThenRandom(agent), time.perf_counter()
            bench(game, [player], boards=boards, opponent="random", baselines=False, out=folder, progress=False)
            ours, played = time.perf_counter() - began, list(arena.episodes(folder))
        ratios = [_replay(game, played, side) / ours for side in sides.values()]
        least.append(min(ratios))
        cells = [
            f"{3600 * len(played) / ours:,.0f}",
            f"{1 - player.seconds / ours:.1%}",
            *(f"{r:.1f}x" for r in ratios),
        ]
        print(f"| {game} | {len(played)} | {' | '.join(cells)} |", flush=True)
    print(f"Against the fastest peer: geometric mean {geometric_mean(least):.2f}, least {min(least):.2f}")


def _replay(game: str, played: list[dict[str, Any]], side: Any) -> float:
    """The peer is handed each legal set for nothing, and all live episodes as one batch."""
    scripts = [_script(game, episode) for episode in played]
    began, live = time.perf_counter(), []
    for episode, script in zip(played, scripts, strict=True):
        env = textarena.make(f"{game}-v0-train")
        env.reset(num_players=2, seed=episode["board"])
        live.append((env, episode["seat"], script))
    while live:
        batch = []
        for env, seat, script in live:
            while script:
                (player, observation), (legal, action) = env.get_observation(), script.pop(0)
                if env.step(action)[0] == bool(script):
                    raise SystemExit(f"TextArena's {game} did not follow the moves.")
                if player == seat:
                    batch += [arena.Decision(NEUTRAL_PROMPT, observation, legal, 0)] if len(legal) > 1 else []
                    break
        if batch:
            side.act_in_any_slot(batch) if isinstance(side, peers.LlamaServer) else side.act(batch, 0)
        live = [each for each in live if each[2]]
    seconds = time.perf_counter() - began
    peers.settle(side)
    return seconds


def _script(game: str, episode: dict[str, Any]) -> list[tuple[tuple[str, ...], str]]:
    state, script = arena.make(game).new(episode["board"]), []
    for action in episode["actions"]:
        script.append((state.legal_actions(), action))
        state.apply(action)
    return script
