import re
from itertools import product

import pytest
import textarena

import npo_arena as arena
from support.games import after, play, shown, start_textarena
from support.puzzles import WON, outcome, spell
from support.references import find_exact_values, finish, list_reference_actions, mean_score


def sudoku_board(state):
    rows = re.findall(r"^\d: (.*)", shown(state).replace(".", "0"), re.MULTILINE)
    return [[*map(int, re.findall(r"\d", row))] for row in rows]


@pytest.mark.parametrize("clues", [60, 40])
def test_sudoku_deals_textarenas_boards(clues):
    for seed in range(3):
        env = textarena.make("Sudoku-v0-raw", clues=clues)
        env.reset(num_players=1, seed=seed)
        assert sudoku_board(arena.make("Sudoku", clues=clues).new(seed)) == env.game_board


def test_sudoku_lists_every_digit_for_every_empty_cell_and_a_wrong_one_ends_the_game():
    state, env, mistakes = arena.make("Sudoku").new(1), start_textarena("Sudoku", 1), 0
    blanks = sum(row.count(0) for row in env.game_board)
    for filled in range(blanks):
        board = sudoku_board(state)
        right = {
            spell(r + 1, c + 1, digit): env.full_grid[r][c] == digit
            for r, c, digit in product(range(9), range(9), range(1, 10))
            if not board[r][c]
        }
        assert state.legal_actions() == tuple(right)
        for wrong in [action for action in right if not right[action]][::29]:
            assert outcome(play(state.clone(), wrong)) == (None, filled / blanks, 0.0)
            mistakes += 1
        state.apply(next(filter(right.get, right)))
    assert mistakes
    assert outcome(state) == WON


@pytest.mark.parametrize(("clues", "seed"), [(60, 0), (30, 1)])
def test_exact_values_are_the_scores_that_best_play_then_reaches(clues, seed):
    game = arena.make("Sudoku", clues=clues)
    state = game.new(seed)
    assert (len(state.legal_actions()) // 9 < 81 - clues) == (clues == 30)  # The solution needs more clues there.
    play(state, *list_reference_actions(game, state)[:-3])
    scores = [finish(game, after(state, action)).scores()[0] for action in state.legal_actions()]
    assert find_exact_values(game, state) == scores
    assert scores.count(1) == 3


def test_the_legal_actions_do_not_solve_the_grid():
    assert mean_score("Sudoku", 5) == 1 > 0.05 > mean_score("Sudoku", 5, "the cell with the fewest legal actions")


def test_an_opening_fills_cells_with_their_right_digits():
    game = arena.make("Sudoku:opening_moves=15")
    assert len(game.new(0).legal_actions()) == 6 * 9
    assert outcome(finish(game, game.new(0))) == WON
    with pytest.raises(arena.UsageError, match="Use fewer"):
        arena.make("Sudoku:opening_moves=21").new(0)
