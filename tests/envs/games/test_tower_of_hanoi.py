import re
from itertools import product

import pytest

import npo_arena as arena
from support.games import play, shown_lines
from support.puzzles import wins
from support.references import finish, search_values
from support.scripted import positions


def hanoi(disks, source="A", spare="B", target="C"):
    if not disks:
        return []
    return [*hanoi(disks - 1, source, target, spare), f"[{source} {target}]", *hanoi(disks - 1, spare, source, target)]


def test_hanoi_is_won_on_the_last_move_and_otherwise_scores_the_placed_disks():
    game = arena.make("TowerOfHanoi", num_disks=4, max_turns=15)
    assert wins(game.new(0), hanoi(4))
    assert play(game.new(0), *hanoi(4)[:-1], "[B A]").scores() == (0.75,)


def test_hanoi_lists_only_moves_of_a_smaller_disk_to_another_tower():
    for state in positions("TowerOfHanoi:num_disks=4,max_turns=60"):
        tops = {line[0]: int(line.replace("empty", "9")[-1]) for line in shown_lines(state)[:3]}
        assert state.legal_actions() == tuple(f"[{a} {b}]" for a, b in product(tops, tops) if tops[a] < tops[b])


def test_options_that_allow_no_solution_are_refused():
    with pytest.raises(arena.UsageError, match="at least 15"):
        arena.make("TowerOfHanoi:num_disks=4")


def test_the_rules_suggest_no_move():
    assert not re.search(r"\[[ABC] [ABC]\]", arena.make("TowerOfHanoi").rules())


@pytest.mark.parametrize(("disks", "turns"), [(3, 14), (4, 18)])
def test_exact_values_agree_with_trying_every_line_of_play(disks, turns):
    game, known = arena.make("TowerOfHanoi", num_disks=disks, max_turns=turns), {}
    search_values(game.new(0), known)
    arrangements = set()
    for observation, values in known.items():
        if values:
            lines = observation.splitlines()[-4:-1]
            tops = {line[0]: int(line.replace("empty", "9")[-1]) for line in lines}
            actions = [f"[{a} {b}]" for a, b in product(tops, tops) if tops[a] < tops[b]]
            assert game.compute_exact_values(observation, actions) == values
            arrangements.add(tuple(lines))
    assert len(arrangements) == 3**disks - 1


@pytest.mark.parametrize("disks", [1, 3, 6])
def test_the_reference_takes_the_fewest_moves(disks):
    game = arena.make("TowerOfHanoi", num_disks=disks, max_turns=100)
    assert finish(game, game.new(0)).metrics() == {"solved": 1, "moves": 2**disks - 1}


def test_no_legal_set_comes_twice_in_the_standard_solution_as_the_manual_warns():
    state, seen = arena.make("TowerOfHanoi").new(0), set()
    for move in hanoi(3):
        seen.add(state.legal_actions())
        state.apply(move)
    assert len(seen) == 7
