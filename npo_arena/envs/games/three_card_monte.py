import re
from collections.abc import Iterable

from pydantic import Field

from npo_arena.envs.bridge import Env, TextArenaGame


class ThreeCardMonte(TextArenaGame):
    """Follow a ball through a list of swaps. The score is 1 for naming its place, else 0."""

    name = "ThreeCardMonte"
    engine = "ThreeCardMonte:ThreeCardMonteEnv"
    players = 1
    information = "perfect"
    score_range = (0.0, 1.0)

    num_cups: int = Field(3, ge=3, le=100)
    steps: int = Field(10, ge=1, le=100)

    @property
    def most_moves(self) -> int:
        return 1

    def rules(self) -> str:
        return (
            f"Three-card monte. Cups stand in places 0 to {self.num_cups - 1}, and one covers a ball. In a swap, the "
            "cups in two places change over, and the ball travels with its cup. You have one guess, and score 1 if "
            "you name the place of the ball after the last swap.\n"
            "Write your move as [place]."
        )

    def position(self, env: Env, player: int) -> str:
        return f"{env.shuffle}\nThe ball ended in place {env.ball_pos}." if env.state.done else str(env.shuffle)

    def moves(self, env: Env) -> Iterable[str]:
        return (f"[{place}]" for place in range(self.num_cups))

    def begin(self, env: Env, seed: int) -> None:
        """TextArena keeps the start and the swaps only in its messages."""
        super().begin(env, seed)
        messages = "\n".join(message for _, message in env.state.logs)
        start = re.findall(r"\[(\w+)\]", messages.partition("Ball starts:")[2]).index("X")
        swaps = "\n".join(f"Swap {a} and {b}." for a, b in re.findall(r"cups (\d+) and (\d+)", messages))
        env.shuffle = f"The ball starts in place {start}.\n{swaps}"

    def metrics(self, env: Env) -> dict[str, float]:
        return {"solved": float(env.state.done and env.state.rewards[0])}
