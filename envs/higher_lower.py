"""A game from scratch. Try it: `./run npo-arena check envs/higher_lower.py`."""

import random
import re
from collections.abc import Iterable, Sequence

import npo_arena as arena


class HigherLower(arena.Game):
    name = "HigherLower"
    players = 1
    score_range = (0.0, 1.0)
    information = "hidden"

    cards: int = 10  # A field is an option.

    def new(self, seed: int) -> arena.State:
        return Deal(random.Random(seed).sample(range(1, self.cards + 1), self.cards))

    def find_reference_actions(self, observation: str, actions: Sequence[str], draws: random.Random) -> Sequence[str]:
        """Optional: the best moves, from what the mover sees. They make the agent `reference`."""
        seen = [int(card) for card in re.findall(r"\d+", observation.splitlines()[-1])]
        balance = sum(1 if card > seen[-1] else -1 for card in range(1, self.cards + 1) if card not in seen)
        return actions if balance == 0 else ["[higher]" if balance > 0 else "[lower]"]


class Deal(arena.State):
    def __init__(self, deck: list[int]) -> None:
        self.deck, self.shown, self.right = deck, 1, 0

    @property
    def player(self) -> int | None:
        return 0 if self.shown < len(self.deck) else None

    def observe(self, player: int) -> str:
        rules = f"The cards 1 to {len(self.deck)} are shuffled. Say whether the next is [higher] or [lower]."
        return f"{rules}\n\nCards so far: {self.deck[: self.shown]}"

    def scores(self) -> tuple[float, ...]:
        return (self.right / (len(self.deck) - 1) if self.player is None else 0.0,)

    def redraw_secrets(self, player: int, draws: random.Random) -> None:
        self.deck[self.shown :] = draws.sample(self.deck[self.shown :], len(self.deck) - self.shown)

    def _moves(self) -> Iterable[str]:
        return "[higher]", "[lower]"

    def _play(self, action: str) -> None:
        self.right += (self.deck[self.shown] > self.deck[self.shown - 1]) == (action == "[higher]")
        self.shown += 1
