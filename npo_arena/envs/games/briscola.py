import random
from collections.abc import Iterable

from npo_arena.envs.bridge import Env, higher_wins
from npo_arena.envs.parts.card_piles import SUIT_KEY, shuffle_between
from npo_arena.envs.parts.trick_taking import TrickGame, chosen, hand, sort_hands, table


class Briscola(TrickGame):
    """Take tricks with three cards in hand. Whoever takes more of the 120 card points wins.

    - It is for two players. TextArena seats up to four.
    - The winner of a trick draws first. In TextArena its leader does, which changes who gets the face-up trump.
    - 60 points each is a draw. TextArena gives it to the first player.
    - Hands are sorted, and suits are letters.
    """

    name = "Briscola"
    engine = "Briscola:BriscolaEnv"

    @property
    def most_moves(self) -> int:
        return 40

    def rules(self) -> str:
        return (
            "Briscola, for two players with 40 cards. The ranks from high to low, with their points, are A (11), "
            f"3 (10), K (4), Q (3), J (2), then 7, 6, 5, 4, 2 (none). {SUIT_KEY} Each player holds three cards. "
            "One leads a card and the other answers with any card: there is no need to follow suit. The higher trump "
            "takes the trick; without a trump, the higher card of the suit led. The winner scores both cards, draws "
            "first while the stock lasts, and leads next. The last card of the stock lies face up and sets trumps. "
            "After 20 tricks, more points win; 60 each is a draw.\n"
            "Write your move as [play n], where n is the card's number in your hand."
        )

    def position(self, env: Env, player: int) -> str:
        game = env.state.game_state
        trump, points = game["trump_card"], game["points_won"]
        if game["deck"]:
            stock = f"{len(game['deck'])} cards, the last of them {trump.name}"
        else:
            stock = f"empty; your opponent holds {trump.name}" if trump in hand(env, 1 - player) else "empty"
        return (
            f"Trumps: {trump.suit}. Stock: {stock}.\n"
            f"Points: you {points[player]}, opponent {points[1 - player]}.\n{table(env, player)}"
        )

    def moves(self, env: Env) -> Iterable[str]:
        return ("[play 1]", "[play 2]", "[play 3]")[: len(hand(env, env.state.current_player_id))]

    def step(self, env: Env, action: str) -> None:
        game = env.state.game_state
        if game["current_trick"]:  # TextArena deals from the leader, whom it names only after the deal.
            trick = [*game["current_trick"], (env.state.current_player_id, chosen(env, action))]
            game["trick_leader"], _ = env._determine_trick_winner(trick, game["trump_suit"])
        super().step(env, action)
        if env.state.done:
            higher_wins(env, game["points_won"][0], game["points_won"][1])

    def redraw_secrets(self, env: Env, player: int, draws: random.Random) -> None:
        game = env.state.game_state
        piles = game["deck"], hand(env, 1 - player)
        places = [(pile, at) for pile in piles for at, card in enumerate(pile) if card != game["trump_card"]]
        shuffle_between(places, draws)
        sort_hands(env)

    def metrics(self, env: Env) -> dict[str, float]:
        return {f"points_{seat}": float(points) for seat, points in env.state.game_state["points_won"].items()}
