from itertools import product
from statistics import fmean

import pytest

import npo_arena as arena
from npo_arena.envs.solvers.blackjack import compute_chance_before_deal, compute_chances
from support.cards import RANKS
from support.games import compare, find_last, play_new, shown
from support.references import find_exact_values, score_reference
from support.scripted import positions


def total(cards):
    low = sum(1 if card == "A" else min(RANKS.index(card) + 2, 10) for card in cards.split())
    return low + 10 if "A" in cards and low <= 11 else low


def test_blackjack_scores_a_hand_by_its_rules():
    outcomes = set()
    for seed in range(150):
        *_, state = positions("Blackjack:num_hands=1", seed)
        own, dealer = (total(find_last(rf"{who}: (.*) \(", state)) for who in ("You", "Dealer"))
        assert own > 21 or dealer >= 17
        outcomes.add(outcome := -1 if own > 21 else 1 if dealer > 21 else compare(own, dealer))
        assert (state.scores(), state.metrics()["hands_tied"]) == ((outcome == 1,), outcome == 0)
    assert outcomes == {-1, 0, 1}


def test_blackjack_deals_the_same_hands_whatever_was_played():
    def deals(action):
        state, hands = play_new("Blackjack", 3), {}
        while state.player is not None:
            hands.setdefault(find_last(r"Hand (\d+)", state), shown(state).partition("\n")[2])
            state.apply(action)
        return hands

    assert deals("[hit]") == deals("[stand]")
    assert len(set(deals("[hit]").values())) == 5


def test_blackjacks_dealer_draws_the_same_cards_after_a_hit():
    compared = 0
    for seed in range(20):
        if (hit := play_new("Blackjack:num_hands=1", seed, "[hit]")).player is not None:
            hit.apply("[stand]")
            assert find_last("Dealer.*", hit) == find_last(
                "Dealer.*", play_new("Blackjack:num_hands=1", seed, "[stand]")
            )
            compared += 1
    assert compared


def test_best_play_wins_43_hands_in_100_and_standing_38():
    standing = fmean(compute_chances(cards, dealer)[1] for dealer, *cards in product(RANKS, repeat=3))
    assert (compute_chance_before_deal(), standing) == pytest.approx((0.432, 0.381), abs=5e-4)


@pytest.mark.parametrize(("dealer", "busts"), [("2", 0.3536), ("6", 0.4232), ("10", 0.2121), ("A", 0.1153)])
def test_standing_on_16_wins_as_often_as_the_dealer_is_known_to_bust(dealer, busts):
    assert compute_chances(["10", "6"], dealer)[1] == pytest.approx(busts, abs=1e-4)


def test_exact_values_count_the_hands_that_are_won_and_those_to_come():
    text = "Hand 3 of 5. Won 2, tied 0, lost 0.\nDealer: 6 and a hidden card\nYou: K 6 5 (total 21)"
    hit, _ = arena.make("Blackjack").compute_exact_values(text, ["[hit]", "[stand]"])
    assert hit == pytest.approx((2 + 2 * 0.4316) / 5, abs=1e-4)


def test_the_reference_scores_what_its_values_promise():
    game = arena.make("Blackjack:num_hands=1000")
    assert score_reference("Blackjack:num_hands=1000", None, 3) == pytest.approx(
        max(find_exact_values(game, game.new(0))), abs=0.025
    )
