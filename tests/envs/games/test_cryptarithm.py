from itertools import product

import pytest

import npo_arena as arena
from support.games import play, shown_lines
from support.puzzles import WON, outcome, spell


def test_cryptarithm_pays_only_for_the_right_sum():
    *start, last = map(spell, "SENDMORY", "95671082")
    game = arena.make("Cryptarithm:max_turns=9")
    assert outcome(play(game.new(0), "[S 3]", *start, last)) == WON
    assert outcome(play(game.new(0), *start, "[Y 3]")) == (None, 0.0, 0.0)
    assert outcome(play(game.new(0), *start, "[S 3]", "[S 9]")) == (None, 0.0, 0.0)


def test_cryptarithm_lists_free_digits_but_no_leading_zero():
    state = play(arena.make("Cryptarithm", equation="to+go=out").new(0), "[T 2]", "[T 3]")
    expected = {spell(*move) for move in product("TOGU", "12456789")} | {"[U 0]"}
    assert set(state.legal_actions()) == expected


@pytest.mark.parametrize(
    ("game", "message"),
    [
        ('Cryptarithm:equation="A - B = C"', "sum of words"),
        ('Cryptarithm:equation="AB + A = A"', "no solution"),
        ('Cryptarithm:equation="A + B = A"', "no solution"),
        ('Cryptarithm:equation="ABCDEF + GHIJK = ABCDEF"', "no solution"),
        ("Cryptarithm:max_turns=7", "at least 8"),
    ],
)
def test_options_that_leave_no_way_to_win_are_refused(game, message):
    with pytest.raises(arena.UsageError, match=message):
        arena.make(game)


def test_cryptarithm_never_shows_the_letter_o_among_digits():
    state = play(arena.make("Cryptarithm").new(0), "[E 0]", "[M 1]")
    assert shown_lines(state)[:2] == ["SEND + MORE = MONEY", "?0?? + 1??0 = 1??0?"]
