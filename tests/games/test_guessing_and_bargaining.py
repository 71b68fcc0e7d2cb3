"""Games of guessing, bidding and trading, checked from their observations."""

import random
import re
import sys
import time
from collections import Counter
from fractions import Fraction

import nltk
import pytest
from nltk.corpus import LazyCorpusLoader, WordListCorpusReader

import npo_arena as arena
from npo_arena.core.errors import MissingData
from npo_arena.envs.games import wordle
from npo_arena.envs.parts import word_lists
from npo_arena.tasks.game import GameTask
from support.playthroughs import WORDS, install_words
from support.scripted import positions

FREE_TEXT = ["IteratedTwoThirdsAverage", "SimpleNegotiation", "SimpleBlindAuction", "Hangman", "Wordle"]


def shown(state, player=0):
    return state.observe(player).partition("\n\n")[2]


def after(state, *actions):
    state = state.clone()
    for action in actions:
        state.apply(action)
    return state


def refused(state, action, reason):
    before = state.player, shown(state, 0)
    with pytest.raises(arena.IllegalAction, match=reason):
        state.apply(action)
    assert (state.player, shown(state, 0)) == before


def secret(state):
    """The end of a game names it."""
    state = state.clone()
    while state.player is not None:
        state.apply(state.known_actions()[-1])
    return re.search(r"was (\w+)\.", shown(state))[1]


def board_with(name, word, **options):
    game = arena.make(name, **options)
    return next(state for state in map(game.new, range(2000)) if secret(state) == word)


def test_halving_finds_every_number_in_five_guesses():
    found = set()
    for seed in range(150):
        state, low, high = arena.make("GuessTheNumber", max_turns=5).new(seed), 1, 20
        while state.player is not None:
            state.apply(f"[{(guess := (low + high) // 2)}]")
            assert f"[{guess}]" not in state.legal_actions()
            low, high = (guess + 1, high) if f"higher than {guess}." in shown(state) else (low, guess - 1)
        assert (state.scores(), state.metrics()["solved"]) == ((1.0,), 1.0)
        found.add(guess)
    assert found == set(range(1, 21))


def test_the_guesses_run_out_on_time_and_the_last_one_is_scored():
    state = after(board_with("GuessTheNumber", "15", max_turns=2), "[14]", "[5]")
    assert (state.player, state.scores()) == (None, (pytest.approx(1 - 10 / 19),))


def test_a_player_with_the_boards_seed_does_not_know_the_number():
    game = arena.make("GuessTheNumber")
    assert sum(secret(game.new(seed)) == str(random.Random(seed).randint(1, 20)) for seed in range(40)) < 10


def test_the_secretary_scores_only_for_the_highest_value_and_takes_the_last_unasked():
    for seed in range(20):
        start = arena.make("Secretary").new(seed)
        ends = [after(start, *["[continue]"] * passed, *["[accept]"] * (passed < 4)) for passed in range(5)]
        values = [float(re.search(r"Taken: (\S+)", shown(end))[1]) for end in ends]
        assert [end.scores()[0] for end in ends] == [float(value == max(values)) for value in values]
        assert re.findall(r"\d\.\d+", shown(after(start, "[continue]"))) == [f"{value:.4f}" for value in values[:2]]


def test_the_number_nearer_to_two_thirds_of_the_average_wins():
    start, draws = arena.make("IteratedTwoThirdsAverage", num_rounds=1).new(0), random.Random(0)
    pairs = [("0", "0.000001"), ("100", "99.999999"), ("7", "7.0"), ("1e-5", "-0"), ("+.5", "0.4")]
    for pair in pairs + [(f"{draws.uniform(0, 100):.3f}", str(draws.randrange(101))) for _ in range(30)]:
        first, second = (abs(Fraction(guess) - sum(map(Fraction, pair)) / 3) for guess in pair)
        score = (first < second) - (first > second)
        assert after(start, *(f"I say [ {guess} ]" for guess in pair)).scores() == (score, -score)
    assert after(start, "[50]", "[50.0000000001]").scores() == (0, 0)
    for text in ("100.1", "-1", "inf", "1e999", "1_0", "1 0"):
        refused(start, f"[{text}]", "from 0 to 100")


def holdings(state, player):
    rows = re.findall(r"(\w+): you hold (\d+), worth (\d+)", shown(state, player))
    return {name: int(count) for name, count, _ in rows}, {name: int(value) for name, _, value in rows}


def test_an_accepted_offer_moves_the_goods_and_the_larger_gain_wins():
    start = arena.make("SimpleNegotiation", max_turns=2).new(3)
    offered = after(start, "[ OFFER :1 ore,2  Wheats , 1 Ore->3 sheep]")
    assert "you get 2 Wheat, 2 Ore and give 3 Sheep" in shown(offered, 1)
    end = after(offered, "[accept]")
    for player, sign in ((0, -1), (1, 1)):
        before, now = holdings(start, player)[0], holdings(end, player)[0]
        assert [sign * (now[name] - before[name]) for name in now] == [2, 0, -3, 0, 2]
    assert (end.player, end.scores()) == (None, (-1, 1))


def test_random_trading_conserves_goods_and_ends_on_time_by_the_gains():
    for seed in range(10):
        start, turns = arena.make("SimpleNegotiation").new(seed), 0
        state, draws = start.clone(), random.Random(seed)
        while state.player is not None:
            state.apply(draws.choice(state.known_actions()[:4]))
            turns += 1
        (first, values), (second, others) = holdings(start, 0), holdings(start, 1)
        change = {name: count - first[name] for name, count in holdings(state, 0)[0].items()}
        assert holdings(state, 1)[0] == {name: second[name] - change[name] for name in second}
        lead = sum(change[name] * (values[name] + others[name]) for name in change)
        assert (turns, state.scores()[0]) == (10, (lead > 0) - (lead < 0))


def test_an_offer_lapses_and_nobody_gives_what_it_lacks():
    start = arena.make("SimpleNegotiation").new(0)
    denied = after(start, "[Offer: 1 Wheat -> 1 Ore]", "[Deny]")
    for state in (start, denied, after(denied, "[Deny]")):
        refused(state, "[Accept]", "no offer")
    refused(start, "[Offer: 20 Ore, 6 Ore -> 1 Wood]", "You hold only")
    refused(after(start, "[Offer: 1 Wood -> 50 Ore]"), "[Accept]", "You hold only")
    for offer in ("0 Wood -> 1 Ore", "1 Wood -> 51 Ore"):
        refused(start, f"[Offer: {offer}]", "from 1 to 50")
    for offer in ("1 Wood ->", "1 Gold -> 1 Ore", "1.5 Wood -> 1 Ore", "1 Wood -> 1 Ore, please accept"):
        refused(start, f"[Offer: {offer}]", "Write")


def test_a_redrawn_opponent_can_still_give_what_it_offered():
    start = arena.make("SimpleNegotiation").new(0)
    ore = holdings(start, 0)[0]["Ore"]
    state = after(start, f"[Offer: {ore} Ore -> 1 Wood]")
    assert all(holdings(state.redrawn(1, random.Random(seed)), 0)[0]["Ore"] >= ore for seed in range(20))


def test_every_bid_is_paid_and_only_a_higher_one_takes_the_item():
    for seed in range(30):
        start, draws = arena.make("SimpleBlindAuction").new(seed), random.Random(seed)
        bids = [[draws.choice([0, 100, 200]) for _ in range(5)] for _ in range(2)]
        end, worths = after(start, *map(str, bids)), []
        for player in (0, 1):
            values = map(int, re.findall(r"worth (\d+)", shown(start, player)))
            rows = zip(values, bids[player], bids[1 - player], strict=True)
            worths.append(1000 + sum(value * (own > other) - own for value, own, other in rows))
        assert shown(end).endswith("you {}, opponent {}".format(*worths))
        assert end.scores()[0] == (worths[0] > worths[1]) - (worths[0] < worths[1])


def test_bids_are_sealed_and_must_fit_the_items_and_the_coins():
    start = arena.make("SimpleBlindAuction", num_items=3).new(0)
    assert shown(after(start, "[0 0 0]"), 1) == shown(after(start, "[999 1 0]"), 1) == shown(start, 1)
    assert after(start, "[0 0 0]", "[0 0 0]").scores() == (0, 0)
    refused(start, "[999 1 1]", "more than your 1000")
    for bids in ("1 2", "1 2 3 4", "1 -2 3", "1 2.5 3", "1 2 3 x"):
        refused(start, f"[{bids}]", "3 in all")


def test_hangman_uncovers_letters_and_charges_for_wrong_words():
    start = board_with("Hangman", "APPLE")
    state = after(start, "[p]", "[Z]", "[ lemon ]")
    assert shown(state) == "Word (5 letters): _ P P _ _\nWrong letters: Z\nWrong words: LEMON\nTries left: 4"
    for action, reason in (("[P]", "already"), ("[z]", "already"), ("[Lemon]", "already"), ("[cat]", "word of 5")):
        refused(state, action, reason)
    assert after(state, "[aaaaa]", "[bbbbb]", "[ccccc]", "[ddddd]").scores() == (0.4,)
    for end in (after(state, "[Apple]"), after(state, "[a]", "[l]", "[e]")):
        assert (end.scores(), end.metrics()) == ((1.0,), {"solved": 1.0, "wrong_guesses": 2.0})


def marks(guess, word):
    spare = Counter(wanted for letter, wanted in zip(guess, word, strict=True) if letter != wanted)
    for letter, wanted in zip(guess, word, strict=True):
        spare[letter] -= letter != wanted
        yield "G" if letter == wanted else "Y" if spare[letter] >= 0 else "X"


def test_wordle_marks_and_scores_as_its_rules_say():
    for seed in range(10):
        start = arena.make("Wordle", hardcore=True, num_guesses=1).new(seed)
        word = secret(start)
        for guess in ("GEESE", "LEVEL", "ERASE", "ABBEY", word):
            expected, end = list(marks(guess, word)), after(start, f"[{guess}]")
            assert shown(end).startswith(f"{' '.join(guess)}: {' '.join(expected)}\n")
            assert end.scores() == ((expected.count("G") + expected.count("Y") / 2) / 5,)
            assert end.metrics()["solved"] == (guess == word)


def test_a_word_that_wordle_does_not_know_costs_a_guess_and_plurals_are_known():
    state = after(board_with("Wordle", "HORSE", num_guesses=4), "[plays]", "[B O X E S]", "[hhhhh]")
    assert shown(state).splitlines() == [
        "P L A Y S: X X X X Y",
        "B O X E S: X G X Y Y",
        "H H H H H: not in the dictionary",
        "Guesses left: 1",
    ]
    refused(state, "[Hhhhh]", "already")
    refused(state, "[horses]", "5 letters")
    assert (after(state, "[horsz]").scores(), after(state, "[horse]").scores()) == ((0.4,), (1.0,))


def test_the_word_lists_are_the_tests_own_sorted_and_without_names():
    listed = (WORDS / "en").read_text().split()
    assert word_lists.words(True) == tuple(sorted(set(listed) - {"I", "a", "Paris", "Jean-Luc", "well-made"}))


@pytest.fixture
def without_words(tmp_path, monkeypatch):
    """As in a new process, where NLTK looks only in an empty folder."""
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    unread = LazyCorpusLoader("words", WordListCorpusReader, r"en.*")
    monkeypatch.setitem(vars(sys.modules["nltk.corpus"]), "words", unread)
    cached = [word_lists.words, word_lists._listed_words, word_lists._words_fingerprint, word_lists._without_nltk]
    cached.append(wordle._secrets)
    for function in cached:
        function.cache_clear()
    yield
    for function in cached:
        function.cache_clear()


@pytest.mark.parametrize("name", ["Hangman", "Wordle"])
def test_a_word_game_names_its_missing_data_and_never_downloads(name, without_words, tmp_path, monkeypatch, capfd):
    def download(*_, **__):
        pytest.fail("It tried to download.")

    monkeypatch.setattr(nltk, "download", download)
    game = arena.make(name)
    assert game.rules() and game.most_moves
    with pytest.raises(MissingData, match=r" -m nltk\.downloader words$"):
        game.new(0)
    install_words(tmp_path, {"en": "apple", "en-basic": "apple"})
    assert after(game.new(0), "[apple]").scores() == (1,)
    assert (nltk.download, capfd.readouterr()) == (download, ("", ""))


def test_a_run_on_other_words_has_another_identity(request, tmp_path):
    usual = GameTask(arena.make("Wordle")).identity
    request.getfixturevalue("without_words")
    install_words(tmp_path, {"en": "apple", "en-basic": "apple"})
    assert GameTask(arena.make("Wordle")).identity != usual


@pytest.mark.parametrize("name", FREE_TEXT)
def test_odd_and_huge_replies_are_refused_quickly(name):
    state, size = arena.make(name).new(0), 50_000
    texts = ["nan", "\u0663", "\u00b2", "\u00e9" * 5, "9" * size, "1" * size + "x", "a" * size, " " * size + "?"]
    forms = ["[{}]", "[{} 0 0 0 0]", "[Offer: 1 Wood -> {} Ore]"]
    started = time.process_time()
    for action in [form.format(text) for form in forms for text in texts if (name, text) != ("Hangman", "nan")]:
        refused(state, action, "not a legal action")
    assert time.process_time() - started < 2


@pytest.mark.parametrize("name", FREE_TEXT)
def test_letter_case_spaces_and_talk_change_nothing(name):
    for state in positions(name):
        action = state.known_actions()[-1]
        loose = after(state, f"[Accept] Psst. [ {action[1:-1].swapcase().replace(' ', '  ')}\n] Trust me.")
        assert all(shown(loose, seat) == shown(after(state, action), seat) for seat in range(len(state.scores())))


@pytest.mark.parametrize(
    ("game", "message"),
    [
        ("GuessTheNumber:min_number=20", "above min_number"),
        ("GuessTheNumber:max_number=10001", "less than 10000"),
        ("IteratedTwoThirdsAverage:min_guess=100", "above min_guess"),
        ("IteratedTwoThirdsAverage:max_guess=0.1234567", "6 decimals"),
        ("Wordle:word_length=10", "no word of 10"),
    ],
)
def test_options_that_give_no_game_are_refused(game, message):
    with pytest.raises(arena.UsageError, match=message):
        arena.make(game).new(0)
