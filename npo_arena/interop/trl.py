"""Games for TRL's GRPOTrainer, whose model plays by calling a tool. TRL itself is not imported."""

from collections.abc import Mapping
from typing import Any

from npo_arena.agents.dialogue import list_legal_moves
from npo_arena.core.extras import import_extra
from npo_arena.core.records import Starts
from npo_arena.interop.gym import GameEnv
from npo_arena.interop.matchups import open_games
from npo_arena.tasks.boards import USUAL_BOARDS, TrainingBoards
from npo_arena.tasks.game import NEUTRAL_PROMPT, GameTask

_REQUEST = "Make each of your moves by calling the tool `move`, until the game is over.\n\n"


class TrlGames:
    """Some games with their opponent: a data set of training boards, and the environments that play its rows."""

    def __init__(self, games: Any, opponent: Any = None, starts: Starts = "standard") -> None:
        """The games and the opponent are named as in `bench`, and the opponent has the same default."""
        self._games = open_games(games, opponent, starts)

    def make_dataset(self, boards: int = 1000, seed: int = 0, prompt: str = NEUTRAL_PROMPT) -> Any:
        """A row for each seat of so many boards of each game. They avoid `bench`'s test boards under this seed."""
        messages = [{"role": "system", "content": prompt}, {"role": "user", "content": _REQUEST}]
        rows = [
            {"prompt": messages, "game": name, "board": start.board, "seat": start.seat}
            for name, (game, _) in self._games.items()
            for start in TrainingBoards(GameTask(game), seed, USUAL_BOARDS).starts(
                "train", range(boards * game.players)
            )
        ]
        return import_extra("datasets", "trl").Dataset.from_list(rows)

    def make_environment(self) -> "GameEnvironment":
        """Pass this method as the `environment_factory`."""
        return GameEnvironment({name: GameEnv(*match) for name, match in self._games.items()})


class GameEnvironment:
    """One episode at a time. TRL offers the model every public method but `reset` and `get_reward` as a tool."""

    def __init__(self, environments: Mapping[str, GameEnv]) -> None:
        self._environments = environments

    def reset(self, game: str, board: int, seat: int, **_: object) -> str:
        self._environment = self._environments[game]
        self._score: float | None = None
        self._failure: Exception | None = None
        return self._show(*self._environment.reset(seed=board, options={"seat": seat}))

    def move(self, action: str) -> str:
        """Make your next move.

        Args:
            action: The move, in square brackets.

        Returns:
            The position after any reply of the opponent.
        """
        if self._score is not None or self._failure:
            return "The game is over."
        typed = str(action).strip()
        try:
            observation, score, is_over, _, info = self._environment.step(typed if "[" in typed else f"[{typed}]")
        except Exception as error:  # TRL would show it to the model, and go on to score the episode.
            self._failure = error
            raise
        self._score = score if is_over else None
        return self._show(observation, info)

    def get_reward(self) -> float:
        """The game's score. A game that the model left unfinished gets the worst."""
        if self._failure:
            raise self._failure
        return self._environment.game.score_range[0] if self._score is None else self._score

    def _show(self, observation: str, info: Mapping[str, Any]) -> str:
        if info["legal_actions"] == ():
            self._score = self._environment.step("")[1] if self._score is None else self._score
            return f"{observation}\n\nThe game is over."
        return f"{observation}\n\n{list_legal_moves(info['legal_actions'])}".rstrip()
