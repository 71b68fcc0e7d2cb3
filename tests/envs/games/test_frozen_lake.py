import pytest

import npo_arena as arena
from support.games import play, shown_lines
from support.puzzles import WAYS, ahead, cells, find_cells, shortest_solution, wins
from support.references import find_exact_values, finish, mean_score, search_values


def lake_path(state, ends):
    lake = cells(state)

    def options(place):
        return {action: ahead(place, way) for action, way in WAYS.items() if lake.get(ahead(place, way)) in (".", ends)}

    return shortest_solution(*find_cells(state, "P"), options, lambda place: lake[place] == ends)


@pytest.mark.parametrize(("size", "holes"), [(4, 3), (5, 6), (6, 25)])
def test_frozen_lake_has_all_its_holes_and_a_way_across(size, holes):
    for seed in range(6):
        state = arena.make("FrozenLake", size=size, num_holes=holes, randomize_start_goal=True).new(seed)
        assert len(find_cells(state, "H")) == holes
        assert wins(state, lake_path(state, "G"))


def test_frozen_lake_pays_nothing_for_a_fall_beside_the_goal():
    state = play(arena.make("FrozenLake").new(171), "[right]", "[down]", "[right]", "[down]", "[down]")
    assert (state.player, state.scores(), shown_lines(state)[-1]) == (None, (0.0,), "You fell into a hole.")


def test_options_that_allow_no_solution_are_refused():
    with pytest.raises(arena.UsageError, match="at most 9"):
        arena.make("FrozenLake:num_holes=10")


def test_exact_values_agree_with_trying_every_line_of_play():
    game, known = arena.make("FrozenLake"), {}
    state = play(game.new(171), *["[right]", "[left]"] * 46)
    assert search_values(state, known)[-1] == 1
    for observation, values in known.items():
        if values:
            row, column = divmod(observation.partition("\n\n")[2].split().index("P"), 4)
            actions = [action for action, way in WAYS.items() if set(ahead((row, column), way)) <= {0, 1, 2, 3}]
            assert game.compute_exact_values(observation, actions) == values
    assert set(find_exact_values(game, play(state, "[right]", "[left]", "[right]", "[left]"))) == {0}


def test_the_reference_takes_a_shortest_path_where_walking_blindly_fails():
    game = arena.make("FrozenLake:size=6,num_holes=14,randomize_start_goal=true")
    for seed in range(10):
        assert finish(game, game.new(seed)).metrics() == {"solved": 1, "moves": len(lake_path(game.new(seed), "G"))}
    assert all(0 < mean_score("FrozenLake", 30, shortcut) < 0.5 for shortcut in game.list_shortcuts())
