"""Board games of placed marks and moving pieces, checked against rules derived again from their observations."""

import random
import re
from copy import deepcopy
from itertools import product

import pytest
import textarena

import npo_arena as arena

FIRST_WINS, SECOND_WINS, DRAW = (1.0, -1.0), (-1.0, 1.0), (0.0, 0.0)
WINS = (FIRST_WINS, SECOND_WINS)
AROUND = [step for step in product((-1, 0, 1), repeat=2) if any(step)]
LINES = ["012", "345", "678", "036", "147", "258", "048", "246"]


def shown(state):
    return state.observe(0).partition("\n\n")[2]


def squares(state):
    """A labelled board by (row, column), counted from the top left."""
    rows = re.findall(r"^ *\d+: (.*)$", shown(state), re.MULTILINE)
    return {(r, c): cell for r, row in enumerate(rows) for c, cell in enumerate(row.split())}


def marks(state):
    return re.sub("You are .*", "", shown(state)).split()


def square_name(square, size):
    return f"{chr(ord('a') + square[1])}{size - square[0]}"


def turns(spec, seed):
    """After each random move: its player, the move, and the state."""
    state, draws = arena.make(spec).new(seed), random.Random(seed)
    while (mover := state.player) is not None:
        state.apply(action := draws.choice(state.legal_actions()))
        yield mover, action, state


def staged(spec, rows, empty="", **counters):
    """The first player is to move on this board."""
    state = arena.make(spec).new(0)
    board = [[empty if cell == "." else cell for cell in row] for row in rows.split()]
    state._env.state.game_state.update(board=board, **counters)
    return state


def play(state, *actions):
    for action in actions:
        state.apply(action)
    return state


def expect(state, result, player=None, moves=()):
    """The game is over with this result or, if there is none, the player has just these moves."""
    if result:
        assert (state.player, state.scores()) == (None, result)
    else:
        assert (state.player, set(state.legal_actions())) == (player, set(moves))


def has_line(cells, mark):
    return any(all(cells[int(cell)] == mark for cell in line) for line in LINES)


def group(start, cells, steps):
    found = list(start)
    for r, c in found:
        found += [near for dr, dc in steps if (near := (r + dr, c + dc)) in cells and near not in found]
    return set(found)


def othello_moves(board, player):
    for r, c in board:
        rays = ("".join(board.get((r + i * dr, c + i * dc), "") for i in range(16)) for dr, dc in AROUND)
        if board[r, c] == "." and any(re.match((r"\.W+B", r"\.B+W")[player], ray) for ray in rays):
            yield f"[{r} {c}]"


def test_othello_skips_a_player_with_no_move_and_counts_the_discs():
    skips = 0
    for size, seed in [(4, seed) for seed in range(12)] + [(6, 0)]:
        for mover, _, state in turns(f"Othello:board_size={size}", seed):
            board = squares(state)
            black, white = map(list(board.values()).count, "BW")
            assert f"B {black}, W {white}." in shown(state)
            if moves := list(othello_moves(board, 1 - mover)):
                expect(state, None, 1 - mover, moves)
            elif moves := list(othello_moves(board, mover)):
                expect(state, None, mover, moves)
                skips += 1
            else:
                expect(state, DRAW if black == white else WINS[white > black])
    assert skips


def test_othello_plays_two_digit_cells_where_they_are_named():
    played = set()
    for mover, action, state in turns("Othello:board_size=12", 0):
        played.add(cell := tuple(map(int, action.strip("[]").split())))
        assert squares(state)[cell] == "BW"[mover]
    assert {(1, 11), (11, 1)} <= played


def test_othello_refuses_an_odd_board():
    with pytest.raises(arena.UsageError, match="multiple of 2"):
        arena.make("Othello:board_size=7")


@pytest.mark.parametrize("size", [4, 5])
def test_simple_tak_needs_a_path_joined_by_sides(size):
    sides, results = [step for step in AROUND if 0 in step], set()
    for seed in range(20):
        for mover, _, state in turns(f"SimpleTak:board_size={size}", seed):
            own = {divmod(cell, size) for cell, mark in enumerate(marks(state)) if mark == "OX"[mover]}
            groups = [group([stone], own, sides) for stone in own if 0 in stone]
            path = any(len({stone[axis] for stone in each}) == size for each in groups for axis in (0, 1))
            moves = [f"[{cell}]" for cell in marks(state) if cell.isdigit()]
            expect(state, WINS[mover] if path else None if moves else DRAW, 1 - mover, moves)
        results.add(state.scores())
    assert len(results) == 3


@pytest.mark.parametrize("name", ["ReverseTicTacToe", "WildTicTacToe"])
def test_a_line_loses_reverse_tic_tac_toe_and_wins_wild_tic_tac_toe(name):
    wild, results = name == "WildTicTacToe", set()
    for seed in range(40):
        for mover, _, state in turns(name, seed):
            cells = marks(state)
            line = has_line(cells, "O") or has_line(cells, "X")
            moves = [f"[{mark}{cell}]" for cell in cells if cell.isdigit() for mark in (["X ", "O "] if wild else [""])]
            expect(state, WINS[mover if wild else 1 - mover] if line else None if moves else DRAW, 1 - mover, moves)
        results.add(state.scores())
    assert len(results) == 3


def test_ultimate_tic_tac_toe_sends_the_opponent_and_draws_when_a_board_is_nobodys():
    draws_with_a_tied_board = 0
    for seed in range(25):
        boards = [list("012345678") for _ in range(9)]
        for mover, action, state in turns("UltimateTicTacToe", seed):
            (board, cell), mark = map(int, action[1::2]), "OX"[mover]
            boards[board][cell] = mark
            if has_line(boards[board], mark):
                boards[board] = [mark] * 9
            rows = [line.split("|") for line in shown(state).splitlines() if "|" in line and "Board" not in line]
            assert [" ".join(row[b % 3] for row in rows[b - b % 3 :][:3]).split() for b in range(9)] == boards
            owners = [each[0] if len(set(each)) == 1 else "" for each in boards]
            free = [f"[{b} {c}]" for b in range(9) for c in boards[b] if c.isdigit()]
            sent = [move for move in free if move[1] == str(cell)]
            expect(state, WINS[mover] if has_line(owners, mark) else None if free else DRAW, 1 - mover, sent or free)
            assert state.player is None or shown(state).endswith(f"board {cell}." if sent else "any board.")
        draws_with_a_tied_board += state.scores() == DRAW and "" in owners
    assert draws_with_a_tied_board


@pytest.mark.parametrize(("size", "games"), [(5, 15), (10, 1)])
def test_breakthrough_steps_straight_and_captures_diagonally(size, games):
    for seed in range(games):
        for mover, _, state in turns(f"Breakthrough:board_size={size}", seed):
            board, ahead = squares(state), (1, -1)[mover]
            moves = [
                f"[{square_name((r, c), size)}{square_name(to, size)}]"
                for r, c in board
                for side in (-1, 0, 1)
                if board[r, c] == "BW"[mover]
                and board.get(to := (r + ahead, c + side)) == ("WB"[mover] if side else ".")
            ]
            arrived = any(board[(0, size - 1)[mover], c] == "WB"[mover] for c in range(size))
            expect(state, WINS[mover] if arrived or not moves else None, 1 - mover, moves)


def test_a_blocked_player_loses_breakthrough():
    state = staged("Breakthrough:board_size=5", "..... W.... ..... B.... .....")  # Rank 1 comes first.
    expect(play(state, "[a2a3]"), FIRST_WINS)


def leaps(board, start, enemy, steps, jumps):
    r, c = start
    ends = [(r + dr, c + dc) for dr, dc in steps]
    ends += [(r + 2 * dr, c + 2 * dc) for dr, dc in jumps if board.get((r + dr, c + dc), ".").upper() == enemy]
    return [end for end in ends if board.get(end) == "."]


def test_checkers_has_single_optional_jumps_and_kings():
    kings = 0
    for seed in range(3):
        for turn, (mover, _, state) in enumerate(turns("Checkers:max_turns=200", seed), 1):
            board, moves = squares(state), []
            for (r, c), piece in board.items():
                if piece.upper() == "BR"[mover]:
                    ways = list(product({"r": [-1], "b": [1]}.get(piece, [-1, 1]), (-1, 1)))
                    moves += [f"[{r} {c} {y} {x}]" for y, x in leaps(board, (r, c), "RB"[mover], ways, ways)]
                    kings += piece.isupper()
            expect(state, WINS[mover] if not moves else DRAW if turn == 200 else None, 1 - mover, moves)
    assert kings


def test_checkers_is_drawn_at_exactly_its_limit():
    for turn, (_, _, state) in enumerate(turns("Checkers:max_turns=4", 0), 1):
        assert shown(state).endswith(f"Moves left: {4 - turn}.")
    assert (turn, state.scores()) == (4, DRAW)


def test_a_blocked_checkers_player_loses_only_on_its_own_turn():
    state = play(staged("Checkers", ".b...b.. ........ .r...... " + "........ " * 5, "."), "[2 1 1 0]")
    expect(play(state.clone(), "[0 5 1 4]"), SECOND_WINS)
    expect(play(state, "[0 1 1 2]"), None, 0, ["[1 0 0 1]"])


def test_alquerque_steps_forward_and_jumps_any_way():
    for seed in range(10):
        for turn, (mover, _, state) in enumerate(turns("Alquerque", seed), 1):
            board, forward = squares(state), [((1, -1)[mover], side) for side in (-1, 0, 1)]
            moves = [
                f"[{square_name(start, 5)} {square_name(end, 5)}]"
                for start, piece in board.items()
                if piece == "BR"[mover]
                for end in leaps(board, start, "RB"[mover], forward, AROUND)
            ]
            red, black = map(list(board.values()).count, "RB")
            assert shown(state).endswith(f"Captures: R {10 - black}, B {10 - red}. Moves left: {60 - turn}.")
            by_count = DRAW if red == black else WINS[black > red]
            expect(state, WINS[mover] if not moves else by_count if turn == 60 else None, 1 - mover, moves)


def test_a_blocked_alquerque_player_loses_only_on_its_own_turn():
    expect(play(staged("Alquerque", "..... R.... ..... ..... ....B"), "[a4 a5]"), FIRST_WINS)
    state = play(staged("Alquerque", "..B.. R.... ..... ..... ....."), "[a4 a5]")
    expect(play(state.clone(), "[c5 d4]"), SECOND_WINS)
    expect(play(state, "[c5 b4]", "[a5 c3]"), FIRST_WINS)


@pytest.mark.parametrize(("points", "result"), [([20, 10], FIRST_WINS), ([10, 20], SECOND_WINS), ([10, 10], DRAW)])
def test_captures_decide_alquerque_at_its_limit(points, result):
    state = staged("Alquerque", "....B ..... ..... ..... R....", score=points, move_count=58)
    state._moves_left = 2
    expect(play(state, "[a1 a2]", "[e5 e4]"), result)


def test_lines_of_action_lists_exactly_the_moves_that_textarena_takes():
    env = textarena.make("LinesOfAction-v0-raw")
    env.reset(num_players=2)
    env._observe = lambda: None  # Drawing the board is most of a step's time.
    for turn, (mover, action, state) in enumerate(turns("LinesOfAction", 0)):
        env.step(action)
        if turn % 20 or state.player is None:
            continue
        board, before, taken = squares(state), env.state, []
        for start, end in product([square for square in board if board[square] == "XO"[mover]], board):
            if not env.state.error_count:  # A refused move leaves the board as it was.
                env.state = deepcopy(before)
            env.state.error_count = 0
            env.step(move := f"[{square_name(start, 8)}{square_name(end, 8)}]")
            if not env.state.error_count:
                taken.append(move)
        expect(state, None, 1 - mover, taken)
        env.state = before
        before.logs.clear()
        before.observations = {0: [], 1: []}


def test_lines_of_action_ends_with_one_group_or_sixty_quiet_moves():
    for seed in range(3):
        quiet, pieces = 0, 24
        for mover, _, state in turns("LinesOfAction", seed):
            board = squares(state)
            sides = [[square for square in board if board[square] == mark] for mark in "OX"]
            joined = [
                player for player in (mover, 1 - mover) if group((own := sides[player])[:1], own, AROUND) == {*own}
            ]
            left = sum(map(len, sides))
            quiet, pieces = quiet + 1 if left == pieces else 0, left
            assert shown(state).endswith(f": {quiet} of 60.")
            result = WINS[joined[0]] if joined else DRAW if quiet == 60 else None
            expect(state, result, 1 - mover, state.legal_actions())


@pytest.mark.parametrize(
    ("top", "bottom", "result"),
    [("O.X..... ........", "O.....XX", SECOND_WINS), ("O.X..... ...O....", "......XX", FIRST_WINS)],
)
def test_a_capture_that_joins_the_opponent_loses_lines_of_action_unless_it_joins_the_mover_too(top, bottom, result):
    expect(play(staged("LinesOfAction", f"{top} {'........ ' * 5} {bottom}"), "[a8c8]"), result)


def test_a_blocked_player_loses_lines_of_action():
    state = staged("LinesOfAction", "XO....OX OO....OO " + "........ " * 5 + "...O....")
    expect(play(state, "[d1d2]"), FIRST_WINS)


def test_repeated_lines_of_action_is_drawn_only_by_the_quiet_moves():
    state = arena.make("LinesOfAction").new(0)
    expect(play(state, *["[b1b3]", "[h2f2]", "[b3b1]", "[f2h2]"] * 15), DRAW)
