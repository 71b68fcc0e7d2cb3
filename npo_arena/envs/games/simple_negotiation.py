import random
import re
from collections.abc import Iterable
from itertools import permutations

from pydantic import Field

from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.parts.written_moves import inside, whole_number

type _Bundle = dict[str, int]

_VALUES = {"Wheat": (5, 6), "Wood": (8, 12), "Sheep": (12, 18), "Brick": (20, 30), "Ore": (32, 40)}
_FEWEST_DEALT, _MOST_DEALT = 5, 25
_MOST_HELD = 2 * _MOST_DEALT
_MOVES_SHOWN = 10
_ITEM = re.compile(r"([0-9]+) ?([a-z]+)")
_FORMAT = "[Offer: 2 Wheat, 1 Ore -> 3 Sheep] (what you give -> what you get), [Accept] or [Deny]"
_SMALL_OFFERS = [
    (given, count, f"[Offer: {count} {given} -> {asked_count} {asked}]")
    for given, asked in permutations(_VALUES, 2)
    for count, asked_count in ((1, 1), (1, 3), (3, 1))
]


class SimpleNegotiation(TextArenaGame):
    """Trade resources that the players value differently. Whoever gains more by its own values wins.

    - There is no talk, and a turn is one move: it cannot both accept an offer and make one.
    - An offer that is not accepted at once lapses. In TextArena it stays open, even to the player who made it.
    - Accepting when there is no offer is illegal, and so is asking for more of a resource than there can be.
    - There are `max_turns` turns. TextArena allows one more.
    - The rules give the ranges from which holdings and values are drawn.
    """

    name = "SimpleNegotiation"
    engine = "SimpleNegotiation:SimpleNegotiationEnv"
    players = 2
    information = "hidden"
    free_text = True

    max_turns: int = Field(10, ge=2, le=100)

    @property
    def most_moves(self) -> int:
        return self.max_turns

    def rules(self) -> str:
        ranges = ", ".join(f"{name} {low}-{high}" for name, (low, high) in _VALUES.items())
        return (
            f"Negotiation. Two players trade resources. Each starts with {_FEWEST_DEALT} to {_MOST_DEALT} of each "
            f"resource and has its own value for a unit of it ({ranges}). Neither sees the other's holdings or values. "
            "On your turn, make an offer, accept the offer just made to you, or deny, which also serves to pass. "
            "An offer that is not accepted at once lapses. You can give only what you hold. Each side of an offer "
            f"names at least one resource, with 1 to {_MOST_HELD} of each. When the turns run out, the player whose "
            "holdings have gained more, by its own values, wins; equal gains draw.\n"
            f"Write your move as {_FORMAT}."
        )

    def position(self, env: Env, player: int) -> str:
        game = env.state.game_state
        held, values = game["player_resources"][player], game["player_values"][player]
        lines = [f"{name}: you hold {held[name]}, worth {values[name]} each to you" for name in _VALUES]
        lines.append(f"Your gain so far: {game['inventory_value'][player]['change']}")
        net = [f"{held[name] - dealt:+} {name}" for name, dealt in env.dealt[player].items() if held[name] != dealt]
        lines.append(f"Your trades in all: {', '.join(net) or 'no change'}")
        if env.latest_moves:
            lines.append("Latest moves:")
            lines += [f"{'You' if mover == player else 'Opponent'}: {move}" for mover, move in env.latest_moves]
        if (offer := game["current_offer"]) and offer["to_player"] == player and not env.state.done:
            gets, gives = _format_bundle(offer["offered_resources"]), _format_bundle(offer["requested_resources"])
            lines.append(f"If you accept, you get {gets} and give {gives}.")
        lines.append(f"Turns left, for both players together: {self.max_turns - env.state.turn}")
        return "\n".join(lines)

    def moves(self, env: Env) -> Iterable[str]:
        held = _movers_holdings(env)
        answers = ["[Deny]"] if _why_not_accept(env) else ["[Accept]", "[Deny]"]
        return answers + [offer for given, count, offer in _SMALL_OFFERS if held[given] >= count]

    def refusal(self, env: Env, action: str) -> str | None:
        text = inside(action)
        if text == "deny":
            return None
        if text == "accept":
            return _why_not_accept(env)
        if not (offer := _parse_offer(text)):
            return f"Write {_FORMAT}. The resources are {', '.join(_VALUES)}."
        if not all(1 <= count <= _MOST_HELD for side in offer for count in side.values()):
            return f"Each amount must be from 1 to {_MOST_HELD}."
        return _describe_shortage(env, offer[0])

    def begin(self, env: Env, seed: int) -> None:
        super().begin(env, seed)
        env.dealt = [dict(env.state.game_state["player_resources"][player]) for player in (0, 1)]
        env.dealt_at_least = [dict.fromkeys(_VALUES, _FEWEST_DEALT) for _ in (0, 1)]  # As far as the other can tell.
        env.latest_moves = []

    def step(self, env: Env, action: str) -> None:
        game, mover, text = env.state.game_state, env.state.current_player_id, inside(action)
        if text == "accept":
            action, given = "[Accept]", game["current_offer"]["requested_resources"]
        else:
            game["current_offer"] = None
            action, given = "[Deny]", {}
            if offer := _parse_offer(text):
                action, given = f"[Offer: {_format_bundle(offer[0])} -> {_format_bundle(offer[1])}]", offer[0]
        held, at_least = _movers_holdings(env), env.dealt_at_least[mover]
        for name, count in given.items():
            at_least[name] = max(at_least[name], env.dealt[mover][name] - held[name] + count)
        env.latest_moves = [*env.latest_moves, (mover, action)][-_MOVES_SHOWN:]
        env.step(action)
        game["trade_history"].clear()  # Never read, and dear to clone.

    def at_limit(self, env: Env) -> None:
        env._determine_winner()

    def redraw_secrets(self, env: Env, player: int, draws: random.Random) -> None:
        game, other = env.state.game_state, 1 - player
        dealt, values = env.dealt[other], game["player_values"][other]
        for name, (low, high) in _VALUES.items():
            count = draws.randint(env.dealt_at_least[other][name], _MOST_DEALT)
            game["player_resources"][other][name] += count - dealt[name]
            dealt[name], values[name] = count, draws.randint(low, high)
        game["inventory_value"][other]["initial"] = sum(dealt[name] * values[name] for name in _VALUES)
        env._update_inventory_values()


def _movers_holdings(env: Env) -> _Bundle:
    held: _Bundle = env.state.game_state["player_resources"][env.state.current_player_id]
    return held


def _describe_shortage(env: Env, given: _Bundle) -> str | None:
    held = _movers_holdings(env)
    return next((f"You hold only {held[name]} {name}." for name, count in given.items() if count > held[name]), None)


def _why_not_accept(env: Env) -> str | None:
    offer = env.state.game_state["current_offer"]
    return _describe_shortage(env, offer["requested_resources"]) if offer else "There is no offer to accept."


def _parse_offer(text: str) -> tuple[_Bundle, _Bundle] | None:
    if not text.startswith("offer"):
        return None
    first, _, second = text.removeprefix("offer").lstrip().removeprefix(":").partition("->")
    given, asked = _parse_bundle(first), _parse_bundle(second)
    return (given, asked) if given and asked else None


def _parse_bundle(text: str) -> _Bundle | None:
    counts: _Bundle = {}
    for part in text.split(","):
        if not (item := _ITEM.fullmatch(part.strip())) or (name := item[2].removesuffix("s").title()) not in _VALUES:
            return None
        counts[name] = counts.get(name, 0) + (whole_number(item[1]) or 0)
    return counts


def _format_bundle(bundle: _Bundle) -> str:
    return ", ".join(f"{bundle[name]} {name}" for name in _VALUES if name in bundle)
