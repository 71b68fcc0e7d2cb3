import random
from collections.abc import Iterable

from pydantic import Field

from npo_arena.envs.bridge import Env, TextArenaGame

_FACES = 6


class LiarsDice(TextArenaGame):
    """Bid on hidden dice or call the bluff. The last player with dice wins.

    - It is for two players. TextArena seats up to 15.
    - A bid names at least one die and at most all the dice in play. In TextArena bids can rise without end.
    - The rules say that neither quantity nor face may fall. TextArena enforces this, but its prompt says otherwise.
    """

    name = "LiarsDice"
    engine = "LiarsDice:LiarsDiceEnv"
    players = 2
    information = "hidden"

    num_dice: int = Field(5, ge=1, le=20)

    @property
    def most_moves(self) -> int:
        """A round's longest line raises one number by one at a time, then calls."""
        return sum(dice + _FACES for dice in range(2, 2 * self.num_dice + 1))

    def rules(self) -> str:
        return (
            f"Liar's Dice. Two players start with {self.num_dice} dice each and roll them in secret every round. "
            "A bid claims that at least some quantity of all the dice in play show some face, 1 to 6; no face is "
            "wild. The quantity is from 1 to the number of dice in play. In turn, either bid or call the last bid. "
            "A new bid must raise the quantity, the face or both, and may lower neither. After a call, the caller "
            "loses a die if the bid was true, and the bidder if it was false; the bidder then opens the next round. "
            "Whoever has no dice left loses.\n"
            "Write your move as [Bid: quantity, face], such as [Bid: 2, 4], or as [Call]."
        )

    def position(self, env: Env, player: int) -> str:
        game = env.state.game_state
        own, other = game["remaining_dice"][player], game["remaining_dice"][1 - player]
        counts = f"Dice left: you {own}, opponent {other}."
        if env.state.done:
            return counts
        dice = " ".join(map(str, sorted(game["dice_rolls"][player])))
        bids = "; ".join(f"{'you' if bidder == player else 'opponent'} {bid}" for bidder, bid in env.bids)
        return f"{counts}\nYour dice: {dice}\nBids this round, latest last: {bids or 'none'}"

    def moves(self, env: Env) -> Iterable[str]:
        game = env.state.game_state
        last = game["current_bid"]["quantity"], game["current_bid"]["face_value"]
        quantities = range(max(last[0], 1), sum(game["remaining_dice"].values()) + 1)
        faces = range(max(last[1], 1), _FACES + 1)
        bids = [f"[Bid: {quantity}, {face}]" for quantity in quantities for face in faces if (quantity, face) != last]
        return [*bids, "[Call]"] if env.bids else bids

    def begin(self, env: Env, seed: int) -> None:
        super().begin(env, seed)
        env.bids = []

    def step(self, env: Env, action: str) -> None:
        """Rolls stay paired on one stream: a round rolls the same number of dice, whoever lost the rounds before."""
        env.bids = [] if action == "[Call]" else [*env.bids, (env.state.current_player_id, action)]
        env.step(action)

    def redraw_secrets(self, env: Env, player: int, draws: random.Random) -> None:
        rolls = env.state.game_state["dice_rolls"]
        rolls[1 - player] = [draws.randint(1, _FACES) for _ in rolls[1 - player]]

    def metrics(self, env: Env) -> dict[str, float]:
        return {f"dice_left_{seat}": float(dice) for seat, dice in env.state.game_state["remaining_dice"].items()}
