import re
from itertools import product

import pytest

import npo_arena as arena
from support.games import play, shown
from support.puzzles import WON, outcome, spell


def slitherlink_clues(state):
    rows = shown(state).splitlines()[2:-1:2]
    cells = {(r, c): cell for r, row in enumerate(rows) for c, cell in enumerate(re.findall(r"[\d.]", row))}
    return {place: int(cell) for place, cell in cells.items() if cell != "."}


def sides(r, c):
    return {spell("h", r, c), spell("h", r + 1, c), spell("v", r, c), spell("v", r, c + 1)}


def rectangle_that_fits(clues, size):
    spans = [range(start, end) for start in range(size) for end in range(start + 1, size + 1)]
    for rows, columns in product(spans, spans):
        loop = set()
        for cell in product(rows, columns):
            loop ^= sides(*cell)
        if all(len(loop & sides(*cell)) == clue for cell, clue in clues.items()):
            return sorted(loop)
    raise AssertionError("No rectangle fits.")


@pytest.mark.parametrize(("size", "boards"), [(2, 120), (4, 10)])
def test_every_slitherlink_board_has_a_clue_and_a_loop(size, boards):
    game = arena.make("Slitherlink", rows=size, cols=size)
    for seed in range(boards):
        clues = slitherlink_clues(state := game.new(seed))
        assert any(clues.values())
        assert outcome(play(state, *rectangle_that_fits(clues, size))) == WON


def test_slitherlink_pays_less_than_1_for_meeting_the_clues_without_a_loop():
    clues = slitherlink_clues(state := arena.make("Slitherlink").new(1))
    loop = rectangle_that_fits(clues, 4)
    stray = next(line for line in state.legal_actions() if not any(line in sides(*cell) for cell in clues))
    lines = sorted(set(loop) ^ {stray})
    state = play(arena.make("Slitherlink", max_turns=len(lines) + 16).new(1), *([stray] * 16 + lines))
    unmet_at_start = sum(map(bool, clues.values()))
    assert outcome(state) == (None, unmet_at_start / (unmet_at_start + 1), 0.0)


def test_slitherlink_pays_nothing_for_the_clues_that_an_empty_board_meets():
    game = arena.make("Slitherlink:max_turns=16")
    starts = [state for state in map(game.new, range(10)) if 0 in slitherlink_clues(state).values()]
    assert {play(state, *["[h 0 0]"] * 16).scores() for state in starts} == {(0.0,)}


def test_slitherlink_draws_a_line_where_the_rules_say():
    lines = shown(play(arena.make("Slitherlink:rows=2,cols=3").new(0), "[h 0 1]", "[v 1 3]")).splitlines()
    assert lines[:2] == ["    0   1   2   3", " 0: +   +---+   +"]
    assert lines[4].index("|") == lines[0].index("3")


def test_options_that_leave_no_way_to_win_are_refused():
    with pytest.raises(arena.UsageError, match="at least 16"):
        arena.make("Slitherlink:max_turns=15")
