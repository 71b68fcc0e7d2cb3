"""A game as a Gymnasium environment, with the opponent inside."""

import operator
from pathlib import Path
from typing import Any

import gymnasium

from npo_arena.agents.registry import Player
from npo_arena.agents.scripted import refuse_unsuited
from npo_arena.agents.text import read_action
from npo_arena.core.errors import UsageError, unknown
from npo_arena.core.protocols import PendingDecision
from npo_arena.core.records import ILLEGAL, Choice, Outcome, Start
from npo_arena.core.seeds import SEED_LIMIT
from npo_arena.envs import registry
from npo_arena.envs.game import Game
from npo_arena.interop.opponent import Opponent
from npo_arena.interop.spaces import AnyText
from npo_arena.tasks.game import NEUTRAL_PROMPT, GameEpisode, GameTask


class GameEnv(gymnasium.Env[str, str]):
    """A Gymnasium environment for one seat of a game. It plays the opponent's moves itself."""

    metadata = {"render_modes": ["ansi"], "render_fps": 1}  # noqa: RUF012

    def __init__(
        self,
        game: str | Path | Game,
        opponent: Player = "random",
        seat: int = 0,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.game = registry.resolve(game, **options)
        self._task, self._seat, self._opponent = GameTask(self.game), self.game.checked_seat(seat), Opponent(opponent)
        refuse_unsuited([self.game], [], self._opponent.loaded)
        self.render_mode, self.observation_space = render_mode, AnyText()
        self.action_space = self._actions = AnyText()
        self._episode: GameEpisode
        self._needs_reset = True

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[str, dict[str, Any]]:
        """Start an episode on the board of this seed. Without one, the board is drawn from the last seed's stream."""
        seed = None if seed is None else operator.index(seed)
        super().reset(seed=seed)
        options = options or {}
        for key in sorted(options.keys() - {"seat"}):
            raise unknown("reset option", key, ["seat"])
        board = int(self.np_random.integers(SEED_LIMIT)) if seed is None else seed
        start = Start("test", board, self.game.checked_seat(options.get("seat", self._seat)))
        self._episode = GameEpisode(self._task, start, self._task.prompts_from(NEUTRAL_PROMPT))
        self._advance(None)
        return self._observation(), self._build_info()

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        if self._needs_reset:
            raise gymnasium.error.ResetNeeded("Call reset before step, and again when an episode has ended.")
        if not isinstance(action, str):
            raise UsageError(f"An action is text from info['legal_actions'], not {action!r}.")
        if isinstance(now := self._episode.now, PendingDecision):  # Otherwise the opponent's first move ended the game.
            self._advance(Choice(read_action(action, now.decision.legal_actions), constrained=False))
        if isinstance(now := self._episode.now, PendingDecision):
            return now.decision.observation, 0.0, False, False, self._build_info()
        self._needs_reset = True
        return now.ending, now.score, True, False, self._build_info()

    def _observation(self) -> str:
        now = self._episode.now
        return now.ending if isinstance(now, Outcome) else now.decision.observation

    def render(self) -> Any:
        return self._observation() if self.render_mode else None

    def _advance(self, choice: Choice | None) -> None:
        """Play the learner's move, if there is one, and then the opponent's."""
        episode, self._needs_reset = self._episode, True  # An error leaves the turn half taken.
        if choice:
            episode.answer(choice)
        while isinstance(now := episode.now, PendingDecision) and now.seat != episode.start.seat:
            episode.answer(self._opponent.load().act([now.decision])[0])
        self._actions.choices = () if isinstance(now, Outcome) else now.decision.known_actions
        self._needs_reset = False

    def _build_info(self) -> dict[str, Any]:
        now, start = self._episode.now, self._episode.start
        info: dict[str, Any] = {"board": start.board, "seat": start.seat}
        if isinstance(now, PendingDecision):
            return info | {"legal_actions": now.decision.legal_actions}
        reason = {"illegal_action": now.ending.splitlines()[-1]} if ILLEGAL in now.metrics else {}
        return info | {"legal_actions": (), "metrics": dict(now.metrics), **reason}
