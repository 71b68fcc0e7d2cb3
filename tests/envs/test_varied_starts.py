"""The varied starts of the built-in games that have one standard start."""

import re
from functools import reduce
from operator import xor

import pytest

import npo_arena as arena
from npo_arena.envs.openings import can_force_win
from npo_arena.envs.playout import board_fingerprint, random_play
from support.games import after, shown

CORE = ["Nim", "TicTacToe", "SimpleTak", "ConnectFour", "Othello", "Crusade", "Breakthrough", "Chess"]
OTHERS = [
    *("Alquerque", "Checkers", "Chopsticks", "Countdown", "IteratedUltimatumGame", "LinesOfAction", "PegJump"),
    *("QuantumTicTacToe", "ReverseTicTacToe", "SantoriniBaseFixed", "Tak", "UltimateTicTacToe", "WildTicTacToe"),
]


def list_starts(name, count):
    game = arena.make(name).vary_starts()
    return [game.new(seed) for seed in range(count)]


def count_distinct(name, count):
    game = arena.make(name).vary_starts()
    return len({board_fingerprint(game, seed) for seed in range(count)})


def solve(start):
    """The first seat's score under best play, by trying every move. It stops at a move that cannot be bettered."""
    known = {}

    def find_value(state):
        if state.player is None:
            return state.scores()[0]
        if (key := (state.player, shown(state))) not in known:
            sign, best = (1, -1)[state.player], -1
            for action in state.legal_actions():
                if (best := max(best, sign * find_value(after(state, action)))) == 1:
                    break
            known[key] = sign * best
        return known[key]

    return find_value(start)


@pytest.mark.parametrize("name", CORE)
def test_a_core_game_has_150_starts_in_200(name):
    assert count_distinct(name, 200) >= 150


@pytest.mark.parametrize("name", OTHERS)
def test_the_other_games_vary(name):
    assert count_distinct(name, 10) >= 8


@pytest.mark.parametrize(
    "name",
    [
        *("TowerOfHanoi", *CORE, *OTHERS, "Chess:max_turns=3", "Breakthrough:board_size=5", "SimpleTak:board_size=3"),
        *(
            "ConnectFour:num_rows=4,num_cols=4",
            "Nim:piles=[1]",
            "TowerOfHanoi:num_disks=1",
            "Countdown:numbers=[1,2],target=3",
        ),
    ],
)
def test_a_varied_start_plays_to_its_end(name):
    game = arena.make(name, starts="varied")
    assert 0 < len(list(random_play(game.new(1), 0))) <= game.most_moves


def test_tic_tac_toe_starts_are_draws_that_can_be_thrown_away():
    for state in list_starts("TicTacToe", 15):
        values = {solve(after(state, action)) for action in state.legal_actions()}
        assert values == {0, (-1, 1)[state.player]}


@pytest.mark.parametrize("name", ["ConnectFour", "Chess", "Breakthrough:board_size=5", "Chopsticks", "Alquerque"])
def test_nobody_wins_at_once(name):
    for state in list_starts(name, 5):
        assert not any(can_force_win(state, player, 2) for player in range(2))


@pytest.mark.parametrize(("name", "pieces"), [("Chess", "[a-zA-Z]"), ("Crusade", "[WB]"), ("Breakthrough", "[WB]")])
def test_nothing_has_been_captured_or_can_be(name, pieces):
    def count_pieces(state):
        return len(re.findall(pieces, "".join(re.findall(r"(?m)^\d: .*", shown(state)))))

    whole = count_pieces(arena.make(name).new(0))
    assert whole >= 24
    for state in list_starts(name, 12):
        assert {count_pieces(after(state, action)) for action in state.legal_actions()} == {whole}


def test_each_seat_wins_a_fair_share_of_nims_starts():
    starts = [[int(size) for size in re.findall(r": (\d+)", shown(state))] for state in list_starts("Nim", 200)]
    assert 80 <= sum(not reduce(xor, piles) for piles in starts) <= 120
    assert all(sum(size > 1 for size in piles) >= 3 and max(piles) <= 8 for piles in starts)


def test_tower_of_hanoi_has_every_start_that_scores_nothing_and_each_is_solved_in_the_least_limit():
    game = arena.make("TowerOfHanoi", max_turns=7, starts="varied")
    starts = {shown(state): state for state in map(game.new, range(200))}
    assert len(starts) == 2 * 3 * 3
    assert {(game.progress(state._env), solve(state)) for state in starts.values()} == {(0, 1)}


def test_peg_jumps_starts_can_be_solved():
    assert {solve(state) for state in list_starts("PegJump", 8)} == {1}


def test_countdowns_targets_can_be_made():
    assert {solve(state) for state in list_starts("Countdown:numbers=[25,7,4],target=179", 5)} == {1}


def test_countdown_starts_as_if_the_dealt_target_had_been_asked_for():
    for state in list_starts("Countdown", 10):
        asked = arena.make("Countdown", target=int(re.search(r"Target: (\d+)", shown(state))[1]))
        assert shown(state) == shown(asked.new(0))
