"""Battleship, Chopsticks, QuantumTicTacToe, Santorini, Stratego and Tak, against rules worked out afresh."""

import random
import re
from collections import Counter
from itertools import product

import pytest

import npo_arena as arena
from support.scripted import positions

WIN, DRAW, LOSS = (1.0, -1.0), (0.0, 0.0), (-1.0, 1.0)


def shown(state, player=0):
    return state.observe(player).partition("\n\n")[2]


def squares(state, player=0, first=0):
    rows = re.findall(r"^([A-Z]): (.*)", shown(state, player), re.MULTILINE)
    return {f"{row}{column}": cell for row, line in rows for column, cell in enumerate(line.split(), first)}


def shifted(square, down, right):
    return f"{chr(ord(square[0]) + down)}{int(square[1:]) + right}"


def play(state, *actions):
    state = arena.make(state).new(0) if isinstance(state, str) else state.clone()
    for action in actions:
        state.apply(f"[{action}]")
    return state


def result(state):
    return state.scores() if state.player is None else None


def fleet(state, owner):
    rows = state._env.state.game_state["board"][owner]
    return {f"{chr(65 + r)}{c}": ship for r, row in enumerate(rows) for c, ship in enumerate(row) if ship in "ABSDP"}


def test_battleship_reports_each_sinking_and_is_won_by_the_last_hit():
    state = arena.make("Battleship:grid_size=14").new(3)
    ships = fleet(state, 0)
    water = [cell for cell in squares(state) if cell not in fleet(state, 1)]
    for miss, hit in zip(water, ships, strict=False):
        state = play(state, miss, hit)
    assert result(state) == LOSS
    assert set(re.findall(r"(\w+) \(sunk", shown(state, 1))) == set({s: cell for cell, s in ships.items()}.values())
    assert {cell for cell, sign in squares(state, 1).items() if sign == "X"} == set(ships)
    assert [cell for cell, sign in squares(state).items() if sign == "o"] == water[:17]
    assert "You have 0 hits, and your opponent has 17." in shown(state)


def test_a_redrawn_fleet_has_five_ships_and_sinks_only_those_afloat():
    changed = 0
    for turn, state in enumerate(positions("Battleship", 2)):
        other = state.redrawn(0, random.Random(turn))
        hits, sunk = list(squares(state).values()).count("X"), shown(state).count("sunk")
        assert (len(fleet(other, 1)), len(set(fleet(other, 1).values()))) == (17 - hits, 5 - sunk)
        changed += fleet(other, 1) != fleet(state, 1)
    assert changed > 10


def test_chopsticks_keeps_hands_under_five_and_follows_its_rules():
    def hands(state, player):
        return [int(count) for count in re.findall(r"(\d+) on hand", shown(state, player))]

    for state in (state for seed in range(30) for state in positions("Chopsticks", seed)):
        now, expected = hands(state, state.player), {}
        for a, b in product(range(2), repeat=2):
            if now[a] and now[2 + b]:
                after = expected[f"attack {a} {b}"] = now.copy()
                after[2 + b] = total if (total := now[a] + now[2 + b]) < 5 else 0
        for x, y in product(range(5), repeat=2):
            if x + y == sum(now[:2]) and [x, y] != now[:2]:
                expected[f"split {x} {y}"] = [x, y, *now[2:]]
        assert {move[1:-1]: hands(play(state, move[1:-1]), state.player) for move in state.legal_actions()} == expected


def test_chopsticks_ends_at_its_limit_and_a_win_on_the_last_move_counts():
    moves = ["attack 0 0", "attack 0 0", "attack 0 0", "attack 1 0", "attack 0 1"]
    assert result(play("Chopsticks:max_turns=4", *moves[:4])) == DRAW
    assert result(play("Chopsticks:max_turns=5", *moves)) == WIN


@pytest.mark.parametrize(
    ("moves", "board", "scores"),
    [
        ("1,2 2,5 0,1 0,1", "O3 X4 O1 3 4 X2 6 7 8", None),  # Marks outside the cycle settle too.
        ("0,3 0,3 1,4 1,4 2,5 2,5", "O1 O3 O5 X2 X4 X6 6 7 8", WIN),  # Both get a line.
        ("7,8 0,3 0,3 1,4 1,4 2,5 2,5", "X2 X4 X6 O3 O5 O7 6 7 8", LOSS),
        ("0,1 0,1 2,4 2,4 3,5 3,5 7,8 7,8", "O1 X2 O3 O5 X4 X6 O9 O7 X8", WIN),  # The last cell makes a line.
        ("0,1 0,1 2,4 2,4 5,6 5,6 3,8 3,8", "O1 X2 O3 O7 X4 O5 X6 O9 X8", DRAW),
    ],
)
def test_quantum_marks_settle_and_lines_are_ranked(moves, board, scores):
    state = play("QuantumTicTacToe", *moves.split())
    assert (" ".join(shown(state).splitlines()[1:4]), result(state)) == (board, scores)


def test_no_quantum_mark_is_lost_or_left_in_a_taken_cell():
    for seed in range(60):
        played = []
        state, draws = arena.make("QuantumTicTacToe").new(seed), random.Random(seed)
        while state.player is not None:
            played.append(draws.choice(state.legal_actions()))
            state.apply(played[-1])
            cells = " ".join(shown(state).splitlines()[1:4]).split()
            loose = re.findall(r"(\d) in (\d) and (\d)", shown(state))
            assert all(a in cells and b in cells for _, a, b in loose)
            for number, move in enumerate(played, 1):
                homes = [cells[int(move[1])], cells[int(move[3])], *(mark for mark, _, _ in loose)]
                assert homes.count(f"{'XO'[number % 2]}{number}") + homes[2:].count(str(number)) == 1


def test_santorini_lists_every_move_and_build():
    def around(square):
        return {shifted(square, *way) for way in product((-1, 0, 1), repeat=2)} & heights.keys() - {square}

    for state in (state for seed in range(3) for state in positions("SantoriniBaseFixed", seed)):
        heights = {square: int(height) for square, height in squares(state, first=1).items()}
        workers = dict(re.findall(r"(\w\d) is on (\w\d)", shown(state)))
        free = {square for square, height in heights.items() if height < 4} - set(workers.values())
        assert set(state.legal_actions()) == {
            f"[{worker}{start}{end}{site}]"
            for worker, start in workers.items()
            for end in around(start) & free
            for site in around(end) & (free | {start})
            if worker[0] == "NW"[state.player] and heights[end] <= heights[start] + 1
        }


def santorini(heights, **workers):
    """All other squares have domes."""
    state = arena.make("SantoriniBaseFixed").new(0)
    standing = {square: ("NW".index(name[0]), int(name[1])) for name, square in workers.items()}
    for r, c in product(range(5), repeat=2):
        square = f"{'ABCDE'[r]}{c + 1}"
        state._env.board[r][c] = (heights.get(square, 0 if square in standing else 4), standing.get(square))
    state._env.state.game_state["valid_moves"] = state._env._get_valid_moves(0)
    return state


def test_santorini_is_lost_only_in_ones_own_turn_and_won_by_climbing():
    workers = {"N1": "A1", "N2": "E1", "W1": "A3", "W2": "E5"}
    shut_in = play(santorini({"A1": 1, "A2": 0, "A4": 0, "A5": 0}, **workers), "N1A1A2A1")
    assert shut_in.player == 1
    assert play(shut_in, "W1A3A4A5").player == 0
    assert result(play(santorini({"A1": 1, "A2": 0, "E4": 0}, **workers), "N1A1A2A1", "W2E5E4E5")) == LOSS
    assert result(play(santorini({"A1": 1, "A2": 0}, **workers), "N1A1A2A1")) == WIN
    assert result(play(santorini({"A1": 2, "A2": 3, "E4": 0}, **workers), "N1A1A2A1")) == WIN


def stratego(first, second):
    state = arena.make("Stratego").new(0)
    env = state._env
    env.board[:] = [[square if square == "~" else None for square in row] for row in env.board]
    for player, army in enumerate((first, second)):
        env.player_pieces[player] = [(ord(square[0]) - 65, int(square[1])) for square in army]
        for (r, c), rank in zip(env.player_pieces[player], army.values(), strict=True):
            env.board[r][c] = {"rank": rank, "player": player, "moved": False, "known": False}
    return state


@pytest.mark.parametrize(
    ("first", "second", "scores"),
    [
        ({"E0": "Major"}, {"F0": "Flag", "J9": "Spy"}, WIN),
        ({"E0": "Spy"}, {"F0": "Marshal", "J9": "Flag"}, WIN),
        ({"E0": "Major"}, {"F0": "Bomb", "J9": "Spy"}, LOSS),
        ({"E0": "Major"}, {"F0": "Major", "J9": "Flag"}, DRAW),
        ({"E0": "Major"}, {"J9": "Spy", "J8": "Bomb", "I9": "Flag"}, WIN),
    ],
)
def test_stratego_endings(first, second, scores):
    assert result(play(stratego(first | {"A0": "Flag"}, second), "E0 F0")) == scores


def test_a_defused_bomb_is_gone_and_battles_and_long_moves_are_remembered():
    state = stratego({"E0": "Miner", "A0": "Flag"}, {"F0": "Bomb", "J9": "Scout", "J5": "Spy", "J0": "Flag"})
    state = play(state, "E0 F0", "J9 E9", "F0 F1", "J5 J4", "F1 G1")
    assert [squares(state)[square] for square in ("G1", "E9", "J4", "J0")] == ["3*", "x2", "x!", "x?"]
    assert "Enemy losses: B (1)." in shown(state)


def test_stratego_lists_the_moves_that_textarena_offers_and_stops_at_its_limit():
    for state in positions("Stratego:max_turns=200", 4):
        env = state._env
        type(env)._observe_current_state(env)
        assert list(state.legal_actions()) == re.findall(r"\[.*?\]", env.state.logs[-1][1])
    assert (result(state), state._env.state.turn) == (DRAW, 200)


def assert_set_up(ranks):
    (flag,) = (home for home, rank in ranks.items() if rank == "Flag")
    guards = {(r, c) for r, c in ranks if abs(r - flag[0]) + abs(c - flag[1]) == 1}
    bombs = {home for home, rank in ranks.items() if rank == "Bomb"}
    assert (flag[0] < 2, len(ranks), len(bombs), guards - bombs) == (True, 40, 6, set())
    assert all(depth >= 2 for depth, _ in bombs - guards)


def test_both_stratego_armies_are_set_up_as_the_rules_say():
    for seed in range(10):
        board = arena.make("Stratego").new(seed)._env.board
        assert [piece["rank"] for piece in board[3]] != [piece["rank"] for piece in board[6]]
        for rows in (board[:4], board[:5:-1]):
            assert_set_up({(r, c): piece["rank"] for r, row in enumerate(rows) for c, piece in enumerate(row)})


def test_a_redrawn_stratego_army_could_have_been_dealt():
    def army(state):
        pieces = [state._env.board[r][c] for r, c in state._env.player_pieces[1]] + state._env.lost[1]
        assert not any(piece["moved"] and piece["rank"] in ("Flag", "Bomb") for piece in pieces)
        return {piece["home"]: piece["rank"] for piece in pieces}

    for turn, state in enumerate(positions("Stratego", 1)):
        if turn % 50 == 0:
            assert_set_up(other := army(state.redrawn(0, random.Random(turn))))
            assert other != army(state)
            assert Counter(other.values()) == Counter(army(state).values())


def stacks(state):
    piles = dict(re.findall(r"Stack on (\w+), bottom first: (.*)", shown(state)))
    return {square: piles.get(square, top).strip(".").split() for square, top in squares(state).items()}


def tak_moves(board, player, kinds):
    """Each move with the board that it leaves."""
    for start, stack in board.items():
        if not stack:
            yield from ((f"place {kind} {start}", board | {start: [f"{kind}{player}"]}) for kind in kinds)
        elif stack[-1][1] == str(player):
            for name, way in {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}.items():
                for lifted in range(1, min(len(stack), 4) + 1):
                    rest = board | {start: stack[:-lifted]}
                    yield from spreads(rest, start, way, stack[-lifted:], f"move {start} {name}", lifted == 1)


def spreads(board, square, way, hand, words, alone):
    if not hand:
        yield words, board
    elif (below := board.get(square := shifted(square, *way))) is not None:
        if alone and below and (hand[0][0], below[-1][0]) == ("C", "W"):
            below = [*below[:-1], "F" + below[-1][1]]
        if not below or below[-1][0] == "F":
            for n in range(1, len(hand) + 1):
                yield from spreads(board | {square: below + hand[:n]}, square, way, hand[n:], f"{words} {n}", alone)


@pytest.mark.parametrize("seed", range(4))
def test_tak_lists_and_plays_exactly_the_moves_of_its_rules(seed):
    state, draws = arena.make("Tak").new(seed), random.Random(seed)
    while (player := state.player) is not None:
        stones, capstones = re.findall(r"stones (\d+), capstones (\d+)", shown(state))[player]
        expected = dict(tak_moves(stacks(state), player, "FW" * (stones != "0") + "C" * (capstones != "0")))
        assert {move[1:-1] for move in state.legal_actions()} == expected.keys()
        state.apply(move := draws.choice(state.legal_actions()))
        assert stacks(state) == expected[move[1:-1]]


@pytest.mark.parametrize(
    ("rows", "move", "scores"),
    [
        ("F0 F0 . / . . . / . . .", "place C A2", WIN),
        ("F0 F0 . / . . . / . . .", "place W A2", None),
        (". F0 . / F0 F0 . / . . .", "place F B2", WIN),  # TextArena's search misses a road with this spur.
        ("F0 . . / . F0 . / . . .", "place F C2", None),
        ("F1 F1 F1,F0 / . . . / . . .", "move A2 down 1", LOSS),
        ("F1 F1 F1,F0 / F0 F0 . / . . .", "move A2 down 1", WIN),
        ("W1 W0 W1 / W0 W1 W0 / W1 W0 .", "place W C2", DRAW),
    ],
)
def test_tak_endings(rows, move, scores):
    state = arena.make("Tak:board_size=3").new(0)
    state._env.board = [[[] if cell == "." else cell.split(",") for cell in row.split()] for row in rows.split("/")]
    assert result(play(state, move)) == scores


def test_tak_stops_at_its_limit_and_refuses_too_few_stones():
    assert result(play("Tak:max_turns=2", "place F A0", "place F A1")) == DRAW
    with pytest.raises(arena.UsageError, match="a road needs 4"):
        arena.make("Tak:stones=2")
