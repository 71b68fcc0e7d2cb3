"""The games of cards, cups and buttons, checked from their observations alone."""

import random
import re
from collections import Counter
from itertools import combinations

import pytest
import textarena

import npo_arena as arena
from npo_arena.envs.games.poker import _strength
from npo_arena.envs.parts.poker_table import spelled
from support.scripted import positions

RANKS = ["2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K", "A"]


def seen(state, player=0):
    return state.observe(player).partition("\n\n")[2]


def find(pattern, state, player=0):
    return re.findall(pattern, seen(state, player))[-1]


def played(name, seed, *actions):
    state = arena.make(name).new(seed)
    for action in actions:
        state.apply(action)
    return state


def chips(state, player=0):
    return tuple(map(int, find(r"Chips: you (-?\d+), opponent (-?\d+)", state, player)))


def net(state, player=0):
    return int(find(r"you net (\S+)\.", state, player))


def strength(cards):
    """The best of all five-card hands, written without TextArena."""

    def of_five(five):
        counts = Counter(RANKS.index(card[:-1]) for card in five)
        ranks = sorted(counts, key=lambda rank: (counts[rank], rank), reverse=True)
        if ranks == [12, 3, 2, 1, 0]:
            ranks = [3, 2, 1, 0, -1]
        straight, flush = len(ranks) == 5 and ranks[0] - ranks[4] == 4, len({card[-1] for card in five}) == 1
        shape = "".join(map(str, sorted(counts.values(), reverse=True)))
        kind = {"41": 7, "32": 6, "311": 3, "221": 2, "2111": 1}.get(shape, 0)
        return 8 if straight and flush else 5 if flush else 4 if straight else kind, ranks

    return max(map(of_five, combinations(cards.split(), 5)))


def compare(a, b):
    return (a > b) - (a < b)


def total(cards):
    low = sum(1 if card == "A" else min(RANKS.index(card) + 2, 10) for card in cards.split())
    return low + 10 if "A" in cards and low <= 11 else low


def test_blackjack_scores_a_hand_by_its_rules():
    outcomes = set()
    for seed in range(150):
        *_, state = positions("Blackjack:num_hands=1", seed)
        own, dealer = (total(find(rf"{who}: (.*) \(", state)) for who in ("You", "Dealer"))
        assert own > 21 or dealer >= 17
        outcomes.add(outcome := -1 if own > 21 else 1 if dealer > 21 else compare(own, dealer))
        assert (state.scores(), state.metrics()["hands_tied"]) == ((outcome == 1,), outcome == 0)
    assert outcomes == {-1, 0, 1}


def test_blackjack_deals_the_same_hands_whatever_was_played():
    def deals(action):
        state, hands = played("Blackjack", 3), {}
        while state.player is not None:
            hands.setdefault(find(r"Hand (\d+)", state), seen(state).partition("\n")[2])
            state.apply(action)
        return hands

    assert deals("[hit]") == deals("[stand]")
    assert len(set(deals("[hit]").values())) == 5


def test_blackjacks_dealer_draws_the_same_cards_after_a_hit():
    compared = 0
    for seed in range(20):
        if (hit := played("Blackjack:num_hands=1", seed, "[hit]")).player is not None:
            hit.apply("[stand]")
            assert find("Dealer.*", hit) == find("Dealer.*", played("Blackjack:num_hands=1", seed, "[stand]"))
            compared += 1
    assert compared


@pytest.mark.parametrize("seed", range(3))
def test_bandit_pays_only_for_textarenas_best_button(seed):
    env = textarena.make("Bandit-v0-raw")
    env.reset(num_players=1, seed=seed)
    for button, chance in env.state.game_state["ground_truth"].items():
        state = played("Bandit", seed, *["[red]"] * 20)
        assert "your answer" in seen(state)
        state.apply(f"[{button}]")
        assert state.scores() == (chance == 0.55,)
        assert state.metrics() == {"solved": chance == 0.55, "payout_chance_of_answer": chance}


def test_bandits_payouts_do_not_depend_on_the_order_of_presses():
    presses = ["[red]", "[blue]", "[green]", "[yellow]"] * 5
    for seed in range(5):
        assert seen(played("Bandit", seed, *presses)) == seen(played("Bandit", seed, *sorted(presses)))


@pytest.mark.parametrize("name", ["ThreeCardMonte", "ThreeCardMonte:num_cups=12,steps=40"])
def test_following_the_swaps_finds_the_ball(name):
    for seed in range(10):
        state = played(name, seed)
        ball = find(r"starts in place (\d+)", state)
        for a, b in re.findall(r"Swap (\d+) and (\d+)", seen(state)):
            ball = {a: b, b: a}.get(ball, ball)
        scores = {guess: played(name, seed, guess).scores()[0] for guess in state.legal_actions()}
        assert scores == {guess: guess == f"[{ball}]" for guess in scores}


@pytest.mark.parametrize(
    ("line", "stake", "to_opener"),
    [
        ("check check", 1, 0),
        ("bet call", 2, 0),
        ("check bet call", 2, 0),
        ("bet fold", 1, 1),
        ("check bet fold", 1, -1),
    ],
)
def test_kuhn_poker_pays_as_in_the_textbook(line, stake, to_opener):
    for seed in range(6):
        state = played("KuhnPoker:max_rounds=1", seed)
        opener = state.player
        own, other = (find(r"Your card: (.)", state, player) for player in (opener, 1 - opener))
        for move in line.split():
            state.apply(f"[{move}]")
        sign = to_opener or compare("JQK".index(own), "JQK".index(other))
        assert (chips(state, opener), net(state, opener)) == ((sign * stake, -sign * stake), sign * stake)
        assert state.scores()[opener] == sign
        assert f"you {own}, opponent {'unseen' if to_opener else other};" in seen(state, opener)


@pytest.mark.parametrize("name", ["KuhnPoker", "IndianPoker", "Poker"])
def test_later_deals_do_not_depend_on_the_betting(name):
    def deals(preferred):
        state, hands = played(name, 5), {}
        while state.player is not None:
            hands.setdefault(find(r"Hand (\d+) of", state), [find(r"cards?: .*", state, seat) for seat in (0, 1)])
            state.apply(next(action for action in preferred if action in state.legal_actions()))
        return hands

    assert deals(["[check]", "[call]"]) == deals(["[fold]", "[bet]", "[bet 1]"])


def test_indian_poker_always_takes_two_checks():
    state = played("IndianPoker", 0, *["[check]"] * 3)
    assert find(r"Hand (\d+) of", state) == "2"


def test_indian_poker_hides_ones_own_card_after_a_fold():
    card = find(r"card: (\w+)", played("IndianPoker", 0))
    assert f"you unseen, opponent {card};" in seen(played("IndianPoker", 0, "[bet 5]", "[fold]"))


def test_indian_pokers_richer_player_cannot_bet_more_than_can_be_called():
    state = played("IndianPoker", 0, "[check]", "[bet 5]", "[fold]")
    assert chips(state, state.player) == (100, 98)
    assert state.legal_actions()[-1] == "[bet 98]"
    state.apply("[bet 98]")
    assert state.legal_actions() == ("[fold]", "[call]")


def test_indian_poker_ends_when_a_player_is_broke():
    for seed in range(30):
        start, state = played("IndianPoker", seed), played("IndianPoker", seed, "[bet 99]", "[call]")
        sign = compare(*(RANKS.index(find(r"card: (\w+)", start, player)) for player in (1, 0)))
        assert (state.scores(), net(state)) == ((sign, -sign), 100 * sign)
        assert chips(state) == ((100 + 100 * sign, 100 - 100 * sign) if sign else (99, 99))


@pytest.mark.parametrize("name", ["IndianPoker:max_rounds=2,starting_chips=60", "Poker:num_rounds=2,starting_chips=90"])
def test_a_war_of_smallest_raises_ends_in_time_and_stays_short_to_read(name):
    state, moves = played(name, 0), 0
    while state.player is not None:
        legal = state.legal_actions()
        state.apply(next(move for move in ("[raise 1]", "[bet 1]", "[call]", "[check]") if move in legal))
        moves += 1
        assert len(seen(state)) < 900
    assert 60 <= moves <= arena.make(name).most_moves


def test_poker_takes_turns_as_heads_up_holdem_does():
    state = played("Poker", 0)
    for small in (0, 1, 0):
        movers = []
        for action in ["[call]"] + ["[check]"] * 7:
            movers.append(state.player)
            state.apply(action)
        assert movers == [small, 1 - small] + [1 - small, small] * 3
    state.apply("[fold]")
    assert (state.player, net(state, 1), find(r"Hand 4: .*?opponent (\w+);", state)) == (0, -10, "unseen")


def test_poker_with_equal_stacks_is_a_draw():
    assert played("Poker:num_rounds=2", 0, "[fold]", "[fold]").scores() == (0, 0)


def test_poker_ranks_hands_as_a_search_of_all_fives_does():
    env, draws = textarena.make("Poker-v0-raw"), random.Random(0)
    arena.make("Poker").begin(env, 0)
    for ranks in (RANKS, [*RANKS[:6], "A"]):  # Few ranks make long straights and three pairs common.
        deck = [card for card in env._create_deck() if card["rank"] in ranks]
        hands = sorted((draws.sample(deck, 7) for _ in range(400)), key=lambda hand: _strength(env, hand))
        rated = [(_strength(env, hand), strength(spelled(hand))) for hand in hands]
        assert all(compare(a[0], b[0]) == compare(a[1], b[1]) for a, b in zip(rated, rated[1:], strict=False))  # noqa: RUF007


def test_poker_pays_the_better_hand_no_more_than_it_staked():
    """Stacks this short often cannot cover a blind."""
    showdowns = 0
    for seed in range(80):
        for state in positions("Poker:num_rounds=5,starting_chips=35", seed):
            pot = sum(map(int, re.findall(r"pot (\d+)", seen(state))))
            assert min(chips(state)) >= 0
            assert sum(chips(state)) + pot == 70
        stack = 35
        for line in seen(state).splitlines()[:-1]:
            own, other, betting, gain = re.match(r".*?: you (.*?), opponent (.*?); (.*); you net (.*)\.", line).groups()
            assert abs(int(gain)) <= min(stack, 70 - stack)
            stack += int(gain)
            if other != "unseen":
                board = betting.partition("board")[2]
                assert compare(int(gain), 0) == compare(strength(own + board), strength(other + board))
                showdowns += 1
        assert (chips(state)[0], state.scores()[0]) == (stack, compare(stack, 35))
    assert showdowns > 50


@pytest.mark.parametrize(("line", "bet"), [("4x", 4), ("check 2x", 2), ("check check 1x", 1), ("check check fold", 0)])
def test_ultimate_holdem_pays_by_its_rules_and_in_antes(line, bet):
    state, stack = played("UltimateTexasHoldem:ante_amount=10,start_chips=9000", bet), 9000
    for _ in range(80):
        for move in line.split():
            state.apply(f"[{move}]")
        own, dealer, board = find(r"you (.*), dealer (.*), board(.*);", state)
        own, dealer = strength(own + board), strength(dealer + board)
        sign = compare(own, dealer)
        blind = {4: 1, 5: 3, 6: 3, 7: 10, 8: 50}.get(own[0], 0) if sign > 0 else sign
        antes = sign * (bet + (dealer[0] > 0)) + blind if bet else -2
        stack += 10 * antes
        assert (net(state), state.metrics()["chips"]) == (10 * antes, stack)


def test_ultimate_holdem_plays_its_last_hand():
    ends = [played("UltimateTexasHoldem:max_turns=1,start_chips=50", seed, "[4x]") for seed in range(12)]
    assert {state.scores() for state in ends} == {(0.0,), (1.0,)}
    for state in ends:
        assert state.player is None
        assert state.scores()[0] == state.metrics()["solved"] == (net(state) > -50)


def test_ultimate_holdem_scores_the_share_of_hands_survived():
    state = played("UltimateTexasHoldem", 0, *["[check]", "[check]", "[fold]"] * 20)
    assert (state.player, state.scores()) == (None, (0.019,))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("Bandit", {"buttons": ["red", "red"]}, "different names"),
        ("Bandit", {"buttons": ["red", "a]b"]}, "buttons"),
        ("Poker", {"small_blind": 20}, "above small_blind"),
        ("Poker", {"starting_chips": 20_000}, "starting_chips"),
        ("UltimateTexasHoldem", {"max_turns": 10}, "at most 500"),
        ("UltimateTexasHoldem", {"start_chips": 49}, "at least 50"),
    ],
)
def test_senseless_options_are_refused(name, options, message):
    with pytest.raises(arena.UsageError, match=message):
        arena.make(name, **options)
