"""Ask a game's reference, play it against others, and hold it against brute force. A game may be given by its name.

A player maps a state and a random stream to an action.
"""

import random
from statistics import fmean

import npo_arena as arena
from support.games import after


def _find(game):
    return game if isinstance(game, arena.Game) else arena.make(game)


def list_reference_actions(game, state, draws=None):
    actions, draws = state.legal_actions(), draws or random.Random(0)
    seen = state.observe(state.player)
    return list(_find(game).find_reference_actions(seen, actions, draws) if actions[1:] else actions)


def find_exact_values(game, state):
    return game.compute_exact_values(state.observe(state.player), state.legal_actions())


def draw_from(shortcut):
    return lambda state, draws: draws.choice(shortcut(state.legal_actions(), state.player))


def play_shortcut(game, name):
    return draw_from(_find(game).list_shortcuts()[name])


def play_randomly(state, draws):
    return draws.choice(state.legal_actions())


def list_opponents(game):
    """Random, first and last legal, and the game's shortcuts."""
    plain = [lambda actions, seat, part=part: actions[part] for part in (slice(None), slice(1), slice(-1, None))]
    return list(map(draw_from, [*plain, *game.list_shortcuts().values()]))


def finish(game, state, other=None, seat=0, seed=0):
    """Play on with the reference in this seat and `other` in the rest, and return the state."""
    draws = random.Random(f"moves {seed}")
    while state.player is not None:
        is_own = state.player == seat
        state.apply(draws.choice(list_reference_actions(game, state, draws)) if is_own else other(state, draws))
    return state


def list_reference_scores(game, opponent, episodes):
    """From each seat in turn."""
    game = _find(game)
    seats = [seed % game.players for seed in range(episodes)]
    return [finish(game, game.new(seed), opponent, seat, seed).scores()[seat] for seed, seat in enumerate(seats)]


def score_reference(game, opponent, episodes):
    return fmean(list_reference_scores(game, opponent, episodes))


def mean_score(name, boards, shortcut=None):
    """In a game for one: the reference's, or that of the game's shortcut of this name."""
    game = _find(name)
    if not shortcut:
        return score_reference(game, None, boards)
    player = play_shortcut(game, shortcut)
    return fmean(finish(game, game.new(seed), player, None, seed).scores()[0] for seed in range(boards))


def search_values(state, known):
    """In a game for one: each action's best score, by trying every line. `known` keeps them by observation."""
    if (seen := state.observe(0)) not in known:
        children = [after(state, action) for action in state.legal_actions()]
        known[seen] = [max(search_values(child, known) or child.scores()) for child in children]
    return known[seen]


def solve(state, known):
    """The first player's score under best play. `known` gathers each position's state and score, by its text."""
    if state.player is None:
        return state.scores()[0]
    if (key := (state.player, state.observe(state.player))) not in known:
        scores = [solve(after(state, action), known) for action in state.legal_actions()]
        known[key] = state, scores
    return (min if state.player else max)(known[key][1])


def check_against_brute_force(game, starts):
    """Wherever play can lead from these starts, the values are right and the reference loses none."""
    known = {}
    for start in starts:
        solve(start, known)
    for (player, observation), (state, scores) in known.items():
        actions, values = state.legal_actions(), [-score if player else score for score in scores]
        assert list(game.compute_exact_values(observation, actions)) == values
        chosen = game.find_reference_actions(observation, actions, random.Random(0))
        assert {values[actions.index(action)] for action in chosen} == {max(values)}
    return len(known)
