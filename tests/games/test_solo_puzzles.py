"""The one-player puzzles, played by solvers that read only the observation."""

import random
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, product

import pytest
import textarena

import npo_arena as arena
from support.scripted import positions

WAYS = {"[up]": (-1, 0), "[down]": (1, 0), "[left]": (0, -1), "[right]": (0, 1)}


def lines(state):
    return state.observe(0).partition("\n\n")[2].splitlines()


def cells(state):
    return {(r, c): cell for r, line in enumerate(lines(state)[:-1]) for c, cell in enumerate(line.split())}


def find(state, symbols):
    return frozenset(place for place, cell in cells(state).items() if cell in symbols)


def ahead(place, way, steps=1):
    return place[0] + steps * way[0], place[1] + steps * way[1]


def shortest(start, options, solved):
    queue, paths = [start], {start: []}
    for node in queue:
        if solved(node):
            return paths[node]
        for action, after in options(node).items():
            if after not in paths:
                paths[after] = [*paths[node], action]
                queue.append(after)
    raise AssertionError("There is no solution.")


def play(state, actions):
    for action in actions:
        state.apply(action)
    return state


def wins(state, actions):
    return (play(state, actions).player, state.scores(), state.metrics()["solved"]) == (None, (1.0,), 1.0)


def raw(name, seed):
    env = textarena.make(f"{name}-v0-raw")
    env.reset(num_players=1, seed=seed)
    return env


def sokoban(state):
    walls, goals = find(state, "#"), find(state, "O*+")

    def options(node):
        (player, boxes), found = node, {}
        for action, way in WAYS.items():
            near, far = ahead(player, way), ahead(player, way, 2)
            if near not in walls and near not in boxes:
                found[action] = near, boxes
            elif near in boxes and far not in walls and far not in boxes:
                found[action] = near, boxes - {near} | {far}
        return found

    return (*find(state, "P+"), find(state, "X*")), options, lambda node: node[1] == goals


@pytest.mark.parametrize("game", ["Sokoban", "Sokoban:dim_room=[6,9],num_boxes=2,max_turns=10"])
def test_sokoban_boards_start_with_no_box_placed_and_are_solved_within_the_limit(game):
    for seed in range(6):
        state = arena.make(game).new(seed)
        assert not find(state, "*")
        assert wins(state, shortest(*sokoban(state)))


def test_sokoban_lists_the_possible_steps_shows_every_goal_and_scores_the_placed_boxes():
    stood_on_a_goal, scores = False, set()
    for seed in range(6):
        goals = find(arena.make("Sokoban").new(seed), "O+")
        for state in positions("Sokoban", seed):
            node, options, _ = sokoban(state)
            assert state.legal_actions() == tuple(options(node))
            assert find(state, "O*+") == goals
            stood_on_a_goal |= bool(find(state, "+"))
        assert state.scores() == (len(find(state, "*")) / 3,)
        scores.add(state.scores())
    assert stood_on_a_goal
    assert len(scores) > 1


def test_sokoban_deals_the_same_boards_in_threads():
    def deal(max_turns, seed):  # Limits from 50 up share their boards, but not their kept starts.
        return cells(arena.make("Sokoban", max_turns=max_turns).new(seed))

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(deal, [50] * 8, range(8))) == [deal(51, seed) for seed in range(8)]


def lake_path(state, ends):
    lake = cells(state)

    def options(place):
        return {action: ahead(place, way) for action, way in WAYS.items() if lake.get(ahead(place, way)) in (".", ends)}

    return shortest(*find(state, "P"), options, lambda place: lake[place] == ends)


@pytest.mark.parametrize(("size", "holes"), [(4, 3), (5, 6), (6, 25)])
def test_frozen_lake_has_all_its_holes_and_a_way_across(size, holes):
    for seed in range(6):
        state = arena.make("FrozenLake", size=size, num_holes=holes, randomize_start_goal=True).new(seed)
        assert len(find(state, "H")) == holes
        assert wins(state, lake_path(state, "G"))


def test_frozen_lake_pays_nothing_for_a_fall_beside_the_goal():
    state = play(arena.make("FrozenLake").new(171), ["[right]", "[down]", "[right]", "[down]", "[down]"])
    assert (state.player, state.scores(), lines(state)[-1]) == (None, (0.0,), "You fell into a hole.")


def hanoi(disks, source="A", spare="B", target="C"):
    if not disks:
        return []
    return [*hanoi(disks - 1, source, target, spare), f"[{source} {target}]", *hanoi(disks - 1, spare, source, target)]


def test_hanoi_is_won_on_the_last_move_and_otherwise_scores_the_placed_disks():
    game = arena.make("TowerOfHanoi", num_disks=4, max_turns=15)
    assert wins(game.new(0), hanoi(4))
    assert play(game.new(0), [*hanoi(4)[:-1], "[B A]"]).scores() == (0.75,)


def test_hanoi_lists_only_moves_of_a_smaller_disk_to_another_tower():
    for state in positions("TowerOfHanoi:num_disks=4,max_turns=60"):
        tops = {line[0]: int(line.replace("empty", "9")[-1]) for line in lines(state)[:3]}
        assert state.legal_actions() == tuple(f"[{a} {b}]" for a, b in product(tops, tops) if tops[a] < tops[b])


def lit(state):
    rows = [line.split()[1:] for line in lines(state)[1:-1]]
    return {(r, c) for r, row in enumerate(rows) for c, light in enumerate(row) if light == "O"}


def lights_solution(lights):
    """The presses in the top row decide all others."""
    solutions = []
    for top in product((False, True), repeat=5):
        on, presses = set(lights), []
        for r, c in product(range(5), repeat=2):
            if (r - 1, c) in on if r else top[c]:
                on ^= {(y, x) for y, x in product(range(5), repeat=2) if abs(y - r) + abs(x - c) <= 1}
                presses.append(f"[{r} {c}]")
        if not on:
            solutions.append(presses)
    return min(solutions, key=len)


@pytest.mark.parametrize("seed", [0, 1, 10067, 10537])  # TextArena's scramble leaves the last two dark.
def test_lights_out_starts_lit_and_can_be_solved(seed):
    state = arena.make("LightsOut", max_turns=15).new(seed)
    assert lit(state)
    assert wins(state, lights_solution(lit(state)))


def test_lights_out_scores_the_fall_in_lit_lights_but_never_below_zero():
    shares = []
    for seed in range(12):
        start = len(lit(arena.make("LightsOut").new(seed)))
        *_, state = positions("LightsOut", seed)
        shares.append(1 - len(lit(state)) / start)
        assert state.scores()[0] == pytest.approx(max(0, shares[-1]))
    assert min(shares) < 0 < max(shares)


def tiles(state):
    return [16 if tile == "." else int(tile) for tile in cells(state).values()]


def test_fifteen_puzzle_keeps_textarenas_solvable_shuffles_and_mends_the_others():
    def solvable(order):  # Each move is one swap, and takes the gap one step.
        row, column = divmod(order.index(16), 4)
        return sum(a > b for a, b in combinations(order, 2)) % 2 == (6 - row - column) % 2

    for seed in range(30):
        ours = tiles(arena.make("FifteenPuzzle").new(seed))
        theirs = [tile or 16 for row in raw("FifteenPuzzle", seed).board for tile in row]
        assert solvable(ours)
        assert (ours == theirs) == solvable(theirs)


def test_fifteen_puzzle_can_be_won():
    state = arena.make("FifteenPuzzle").new(0)
    state._env.board[:] = [[1, 2, 3, 4], [5, 6, 7, 8], [9, 10, None, 11], [13, 14, 15, 12]]
    assert wins(state, ["[left]", "[up]"])


def test_fifteen_puzzle_slides_the_tile_the_named_way_and_scores_the_placed_tiles():
    state, draws = arena.make("FifteenPuzzle").new(3), random.Random(0)
    while state.player is not None:
        before, [gap] = cells(state), find(state, ".")
        sources = {action: ahead(gap, way, -1) for action, way in WAYS.items() if ahead(gap, way, -1) in before}
        assert state.legal_actions() == tuple(sources)
        state.apply(action := draws.choice(state.legal_actions()))
        assert cells(state) == before | {gap: before[sources[action]], sources[action]: "."}
    assert state.scores() == (sum(tile == place for place, tile in enumerate(tiles(state)[:15], 1)) / 15,)


def peg_board(state):
    """The pegs, and the jumps that are straight lines in the picture."""
    holes = {(y, hole.end()): hole for y, line in enumerate(lines(state)) for hole in re.finditer(r"(\d+):(.)", line)}
    jumps = [
        tuple(holes[ahead(place, way, steps)][1] for steps in range(3))
        for place, way in product(holes, [(0, 6), (0, -6), *product((1, -1), (3, -3))])
        if ahead(place, way, 2) in holes
    ]

    def options(pegs):
        return {f"[{a} {c}]": pegs ^ {a, b, c} for a, b, c in jumps if a in pegs and b in pegs and c not in pegs}

    return frozenset(hole[1] for hole in holes.values() if hole[2] == "X"), options, lambda pegs: len(pegs) == 1


def test_peg_jump_allows_exactly_the_straight_jumps():
    seen = set()
    for seed in range(45):
        for state in positions(f"PegJump:initial_empty={seed % 15 + 1}", seed):
            pegs, options, _ = peg_board(state)
            assert set(state.legal_actions()) == set(options(pegs))
            seen.update(state.legal_actions())
        pegs, options, _ = peg_board(state)
        assert not options(pegs)
        assert state.scores()[0] == pytest.approx(1 - (len(pegs) - 1) / 14)
    assert len(seen) == 36


@pytest.mark.parametrize("hole", [1, 2, 4, 5])  # Every other hole mirrors one of these.
def test_peg_jump_can_be_won_from_any_hole(hole):
    state = arena.make("PegJump", initial_empty=hole).new(0)
    assert wins(state, shortest(*peg_board(state)))


def rush_hour(state):
    lot = {place: cell for place, cell in cells(state).items() if cell != ">"}
    letters = sorted(set(lot.values()) - {"."})

    def options(cars):
        found, free = {}, set(lot).difference(*cars)
        for index, car in enumerate(cars):
            way = (0, 1) if car[0][0] == car[1][0] else (1, 0)
            for sign, steps, end in (("+", 1, car[-1]), ("-", -1, car[0])):
                if ahead(end, way, steps) in free:
                    moved = tuple(ahead(place, way, steps) for place in car)
                    found[f"[{letters[index]}{sign}]"] = (*cars[:index], moved, *cars[index + 1 :])
        return found

    return tuple(tuple(sorted(find(state, letter))) for letter in letters), options, lambda cars: (2, 5) in cars[-1]


@pytest.mark.parametrize("difficulty", ["easy", "medium", "hard"])
def test_rush_hour_boards_can_be_solved(difficulty):
    for seed in range(2):
        state = arena.make("RushHour", difficulty=difficulty).new(seed)
        assert wins(state, shortest(*rush_hour(state)))


def test_rush_hour_deals_textarenas_board_and_lists_the_free_slides():
    assert lines(arena.make("RushHour").new(0))[:-1] == raw("RushHour", 0)._render_board().strip().splitlines()
    for state in positions("RushHour"):
        cars, options, _ = rush_hour(state)
        assert state.legal_actions() == tuple(options(cars))


@pytest.mark.parametrize(
    ("game", "limit"),
    [("Sokoban", 30), ("FrozenLake:num_holes=0", 100), ("TowerOfHanoi", 14), ("FifteenPuzzle", 200), ("RushHour", 50)],
)
def test_idling_ends_exactly_at_the_stated_limit(game, limit):
    state = arena.make(game).new(0)
    assert f"ithin {limit} moves" in state.observe(0)
    for left in range(limit, 0, -1):
        assert lines(state)[-1] == f"Moves left: {left}."
        state.apply(state.legal_actions()[0])
    assert (state.player, state.metrics()) == (None, {"solved": 0.0, "moves": limit})
    assert state.scores()[0] < 1


@pytest.mark.parametrize(
    ("game", "message"),
    [
        ("Sokoban:num_boxes=4", "at most 3"),
        ("Sokoban:max_turns=14", "at least 15"),
        ("FrozenLake:num_holes=10", "at most 9"),
        ("TowerOfHanoi:num_disks=4", "at least 15"),
        ("LightsOut:max_turns=14", "15"),
        ("FifteenPuzzle:max_turns=79", "80"),
    ],
)
def test_options_that_allow_no_solution_are_refused(game, message):
    with pytest.raises(arena.UsageError, match=message):
        arena.make(game)
