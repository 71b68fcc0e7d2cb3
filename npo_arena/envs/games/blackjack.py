import random
import re
from collections.abc import Iterable, Mapping, Sequence

from pydantic import Field

from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.chance import Chance, drawing_from
from npo_arena.envs.scripted_play import Shortcut, prefer
from npo_arena.envs.solvers.blackjack import compute_chance_before_deal, compute_chances

_LONGEST_HAND = 20  # Moves: 19 more aces on top of two, then a last one.


class Blackjack(TextArenaGame):
    """Hit or stand against a dealer. The score is the share of hands won; a tie is not a win.

    - The seed fixes each hand's deal, the player's draws and the dealer's draws apart. In TextArena one more hit
      changes every later card.
    - Suits are not shown, as they never matter.
    - The reference is exact. It wins 43.2% of hands, and always standing wins 38.1%.
    """

    name = "Blackjack"
    engine = "Blackjack:BlackjackEnv"
    players = 1
    information = "hidden"
    score_range = (0.0, 1.0)

    num_hands: int = Field(5, ge=1, le=1000)

    @property
    def most_moves(self) -> int:
        return self.num_hands * _LONGEST_HAND

    def rules(self) -> str:
        return (
            "Blackjack. J, Q and K count 10; an ace counts 11, or 1 if 11 would take the total over 21. Every card "
            "comes from an endless deck. Hit to take a card: over 21, you lose the hand at once. When you stand, the "
            "dealer turns up a second card and draws until reaching 17 or more, soft or hard. You win if the dealer "
            "is over 21 or below your total. A two-card 21 is an ordinary 21. Your score is the share of hands that "
            "you win: a tie is worth no more than a loss.\n"
            "Write your move as [hit] or [stand]."
        )

    def position(self, env: Env, player: int) -> str:
        game = env.state.game_state
        results, own, dealer = game["results_summary"], game["player_hand"], game["dealer_hand"]
        shown = _format_hand(env, dealer) if env.state.done else f"{dealer[0][:-1]} and a hidden card"
        return (
            f"Hand {game['hand_number']} of {self.num_hands}. "
            f"Won {results['win']}, tied {results['draw']}, lost {results['lose']}.\n"
            f"Dealer: {shown}\nYou: {_format_hand(env, own)}"
        )

    def moves(self, env: Env) -> Iterable[str]:
        return "[hit]", "[stand]"

    def begin(self, env: Env, seed: int) -> None:
        super().begin(env, seed)
        env.board_seed = seed

    def step(self, env: Env, action: str) -> None:
        game = env.state.game_state
        hand = game["hand_number"]
        with _open_card_stream(env, f"hit {len(game['player_hand'])}" if action == "[hit]" else "dealer"):
            env.step(action)
        if game["hand_number"] != hand:  # TextArena has dealt it from the stream of the move that ended the last.
            with _open_card_stream(env, "deal"):
                env._deal_initial_cards()

    def redraw_secrets(self, env: Env, player: int, draws: random.Random) -> None:
        if not env.state.done:
            env.state.game_state["dealer_hand"][1] = env._draw_card()

    def metrics(self, env: Env) -> dict[str, float]:
        results = env.state.game_state["results_summary"]
        return {"hands_won": float(results["win"]), "hands_tied": float(results["draw"])}

    def compute_exact_values(self, observation: str, actions: Sequence[str]) -> Sequence[float]:
        ((hand, won, dealer_card, cards),) = re.findall(
            r"Hand (\d+).*Won (\d+).*\nDealer: (\w+).*\nYou: (.*) \(", observation
        )
        hit, stand = compute_chances(cards.split(), dealer_card)
        other_hands = int(won) + (self.num_hands - int(hand)) * compute_chance_before_deal()
        return [(other_hands + (hit if action == "[hit]" else stand)) / self.num_hands for action in actions]

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        return {"always stand": prefer("[stand]")}


def _format_hand(env: Env, cards: list[str]) -> str:
    return f"{' '.join(card[:-1] for card in cards)} (total {env._hand_score(cards)})"


def _open_card_stream(env: Env, purpose: str) -> drawing_from:
    """Draw from a stream made for this move alone. If the bridge kept it, each clone would copy one for every move."""
    cards = Chance(env.board_seed)
    cards.stream = f"hand {env.state.game_state['hand_number']} {purpose}"
    return drawing_from(cards)
