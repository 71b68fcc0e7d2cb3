import re
from itertools import permutations

import pytest

import npo_arena as arena
from support.games import play, shown
from support.puzzles import WON, outcome, spell
from support.scripted import positions


def test_countdown_lists_each_whole_result_once_and_scores_the_closest_number():
    for seed in range(10):
        had = set()
        for state in positions("Countdown", seed):
            numbers = [*map(int, re.findall(r"Number \d: (.*)", shown(state)))]
            had.update(numbers)
            expected = set()
            for (i, a), (j, b) in permutations(enumerate(numbers), 2):
                results = {"-": a - b} | ({"+": a + b, "*": a * b} if i < j else {})
                results |= {"/": a // b} if b and not a % b else {}
                expected |= {spell(i, j, sign) for sign, result in results.items() if abs(result) <= 10**6}
            assert set(state.legal_actions()) == expected
        had.update(map(int, re.findall(r"Number \d: (.*)", shown(state))))
        assert state.scores()[0] == pytest.approx(1 - min(abs(number - 532) for number in had) / (532 - 100))


def test_countdowns_default_can_be_won():
    assert outcome(play(arena.make("Countdown").new(0), "[0 2 *]", "[4 0 -]", "[0 3 +]", "[0 2 +]")) == WON


def test_countdown_offers_exactly_the_targets_that_play_can_make():
    def made(state):
        yield from map(int, re.findall(r"Number \d: (.*)", shown(state)))
        for action in state.legal_actions():
            yield from made(play(state.clone(), action))

    numbers = [2, 7, 12]
    possible = set(made(arena.make("Countdown", numbers=numbers, target=168).new(0))) - set(numbers)
    for target in range(1, 170):
        if target in possible:
            arena.make("Countdown", numbers=numbers, target=target)
        else:
            with pytest.raises(arena.UsageError, match="reachable"):
                arena.make("Countdown", numbers=numbers, target=target)
    assert "Target: 168" in shown(arena.make("Countdown", numbers=numbers, target="random").new(5))


def test_countdown_deals_by_the_seed_if_asked():
    game = arena.make('Countdown:numbers="random",target="random"')
    assert len({shown(game.new(seed)) for seed in range(3)}) == 3


@pytest.mark.parametrize(
    ("game", "message"),
    [('Countdown:numbers="random"', "needs target"), ('Countdown:numbers=[1,2],target="random"', "no target")],
)
def test_options_that_leave_no_way_to_win_are_refused(game, message):
    with pytest.raises(arena.UsageError, match=message):
        arena.make(game)


@pytest.mark.parametrize(("move", "score"), [("[0 1 -]", 0.0), ("[0 1 +]", 0.2), ("[0 1 *]", 1.0)])
def test_countdown_pays_only_for_coming_closer(move, score):
    state = play(arena.make("Countdown", numbers=[10, 2], target=20).new(0), move)
    assert state.scores()[0] == pytest.approx(score)
    assert "Closest at the start: 10." in shown(state)
