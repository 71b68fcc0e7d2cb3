"""Games of sealed moves and of offers, checked against rules worked out from their observations."""

import random
import re
from itertools import product

import pytest
import textarena

import npo_arena as arena

FACES = ["A", *map(str, range(2, 11)), "J", "Q", "K"]
STEPS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
MATCHES = ["GameOfPureStrategy", "IteratedMatchingPennies", "IteratedRockPaperScissors", "ColonelBlotto"]


def shown(state, player=0):
    return state.observe(player).partition("\n\n")[2]


def numbers(state, label, player=0):
    return [int(number) for number in re.findall(r"\d+", re.search(f"{label}: (.*)", shown(state, player))[1])]


def play_round(state, *moves):
    for _ in moves:
        state.apply(f"[{moves[state.player]}]")


def result(first, second):
    sign = (first > second) - (first < second)
    return sign, -sign


@pytest.mark.parametrize("name", [*MATCHES, "HighSociety", "Snake", "Surround"])
def test_the_second_to_choose_learns_nothing_of_the_first_choice(name):
    start = arena.make(name).new(0)
    second, seen = 1 - start.player, set()
    for action in start.legal_actions()[:13]:
        (state := start.clone()).apply(action)
        seen.add((state.player, state.observe(second), state.legal_actions()))
    assert seen == {(second, start.observe(second), start.legal_actions())}


@pytest.mark.parametrize("name", ["IteratedMatchingPennies", "IteratedRockPaperScissors"])
def test_a_redraw_changes_only_the_other_players_sealed_move(name):
    state, outcomes = arena.make(name).new(0), {0: set(), 1: set()}
    state.apply(action := state.legal_actions()[0])
    for player, seed in product(outcomes, range(20)):
        (other := state.redrawn(player, random.Random(seed))).apply(action)
        outcomes[player].add(shown(other))
    assert (len(outcomes[0]), len(outcomes[1])) == (1, len(state.legal_actions()))


@pytest.mark.parametrize("name", [*MATCHES, "IteratedUltimatumGame", "Surround"])
def test_textarena_agrees_on_turns_and_results(name):
    for seed in range(10):
        env, state, draws = textarena.make(f"{name}-v0-raw"), arena.make(name).new(seed), random.Random(seed)
        env.reset(num_players=2, seed=seed)
        while state.player is not None:
            assert state.player == env.state.current_player_id
            state.apply(action := draws.choice(state.legal_actions()))
            assert env.step(action)[0] == (state.player is None)
        assert env.close()[0] == dict(enumerate(state.scores()))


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
    assert state.scores() == result(*points)


@pytest.mark.parametrize(
    ("name", "first", "second", "score"),
    [
        ("IteratedMatchingPennies", "tails", "tails", 1),
        ("IteratedMatchingPennies", "heads", "tails", -1),
        ("IteratedRockPaperScissors", "rock", "scissors", 1),
        ("IteratedRockPaperScissors", "paper", "scissors", -1),
        ("IteratedRockPaperScissors", "paper", "rock", 1),
        ("IteratedRockPaperScissors", "rock", "rock", 0),
        ("ColonelBlotto", "A10 B10 C0", "A7 B7 C6", 1),
        ("ColonelBlotto", "A20 B0 C0", "A7 B7 C6", -1),
        ("ColonelBlotto", "A7 B13 C0", "A7 B7 C6", 0),
    ],
)
def test_a_round_goes_to_the_player_that_the_rules_name(name, first, second, score):
    state = arena.make(name, num_rounds=1).new(0)
    play_round(state, first, second)
    assert state.scores() == (score, -score)
    assert f"Round 1: you {second}, opponent {first}\n" in shown(state, 1)
    assert numbers(state, "Rounds won", 1) == [score < 0, score > 0, 0]


def test_matching_pennies_tells_each_player_its_role():
    state = arena.make("IteratedMatchingPennies").new(0)
    assert [shown(state, player).split()[3] for player in (0, 1)] == ["matcher.", "mismatcher."]


def test_blotto_lists_every_split_and_ends_at_a_majority_of_rounds():
    splits = [f"[A{a} B{b} C{c} D{d}]" for a, b, c, d in product(range(6), repeat=4) if a + b + c + d == 5]
    assert list(arena.make("ColonelBlotto:num_fields=4,num_total_units=5").new(0).legal_actions()) == splits
    state = arena.make("ColonelBlotto").new(0)
    for _ in range(5):
        play_round(state, "A20 B0 C0", "A0 B10 C10")
    assert (state.scores(), state.metrics()) == ((-1, 1), {"rounds": 5})


@pytest.mark.parametrize(("alternate", "seed"), list(product([False, True], range(4))))
def test_the_ultimatum_game_pays_out_accepted_offers(alternate, seed):
    state = arena.make("IteratedUltimatumGame", alternate_roles=alternate).new(0)
    draws, money = random.Random(seed), [0, 0]
    for number in range(5):
        proposer, offer, accepted = number % 2 * alternate, draws.randint(0, 50), draws.random() < 0.6
        assert (state.player, len(state.legal_actions())) == (proposer, 51)
        assert shown(state, proposer).endswith("You are the proposer.")
        state.apply(f"[Offer: ${offer}]")
        assert shown(state, state.player).endswith(f"You are the responder. The offer is ${offer}.")
        state.apply("[Accept]" if accepted else "[Reject]")
        money[proposer] += accepted * (50 - offer)
        money[1 - proposer] += accepted * offer
        assert numbers(state, "Money") == [*money, 4 - number]
    assert state.scores() == result(*money)


def test_high_society_counts_money_as_well_as_prestige():
    verdicts = set()
    for seed in range(20):
        state, draws = arena.make("HighSociety").new(seed), random.Random(seed)
        money, prestige = [list(range(1, 12)), list(range(1, 12))], [0, 0]
        while state.player is not None:
            assert state.legal_actions() == tuple(f"[{card}]" for card in money[state.player])
            prize, bids = numbers(state, "Prize now")[0], [draws.choice(cards) for cards in money]
            play_round(state, *bids)
            if bids[0] != bids[1]:
                money[buyer := bids.index(max(bids))].remove(max(bids))
                prestige[buyer] += prize
        worths = [points + sum(cards) for points, cards in zip(prestige, money, strict=True)]
        assert (state.scores(), numbers(state, "Prestige")) == (result(*worths), prestige + worths)
        verdicts.add(result(*prestige) == result(*worths))
    assert verdicts == {True, False}


def test_high_society_withdraws_a_prize_after_three_ties():
    state, auctions = arena.make("HighSociety").new(0), []
    for _ in range(30):
        auctions.append(tuple(numbers(state, "Prize now")))
        play_round(state, 5, 5)
    assert sorted(auctions) == list(product(range(1, 11), range(3)))
    assert (state.player, state.scores()) == (None, (0, 0))


def test_bidding_the_value_never_loses_high_society():
    for seed in range(10):
        state, draws = arena.make("HighSociety").new(seed), random.Random(seed)
        while state.player is not None:
            value = f"[{numbers(state, 'Prize now')[0]}]"
            state.apply(draws.choice(state.legal_actions()) if state.player else value)
        assert state.scores()[0] >= 0


def cells(state, marks):
    rows = re.findall(r"^ *\d+: (.*)", shown(state), re.MULTILINE)
    return {(r, c) for r, row in enumerate(rows) for c, mark in enumerate(row.split()) if mark in marks}


def moved(cell, direction):
    return cell[0] + STEPS[direction][0], cell[1] + STEPS[direction][1]


def snakes(state):
    found = []
    for row, column, steps in re.findall(r"head: row (\d+), column (\d+).*tail: (?:none)?(.*)\.", shown(state)):
        found.append(body := [(int(row), int(column))])
        for step in steps.split():
            body.append(moved(body[-1], step))
    return found


def cautious_move(head, free, wanted, draws):
    """Mostly safe and greedy, so that games last and snakes grow."""
    safe = [step for step in STEPS if moved(head, step) in free]
    best = [step for step in safe if moved(head, step) in wanted]
    return draws.choice(list(STEPS) if draws.random() < 0.05 else best or safe or list(STEPS))


def test_snake_follows_its_stated_rules():
    board, endings = set(product(range(4), range(5))), set()
    for seed in range(150):
        state, draws = arena.make("Snake:height=4,num_apples=4,max_turns=16").new(seed), random.Random(seed)
        bodies, alive, rounds = snakes(state), [True, True], 0
        while all(alive) and rounds < 8:
            apples, free = cells(state, "*"), cells(state, ".*")
            assert (snakes(state), len(apples)) == (bodies, min(4, len(free)))
            assert (cells(state, "Yy"), cells(state, "Oo")) == (set(bodies[0]), set(bodies[1]))
            moves = [cautious_move(body[0], free, apples, draws) for body in bodies]
            play_round(state, *moves)
            heads = [moved(body[0], move) for body, move in zip(bodies, moves, strict=True)]
            rests = [body if head in apples else body[:-1] for body, head in zip(bodies, heads, strict=True)]
            blocked = {cell for rest, head in zip(rests, heads, strict=True) if head in board for cell in rest}
            met = heads[0] == heads[1] or heads == [bodies[1][0], bodies[0][0]]
            alive = [head in board - blocked and not met for head in heads]
            bodies = [[heads[seat], *rests[seat]] if alive[seat] else bodies[seat] for seat in (0, 1)]
            rounds += 1
        assert (state.player, state.scores()) == (None, result(*zip(alive, map(len, bodies), strict=True)))
        endings.add((sum(alive), state.scores()[0]))
    assert endings >= {(0, 1), (0, 0), (0, -1), (1, 1), (1, -1), (2, 1), (2, -1)}


def test_a_new_apple_falls_alike_whenever_and_by_whomever_the_last_was_eaten():
    def second_apple(seed, eater):
        state = arena.make("Snake:width=15,height=15,num_apples=1,max_turns=100").new(seed)
        (apple,) = cells(state, "*")
        while state.player is not None and cells(state, "*") == {apple}:
            head = snakes(state)[eater][0]
            step = min(STEPS, key=lambda step: sum(abs(a - b) for a, b in zip(moved(head, step), apple, strict=True)))
            idle = "up" if state.metrics()["rounds"] % 2 else "down"
            play_round(state, *((idle, step) if eater else (step, idle)))
        return cells(state, "*")

    apples = [(second_apple(seed, 0), second_apple(seed, 1)) for seed in (0, 1, 3)]  # On 2 the snakes collide.
    assert all(len(first) == 1 and first == second for first, second in apples)


def test_surround_follows_its_stated_rules():
    endings = set()
    for seed in range(60):
        state, draws = arena.make("Surround:width=6,height=4,max_turns=12").new(seed), random.Random(seed)
        heads, walls = [*cells(state, "Y"), *cells(state, "O")], set()
        alive, left = [True, True], 6
        while all(alive) and left:
            assert numbers(state, "You") == [*heads[0], *heads[1]]
            assert (cells(state, "#"), numbers(state, "Rounds left")) == (walls, [left])
            free = cells(state, ".")
            moves = [cautious_move(head, free, (), draws) for head in heads]
            play_round(state, *moves)
            walls, heads, left = walls | set(heads), list(map(moved, heads, moves)), left - 1
            alive = [head in free and heads[0] != heads[1] for head in heads]
        assert (state.player, state.scores()) == (None, result(*alive))
        endings.add(tuple(alive))
    assert len(endings) == 4


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("ColonelBlotto:num_fields=5,num_total_units=50", "316251 moves"),
        ("ColonelBlotto:num_fields=5,num_total_units=4", "at least num_fields"),
        ("ColonelBlotto:num_fields=2", "num_fields"),
        ("IteratedUltimatumGame:max_turns=5", "multiple of 2"),
        ("Snake:max_turns=5", "multiple of 2"),
        ("Snake:num_apples=11", "at least 26 cells"),
        ("Surround:width=3", "at least 20 cells"),
    ],
)
def test_unplayable_options_are_refused(spec, message):
    with pytest.raises(arena.UsageError, match=message):
        arena.make(spec)
