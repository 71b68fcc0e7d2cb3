import pytest

import npo_arena as arena
from support.boards import random_turns
from support.games import FIRST_WINS, after, after_moves, final_scores, shown_lines
from support.references import list_reference_actions, list_reference_scores, play_shortcut


def drop_discs(columns):
    return after_moves("ConnectFour", *(f"col {column}" for column in columns))


def test_discs_fall_and_a_diagonal_wins_connect_four():
    assert final_scores(drop_discs("0112232336")) is None
    state = drop_discs("01122323363")
    assert shown_lines(state)[-4:] == [". . . X . . .", ". . X X . . .", ". X X O . . .", "X O O O . . O"]
    assert final_scores(state) == FIRST_WINS


def test_a_full_connect_four_column_takes_no_disc():
    assert drop_discs("333333").legal_actions() == tuple(f"[col {column}]" for column in (0, 1, 2, 4, 5, 6))


def solve(state, player):
    """The player's score under best play, by brute force."""
    if state.player is None:
        return state.scores()[player]
    choose = max if state.player == player else min
    return choose(solve(after(state, action), player) for action in state.legal_actions())


def test_the_reference_plays_the_last_moves_as_brute_force_does():
    spec, choices = "ConnectFour:num_rows=4,num_cols=5,opening_moves=15", 0
    for seed in range(15):
        state = arena.make(spec).new(seed)
        values = {action: solve(after(state, action), state.player) for action in state.legal_actions()}
        assert {values[action] for action in list_reference_actions(spec, state)} == {max(values.values())}
        choices += len(set(values.values())) > 1
    assert choices >= 5


@pytest.mark.parametrize(
    "spec", ["ConnectFour", "ConnectFour:num_rows=4,num_cols=12", "ConnectFour:num_rows=9,num_cols=4"]
)
def test_the_reference_takes_just_the_drops_that_win_at_once(spec):
    chances = 0
    for seed in range(3):
        for _, _, state in random_turns(spec, seed):
            if wins := [action for action in state.legal_actions() if any(after(state, action).scores())]:
                assert list_reference_actions(spec, state) == wins
                chances += 1
    assert chances


def test_the_reference_stops_an_open_three_before_it_is_made():
    assert set(list_reference_actions("ConnectFour", drop_discs("334"))) <= {"[col 2]", "[col 5]"}


@pytest.mark.parametrize("name", arena.make("ConnectFour").list_shortcuts())
def test_the_reference_beats_each_shortcut(name):
    assert list_reference_scores("ConnectFour", play_shortcut("ConnectFour", name), 4) == [1] * 4
