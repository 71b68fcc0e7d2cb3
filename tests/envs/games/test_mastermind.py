import random
import re
from collections import Counter
from itertools import permutations, product

import pytest

import npo_arena as arena
from support.games import play, shown, start_textarena
from support.puzzles import WON, outcome, spell
from support.references import finish, list_reference_actions


def pegs(code, guess):
    black = sum(a == b for a, b in zip(code, guess, strict=True))
    return black, (Counter(code) & Counter(guess)).total() - black


def feedback(state):
    turns = re.findall(r"\[(.*)\] (\d) black, (\d) white", shown(state))
    return [([*map(int, guess.split())], (int(black), int(white))) for guess, black, white in turns]


@pytest.mark.parametrize("seed", range(3))
def test_mastermind_falls_to_guesses_that_fit_the_pegs(seed):
    state, codes = arena.make("Mastermind").new(seed), list(permutations(range(1, 7), 4))
    while state.player is not None:
        assert len(state.legal_actions()) == 360 - len(feedback(state))
        state.apply(spell(*codes[0]))
        guess, answer = feedback(state)[-1]
        codes = [code for code in codes if pegs(code, guess) == answer]
    assert outcome(state) == WON
    assert guess == start_textarena("Mastermind", seed).state.game_state["secret_code"]


def test_mastermind_ends_on_its_last_turn_which_can_still_win():
    code = start_textarena("Mastermind", 0).state.game_state["secret_code"]
    game, near = arena.make("Mastermind:max_turns=1"), [code[1], code[0], *code[2:]]
    assert outcome(play(game.new(0), spell(*code))) == WON
    assert outcome(play(game.new(0), spell(*near))) == (None, 0.75, 0.0)


def test_a_redrawn_mastermind_code_fits_the_pegs_so_far():
    state = play(arena.make("Mastermind:duplicate_numbers=true").new(0), "[1 1 2 3]", "[4 5 5 1]")
    codes = {tuple(state.redrawn(0, random.Random(n))._env.state.game_state["secret_code"]) for n in range(20)}
    assert len(codes) > 1
    assert all(pegs(code, guess) == answer for code in codes for guess, answer in feedback(state))


@pytest.mark.parametrize(
    ("game", "message"),
    [
        ("Mastermind:code_length=6,num_numbers=12,max_turns=50,duplicate_numbers=true", "at most 10000"),
        ("Mastermind:num_numbers=3", "at least code_length"),
    ],
)
def test_options_that_leave_no_way_to_win_are_refused(game, message):
    with pytest.raises(arena.UsageError, match=message):
        arena.make(game)


@pytest.mark.parametrize("is_last", [False, True])
def test_the_reference_guesses_the_fitting_codes_with_most_answers_or_at_last_most_pegs(is_last):
    game = arena.make("Mastermind", num_numbers=5, duplicate_numbers=True, max_turns=3 if is_last else 20)
    for seed in range(4):
        state = play(game.new(seed), "[1 1 2 2]", "[1 3 3 4]")
        codes = [*product(range(1, 6), repeat=4)]
        codes = [code for code in codes if all(pegs(code, guess) == answer for guess, answer in feedback(state))]
        answers = {spell(*guess): [pegs(code, guess) for code in codes] for guess in codes}
        ratings = {
            guess: sum(black + white / 2 for black, white in each) if is_last else len(set(each))
            for guess, each in answers.items()
        }
        assert list_reference_actions(game, state) == [
            guess for guess in ratings if ratings[guess] == max(ratings.values())
        ]


def test_the_reference_needs_few_guesses():
    game = arena.make("Mastermind:duplicate_numbers=true")
    ends = [finish(game, game.new(seed), seed=seed).metrics() for seed in range(40)]
    assert all(end["solved"] for end in ends)
    assert sum(end["guesses"] for end in ends) / 40 < 4.7  # The best strategy there is needs 4.34 on average.
