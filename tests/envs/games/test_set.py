from itertools import combinations

import pytest

import npo_arena as arena
from support.games import after, play, shown_lines
from support.references import find_exact_values, finish, mean_score


def sets(state):
    cards = {number: line.split()[1:] for number, line in enumerate(shown_lines(state), 1) if line[0].isdigit()}
    return [
        str(list(triple))
        for triple in combinations(cards, 3)
        if all(len(set(feature)) != 2 for feature in zip(*map(cards.get, triple), strict=True))
    ]


@pytest.mark.parametrize("seed", [0, 29, 69])  # TextArena deals the last two without a set.
def test_set_always_shows_a_set_and_scores_only_sets(seed):
    state = arena.make("Set").new(seed)
    for turn in range(20):
        good = sets(state)
        assert good
        state.apply(good[0] if turn % 4 else next(each for each in state.legal_actions() if each not in good))
    assert (state.player, state.scores()) == (None, (15.0,))


def test_failed_triples_are_shown_and_barred_until_the_table_changes():
    state = arena.make("Set").new(3)
    table, triples = shown_lines(state)[:-1], state.legal_actions()
    play(state, "[1, 2, 4]", "[1, 2, 3]")
    assert shown_lines(state)[:-1] == [*table, "Tried, and not sets: [1, 2, 4] [1, 2, 3]"]
    assert state.legal_actions() == triples[2:]
    state.apply(sets(state)[0])
    assert state.legal_actions() == triples
    assert len(shown_lines(state)) == 13


def test_exact_values_are_the_scores_that_best_play_then_reaches():
    game = arena.make("Set")
    state = game.new(29)
    for turn in range(18):
        state.apply(sets(state)[0] if turn % 3 == 0 else min(set(state.legal_actions()) - set(sets(state))))
    values = dict(zip(state.legal_actions(), find_exact_values(game, state), strict=True))
    assert [action for action in values if values[action] == 8] == sets(state)
    for action in (*sets(state), *state.legal_actions()[:5]):
        assert finish(game, after(state, action)).scores() == (values[action],)


def test_the_reference_finds_every_set():
    assert mean_score("Set", 2) == 20 > 3 > mean_score("Set", 2, "a triple with the last card")
