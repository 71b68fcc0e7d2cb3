import random
import re
from collections.abc import Iterable, Mapping, Sequence

from pydantic import Field

from npo_arena.core.seeds import derive_seed
from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.chance import drawing_from
from npo_arena.envs.scripted_play import Shortcut, select_best
from npo_arena.envs.solvers.pig_dice import MOST_NEED, compute_values


class PigDice(TextArenaGame):
    """Roll on or bank the turn's points. The first to `winning_score` wins.

    - `max_turns` counts the turns of both players, and is announced. TextArena counts each roll as a turn.
    - A turn total that reaches `winning_score` is banked at once, so that no turn is endless.
    - Each turn has its own rolls, which do not depend on how long the earlier turns were.
    - A turn begins with a roll. TextArena lets a player hold at a turn total of 0.
    - The reference is exact, with the turn limit, while neither player needs over 100 points. Until then it estimates.
    """

    name = "PigDice"
    engine = "PigDice:PigDiceEnv"
    version = 1
    players = 2
    information = "chance"

    winning_score: int = Field(100, ge=2, le=1000)
    max_turns: int = Field(100, ge=2, le=1000)

    @property
    def most_moves(self) -> int:
        """Each roll that keeps the turn adds at least 2."""
        return self.max_turns * ((self.winning_score + 1) // 2)

    def rules(self) -> str:
        return (
            "Pig. On your turn, roll a die once, then as often as you dare. A 2 to 6 adds to the turn total; a 1 wipes "
            "out the turn total and ends the turn. Holding adds the turn total to your score and ends the turn. You "
            f"win as soon as your score and turn total together reach {self.winning_score}. After {self.max_turns} "
            "turns, counting both players', the higher score wins, and equal scores draw.\n"
            "Write your move as [roll] or [hold]."
        )

    def position(self, env: Env, player: int) -> str:
        game = env.state.game_state
        scores = f"Scores: you {game['scores'][player]}, opponent {game['scores'][1 - player]}."
        if env.state.done:
            return scores
        whose = "Your" if player == env.state.current_player_id else "Your opponent's"
        return f"{scores}\n{whose} turn total: {game['turn_total']}.\nThis is turn {env.turn} of {self.max_turns}."

    def moves(self, env: Env) -> Iterable[str]:
        return ("[roll]", "[hold]") if env.state.game_state["turn_total"] else ("[roll]",)

    def begin(self, env: Env, seed: int) -> None:
        super().begin(env, seed)
        env.seed, env.turn = seed, 1

    def step(self, env: Env, action: str) -> None:
        state, game = env.state, env.state.game_state
        mover, state.turn = state.current_player_id, env.turn  # TextArena checks its limit against this count.
        if action == "[hold]":
            env.step(action)
        else:  # A named stream for each turn would make each clone dearer than the last.
            with drawing_from(random.Random(derive_seed("roll", env.seed, env.turn, len(game["turn_rolls"])))):
                env.step(action)
        if state.current_player_id != mover:
            env.turn += 1
        elif not state.done and game["scores"][mover] + game["turn_total"] >= self.winning_score:
            env.step("[hold]")

    def metrics(self, env: Env) -> dict[str, float]:
        return {f"points_{seat}": float(points) for seat, points in enumerate(env.state.game_state["scores"])}

    def find_reference_actions(self, observation: str, actions: Sequence[str], draws: random.Random) -> Sequence[str]:
        return select_best(actions, _rate(actions, *self._read(observation)))

    def compute_exact_values(self, observation: str, actions: Sequence[str]) -> Sequence[float] | None:
        need, other_need, *turn = self._read(observation)
        return _rate(actions, need, other_need, *turn) if max(need, other_need) <= MOST_NEED else None

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        """No fixed odds do much better than these."""
        return {"roll six times in seven": lambda actions, seat: [*actions, *["[roll]"] * 5]}

    def _read(self, observation: str) -> tuple[int, int, int, int]:
        """The points that each player lacks, the turn total, and the turns after this one."""
        own, other, total, turn, turns = map(int, re.findall(r"\d+", observation.partition("\n\n")[2]))
        return self.winning_score - own, self.winning_score - other, total, turns - turn


def _rate(actions: Sequence[str], need: int, other_need: int, total: int, later_turns: int) -> list[float]:
    roll, hold = compute_values(need, other_need, total, later_turns)
    return [roll if action == "[roll]" else hold for action in actions]
