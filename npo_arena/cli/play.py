"""One game in the terminal."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from npo_arena.agents.registry import load_agents
from npo_arena.agents.scripted import refuse_unsuited
from npo_arena.agents.spec import LoadingRule
from npo_arena.core.protocols import Agent, Identity
from npo_arena.core.records import Choice, Decision, Start
from npo_arena.core.text import printable, printable_lines
from npo_arena.core.values import drop_none
from npo_arena.envs import registry
from npo_arena.rollout.episode import play_alone, seat_agents
from npo_arena.tasks.game import NEUTRAL_PROMPT, GameTask


@dataclass(frozen=True)
class _Shown:
    """Prints an agent's turns, unless they could give its secrets away to a person who plays against it."""

    agent: Agent
    view: bool
    move: bool

    @property
    def name(self) -> str:
        return self.agent.name

    @property
    def identity(self) -> Identity:
        return self.agent.identity

    def act(self, decisions: Sequence[Decision]) -> list[Choice]:
        if self.view:
            print(f"\n{printable_lines(decisions[0].observation)}")
        (choice,) = self.agent.act(decisions)
        if self.view and choice.reasoning:
            print(printable_lines(f"{self.name} reasons: {choice.reasoning}"))
        if self.move:
            print(printable(f"{self.name} plays {choice.action}"), flush=True)
        return [choice]


def play(name: str, agent: str, opponent: str, seat: int, seed: int, think: int | None, precision: Any) -> None:
    game = registry.make(name)
    players = load_agents([agent, opponent], drop_none({"think": think}), LoadingRule(precision))[: game.players]
    refuse_unsuited([game], players)
    watching = all(player.name != "human" for player in players)
    shown = [_Shown(player, watching, watching or game.information != "hidden") for player in players]
    task, start = GameTask(game), Start("test", seed, game.checked_seat(seat))
    episode = play_alone(seat_agents(task, start, task.prompts_from(NEUTRAL_PROMPT), shown[0], shown[-1]))
    print(printable_lines(f"\n{episode.outcome.ending}\n\n{players[0].name} scores {episode.score:g}."))
