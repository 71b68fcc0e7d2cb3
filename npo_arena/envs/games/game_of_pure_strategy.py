import random
import re
from collections.abc import Iterable, Sequence

from npo_arena.envs.bridge import Env
from npo_arena.envs.parts.sealed_moves import SealedMoves, history, tally
from npo_arena.envs.solvers.game_of_pure_strategy import Round, compute_strategy

_FACES = dict(enumerate(["A", *map(str, range(2, 11)), "J", "Q", "K"], start=1))
_CARDS = {face: card for card, face in _FACES.items()}


class GameOfPureStrategy(SealedMoves):
    """Goofspiel: bid your 13 cards, unseen, for 13 prizes. The higher total of prizes wins.

    - The reference mixes its bids by an estimate of the final score, and exploits habits that it sees. It is not exact.
    """

    name = "GameOfPureStrategy"
    engine = "GameOfPureStrategy:GameOfPureStrategyEnv"

    @property
    def most_moves(self) -> int:
        return 2 * len(_FACES)

    def rules(self) -> str:
        return (
            "Game of Pure Strategy. Each player has the cards A, 2 to 10, J, Q and K, where A is 1, J 11, Q 12 and "
            "K 13. Prizes worth 1 to 13 come up one a round in random order. Both players bid one card without "
            "seeing the other's bid, and both cards are spent. The higher card takes the prize and the pot. With "
            "equal cards the prize joins the pot; a pot left after the last round goes to no one. "
            "The higher total after 13 rounds wins.\n"
            "Write your move as one of your cards in brackets, such as [A], [7] or [Q]."
        )

    def position(self, env: Env, player: int) -> str:
        game = env.state.game_state
        lines = [*history(env, player), tally("Points", game["player_scores"], player)]
        if not env.state.done:
            later = sorted(game["prize_deck"][game["round"] :])
            lines += [
                f"Your cards: {_format_cards(game['player_hands'][player])}",
                f"Opponent's cards: {_format_cards(game['player_hands'][1 - player])}",
                f"Later prizes, in unknown order: {' '.join(map(str, later)) or 'none'}",
                f"Prize now: {game['current_prize']}. Pot: {game['carry_pot']}.",
            ]
        return "\n".join(lines)

    def choices(self, env: Env, player: int) -> Sequence[str]:
        return [f"[{_FACES[card]}]" for card in env.state.game_state["player_hands"][player]]

    def heading(self, env: Env) -> str:
        return f"Prize {env.state.game_state['current_prize']}"

    def redraw_secrets(self, env: Env, player: int, draws: random.Random) -> None:
        super().redraw_secrets(env, player, draws)
        deck, seen = env.state.game_state["prize_deck"], env.state.game_state["round"]
        deck[seen:] = draws.sample(deck[seen:], len(deck[seen:]))

    def find_reference_actions(self, observation: str, actions: Sequence[str], draws: random.Random) -> Sequence[str]:
        *_, points, own, other, later, stakes = observation.splitlines()
        (own_points, other_points), (prize, pot) = _read_numbers(points), _read_numbers(stakes)
        now = Round(_read_cards(own), _read_cards(other), prize, _read_numbers(later), pot, own_points - other_points)
        past = re.findall(r"Prize (\d+): you \w+, opponent (\w+)", observation)
        return draws.choices(actions, compute_strategy(now, [(int(prize), _CARDS[bid]) for prize, bid in past]))


def _read_numbers(line: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", line)))


def _read_cards(line: str) -> list[int]:
    return [_CARDS[face] for face in line.partition(":")[2].split()]


def _format_cards(cards: Iterable[int]) -> str:
    return " ".join([_FACES[card] for card in cards])
