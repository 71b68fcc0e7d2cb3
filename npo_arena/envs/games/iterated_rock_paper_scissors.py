from collections.abc import Sequence

from pydantic import Field

from npo_arena.envs.bridge import Env
from npo_arena.envs.parts.sealed_moves import SealedMoves, match_position


class IteratedRockPaperScissors(SealedMoves):
    """Several rounds of rock, paper, scissors. Whoever takes more rounds wins.

    - Both moves of each past round are shown. TextArena tells only who won it.
    """

    name = "IteratedRockPaperScissors"
    engine = "IteratedRockPaperScissors:IteratedRockPaperScissorsEnv"

    num_rounds: int = Field(9, ge=1, le=50)

    @property
    def most_moves(self) -> int:
        return 2 * self.num_rounds

    def rules(self) -> str:
        return (
            "Rock, Paper, Scissors. Each round both players choose without seeing the other's choice. Rock beats "
            "scissors, scissors beat paper, and paper beats rock; with equal choices no one takes the round. "
            f"Whoever has taken more rounds after round {self.num_rounds} wins.\n"
            "Write your move as [rock], [paper] or [scissors]."
        )

    def position(self, env: Env, player: int) -> str:
        return match_position(env, player, env.state.game_state["points"], self.num_rounds)

    def choices(self, env: Env, player: int) -> Sequence[str]:
        return "[rock]", "[paper]", "[scissors]"
