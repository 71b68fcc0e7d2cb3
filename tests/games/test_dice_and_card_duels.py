"""The two-player dice and card games, with their rules worked out again from the observations."""

import random
import re
from collections import Counter
from copy import deepcopy
from itertools import product

import pytest
import textarena

import npo_arena as arena
from support.scripted import positions


def find(state, pattern, player=None):
    text = state.observe(state.player if player is None else player).partition("\n\n")[2]
    return re.findall(pattern, text)


def numbers(state, start, player=None):
    return [int(number) for number in re.findall(r"\d+", find(state, f"{start}(.*)", player)[0])]


def play(game, choose, seed=0):
    state, moves = arena.make(game).new(seed), 0
    while state.player is not None:
        state.apply(choose(state))
        moves += 1
    return state, moves


def result(first, second):
    sign = (first > second) - (first < second)
    return sign, -sign


@pytest.mark.parametrize("spec", ["LiarsDice:num_dice=0", "MemoryGame:grid_size=5", "Golf:num_cards=7"])
def test_senseless_options_are_refused(spec):
    with pytest.raises(arena.UsageError, match=re.search(r":(\w+)", spec)[1]):
        arena.make(spec)


def test_liars_dice_lists_the_bids_that_textarena_takes_up_to_the_dice_in_play():
    raw = textarena.make("LiarsDice-v0-raw")
    for state in positions("LiarsDice", 3):
        bids = find(state, r"Bid: (\d+), (\d)")
        last = dict(zip(("quantity", "face_value"), map(int, bids[-1] if bids else (0, 0)), strict=True))
        pairs = product(range(1, sum(numbers(state, "Dice left")) + 1), range(8))
        legal = [f"[Bid: {count}, {face}]" for count, face in pairs if raw._is_valid_bid(count, face, last)[0]]
        assert list(state.legal_actions()) == legal + ["[Call]"] * bool(bids)


@pytest.mark.parametrize("seed", range(5))
def test_a_liars_dice_call_costs_whoever_was_wrong(seed):
    state, moves, left = arena.make("LiarsDice").new(seed), random.Random(seed), [5, 5]
    while (bidder := state.player) is not None:
        dice = numbers(state, "Your dice", 0) + numbers(state, "Your dice", 1)
        count, face = moves.randint(1, 2), moves.randint(1, 6)
        state.apply(f"[Bid: {count}, {face}]")
        state.apply("[Call]")
        left[1 - bidder if dice.count(face) >= count else bidder] -= 1
        assert numbers(state, "Dice left", 0) == left
        assert state.player == (bidder if all(left) else None)
    assert state.scores() == result(*left)


def test_the_longest_liars_dice_game_is_most_moves_long():
    _, moves = play("LiarsDice:num_dice=1", lambda state: state.legal_actions()[0])
    assert moves == arena.make("LiarsDice:num_dice=1").most_moves


@pytest.mark.parametrize("seed", range(5))
def test_liars_dice_rolls_do_not_shift_with_who_lost_a_die(seed):
    true, false = (arena.make("LiarsDice").new(seed) for _ in range(2))
    for state, bid in (true, f"[Bid: 1, {numbers(true, 'Your dice')[0]}]"), (false, "[Bid: 10, 6]"):
        state.apply(bid)
        state.apply("[Call]")
    assert Counter(numbers(false, "Your dice", 0)) < Counter(numbers(true, "Your dice", 0))
    assert Counter(numbers(true, "Your dice", 1)) < Counter(numbers(false, "Your dice", 1))


@pytest.mark.parametrize(("seed", "turns"), list(product(range(4), (7, 100))))
def test_pig_dice_keeps_score_and_counts_turns_not_rolls(seed, turns):
    state, scores, total, turn = arena.make("PigDice", max_turns=turns).new(seed), [0, 0], 0, 1
    while (mover := state.player) is not None:
        assert (mover, numbers(state, "This is turn")) == ((turn - 1) % 2, [turn, turns])
        assert numbers(state, "Scores", 0) == scores
        assert scores[mover] + total < 100
        state.apply("[hold]" if total >= 20 else "[roll]")
        if state.player == mover:
            assert 2 <= numbers(state, "turn total")[0] - total <= 6
            total = numbers(state, "turn total")[0]
        else:
            scores[mover] += total if total >= 20 else 0
            total, turn = 0, turn + 1
    scores = numbers(state, "Scores", 0)
    assert turn == 8 if turns == 7 else max(scores) >= 100
    assert state.scores() == result(*scores)


def test_pig_dice_rolls_do_not_shift_with_earlier_turns():
    def second_turn(seed, first_rolls):
        state, totals = arena.make("PigDice").new(seed), []
        for action in ["[roll]"] * first_rolls + ["[hold]"]:
            if state.player == 0:
                state.apply(action)
        while state.player == 1:
            totals += numbers(state, "turn total")
            state.apply("[roll]")
        return tuple(totals)

    turns = [{second_turn(seed, rolls) for rolls in range(4)} for seed in range(10)]
    assert all(len(turn) == 1 for turn in turns)
    assert len(set.union(*turns)) > 5


def test_pig_dice_ends_in_a_draw_if_nobody_rolls():
    state, moves = play("PigDice", lambda state: "[hold]")
    assert (state.scores(), moves) == ((0, 0), 100)


def memory_cards(state):
    rows = find(state, r"(?m)^(\d): (.*)", 0)
    return {f"{row} {column}": card for row, line in rows for column, card in enumerate(line.split())}


@pytest.mark.parametrize("size", [2, 4, 8])
def test_memory_game_shows_enough_to_take_every_pair(size):
    state, pairs = arena.make("MemoryGame", grid_size=size, max_turns=80).new(size), [0, 0]
    while (mover := state.player) is not None:
        cards = {cell: card for cell, card in memory_cards(state).items() if card != "-"}
        assert len(state.legal_actions()) == len(cards) * (len(cards) - 1) // 2
        known = [(a, b) for a, b in product(cards, cards) if a < b and cards[a] == cards[b] != "?"]
        first, second = known[0] if known else sorted(sorted(cards, key=lambda cell: cards[cell] != "?")[:2])
        state.apply(f"[{first} {second}]")
        now = memory_cards(state)
        assert {cell for cell in cards if cards[cell] != now[cell]} <= {first, second}
        if matched := now[first] == now[second]:
            assert now[first] == "-"
        assert matched or not known
        assert state.player in (None, mover if matched else 1 - mover)
        pairs[mover] += matched
    assert (sum(pairs), state.scores()) == (size * size // 2, result(*pairs))


def test_memory_game_stops_at_max_turns():
    state, moves = play("MemoryGame:max_turns=5", lambda state: state.legal_actions()[0])
    assert (moves, numbers(state, "Moves left", 0)) == (5, [0])


def hand(state, player=None):
    return find(state, r"\d+: (\w+[SHDC])\b", player)


def tricks(game, seed, ranks, must_follow):
    """Random play. After each trick: the state, both cards, the winner, and the stock as it was."""
    state, moves, leader = arena.make(game).new(seed), random.Random(seed), 0
    (trumps,) = find(state, r"Trumps: (.)")
    while state.player is not None:
        cards, stock = [], find(state, r"Stock: (\d+) cards.* (\w+[SHDC])\b")
        for player in (leader, 1 - leader):
            held = {f"[play {n}]": card for n, card in enumerate(hand(state), 1)}
            following = [move for move, card in held.items() if must_follow and cards and card[-1] == cards[0][-1]]
            assert (state.player, list(state.legal_actions())) == (player, following or list(held))
            state.apply(action := moves.choice(state.legal_actions()))
            cards.append(held[action])
        led, answer = cards
        if ranks.index(answer[:-1]) < ranks.index(led[:-1]) if led[-1] == answer[-1] else answer[-1] == trumps:
            leader = 1 - leader
        yield state, cards, leader, stock


@pytest.mark.parametrize("seed", range(8))
def test_briscola_scores_tricks_and_deals_the_face_up_trump_to_the_loser(seed):
    points, values = [0, 0], {"A": 11, "3": 10, "K": 4, "Q": 3, "J": 2}
    for state, cards, winner, stock in tricks("Briscola", seed, "A3KQJ76542", must_follow=False):
        points[winner] += sum(values.get(card[0], 0) for card in cards)
        assert numbers(state, "Points", 0) == points
        if stock and stock[0][0] == "2":
            assert stock[0][1] in hand(state, 1 - winner)
            assert find(state, r"opponent holds (\w+)", winner) == [stock[0][1]]
    assert (sum(points), state.scores()) == (120, result(*points))


def test_sixty_points_each_draw_at_briscola():
    ends = (play("Briscola", lambda state: "[play 1]", seed)[0] for seed in range(500))
    assert next(state for state in ends if state.metrics()["points_0"] == 60).scores() == (0, 0)


@pytest.mark.parametrize("seed", range(4))
def test_german_whist_counts_all_tricks_and_says_only_what_is_true_of_the_opponent(seed):
    won, prizes, limited = [0, 0], set(), 0
    ranks = ["A", "K", "Q", "J", *map(str, range(10, 1, -1))]
    for state, _, winner, stock in tricks("GermanWhist", seed, ranks, must_follow=True):
        won[winner] += 1
        prizes |= {card for _, card in stock}
        assert all(card in hand(state, winner) for _, card in stock)
        for player in (0, 1):
            redrawn = state.redrawn(player, random.Random(sum(won)))
            for held in set(hand(state, 1 - player)), set(hand(redrawn, 1 - player)):
                assert (
                    set(find(state, "still held by your opponent: (.*)", player)[0].split()) - {"none"} == held & prizes
                )
                for most, suit in find(state, r"(-?\d+) of suit (.)", player):
                    assert sum(card[-1] == suit for card in held - prizes) <= int(most)
                    limited += 1
    assert limited
    assert (sum(won), state.scores()) == (26, result(*won))


def golf_totals(state):
    rows = [line.split() for line in find(state, r"(?m)^\d: (.*)", 0)]
    values = [[int({"K": 0, "A": 1, "J": 10, "Q": 10}.get(rank, rank)) for rank in row] for row in rows]
    grids = values[: len(rows) // 2], values[len(rows) // 2 :]
    return [sum(sum(column) for column in zip(*each, strict=True) if len(set(column)) > 1) for each in grids]


def test_the_lower_golf_total_wins_and_equal_totals_draw():
    results = set()
    for seed in range(60):
        *_, state = positions(arena.make("Golf", num_cards=4, num_columns=2), seed)
        first, second = golf_totals(state)
        assert state.scores() == result(second, first)
        results.add(state.scores()[0])
    assert results == {-1, 0, 1}


def test_the_opponent_has_a_last_golf_turn_after_a_grid_is_face_up():
    state = arena.make("Golf").new(0)
    rows = find(state, r"(?m)^(\d): (.*)")[:2]
    for row, column in [(row, at) for row, line in rows for at, rank in enumerate(line.split(), 1) if rank == "?"]:
        for action in "[draw]", f"[swap {row} {column}]", "[draw]", "[discard]":
            state.apply(action)
    assert state.player is None


def test_golf_ends_when_both_players_only_take_or_only_draw():
    state, moves = play("Golf", lambda state: "[take]" if "[take]" in state.legal_actions() else "[swap 1 1]")
    assert (moves, state.scores()) == (200, result(*golf_totals(state)[::-1]))
    state, moves = play("Golf", lambda state: "[draw]" if "[draw]" in state.legal_actions() else "[discard]")
    assert (moves, state.scores()) == (2 * (52 - 13) + 1, result(*golf_totals(state)[::-1]))


def test_a_taken_golf_card_must_be_swapped_in():
    state = arena.make("Golf").new(0)
    state.apply("[take]")
    assert state.legal_actions() == tuple(f"[swap {row} {column}]" for row in (1, 2) for column in (1, 2, 3))


def eager(state):
    """Plays all it can, its payoff card first."""
    return state.legal_actions()[0]


def test_spite_and_malice_lists_exactly_the_plays_that_textarena_takes():
    state, moves = arena.make("SpiteAndMalice").new(1), random.Random(1)
    suits = dict(zip("SHDC", "\u2660\u2665\u2666\u2663", strict=True))
    while state.player is not None:
        raw, taken = state._env, set()
        for rank, suit, pile in product("A23456789JQK", suits, range(4)):
            if raw._can_play_on_center(card := rank + suits[suit], raw.center_piles[pile]):
                trial = object.__new__(type(raw))
                trial.players = {0: deepcopy(raw.players[state.player])}
                trial.center_piles = [[*each] for each in raw.center_piles]
                if trial._play_card(0, card, pile):
                    taken.add(f"[play {rank}{suit} {pile}]")
        held = re.findall(r"\b\w[SHDC]\b", find(state, "Your hand: (.*)")[0])
        endings = {f"[discard {card} {pile}]" for card in held for pile in range(4)} or {"[pass]"}
        assert set(state.legal_actions()) == taken | endings
        state.apply(eager(state) if moves.random() < 0.5 else moves.choice(state.legal_actions()))


def test_spite_and_malice_fills_a_hand_only_at_a_new_turn_or_when_it_is_played_out():
    def held():
        return find(state, "Your hand: (.*)", 0)[0].split()

    state = arena.make("SpiteAndMalice").new(0)
    state._env.players[0]["hand"][:] = ["A\u2660", "2\u2660"]
    state.apply("[play AS 0]")
    assert held() == ["2S"]
    state.apply("[play 2S 0]")
    assert (state.player, len(held())) == (0, 5)
    for cards in (4, 5):
        state.apply(state.legal_actions()[-1])
        assert len(held()) == cards


def test_spite_and_malice_always_ends_and_goes_to_the_smaller_payoff_pile():
    results = set()
    for seed in range(12):
        state, _ = play("SpiteAndMalice", eager, seed)
        other, own = (int(count or 0) for count in find(state, r"payoff pile: (\d*)", 0))
        assert state.scores() == result(other, own)
        results.add(state.scores())
    assert {(1, -1), (-1, 1)} <= results
    state, moves = play("SpiteAndMalice", lambda state: state.legal_actions()[-1])
    assert (state.scores(), moves) == ((0, 0), 56 + 2)


def test_the_last_payoff_card_wins_spite_and_malice():
    state = arena.make("SpiteAndMalice").new(0)
    state._env.players[0]["payoff"][:] = ["K\u2660"]
    state.apply("[play KS 2]")
    assert state.scores() == (1, -1)
