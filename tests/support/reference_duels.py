"""Helpers that ask a two-player game's reference for its moves, and play it against other players."""

import random

import npo_arena as arena


def find_reference_actions(spec, state):
    return arena.make(spec).find_reference_actions(state.observe(state.player), state.legal_actions(), random.Random(0))


def play_reference_against(spec, find_actions, games):
    """The reference's scores, from each seat in turn, against a player that draws from `find_actions(state)`."""
    scores = []
    for seed in range(games):
        state, draws, seat = arena.make(spec).new(seed), random.Random(seed), seed % 2
        while state.player is not None:
            state.apply(
                draws.choice(find_reference_actions(spec, state) if state.player == seat else find_actions(state))
            )
        scores.append(state.scores()[seat])
    return scores


def follow_shortcut(spec, name):
    shortcut = arena.make(spec).list_shortcuts()[name]
    return lambda state: shortcut(state.legal_actions(), state.player)
