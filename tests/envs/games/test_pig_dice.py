from functools import cache
from itertools import count, product
from operator import lt

import pytest

import npo_arena as arena
from npo_arena.envs.solvers.pig_dice import compute_values
from support.games import numbers_after, play_out, scores_by_totals
from support.references import find_exact_values, score_reference
from support.scripted import positions


@pytest.mark.parametrize(("seed", "turns"), list(product(range(4), (7, 100))))
def test_pig_dice_keeps_score_and_counts_turns_not_rolls(seed, turns):
    state, scores, total, turn = arena.make("PigDice", max_turns=turns).new(seed), [0, 0], 0, 1
    while (mover := state.player) is not None:
        assert (mover, numbers_after(state, "This is turn")) == ((turn - 1) % 2, [turn, turns])
        assert numbers_after(state, "Scores", 0) == scores
        assert scores[mover] + total < 100
        state.apply("[hold]" if total >= 20 else "[roll]")
        if state.player == mover:
            assert 2 <= numbers_after(state, "turn total")[0] - total <= 6
            total = numbers_after(state, "turn total")[0]
        else:
            scores[mover] += total if total >= 20 else 0
            total, turn = 0, turn + 1
    scores = numbers_after(state, "Scores", 0)
    assert turn == 8 if turns == 7 else max(scores) >= 100
    assert state.scores() == scores_by_totals(*scores)


def test_pig_dice_rolls_do_not_shift_with_earlier_turns():
    def second_turn(seed, first_rolls):
        state, totals = arena.make("PigDice").new(seed), []
        for action in ["[roll]"] * first_rolls + ["[hold]"]:
            if state.player == 0:
                state.apply(action)
        while state.player == 1:
            totals += numbers_after(state, "turn total")
            state.apply("[roll]")
        return tuple(totals)

    turns = [{second_turn(seed, rolls) for rolls in range(1, 5)} for seed in range(10)]
    assert all(len(turn) == 1 for turn in turns)
    assert len(set.union(*turns)) > 5


def test_a_turn_begins_with_a_roll():
    legal = {(numbers_after(state, "turn total")[0] > 0, state.legal_actions()) for state in positions("PigDice")}
    assert legal == {(False, ("[roll]",)), (True, ("[roll]", "[hold]"))}


def test_equal_scores_at_the_turn_limit_draw():
    state, _ = play_out("PigDice:max_turns=2", lambda state: "[roll]")
    assert (state.scores(), numbers_after(state, "Scores", 0)) == ((0, 0), [0, 0])


@cache
def expand(target, own, other, total, later_turns):
    """The values of a roll and of a hold, by plain recursion over the rules."""

    def end_turn(score):
        return (
            -expand(target, other, score, 0, later_turns - 1)[0] if later_turns else (score > other) - (score < other)
        )

    sums = [total + face for face in range(2, 7)]
    rolls = [1 if own + each >= target else max(expand(target, own, other, each, later_turns)) for each in sums]
    return (end_turn(own) + sum(rolls)) / 6, end_turn(own + total)


@pytest.mark.parametrize(("target", "turns"), [(2, 2), (20, 3), (15, 12)])
def test_exact_values_count_the_turn_limit(target, turns):
    game = arena.make("PigDice", winning_score=target, max_turns=turns)
    for state in (state for seed in range(10) for state in positions(game, seed)):
        (total,), (turn, _) = numbers_after(state, "turn total"), numbers_after(state, "This is turn")
        expected = expand(target, *numbers_after(state, "Scores"), total, turns - turn)
        assert find_exact_values(game, state) == pytest.approx(expected[: 2 if total else 1], abs=1e-12)


@pytest.mark.parametrize("turns", [100, 1000])
def test_the_first_player_wins_53_games_in_100(turns):
    game = arena.make("PigDice", max_turns=turns)
    assert (1 + find_exact_values(game, game.new(0))[0]) / 2 == pytest.approx(0.5306, abs=5e-5)


@pytest.mark.parametrize(("total", "action"), [(30, "[roll]"), (40, "[roll]"), (41, "[hold]")])
def test_far_from_a_high_target_the_reference_rolls_until_it_leads_in_the_last_turn(total, action):
    game, actions = arena.make("PigDice:winning_score=1000"), ("[roll]", "[hold]")
    text = f"Pig.\n\nScores: you 300, opponent 340.\nYour turn total: {total}.\nThis is turn 100 of 100."
    assert game.compute_exact_values(text, actions) is None
    assert game.find_reference_actions(text, actions, None) == [action]


def test_far_from_a_high_target_the_reference_holds_at_20_or_later_when_behind():
    def find_hold(need, other_need):
        return next(total for total in count(1) if lt(*compute_values(need, other_need, total, 90)))

    assert find_hold(150, 200) < find_hold(200, 200) == 20 < find_hold(200, 150)


def test_the_reference_beats_holding_at_ten():
    def hold_at_ten(state, draws):
        return "[hold]" if numbers_after(state, "turn total")[0] >= 10 else "[roll]"

    assert score_reference("PigDice", hold_at_ten, 60) > 0.25
