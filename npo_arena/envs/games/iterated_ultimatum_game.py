from collections.abc import Iterable
from functools import cache

from pydantic import Field

from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.openings import Opening


class IteratedUltimatumGame(TextArenaGame):
    """Offer a share of a sum, or answer the offer. The richer player wins, however little either earns, so the
    score does not measure cooperation, and either player can be sure of a draw at least.

    - A move carries no chat.
    - `max_turns` must be even, as a round takes two turns. TextArena rounds it down.
    """

    name = "IteratedUltimatumGame"
    engine = "IteratedUltimatumGame:IteratedUltimatumGameEnv"
    players = 2
    information = "perfect"
    opening = Opening(lengths=(4,), lookahead=0)

    pool: int = Field(50, ge=1, le=1000)
    max_turns: int = Field(10, ge=2, le=100, multiple_of=2)
    alternate_roles: bool = False

    @property
    def most_moves(self) -> int:
        return self.max_turns

    def rules(self) -> str:
        roles = "The players swap roles after each round." if self.alternate_roles else "The roles never change."
        return (
            f"Ultimatum Game. Each round the proposer offers the responder a whole sum from $0 to ${self.pool}. If "
            f"the responder accepts, it gets that sum and the proposer gets the rest of the ${self.pool}. If it "
            f"rejects, both get nothing. {roles} Whoever has more money after round {self.max_turns // 2} wins, "
            "by whatever margin; equal totals are a draw.\n"
            "Write your move as [Offer: $X] when you propose, and as [Accept] or [Reject] when you respond."
        )

    def position(self, env: Env, player: int) -> str:
        game = env.state.game_state
        totals, past = game["player_totals"], game["round_history"]
        lines = [
            f"Round {each['round']}: {'you' if each['proposer'] == player else 'opponent'} offered "
            f"${each['offer']}, {each['decision'].lower()}ed"
            for each in past
        ]
        left = self.max_turns // 2 - len(past)
        lines.append(f"Money: you ${totals[player]}, opponent ${totals[1 - player]}. Rounds left: {left}.")
        if not env.state.done:
            role = "proposer" if game["current_proposer_id"] == player else "responder"
            offer = f" The offer is ${game['current_offer']}." if game["phase"] == "responding" else ""
            lines.append(f"You are the {role}.{offer}")
        return "\n".join(lines)

    def moves(self, env: Env) -> Iterable[str]:
        return _list_offers(self.pool) if env.state.game_state["phase"] == "offering" else ("[Accept]", "[Reject]")

    def metrics(self, env: Env) -> dict[str, float]:
        accepted = sum(each["decision"] == "Accept" for each in env.state.game_state["round_history"])
        return {"offers_accepted": float(accepted)}

    def is_level(self, env: Env) -> bool:
        totals = env.state.game_state["player_totals"]
        return bool(totals[0] == totals[1])


@cache
def _list_offers(pool: int) -> tuple[str, ...]:
    return tuple(f"[Offer: ${offer}]" for offer in range(pool + 1))
