import random
from collections.abc import Iterable

from pydantic import Field

from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.parts.poker_table import Record

_CARDS = "JQK"
_HANDS_KEPT = 25


class KuhnPoker(TextArenaGame):
    """Poker with three cards and one bet. Whoever has more chips after the last hand wins.

    - A bet and a call each put a chip in the pot. In TextArena they are free, so that only the antes are at stake.
    - Only the last 25 hands are shown.
    """

    name = "KuhnPoker"
    engine = "KuhnPoker:KuhnPokerEnv"
    players = 2
    information = "hidden"

    max_rounds: int = Field(3, ge=1, le=1000)

    @property
    def most_moves(self) -> int:
        return 3 * self.max_rounds

    def rules(self) -> str:
        return (
            "Kuhn poker. The deck is J, Q and K, from low to high. In each hand both players put 1 chip in the pot "
            "and get one private card. The players take turns to open a hand. With no bet made, check or bet 1 chip; "
            "facing a bet, call with 1 chip or fold and give up the pot. After a call or two checks the higher card "
            "takes the pot. Chips start at 0 and may go below it. Whoever has more after the last hand wins.\n"
            "Write your move as [check], [bet], [call] or [fold]."
        )

    def position(self, env: Env, player: int) -> str:
        game, past = env.state.game_state, env.record.past(player)
        own, other = game["player_chips"][player], game["player_chips"][1 - player]
        if env.state.done:  # TextArena has taken the antes for a hand that is never played.
            return f"{past}The match is over. Chips: you {own + env.ante}, opponent {other + env.ante}."
        return (
            f"{past}Hand {game['current_round']} of {self.max_rounds}. "
            f"Chips: you {own}, opponent {other}, pot {game['pot']}.\n"
            f"Your card: {_CARDS[game['player_cards'][player]]}\nBetting: {env.record.betting(player)}"
        )

    def moves(self, env: Env) -> Iterable[str]:
        return (f"[{move}]" for move in env.state.game_state["current_legal_action_tree"])

    def begin(self, env: Env, seed: int) -> None:
        super().begin(env, seed)
        env.record, env.opening_chips = Record(_HANDS_KEPT), env.state.game_state["player_chips"][0]

    def step(self, env: Env, action: str) -> None:
        game, mover = env.state.game_state, env.state.current_player_id
        hand, cards, chips = game["current_round"], game["player_cards"], game["player_chips"]
        if action in ("[bet]", "[call]"):
            chips[mover] -= 1
            game["pot"] += 1
        env.record.add_move(mover, action)
        env.step(action)
        if game["current_round"] != hand:
            gain, env.opening_chips = chips[0] - env.opening_chips, chips[0]
            env.record.end_hand((_CARDS[cards[0]], _CARDS[cards[1]]), gain, other_seen=action != "[fold]")

    def redraw_secrets(self, env: Env, player: int, draws: random.Random) -> None:
        cards = env.state.game_state["player_cards"]
        cards[1 - player] = draws.choice([card for card in range(len(_CARDS)) if card != cards[player]])

    def metrics(self, env: Env) -> dict[str, float]:
        return {"hands_played": float(env.record.hands_played)}
