from collections.abc import Sequence

from pydantic import Field

from npo_arena.envs.bridge import Env
from npo_arena.envs.parts.sealed_moves import SealedMoves, match_position


class IteratedMatchingPennies(SealedMoves):
    """One player wants the two coins to match, the other to differ. Whoever takes more rounds wins."""

    name = "IteratedMatchingPennies"
    engine = "IteratedMatchingPennies:IteratedMatchingPenniesEnv"

    num_rounds: int = Field(10, ge=1, le=50)

    @property
    def most_moves(self) -> int:
        return 2 * self.num_rounds

    def rules(self) -> str:
        return (
            "Matching Pennies. Each round both players choose heads or tails without seeing the other's choice. "
            "The matcher takes the round if the choices are the same, and the mismatcher if they differ. "
            f"Whoever has taken more rounds after round {self.num_rounds} wins.\n"
            "Write your move as [heads] or [tails]."
        )

    def position(self, env: Env, player: int) -> str:
        match = match_position(env, player, env.state.game_state["points"], self.num_rounds)
        return f"You are the {'mismatcher' if player else 'matcher'}.\n{match}"

    def choices(self, env: Env, player: int) -> Sequence[str]:
        return "[heads]", "[tails]"
