import random

import pytest

import npo_arena as arena
from npo_arena.envs.solvers.game_of_pure_strategy import Round, compute_strategy
from support.games import scores_by_totals, shown
from support.references import play_randomly, score_reference
from support.sealed_moves import numbers, play_round

FACES = ["A", *map(str, range(2, 11)), "J", "Q", "K"]


@pytest.mark.parametrize("seed", range(10))
def test_pure_strategy_gives_the_prize_and_the_pot_to_the_higher_card(seed):
    state, draws = arena.make("GameOfPureStrategy").new(seed), random.Random(seed)
    hands, prizes, points, pot = [FACES[:], FACES[:]], list(range(1, 14)), [0, 0], 0
    for _ in FACES:
        prize, shown_pot = numbers(state, "Prize now")
        prizes.remove(prize)
        assert (numbers(state, "unknown order"), shown_pot) == (prizes, pot)
        assert state.legal_actions() == tuple(f"[{face}]" for face in hands[state.player])
        assert f"Your cards: {' '.join(hands[1])}\nOpponent's cards: {' '.join(hands[0])}\n" in shown(state, 1)
        bids = [hand.pop(draws.randrange(len(hand))) for hand in hands]
        play_round(state, *bids)
        pot += prize
        if bids[0] != bids[1]:
            points[FACES.index(bids[1]) > FACES.index(bids[0])] += pot
            pot = 0
        assert numbers(state, "Points") == points
        assert f"Prize {prize}: you {bids[1]}, opponent {bids[0]}\n" in shown(state, 1)
    assert state.scores() == scores_by_totals(*points)


def bid_over_prize(offset):
    return lambda state, draws: f"[{FACES[(numbers(state, 'Prize now')[0] + offset - 1) % 13]}]"


@pytest.mark.parametrize(
    "opponent", [bid_over_prize(0), bid_over_prize(1), lambda state, draws: state.legal_actions()[-1], play_randomly]
)
def test_the_reference_beats_simple_habits(opponent):
    assert score_reference("GameOfPureStrategy", opponent, 10) >= 0.6


def test_the_reference_finds_the_only_bid_that_is_sure_not_to_lose():
    """The king takes 10 points, and only 3 are left. The 2 loses the prize to either card."""
    assert compute_strategy(Round([2, 13], [5, 9], 6, [3], pot=4, lead=-6), [])[1] == pytest.approx(1)
