from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest

import npo_arena as arena
from npo_arena.envs.solvers import sokoban as solver
from support.puzzles import WAYS, ahead, cells, find_cells, shortest_solution, wins
from support.references import find_exact_values, finish, search_values
from support.scripted import positions


def sokoban(state):
    walls, goals = find_cells(state, "#"), find_cells(state, "O*+")

    def options(node):
        (player, boxes), found = node, {}
        for action, way in WAYS.items():
            near, far = ahead(player, way), ahead(player, way, 2)
            if near not in walls and near not in boxes:
                found[action] = near, boxes
            elif near in boxes and far not in walls and far not in boxes:
                found[action] = near, boxes - {near} | {far}
        return found

    return (*find_cells(state, "P+"), find_cells(state, "X*")), options, lambda node: node[1] == goals


@pytest.mark.parametrize("game", ["Sokoban", "Sokoban:dim_room=[6,9],num_boxes=2,max_turns=10"])
def test_sokoban_boards_start_with_no_box_placed_and_are_solved_within_the_limit(game):
    for seed in range(6):
        state = arena.make(game).new(seed)
        assert not find_cells(state, "*")
        assert wins(state, shortest_solution(*sokoban(state)))


def test_sokoban_lists_the_possible_steps_shows_every_goal_and_scores_the_placed_boxes():
    stood_on_a_goal, scores = False, set()
    for seed in range(6):
        goals = find_cells(arena.make("Sokoban").new(seed), "O+")
        for state in positions("Sokoban", seed):
            node, options, _ = sokoban(state)
            assert state.legal_actions() == tuple(options(node))
            assert find_cells(state, "O*+") == goals
            stood_on_a_goal |= bool(find_cells(state, "+"))
        assert state.scores() == (len(find_cells(state, "*")) / 3,)
        scores.add(state.scores())
    assert stood_on_a_goal
    assert len(scores) > 1


def test_sokoban_deals_the_same_boards_in_threads():
    def deal(max_turns, seed):  # Limits from 50 up share their boards, but not their kept starts.
        return cells(arena.make("Sokoban", max_turns=max_turns).new(seed))

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(deal, [50] * 8, range(8))) == [deal(51, seed) for seed in range(8)]


@pytest.mark.parametrize(
    ("game", "message"), [("Sokoban:num_boxes=4", "at most 3"), ("Sokoban:max_turns=14", "at least 15")]
)
def test_options_that_allow_no_solution_are_refused(game, message):
    with pytest.raises(arena.UsageError, match=message):
        arena.make(game)


def test_exact_values_agree_with_trying_every_line_of_play():
    game, values = arena.make("Sokoban:max_turns=15"), set()
    for seed in range(8):
        known = {}
        for state in islice(positions(game, seed), 9, None):
            assert find_exact_values(game, state) == search_values(state, known)
            values.add(tuple(sorted(set(find_exact_values(game, state)))))
    assert {(0, 1 / 3), (1 / 3, 2 / 3)} <= values


def test_the_reference_plays_a_shortest_solution():
    game = arena.make("Sokoban")
    for seed in range(6):
        shortest = shortest_solution(*sokoban(game.new(seed)))
        assert finish(game, game.new(seed)).metrics() == {"solved": 1, "moves": len(shortest)}


def test_a_large_room_is_solved_by_a_beam():
    game = arena.make("Sokoban:dim_room=[8,8],num_boxes=4,max_turns=50")
    assert finish(game, game.new(100)).scores() == (1,)


@pytest.mark.parametrize("limits", [{"_SEEN_IN_FULL": 0, "_BEAM": 3}, {"_MOST_LAYOUTS": 40}])
def test_a_search_that_was_cut_short_gives_no_values_rather_than_wrong_ones(monkeypatch, limits):
    game = arena.make("Sokoban")
    states = [state.clone() for seed in range(3) for state in positions(game, seed)]
    true = [find_exact_values(game, state) for state in states]
    for name, limit in limits.items():
        monkeypatch.setattr(solver, name, limit)
    found = [find_exact_values(game, state) for state in states]
    assert None in found
    assert None not in true
    assert all(each in (None, values) for each, values in zip(found, true, strict=True))
