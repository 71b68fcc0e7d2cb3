import math
from dataclasses import dataclass

from npo_arena.core.errors import GameError, IllegalAction
from npo_arena.core.protocols import Identity, PendingDecision, Play
from npo_arena.core.records import ILLEGAL, OPPONENT_ILLEGAL, Choice, Decision, Outcome, Prompts, Seat, Split, Start
from npo_arena.core.seeds import derive_seed
from npo_arena.envs.bridge import TextArenaGame
from npo_arena.envs.game import Game
from npo_arena.envs.playout import board_fingerprint

NEUTRAL_PROMPT = "You are playing a game. Read the rules and the position, then make your best move."
_PROMPT_NAME = "player"


@dataclass(frozen=True)
class GameTask:
    """A game as a task: the learner takes one seat, and the opponent the other."""

    game: Game
    opponent_prompt: str = NEUTRAL_PROMPT
    is_self_play: bool = False  # The opponent's draws then differ between the samples of a board, as it learns too.

    @property
    def name(self) -> str:
        return self.game.name

    @property
    def identity(self) -> Identity:
        source = {"source": self.game.source} if self.game.source else {}
        options = {"opening_moves": 0} | self.game.dump_plain()  # Only TextArena's games can have any.
        if isinstance(self.game, TextArenaGame) and self.game.starts == "standard":
            del options["starts"]  # As earlier releases stored it.
        return {"version": self.game.version, "options": options, **source}

    @property
    def seats(self) -> int:
        return self.game.players

    @property
    def score_range(self) -> tuple[float, float]:
        return self.game.score_range

    def pool(self, split: Split) -> None:
        return None

    def fingerprint(self, board: int) -> str:
        return board_fingerprint(self.game, board)

    def prompts_from(self, text: str) -> Prompts:
        return {_PROMPT_NAME: text}

    def play(self, start: Start, prompts: Prompts) -> Play:
        episode = GameEpisode(self, start, prompts)
        while isinstance(episode.now, PendingDecision):
            episode.answer((yield episode.now))
        return episode.now


class GameEpisode:
    """A game in play, with its pending decision or its outcome. Unlike a generator, it can be copied."""

    def __init__(self, task: GameTask, start: Start, prompts: Prompts) -> None:
        self.start, self._task, self._game, self._prompts = start, task, task.game, prompts
        self._state, self._turn = task.game.new(start.board), 0
        self._seats = [Seat(task.game, seat, derive_seed("seat", start.board)) for seat in range(task.seats)]
        self.now = self._look()

    def answer(self, choice: Choice) -> None:
        """Only the action reaches the game, so no player ever sees another's reasoning."""
        assert isinstance(self.now, PendingDecision)
        try:
            self._state.apply(choice.action)
        except IllegalAction as refusal:
            if choice.constrained:
                raise
            self.now = self._forfeit(self.now.seat, refusal)
        else:
            self._turn += 1
            self.now = self._look()

    def _look(self) -> PendingDecision | Outcome:
        return self._score() if (player := self._state.player) is None else self._ask(int(player))

    def _ask(self, player: int) -> PendingDecision:
        state, start, turn = self._state, self.start, self._turn
        if player == start.seat:
            prompt, seed = self._prompts[_PROMPT_NAME], derive_seed("learner", start.board, player, start.sample, turn)
        else:
            sample = [start.sample] if self._task.is_self_play else []
            prompt, seed = self._task.opponent_prompt, derive_seed("opponent", start.board, player, turn, *sample)
        legal = state.legal_actions()
        examples = state.known_actions() if legal is None else ()
        position = state if self._game.information == "perfect" else None
        shown = prompt, state.observe(player), legal, seed, examples, position, self._game.score_range
        return PendingDecision(player, Decision(*shown, seat=self._seats[player]))

    def _forfeit(self, player: int, refusal: IllegalAction) -> Outcome:
        seat, scores = self.start.seat, tuple(map(float, self._game.forfeit(player)))
        metrics = self._measure() | {ILLEGAL if player == seat else OPPONENT_ILLEGAL: 1.0}
        return Outcome(scores[seat], metrics, f"{self._state.observe(seat)}\nThe game is forfeited: {refusal}", scores)

    def _score(self) -> Outcome:
        name, board, seat = self._game.name, self.start.board, self.start.seat
        scores, (worst, best) = tuple(map(float, self._state.scores())), self._game.score_range
        if not worst <= (score := scores[seat]) <= best:  # Intervals rest on the range. NaN is outside it too.
            raise GameError(f"{name} scored {score} on board {board}, outside its range of {worst:g} to {best:g}.")
        if not all(map(math.isfinite, (metrics := self._measure()).values())):
            raise GameError(f"{name} gave a metric that is not finite on board {board}: {metrics}.")
        return Outcome(score, metrics, self._state.observe(seat), scores)

    def _measure(self) -> dict[str, float]:
        return {name: float(value) for name, value in self._state.metrics().items()}
