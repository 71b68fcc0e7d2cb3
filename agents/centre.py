"""An agent in Python: it plays the middle one of the legal actions."""

from collections.abc import Sequence

import npo_arena as arena


class Centre:
    name = "centre"
    identity = {"agent": "centre"}  # noqa: RUF012

    def act(self, decisions: Sequence[arena.Decision]) -> list[arena.Choice]:
        choices = (decision.legal_actions or decision.examples for decision in decisions)
        return [arena.Choice(actions[len(actions) // 2]) for actions in choices]


agent = Centre()
