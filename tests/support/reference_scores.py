"""Play a game's reference against a scripted player, which maps a state and a random stream to an action."""

import random
from statistics import fmean

import npo_arena as arena


def list_reference_actions(game, state, draws=None):
    actions, draws = state.legal_actions(), draws or random.Random(0)
    return list(game.find_reference_actions(state.observe(state.player), actions, draws) if actions[1:] else actions)


def find_exact_values(game, state):
    return game.compute_exact_values(state.observe(state.player), state.legal_actions())


def play_randomly(state, draws):
    return draws.choice(state.legal_actions())


def play_shortcut(name, shortcut):
    choose = arena.make(name).list_shortcuts()[shortcut]
    return lambda state, draws: draws.choice(choose(state.legal_actions(), state.player))


def score_reference(name, opponent, episodes):
    """Its mean score, from each seat in turn."""
    game, scores = arena.make(name), []
    for seed in range(episodes):
        state, seat, draws = game.new(seed), seed % game.players, random.Random(f"moves {seed}")
        while state.player is not None:
            is_own = state.player == seat
            state.apply(draws.choice(list_reference_actions(game, state, draws)) if is_own else opponent(state, draws))
        scores.append(state.scores()[seat])
    return fmean(scores)
