"""Helpers that test the reference player of a one-player game."""

import random
from statistics import fmean

import npo_arena as arena
from support.games import after


def find_best(game, state):
    return list(game.find_reference_actions(state.observe(0), state.legal_actions(), random.Random(0)))


def exact_values(game, state):
    return game.compute_exact_values(state.observe(0), state.legal_actions())


def finish(game, state, shortcut=None, seed=0):
    """Play on with the reference, or with the game's shortcut of this name, and return the state."""
    draws = random.Random(f"moves {seed}")
    while actions := state.legal_actions():
        if shortcut:
            actions = game.list_shortcuts()[shortcut](actions, 0)
        else:
            actions = game.find_reference_actions(state.observe(0), actions, draws)
        state.apply(draws.choice(actions))
    return state


def mean_score(name, boards, shortcut=None):
    game = arena.make(name)
    return fmean(finish(game, game.new(seed), shortcut, seed).scores()[0] for seed in range(boards))


def search_values(state, known):
    """Each action's best score, by trying every line of play. `known` keeps them for each observation met."""
    if (seen := state.observe(0)) not in known:
        children = [after(state, action) for action in state.legal_actions()]
        known[seen] = [max(search_values(child, known) or child.scores()) for child in children]
    return known[seen]
