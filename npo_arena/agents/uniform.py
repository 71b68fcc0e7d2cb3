import random
from collections.abc import Sequence

from npo_arena.core.protocols import Identity
from npo_arena.core.records import Choice, Decision, Mode


class RandomAgent:
    """Every legal action is equally likely."""

    name = "random"

    @property
    def identity(self) -> Identity:
        return {"agent": "random"}

    def act(self, decisions: Sequence[Decision]) -> list[Choice]:
        return [
            Choice(random.Random(each.seed).choice(each.legal_actions), probability=1 / len(each.legal_actions))
            for each in decisions
        ]

    def distribution(self, decisions: Sequence[Decision], mode: Mode | None = None) -> list[dict[str, float]]:
        return [dict.fromkeys(each.legal_actions, 1 / len(each.legal_actions)) for each in decisions]
