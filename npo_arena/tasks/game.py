from dataclasses import dataclass

from npo_arena.core.protocols import Identity, Play, Question
from npo_arena.core.records import Decision, Outcome, Prompts, Start
from npo_arena.core.seeds import derive_seed
from npo_arena.envs.game import Game

NEUTRAL_PROMPT = "You are playing a game. Read the rules and the position, then make your best move."
_PROMPT_NAME = "player"


@dataclass(frozen=True)
class GameTask:
    game: Game
    opponent_prompt: str = NEUTRAL_PROMPT

    @property
    def name(self) -> str:
        return self.game.name

    @property
    def identity(self) -> Identity:
        return {"version": self.game.version, "options": self.game.model_dump(mode="json")}

    @property
    def seats(self) -> int:
        return self.game.players

    @property
    def score_range(self) -> tuple[float, float]:
        return self.game.score_range

    def prompts_from(self, text: str) -> Prompts:
        return {_PROMPT_NAME: text}

    def play(self, start: Start, prompts: Prompts) -> Play:
        """Only the action reaches the game, so no player ever sees another's reasoning."""
        state, turn = self.game.new(start.board), 0
        while (player := state.player) is not None:
            if player == start.seat:
                prompt, seed = prompts[_PROMPT_NAME], derive_seed("learner", start.board, player, start.sample, turn)
            else:
                prompt, seed = self.opponent_prompt, derive_seed("opponent", start.board, player, turn)
            decision = Decision(prompt, state.observe(player), state.legal_actions(), seed)
            choice = yield Question(player == start.seat, decision)
            state.apply(choice.action)
            turn += 1
        return Outcome(state.scores()[start.seat], state.metrics(), state.observe(start.seat))
