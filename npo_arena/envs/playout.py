"""Seeded random play, which both tests a game and tells its boards apart."""

import random
from collections.abc import Iterator
from itertools import islice

from npo_arena.core.seeds import fingerprint
from npo_arena.envs.game import Game, State

_COMPARED_BOARDS = 20


def random_play(state: State, seed: int) -> Iterator[str]:
    """Yield each move just before playing it."""
    draws = random.Random(f"playout {seed}")  # Not the board's own stream, whose first draw may be its secret.
    while state.player is not None:
        yield (action := draws.choice(state.known_actions()))
        state.apply(action)


def view(game: Game, state: State) -> tuple[object, ...]:
    """All that the players can learn of a state."""
    return state.player, [state.observe(player) for player in range(game.players)], state.legal_actions()


def board_fingerprint(game: Game, seed: int, moves: int = 60) -> str:
    """Equal boards answer the same moves alike. Unequal ones seldom do, even if they differ only in secrets."""
    seen: list[object] = []
    start = game.new(seed)
    if game.information == "perfect":
        return fingerprint(view(game, start))[:16]
    for playout in range(3):
        state = start.clone()
        seen += [view(game, state) for _ in islice(random_play(state, playout), moves)]
        seen.append((view(game, state), state.scores()))
    return fingerprint(seen)[:16]


def has_one_start(game: Game) -> bool:
    """Whether the first seeds all give the same board."""
    boards = (board_fingerprint(game, seed) for seed in range(_COMPARED_BOARDS))
    first = next(boards)
    return all(board == first for board in boards)
