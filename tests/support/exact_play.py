"""Helpers that hold a two-player game's reference against brute force through the game's own states."""

import random

from support.games import after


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


def play_reference_against(game, shortcut, episodes):
    """The reference's scores, from each seat in turn."""
    scores = []
    for seed in range(episodes):
        state, draws, seat = game.new(seed), random.Random(seed), seed % 2
        while (player := state.player) is not None:
            actions = state.legal_actions()
            if player == seat:
                state.apply(draws.choice(game.find_reference_actions(state.observe(player), actions, draws)))
            else:
                state.apply(draws.choice(shortcut(actions, player)))
        scores.append(state.scores()[seat])
    return scores


def list_opponents(game):
    """Random, first and last legal, and the game's shortcuts."""
    plain = [lambda actions, seat, part=part: actions[part] for part in (slice(None), slice(1), slice(-1, None))]
    return [*plain, *game.list_shortcuts().values()]
