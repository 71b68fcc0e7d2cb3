import random
from collections.abc import Iterable, Mapping

from pydantic import Field

from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.parts.written_moves import inside, whole_number
from npo_arena.envs.scripted_play import Shortcut

_BASE_VALUES = range(50, 501)


class SimpleBlindAuction(TextArenaGame):
    """Make sealed bids on several items at once. Whoever ends with more in coins and items wins.

    - There is no talk before the bids, so there is no `conversation_rounds`.
    - A move is one bid for each item, in one pair of brackets. TextArena takes a pair for each bid.
    - The rules say that losing bids are paid too. TextArena charges them without saying so.
    - There is no `base_item_values`: the seed draws them, from a range that the rules give. Items have no names.
    """

    name = "SimpleBlindAuction"
    engine = "SimpleBlindAuction:SimpleBlindAuctionEnv"
    players = 2
    information = "hidden"
    free_text = True

    starting_capital: int = Field(1000, ge=1, le=100_000)
    num_items: int = Field(5, ge=1, le=15)

    @property
    def most_moves(self) -> int:
        return 2

    def rules(self) -> str:
        return (
            f"Blind Auction. Two players each have {self.starting_capital} coins and bid once, in secret, on all items "
            f"at the same time. Each item has a hidden base value from {_BASE_VALUES[0]} to {_BASE_VALUES[-1]}, and "
            "each player has its own value for it, within 20% of that. The higher bid takes an item; on equal bids "
            "nobody does. You pay all your bids, also those that take nothing, and together they cannot exceed your "
            "coins. Your worth is your remaining coins plus your values of the items you take. The higher worth wins.\n"
            f"Write your move as [{' '.join(['bid'] * self.num_items)}]: one whole number for each item, in order, "
            "with 0 for no bid."
        )

    def position(self, env: Env, player: int) -> str:
        game = env.state.game_state
        lines = []
        for item, value in game["player_item_values"][player].items():
            line = f"Item {item + 1}: worth {value} to you"
            if game["bidding_done"][player]:
                line += f", you bid {game['player_bids'][player].get(item, 0)}"
            if env.state.done:
                line += f", opponent bid {game['player_bids'][1 - player].get(item, 0)}"
            lines.append(line)
        if env.state.done:
            worth = game["auction_results"]["player_net_worth"]
            lines.append(f"Final worth: you {worth[player]}, opponent {worth[1 - player]}")
        return "\n".join(lines)

    def moves(self, env: Env) -> Iterable[str]:
        """Tenths of the mover's values, on all items or on one, scaled down if its coins would not suffice."""
        values = list(env.state.game_state["player_item_values"][env.state.current_player_id].values())
        singles = [
            [value if item == chosen else 0 for item, value in enumerate(values)] for chosen in range(self.num_items)
        ]
        bids = (
            [value * min(total, self.starting_capital) * tenths // (10 * total) for value in wanted]
            for wanted, total in ((each, sum(each)) for each in [values, *singles])
            for tenths in range(11)
        )
        return dict.fromkeys(f"[{' '.join(map(str, each))}]" for each in bids)

    def refusal(self, env: Env, action: str) -> str | None:
        bids = _parse_bids(action)
        if len(bids) != self.num_items:
            return f"Write one whole number for each item, {self.num_items} in all, with spaces between them."
        if sum(bids) > self.starting_capital:
            return f"Your bids come to more than your {self.starting_capital} coins."
        return None

    def begin(self, env: Env, seed: int) -> None:
        super().begin(env, seed)
        env._transition_to_bidding_phase()
        del env.item_names

    def step(self, env: Env, action: str) -> None:
        env.step(" ".join(f"[Bid on Item {item}: {bid}]" for item, bid in enumerate(_parse_bids(action)) if bid))

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        return {"a low bid on every item": lambda actions, seat: actions[1:4] or actions}

    def redraw_secrets(self, env: Env, player: int, draws: random.Random) -> None:
        if env.state.done:
            return
        game, other = env.state.game_state, 1 - player
        for item, own in game["player_item_values"][player].items():
            base = draws.choice([base for base in _BASE_VALUES if abs(own - base) <= base // 5])
            game["base_item_values"][item] = base
            game["player_item_values"][other][item] = base + draws.randint(-(base // 5), base // 5)
        if game["bidding_done"][other]:
            cuts = sorted(draws.randint(0, self.starting_capital) for _ in range(self.num_items))
            game["player_bids"][other] = {item: cut - [0, *cuts][item] for item, cut in enumerate(cuts)}
            game["remaining_capital"][other] = self.starting_capital - cuts[-1]


def _parse_bids(action: str) -> list[int]:
    """Return the bids, or an empty list unless all parts are whole numbers."""
    parts = inside(action).replace(",", " ").split()
    bids = [bid for bid in map(whole_number, parts) if bid is not None]
    return bids if len(bids) == len(parts) else []
