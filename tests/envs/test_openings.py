"""The way in which starts are varied, on games as a user would write them."""

from pathlib import Path

import pytest

import npo_arena as arena
from npo_arena.envs.openings import Opening
from support.games import after, shown

EXAMPLES = Path(__file__).parents[2] / "envs"
ShortNim = type(arena.make(EXAMPLES / "short_nim.py"))


class Noughts(arena.TextArenaGame):
    name = "Noughts"
    engine = "TicTacToe:TicTacToeEnv"
    players = 2
    information = "perfect"

    def rules(self):
        return "Make a line."

    def position(self, env, player):
        return "".join(mark or "." for row in env.state.game_state["board"] for mark in row)

    def moves(self, env):
        return [f"[{cell}]" for cell, mark in enumerate(self.position(env, 0)) if mark == "."]


class Towers(arena.TextArenaGame):
    name = "Towers"
    engine = "TowerOfHanoi:TowerOfHanoiEnv"
    players = 1
    information = "perfect"
    score_range = (0, 1)

    def rules(self):
        return "Move the tower."

    def position(self, env, player):
        return str(env.state.game_state["towers"])

    def moves(self, env):
        return arena.make("TowerOfHanoi").moves(env)


def list_starts(game, count=30):
    varied = game.vary_starts()
    return [varied.new(seed) for seed in range(count)]


def count_objects(state):
    return int(shown(state).split()[-1])


def test_a_users_game_gets_varied_starts_with_no_line():
    assert len(set(map(shown, list_starts(Noughts())))) > 25


def test_nobody_can_force_a_win_within_the_lookahead():
    """Up to three objects are taken at once, four lose in two plies, and up to seven win in three."""
    assert set(map(count_objects, list_starts(ShortNim()))) == {8, 9, 10, 11}


def test_openings_are_shortened_where_they_have_no_room_and_else_refused():
    assert set(map(count_objects, list_starts(ShortNim(piles=(9,)), 1))) == {8}
    with pytest.raises(arena.UsageError, match="no opening leaves ShortNim undecided"):
        ShortNim(piles=(2,), starts="varied").new(0)


def test_exact_values_must_be_a_draw_that_can_be_thrown_away():
    class Valued(ShortNim):
        def compute_exact_values(self, observation, actions):
            return {24: [0, 0, 0], 20: [0, -1, -1], 19: [0, 0, 0], 18: [1, 0, -1]}.get(
                int(observation.split()[-1]), [-1] * 3
            )

    assert set(map(count_objects, list_starts(Valued(piles=(24,)), 10))) == {20}


def test_a_quiet_opening_is_level_after_every_move():
    class Quiet(Noughts):
        opening = Opening(lengths=(2, 3), is_quiet=True, lookahead=0)

        def is_level(self, env):
            return self.position(env, 0)[4] != "X"

    for state in list_starts(Quiet()):
        assert all(shown(after(state, action))[4] != "X" for action in state.legal_actions())


def test_a_puzzle_is_varied_only_where_it_is_known_to_stay_solvable():
    class Promised(Towers):
        opening = Opening()

    class Valued(Towers):
        def compute_exact_values(self, observation, actions):
            return [float("'B': []" in observation)] * len(actions)

    assert (game := Towers()).vary_starts() is game
    with pytest.raises(arena.UsageError, match="no way to vary it"):
        Towers(starts="varied").new(0)
    assert {"'B': []" in shown(state) for state in list_starts(Promised())} == {True, False}
    assert {"'B': []" in shown(state) for state in list_starts(Valued())} == {True}


@pytest.mark.parametrize(
    "name", ["2048", "LightsOut", "PigDice", "Othello:opening_moves=2", EXAMPLES / "higher_lower.py"]
)
def test_a_game_whose_seeds_differ_stays_as_it_is(name):
    assert (game := arena.make(name)).vary_starts() is game


def test_the_option_changes_no_board_of_a_game_whose_seeds_differ():
    assert shown(arena.make("LightsOut", starts="varied").new(3)) == shown(arena.make("LightsOut").new(3))


def test_two_kinds_of_opening_are_refused():
    with pytest.raises(arena.UsageError, match="leave out opening_moves"):
        arena.make("Othello", starts="varied", opening_moves=2)


@pytest.mark.parametrize(("size", "seeds", "least"), [(8, 200, 150), (6, 20, 15), (4, 20, 8), (16, 20, 15)])
def test_othello_starts_with_equal_discs(size, seeds, least):
    game = arena.make("Othello", board_size=size)
    assert game.vary_starts() == arena.make("Othello", board_size=size, starts="varied")
    boards = set(map(shown, list_starts(game, seeds)))
    assert len(boards) >= least
    assert all(board.endswith("Discs: B 5, W 5.") for board in boards)
