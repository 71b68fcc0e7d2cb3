import random
from collections.abc import Sequence

from npo_arena.core.errors import UsageError
from npo_arena.core.protocols import Identity, describe_agent
from npo_arena.core.records import Choice, Decision, Mode


class RandomAgent:
    """Every legal action is equally likely."""

    name = "random"

    @property
    def identity(self) -> Identity:
        return {"agent": "random"}

    def __repr__(self) -> str:
        return describe_agent(self)

    def act(self, decisions: Sequence[Decision]) -> list[Choice]:
        return [
            Choice(random.Random(each.seed).choice(actions), probability=1 / len(actions))
            for each, actions in zip(decisions, map(_actions, decisions), strict=True)
        ]

    def distribution(self, decisions: Sequence[Decision], mode: Mode | None = None) -> list[dict[str, float]]:
        return [dict.fromkeys(actions, 1 / len(actions)) for actions in map(_actions, decisions)]


def _actions(decision: Decision) -> tuple[str, ...]:
    if not (actions := decision.known_actions):
        raise UsageError("Random play needs legal actions or examples to draw from.")
    return actions
