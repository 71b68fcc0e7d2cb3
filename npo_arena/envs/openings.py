"""Seeded openings for a game with one start, which leave it still to be won or lost."""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from npo_arena.core.errors import UsageError
from npo_arena.envs.game import Game, State

_TRIES = 200  # Before the openings are made a move shorter.


@dataclass(frozen=True)
class Opening:
    """How a game's varied starts are made: by random moves, drawn again until the position is undecided."""

    lengths: Sequence[int] = (2, 3, 4, 5, 6)  # In plies. One that is listed twice is drawn twice as often.
    lookahead: int = 3  # Where there are no exact values, nobody can force a win within so many plies.
    is_quiet: bool = False  # Whether the position must also be level after each move, so that no capture is waiting.


def play_opening[S: State](game: Game, start: S, opening: Opening, is_level: Callable[[S], bool], seed: int) -> S:
    """Openings are made shorter where the options leave no room for them, and take at most half of the moves."""
    draws, longest = random.Random(seed), (game.most_moves + 1) // 2
    # A game such as Nim is always won for one side, so there a win must only be some way off.
    is_judged_exactly = game.players == 1 or _is_drawn(game, start)
    for limit in range(min(max(opening.lengths), longest), 0, -1):
        for _ in range(_TRIES):
            state = play_randomly(start.clone(), min(draws.choice(opening.lengths), limit), draws)
            if state.player is None or not is_level(state):
                continue
            if opening.is_quiet and not all(map(is_level, _list_next_states(state))):
                continue
            if _is_undecided(game, state, opening.lookahead, is_judged_exactly):
                return state
    raise UsageError(f'With these options, no opening leaves {game.name} undecided. Use starts="standard".')


def play_randomly[S: State](state: S, moves: int, draws: random.Random) -> S:
    """Play so many moves on this state, or until the game is over."""
    for _ in range(moves):
        if state.player is not None:
            state.apply(draws.choice(state.known_actions()))
    return state


def find_exact_values(game: Game, state: State) -> Sequence[float] | None:
    if state.player is None or not game.has_reference:
        return None
    return game.compute_exact_values(state.observe(state.player), state.known_actions())


def has_equal_pieces(board: Iterable[Iterable[str]], first: str, second: str) -> bool:
    """Whether the rows hold as many of one mark as of the other."""
    cells = list(chain.from_iterable(board))
    return cells.count(first) == cells.count(second)


def _is_drawn(game: Game, state: State) -> bool:
    values = find_exact_values(game, state)
    return values is not None and max(values) == sum(game.score_range) / 2


def _is_undecided(game: Game, state: State, lookahead: int, is_judged_exactly: bool) -> bool:
    """With best play a puzzle is solved, and a game of two is a draw that a move can still throw away."""
    worst, best = game.score_range
    if not is_judged_exactly or (values := find_exact_values(game, state)) is None:
        return game.players == 1 or not any(can_force_win(state, player, lookahead) for player in range(2))
    return max(values) == best if game.players == 1 else min(values) < max(values) == (worst + best) / 2


def can_force_win(state: State, player: int, plies: int) -> bool:
    if state.player is None:
        return state.scores()[player] > state.scores()[1 - player]
    if not plies:
        return False
    wins = (can_force_win(after, player, plies - 1) for after in _list_next_states(state))
    return any(wins) if state.player == player else all(wins)


def _list_next_states[S: State](state: S) -> Iterable[S]:
    for action in state.known_actions():
        (after := state.clone()).apply(action)
        yield after
