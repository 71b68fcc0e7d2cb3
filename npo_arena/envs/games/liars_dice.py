import random
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from pydantic import Field

from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.scripted_play import Shortcut, select_best
from npo_arena.envs.solvers.liars_dice import FACES, Bid, CalledRound, Round, choose_bid, compute_chance, rate_move

_CALL = "[Call]"


class LiarsDice(TextArenaGame):
    """Bid on hidden dice or call the bluff. The last player with dice wins.

    - It is for two players. TextArena seats up to 15.
    - A bid names at least one die and at most all the dice in play. In TextArena bids can rise without end.
    - The rules say that neither quantity nor face may fall. TextArena enforces this, but its prompt says otherwise.
    - The round that was last called is shown, with both players' dice. TextArena gives only the count of the face.
    - The reference infers the opponent's dice from its bids and its habits from the last round, and sometimes bluffs.
      It is not exact. The ladder's careless player makes any move that its own dice show to be probably right.
    """

    name = "LiarsDice"
    engine = "LiarsDice:LiarsDiceEnv"
    version = 1
    players = 2
    information = "hidden"
    careless_strength = 0.25

    num_dice: int = Field(5, ge=1, le=20)

    @property
    def most_moves(self) -> int:
        """A round's longest line raises one number by one at a time, then calls."""
        return sum(dice + FACES for dice in range(2, 2 * self.num_dice + 1))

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
        lines = [*_show_called_round(env, player), f"Dice left: you {own}, opponent {other}."]
        if not env.state.done:
            lines += [
                f"Your dice: {_format_dice(game['dice_rolls'][player])}",
                f"Bids this round, latest last: {_format_moves(env.bids, player) or 'none'}",
            ]
        return "\n".join(lines)

    def moves(self, env: Env) -> Iterable[str]:
        game = env.state.game_state
        last = game["current_bid"]["quantity"], game["current_bid"]["face_value"]
        quantities = range(max(last[0], 1), sum(game["remaining_dice"].values()) + 1)
        faces = range(max(last[1], 1), FACES + 1)
        bids = [_format_bid((quantity, face)) for quantity in quantities for face in faces if (quantity, face) != last]
        return [*bids, _CALL] if env.bids else bids

    def begin(self, env: Env, seed: int) -> None:
        super().begin(env, seed)
        env.bids, env.called = [], None

    def step(self, env: Env, action: str) -> None:
        """Rolls stay paired on one stream: a round rolls the same number of dice, whoever lost the rounds before."""
        env.bids = [*env.bids, (env.state.current_player_id, action)]
        if action == _CALL:
            env.bids, env.called = [], (env.bids, dict(env.state.game_state["dice_rolls"]))
        env.step(action)

    def redraw_secrets(self, env: Env, player: int, draws: random.Random) -> None:
        rolls = env.state.game_state["dice_rolls"]
        rolls[1 - player] = [draws.randint(1, FACES) for _ in rolls[1 - player]]

    def metrics(self, env: Env) -> dict[str, float]:
        return {f"dice_left_{seat}": float(dice) for seat, dice in env.state.game_state["remaining_dice"].items()}

    def find_reference_actions(self, observation: str, actions: Sequence[str], draws: random.Random) -> Sequence[str]:
        bid = choose_bid(_read_round(observation), _read_called_round(observation), draws)
        return [_format_bid(bid) if bid else _CALL]

    def find_careless_actions(self, observation: str, actions: Sequence[str]) -> Sequence[str]:
        now = _read_round(observation)
        chances = [rate_move(now, None if action == _CALL else _read_bids(action)[0]) for action in actions]
        return select_best(actions, (min(chance, 0.5) for chance in chances))

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        return {
            "call, else the lowest bid": lambda actions, seat: [_CALL] if _CALL in actions else actions[:1],
            "call half of the time": _call_half_of_the_time,
            "bid sixes from one up while plausible, else call": partial(_bid_sixes, 1, 0.05),
            "bid sixes from two up while plausible, else call": partial(_bid_sixes, 2, 0.15),
            "bid one more of the same face while plausible, else call": _follow_face,
        }


def _call_half_of_the_time(actions: Sequence[str], seat: int) -> Sequence[str]:
    return [*actions, *[_CALL] * (len(actions) - 2)] if _CALL in actions else actions


def _bid_sixes(opening: int, least_chance: float, actions: Sequence[str], seat: int) -> list[str]:
    """The legal bids show how many dice are in play, and so how likely each bid is before any die is seen."""
    quantities = [quantity for quantity, face in _read_bids("".join(actions)) if face == FACES]
    if _CALL not in actions:
        return [_format_bid((opening if quantities[-1] > FACES else 1, FACES))]
    is_plausible = quantities and compute_chance(quantities[0], quantities[-1]) > least_chance
    return [_format_bid((quantities[0], FACES)) if is_plausible else _CALL]


def _follow_face(actions: Sequence[str], seat: int) -> list[str]:
    """The lowest face among the legal bids is that of the last bid, wherever one more of it can be bid."""
    if not (bids := _read_bids("".join(actions))):
        return [_CALL]
    if _CALL not in actions:
        return [_format_bid((2 if bids[-1][0] > FACES else 1, 1))]
    quantity, face = min(bids, key=lambda bid: bid[::-1])
    return [_format_bid((quantity, face)) if compute_chance(quantity, bids[-1][0]) > 0.05 else _CALL]


def _show_called_round(env: Env, player: int) -> list[str]:
    if env.called is None:
        return []
    moves, dice = env.called
    return [
        f"Last round: {_format_moves(moves, player)}",
        f"In that round you had {_format_dice(dice[player])}, and the opponent had {_format_dice(dice[1 - player])}.",
    ]


def _format_dice(dice: Iterable[int]) -> str:
    return " ".join(map(str, sorted(dice)))


def _format_moves(moves: Iterable[tuple[int, str]], player: int) -> str:
    return "; ".join(f"{'you' if mover == player else 'opponent'} {move}" for mover, move in moves)


def _format_bid(bid: Bid) -> str:
    return f"[Bid: {bid[0]}, {bid[1]}]"


def _read_round(observation: str) -> Round:
    ((other_count, dice, bids),) = re.findall(r"opponent (\d+)\.\nYour dice: (.*)\n(.*)", observation)
    return Round(_read_dice(dice), int(other_count), _read_bids(bids))


def _read_called_round(observation: str) -> CalledRound | None:
    if not (found := re.search(r"Last round: (.*)\n.* you had (.*), and the opponent had (.*)\.", observation)):
        return None
    moves, own, other = found.groups()
    return CalledRound(len(_read_dice(own)), _read_dice(other), _read_bids(moves), moves.endswith(f"opponent {_CALL}"))


def _read_dice(text: str) -> list[int]:
    return list(map(int, text.split()))


def _read_bids(text: str) -> list[Bid]:
    return [(int(quantity), int(face)) for quantity, face in re.findall(r"(\d+), (\d)", text)]
