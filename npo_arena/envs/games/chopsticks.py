from collections.abc import Iterable

from pydantic import Field

from npo_arena.envs.bridge import Env, TextArenaGame, draw
from npo_arena.envs.openings import Opening

_FINGERS = range(5)


class Chopsticks(TextArenaGame):
    """Players add fingers to each other's hands, and a hand is out at five. Whoever puts both opposing hands out wins.

    - A split leaves at most four fingers on a hand. TextArena allows more, and keeps that hand alive.
    - A split may not just swap the two hands. TextArena allows it, and so lets a player pass.
    - The game is drawn after `max_turns` moves. TextArena allows one more.
    """

    name = "Chopsticks"
    engine = "Chopsticks:ChopsticksEnv"
    version = 1
    players = 2
    information = "perfect"
    opening = Opening(lengths=range(4, 13), lookahead=4)

    max_turns: int = Field(40, ge=1, le=10_000)

    @property
    def most_moves(self) -> int:
        return self.max_turns

    def rules(self) -> str:
        return (
            "Chopsticks. Each player has two hands, numbered 0 and 1. A hand with no fingers is out. In a turn you "
            "attack or split. An attack adds the fingers of one of your hands to one of the opponent's; neither may "
            "be out. A hand that reaches five or more drops to zero. A split shares your fingers between your hands "
            "in any other way, with 0 to 4 on each: it may empty a hand or bring one back, but not just swap the two. "
            f"Put both of the opponent's hands out to win. The game is drawn after {self.max_turns} moves, counting "
            "both sides'.\n"
            "Write your move as [attack A B], where A is the number of your hand and B of the opponent's, "
            "or as [split X Y], which leaves X fingers on your hand 0 and Y on your hand 1."
        )

    def position(self, env: Env, player: int) -> str:
        hands = env.state.game_state["hands"]
        return (
            f"Your fingers: {hands[player][0]} on hand 0, {hands[player][1]} on hand 1.\n"
            f"Opponent's fingers: {hands[1 - player][0]} on hand 0, {hands[1 - player][1]} on hand 1.\n"
            f"Moves left: {self.max_turns - env.state.turn}."
        )

    def moves(self, env: Env) -> Iterable[str]:
        hands, player = env.state.game_state["hands"], env.state.current_player_id
        own, other, total = hands[player], hands[1 - player], sum(hands[player])
        attacks = [f"[attack {a} {b}]" for a in range(2) for b in range(2) if own[a] and other[b]]
        return attacks + [f"[split {x} {total - x}]" for x in _FINGERS if x not in own and total - x in _FINGERS]

    def step(self, env: Env, action: str) -> None:
        env.step(action)
        env.state.game_state["history"].clear()  # It would make each clone dearer than the last.

    def at_limit(self, env: Env) -> None:
        draw(env)
