"""Helpers that read and set up the boards of two-player board games."""

import random
import re
from itertools import product

import npo_arena as arena
from support.games import shown

AROUND = [step for step in product((-1, 0, 1), repeat=2) if any(step)]
LINES = ["012", "345", "678", "036", "147", "258", "048", "246"]


def squares(state):
    """A labelled board by (row, column), counted from the top left."""
    rows = re.findall(r"^ *\d+: (.*)$", shown(state), re.MULTILINE)
    return {(r, c): cell for r, row in enumerate(rows) for c, cell in enumerate(row.split())}


def marks(state):
    """Each cell's mark or, if it is free, its number. The grid and the lists under it must agree."""
    drawn = " ".join(re.findall(r"^[OX. ]+$", shown(state), re.MULTILINE)).split()
    lists = re.findall(r"^(O|X|Free): (.*)", shown(state), re.MULTILINE)
    listed = [(int(cell), mark.replace("Free", ".")) for mark, cells in lists for cell in re.findall(r"\d+", cells)]
    assert sorted(listed) == list(enumerate(drawn))
    return [str(cell) if mark == "." else mark for cell, mark in enumerate(drawn)]


def square_name(square, size):
    return f"{chr(ord('a') + square[1])}{size - square[0]}"


def random_turns(spec, seed):
    """After each random move: its player, the move, and the state."""
    state, draws = arena.make(spec).new(seed), random.Random(seed)
    while (mover := state.player) is not None:
        state.apply(action := draws.choice(state.legal_actions()))
        yield mover, action, state


def set_up(spec, rows, empty="", **counters):
    """The first player is to move on this board."""
    state = arena.make(spec).new(0)
    board = [[empty if cell == "." else cell for cell in row] for row in rows.split()]
    state._env.state.game_state.update(board=board, **counters)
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


def leaps(board, start, enemy, steps, jumps):
    r, c = start
    ends = [(r + dr, c + dc) for dr, dc in steps]
    ends += [(r + 2 * dr, c + 2 * dc) for dr, dc in jumps if board.get((r + dr, c + dc), ".").upper() == enemy]
    return [end for end in ends if board.get(end) == "."]


def lettered_squares(state, player=0, first=0):
    rows = re.findall(r"^([A-Z]): (.*)", shown(state, player), re.MULTILINE)
    return {f"{row}{column}": cell for row, line in rows for column, cell in enumerate(line.split(), first)}


def shifted(square, down, right):
    return f"{chr(ord(square[0]) + down)}{int(square[1:]) + right}"
