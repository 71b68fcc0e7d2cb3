"""Puzzles of deduction, solved from their observations alone."""

import json
import random
import re
from collections import Counter
from importlib.resources import files
from itertools import permutations, product

import pytest
import textarena

import npo_arena as arena
from support.scripted import positions


def shown(state):
    return state.observe(0).partition("\n\n")[2]


def play(state, actions):
    for action in actions:
        state.apply(action)
    return state


def outcome(state):
    return state.player, state.scores()[0], state.metrics()["solved"]


def raw(name, seed):
    env = textarena.make(f"{name}-v0-raw")
    env.reset(num_players=1, seed=seed)
    return env


def spelt(*parts):
    return f"[{' '.join(map(str, parts))}]"


WON = (None, 1.0, 1.0)
EXTREME = "Mastermind:code_length=6,num_numbers=12,max_turns=50,duplicate_numbers=true"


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
        state.apply(spelt(*codes[0]))
        guess, answer = feedback(state)[-1]
        codes = [code for code in codes if pegs(code, guess) == answer]
    assert outcome(state) == WON
    assert guess == raw("Mastermind", seed).state.game_state["secret_code"]


def test_mastermind_ends_on_its_last_turn_which_can_still_win():
    code = raw("Mastermind", 0).state.game_state["secret_code"]
    game, near = arena.make("Mastermind:max_turns=1"), [code[1], code[0], *code[2:]]
    assert outcome(play(game.new(0), [spelt(*code)])) == WON
    assert outcome(play(game.new(0), [spelt(*near)])) == (None, 0.75, 0.0)


def test_a_redrawn_mastermind_code_fits_the_pegs_so_far():
    state = play(arena.make("Mastermind:duplicate_numbers=true").new(0), ["[1 1 2 3]", "[4 5 5 1]"])
    codes = {tuple(state.redrawn(0, random.Random(n))._env.state.game_state["secret_code"]) for n in range(20)}
    assert len(codes) > 1
    assert all(pegs(code, guess) == answer for code in codes for guess, answer in feedback(state))


def sudoku_board(state):
    rows = re.findall(r"^\d: (.*)", shown(state).replace(".", "0"), re.MULTILINE)
    return [[*map(int, re.findall(r"\d", row))] for row in rows]


@pytest.mark.parametrize("clues", [60, 40])
def test_sudoku_deals_textarenas_boards(clues):
    for seed in range(3):
        env = textarena.make("Sudoku-v0-raw", clues=clues)
        env.reset(num_players=1, seed=seed)
        assert sudoku_board(arena.make("Sudoku", clues=clues).new(seed)) == env.game_board


def test_sudoku_lists_the_digits_that_do_not_clash_and_a_wrong_one_ends_the_game():
    state, env, mistakes = arena.make("Sudoku").new(1), raw("Sudoku", 1), 0
    blanks = sum(row.count(0) for row in env.game_board)
    for filled in range(blanks):
        board = sudoku_board(state)
        right = {
            spelt(r + 1, c + 1, digit): env.full_grid[r][c] == digit
            for r, c, digit in product(range(9), range(9), range(1, 10))
            if not board[r][c] and env.is_safe(board, r, c, digit)
        }
        assert state.legal_actions() == tuple(right)
        for wrong in (action for action in right if not right[action]):
            assert outcome(play(state.clone(), [wrong])) == (None, filled / blanks, 0.0)
            mistakes += 1
        state.apply(next(filter(right.get, right)))
    assert mistakes
    assert outcome(state) == WON


def test_countdown_lists_each_whole_result_once_and_scores_the_closest_number():
    for seed in range(10):
        had = set()
        for state in positions("Countdown", seed):
            numbers = [*map(int, re.findall(r"Number \d: (.*)", shown(state)))]
            had.update(numbers)
            expected = set()
            for (i, a), (j, b) in permutations(enumerate(numbers), 2):
                results = {"-": a - b} | ({"+": a + b, "*": a * b} if i < j else {})
                results |= {"/": a // b} if b and not a % b else {}
                expected |= {spelt(i, j, sign) for sign, result in results.items() if abs(result) <= 10**6}
            assert set(state.legal_actions()) == expected
        had.update(map(int, re.findall(r"Number \d: (.*)", shown(state))))
        assert state.scores()[0] == pytest.approx(1 - min(abs(number - 532) for number in had) / 1000)


def test_countdowns_default_can_be_won():
    assert outcome(play(arena.make("Countdown").new(0), ["[0 2 *]", "[4 0 -]", "[0 3 +]", "[0 2 +]"])) == WON


def test_countdown_offers_exactly_the_targets_that_play_can_make():
    def made(state):
        yield from map(int, re.findall(r"Number \d: (.*)", shown(state)))
        for action in state.legal_actions():
            yield from made(play(state.clone(), [action]))

    numbers = [2, 7, 12]
    possible = set(made(arena.make("Countdown", numbers=numbers, target=168).new(0))) - set(numbers)
    for target in range(1, 170):
        if target in possible:
            arena.make("Countdown", numbers=numbers, target=target)
        else:
            with pytest.raises(arena.UsageError, match="reachable"):
                arena.make("Countdown", numbers=numbers, target=target)
    assert "Target: 168" in shown(arena.make("Countdown", numbers=numbers, target="random").new(5))


def test_countdown_deals_by_the_seed_if_asked():
    game = arena.make('Countdown:numbers="random",target="random"')
    assert len({shown(game.new(seed)) for seed in range(3)}) == 3


def test_cryptarithm_pays_only_for_the_right_sum():
    *start, last = map(spelt, "SENDMORY", "95671082")
    game = arena.make("Cryptarithm:max_turns=9")
    assert outcome(play(game.new(0), ["[S 3]", *start, last])) == WON
    assert outcome(play(game.new(0), [*start, "[Y 3]"])) == (None, 0.0, 0.0)
    assert outcome(play(game.new(0), [*start, "[S 3]", "[S 9]"])) == (None, 0.0, 0.0)


def test_cryptarithm_lists_free_digits_but_no_leading_zero():
    state = play(arena.make("Cryptarithm", equation="to+go=out").new(0), ["[T 2]", "[T 3]"])
    expected = {spelt(*move) for move in product("TOGU", "12456789")} | {"[U 0]"}
    assert set(state.legal_actions()) == expected


def slitherlink_clues(state):
    rows = shown(state).splitlines()[2:-1:2]
    cells = {(r, c): cell for r, row in enumerate(rows) for c, cell in enumerate(re.findall(r"[\d.]", row))}
    return {place: int(cell) for place, cell in cells.items() if cell != "."}


def sides(r, c):
    return {spelt("h", r, c), spelt("h", r + 1, c), spelt("v", r, c), spelt("v", r, c + 1)}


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
        assert outcome(play(state, rectangle_that_fits(clues, size))) == WON


def test_slitherlink_pays_less_than_1_for_meeting_the_clues_without_a_loop():
    clues = slitherlink_clues(state := arena.make("Slitherlink").new(1))
    loop = rectangle_that_fits(clues, 4)
    stray = next(line for line in state.legal_actions() if not any(line in sides(*cell) for cell in clues))
    lines = sorted(set(loop) ^ {stray})
    state = play(arena.make("Slitherlink", max_turns=len(lines) + 16).new(1), [stray] * 16 + lines)
    assert outcome(state) == (None, len(clues) / (len(clues) + 1), 0.0)


def test_slitherlink_draws_a_line_where_the_rules_say():
    lines = shown(play(arena.make("Slitherlink:rows=2,cols=3").new(0), ["[h 0 1]", "[v 1 3]"])).splitlines()
    assert lines[:2] == ["    0   1   2   3", " 0: +   +---+   +"]
    assert lines[4].index("|") == lines[0].index("3")


def logic_solutions(state):
    """Each as the moves that mark it."""
    lines = shown(state).splitlines()
    rows, first, second = [line.split(":")[0].strip() for line in lines[-4:-1]], lines[-9].split(), lines[-5].split()

    def true(clue, group):
        if conditional := re.fullmatch("if (.*), then (.*)", clue):
            return not true(conditional[1], group) or true(conditional[2], group)
        words = clue.split()
        return (group[words[0]] == group[words[-1]]) != ("not" in words)

    for orders in product(permutations(first), permutations(second)):
        group = {item: place for items in (rows, *orders) for place, item in enumerate(items)}
        if all(true(line[2:], group) for line in lines[:-9]):
            yield [spelt(a, b, "XO"[group[a] == group[b]]) for a, b in product(rows, first + second)]


@pytest.mark.parametrize("difficulty", ["easy", "hard"])
def test_logic_clues_allow_one_solution_which_wins_and_varies(difficulty):
    patterns = set()
    for seed in range(40):
        (marks,) = logic_solutions(state := arena.make("LogicPuzzle", difficulty=difficulty).new(seed))
        assert outcome(play(state, marks)) == WON
        patterns.add(tuple(sorted(marks)))
    assert len(patterns) > 30


def test_logic_puzzle_counts_whole_rows():
    game = arena.make("LogicPuzzle:max_turns=18")
    (marks,) = logic_solutions(game.new(0))
    crosses = [mark.replace("O]", "X]") for mark in marks]
    assert outcome(play(game.new(0), crosses)) == (None, 0.0, 0.0)
    assert outcome(play(game.new(0), marks[:6] + crosses[6:])) == (None, 2 / 6, 0.0)


@pytest.fixture(scope="module")
def answers():
    """The word for each clue, known by its letters."""
    lines = (files("textarena.envs.Crosswords") / "words_clues.jsonl").read_text(encoding="utf-8").splitlines()
    return {gist(clue): entry["word"].lower() for entry in map(json.loads, lines) for clue in entry["clues"].values()}


def gist(clue):
    return re.sub(r"\(\d+ letters\)|[^A-Za-z]", "", clue)


def crossword_moves(state, answers):
    moves = set()
    for place, cells, clue in re.findall(r"(Row.*) \(.*: (.*)\nClue: (.*)", shown(state)):
        word, (a, b, c) = answers[gist(clue)], map(int, re.findall(r"\d+", place))
        assert word not in clue.lower() and "letters)" not in clue and clue.isascii()
        assert len(cells.split()) == len(word)
        places = product(range(a, b + 1), [c]) if place.startswith("Rows") else product([a], range(b, c + 1))
        moves |= {spelt(*cell, letter) for cell, letter in zip(places, word, strict=True)}
    return sorted(moves)


@pytest.mark.parametrize("options", [{}, {"hardcore": True}, {"num_words": 10, "max_turns": 60}])
def test_every_crossword_can_be_solved_from_its_clues_in_time(options, answers):
    game = arena.make("Crosswords", **options)
    for seed in range(15):
        state = game.new(seed)
        assert shown(state).count("Clue:") == game.num_words
        assert outcome(play(state, crossword_moves(state, answers))) == WON


def test_a_wrong_crossword_letter_costs_a_turn_and_is_remembered(answers):
    state = arena.make("Crosswords").new(0)
    right = crossword_moves(state, answers)
    assert len(state.legal_actions()) == 26 * len(right)
    wrong = [action for action in state.legal_actions() if action not in right]
    row, column, letter = wrong[0][1:-1].split()
    assert shown(play(state, wrong[:1])).endswith(f"Not in row {row}, column {column}: {letter}\nTurns left: 29.")
    assert wrong[0] not in state.legal_actions()
    assert outcome(play(state, wrong[1:28] + right[:2])) == (None, 2 / len(right), 0.0)


@pytest.mark.parametrize(
    ("game", "message"),
    [
        (EXTREME, "at most 10000"),
        ("Mastermind:num_numbers=3", "at least code_length"),
        ('Countdown:numbers="random"', "needs target"),
        ('Countdown:numbers=[1,2],target="random"', "no target"),
        ('Cryptarithm:equation="A - B = C"', "sum of words"),
        ('Cryptarithm:equation="AB + A = A"', "no solution"),
        ('Cryptarithm:equation="A + B = A"', "no solution"),
        ('Cryptarithm:equation="ABCDEF + GHIJK = ABCDEF"', "no solution"),
        ("Cryptarithm:max_turns=7", "at least 8"),
        ("Slitherlink:max_turns=15", "at least 16"),
        ("LogicPuzzle:max_turns=17", "18"),
        ("Crosswords:num_words=6", "at least 36"),
    ],
)
def test_options_that_leave_no_way_to_win_are_refused(game, message):
    with pytest.raises(arena.UsageError, match=message):
        arena.make(game)
