import random
import re
from collections import Counter
from itertools import product

import pytest
import textarena

import npo_arena as arena
from npo_arena.envs.games.liars_dice import _read_called_round
from npo_arena.envs.solvers.liars_dice import CalledRound, compute_chance
from support.games import find_all, numbers_after, play_new, play_out, scores_by_totals, shown, shown_lines
from support.references import list_reference_actions, play_shortcut, score_reference
from support.scripted import positions


def test_senseless_options_are_refused():
    with pytest.raises(arena.UsageError, match="num_dice"):
        arena.make("LiarsDice:num_dice=0")


def test_liars_dice_lists_the_bids_that_textarena_takes_up_to_the_dice_in_play():
    raw = textarena.make("LiarsDice-v0-raw")
    for state in positions("LiarsDice", 3):
        bids = re.findall(r"Bid: (\d+), (\d)", shown_lines(state)[-1])
        last = dict(zip(("quantity", "face_value"), map(int, bids[-1] if bids else (0, 0)), strict=True))
        pairs = product(range(1, sum(numbers_after(state, "Dice left")) + 1), range(8))
        legal = [f"[Bid: {count}, {face}]" for count, face in pairs if raw._is_valid_bid(count, face, last)[0]]
        assert list(state.legal_actions()) == legal + (["[Call]"] if bids else [])


@pytest.mark.parametrize("seed", range(5))
def test_a_liars_dice_call_costs_whoever_was_wrong(seed):
    state, moves, left = arena.make("LiarsDice").new(seed), random.Random(seed), [5, 5]
    while (bidder := state.player) is not None:
        dice = numbers_after(state, "Your dice", 0) + numbers_after(state, "Your dice", 1)
        count, face = moves.randint(1, 2), moves.randint(1, 6)
        state.apply(f"[Bid: {count}, {face}]")
        state.apply("[Call]")
        left[1 - bidder if dice.count(face) >= count else bidder] -= 1
        assert numbers_after(state, "Dice left", 0) == left
        assert state.player == (bidder if all(left) else None)
    assert state.scores() == scores_by_totals(*left)


def test_the_longest_liars_dice_game_is_most_moves_long():
    _, moves = play_out("LiarsDice:num_dice=1", lambda state: state.legal_actions()[0])
    assert moves == arena.make("LiarsDice:num_dice=1").most_moves


@pytest.mark.parametrize("seed", range(5))
def test_liars_dice_rolls_do_not_shift_with_who_lost_a_die(seed):
    true, false = (arena.make("LiarsDice").new(seed) for _ in range(2))
    for state, bid in (true, f"[Bid: 1, {numbers_after(true, 'Your dice')[0]}]"), (false, "[Bid: 10, 6]"):
        state.apply(bid)
        state.apply("[Call]")
    assert Counter(numbers_after(false, "Your dice", 0)) < Counter(numbers_after(true, "Your dice", 0))
    assert Counter(numbers_after(true, "Your dice", 1)) < Counter(numbers_after(false, "Your dice", 1))


@pytest.mark.parametrize("dice", [1, 5])
def test_the_called_round_is_shown_with_all_its_dice_until_the_next_call(dice):
    state = play_new(f"LiarsDice:num_dice={dice}", 0, "[Bid: 1, 2]", "[Bid: 2, 2]")
    first, second = (find_all(state, "Your dice: (.*)", player)[0] for player in (0, 1))
    assert "Last round" not in shown(state)
    state.apply("[Call]")
    if state.player is not None:
        state.apply("[Bid: 1, 1]")
    assert shown(state, 1).splitlines()[:2] == [
        "Last round: opponent [Bid: 1, 2]; you [Bid: 2, 2]; opponent [Call]",
        f"In that round you had {second}, and the opponent had {first}.",
    ]


def test_the_chance_of_a_bid_is_its_share_of_all_rolls():
    counts = [roll.count(0) for roll in product(range(6), repeat=4)]
    for least in range(-1, 6):
        assert compute_chance(least, 4) == pytest.approx(sum(count >= least for count in counts) / 6**4)


@pytest.mark.parametrize("dice", [1, 5, 20])
def test_the_reference_calls_a_bid_that_its_own_dice_disprove(dice):
    game = arena.make("LiarsDice", num_dice=dice)
    state = game.new(0)
    face = next(face for face in range(1, 7) if numbers_after(state, "Your dice", 1) != [face] * dice)
    state.apply(f"[Bid: {2 * dice}, {face}]")
    assert list_reference_actions(game, state) == ["[Call]"]


@pytest.mark.parametrize("shortcut", arena.make("LiarsDice").list_shortcuts())
def test_the_reference_beats_each_shortcut(shortcut):
    assert score_reference("LiarsDice", play_shortcut("LiarsDice", shortcut), 12) >= 0.5


@pytest.mark.parametrize(("player", "other_called"), [(0, True), (1, False)])
def test_the_reference_reads_the_called_round_from_its_own_seat(player, other_called):
    state = arena.make("LiarsDice").new(0)
    other_dice = numbers_after(state, "Your dice", 1 - player)
    for action in ("[Bid: 10, 2]", "[Call]"):
        assert _read_called_round(state.observe(player)) is None
        state.apply(action)
    assert _read_called_round(state.observe(player)) == CalledRound(5, other_dice, [(10, 2)], other_called)


def test_the_careless_player_makes_the_moves_that_are_right_for_most_of_the_opponents_rolls():
    game, asked = arena.make("LiarsDice", num_dice=3), 0
    for state in (state for seed in range(5) for state in positions(game, seed)):
        dice, actions = numbers_after(state, "Your dice", state.player), state.legal_actions()
        rolls = list(product(range(1, 7), repeat=numbers_after(state, "Dice left", state.player)[1]))
        shares = {}
        for action in actions:
            claim = shown_lines(state)[-1] if action == "[Call]" else action
            quantity, face = map(int, re.findall(r"(\d+), (\d)", claim)[-1])
            right = [([*dice, *roll].count(face) >= quantity) != (action == "[Call]") for roll in rolls]
            shares[action] = sum(right) / len(rolls)
        likely = [action for action in actions if shares[action] >= 0.5]
        found, asked = game.find_careless_actions(state.observe(state.player), actions), asked + 1
        assert found == (likely or [action for action in actions if shares[action] == max(shares.values())])
    assert asked > 20


def test_the_reference_punishes_an_opponent_who_always_bids_one_more_of_its_face():
    opponent = play_shortcut("LiarsDice", "bid one more of the same face while plausible, else call")
    assert score_reference("LiarsDice", opponent, 30) >= 0.85
