import random
from collections.abc import Iterable

from npo_arena.envs.bridge import Env
from npo_arena.envs.parts.card_piles import SUIT_KEY, SUITS, names
from npo_arena.envs.parts.trick_taking import TrickGame, chosen, hand, sort_hands, table

_SWEEPS = 3  # Of a redraw over the opponent's hand, as a swap can be refused.


class GermanWhist(TrickGame):
    """Play for the face-up card, then play out the hands. Whoever takes more of all 26 tricks wins.

    - The observation recalls what play has revealed: the cards played, the face-up cards won, and the suits in
      which the opponent has run short.
    - Hands are sorted, and suits are letters.
    """

    name = "GermanWhist"
    engine = "GermanWhist:GermanWhistEnv"

    @property
    def most_moves(self) -> int:
        return 52

    def rules(self) -> str:
        return (
            f"German Whist, for two players with 52 cards, from A (high), K, Q, J, 10 down to 2. {SUIT_KEY} "
            "Each player holds 13 cards. One leads a card and the other must follow suit if able. The higher trump "
            "takes the trick; without a trump, the higher card of the suit led. The winner leads next. While the "
            "stock lasts, its top card lies face up: the winner of the trick takes it, and the loser takes the next "
            "card in secret. All 26 tricks count: more tricks win, and 13 each is a draw.\n"
            "Write your move as [play n], where n is the card's number in your hand."
        )

    def position(self, env: Env, player: int) -> str:
        game, other = env.state.game_state, 1 - player
        stock = f"{len(game['deck'])} cards, with {game['next_card'].name} face up" if game["deck"] else "empty"
        shown = [[card for card in hand(env, seat) if card.name in env.won_face_up] for seat in (0, 1)]
        unknown, most = len(hand(env, other)) - len(shown[other]), env.most_unknown[other]
        limits = ", ".join(f"{most[suit]} of suit {suit}" for suit in SUITS if most.get(suit, unknown) < unknown)
        return (
            f"Trumps: {game['trump_card'].suit}. Stock: {stock}.\n"
            f"Tricks: you {game['tricks_won'][player]}, opponent {game['tricks_won'][other]}.\n"
            f"Won face up and still held by you: {names(shown[player])}\n"
            f"Won face up and still held by your opponent: {names(shown[other])}\n"
            f"Other cards held by your opponent: {unknown}{limits and f', with at most {limits}'}.\n"
            f"{table(env, player)}"
        )

    def moves(self, env: Env) -> Iterable[str]:
        mover = env.state.current_player_id
        return [f"[play {n}]" for n, card in enumerate(hand(env, mover), start=1) if env._is_valid_play(mover, card)]

    def begin(self, env: Env, seed: int) -> None:
        super().begin(env, seed)
        env.won_face_up = set()
        env.most_unknown = [{}, {}]  # For each suit that a player once lacked: how many it can hold unseen.
        env.ruled_out = {}  # For each card: the suits that its holder has failed to follow while holding it.

    def step(self, env: Env, action: str) -> None:
        game, mover, card = env.state.game_state, env.state.current_player_id, chosen(env, action)
        led = game["current_trick"][0][1].suit if game["current_trick"] else None
        prize = game["next_card"]
        if card.suit in env.most_unknown[mover] and card.name not in env.won_face_up:
            env.most_unknown[mover][card.suit] -= 1
        if led and led != card.suit:
            env.most_unknown[mover][led] = 0
            for held in hand(env, mover):
                env.ruled_out[held.name] = env.ruled_out.get(held.name, "") + led
        super().step(env, action)
        if led and prize:
            env.won_face_up.add(prize.name)
            loser = 1 - game["trick_leader"]
            env.most_unknown[loser] = {suit: most + 1 for suit, most in env.most_unknown[loser].items()}

    def redraw_secrets(self, env: Env, player: int, draws: random.Random) -> None:
        """Swap cards between the opponent and the stock, where each failure to follow suit stays lawful."""
        stock, held = env.state.game_state["deck"], hand(env, 1 - player)
        if not stock:
            return
        for at in [*range(len(held))] * _SWEEPS:
            depth = draws.randrange(len(stock) - 1)
            old, new = held[at], stock[depth]
            if old.name not in env.won_face_up and new.suit not in env.ruled_out.get(old.name, ""):
                held[at], stock[depth] = new, old
                env.ruled_out[new.name] = env.ruled_out.pop(old.name, "")
        stock[:-1] = draws.sample(stock[:-1], len(stock) - 1)
        sort_hands(env)

    def metrics(self, env: Env) -> dict[str, float]:
        return {f"tricks_{seat}": float(tricks) for seat, tricks in env.state.game_state["tricks_won"].items()}
