import random
from typing import NamedTuple

import pytest

from npo_arena.envs.solvers.alpha_beta import WIN, find_best_actions


class Node(NamedTuple):
    """A position in a game tree, with its value for the player to move."""

    value: int
    children: tuple = ()


def grow(draws, depth, end_values):
    if not depth or draws.random() < 0.15:
        return Node(draws.choice(end_values))
    return Node(draws.randint(-2, 2), tuple(grow(draws, depth - 1, end_values) for _ in range(draws.randint(1, 3))))


def grow_roots(seed, end_values):
    draws = random.Random(seed)
    return {action: grow(draws, 5, end_values) for action in "abcd"}


def minimax(node, depth):
    return max(-minimax(child, depth - 1) for child in node.children) if depth and node.children else node.value


def list_minimax_actions(after, depth):
    values = {action: -minimax(node, depth) for action, node in after.items()}
    return [action for action in after if values[action] == max(values.values())]


def search(after, nodes):
    return find_best_actions(after, lambda node: node.children, lambda node: node.value, nodes)


def test_a_whole_search_finds_every_action_that_minimax_does():
    for seed in range(200):
        after = grow_roots(seed, range(-3, 4))
        assert search(after, 10_000) == list_minimax_actions(after, 5)


def test_more_nodes_give_the_actions_of_minimax_at_a_depth_that_never_falls():
    for seed in range(40):
        after, depth = grow_roots(seed, range(-3, 4)), 0
        by_depth = [list_minimax_actions(after, each) for each in range(6)]
        for nodes in range(0, 300, 20):
            found = search(after, nodes)
            assert found in by_depth[depth:]
            depth = by_depth.index(found, depth)


def test_it_takes_the_quickest_win_and_never_loses_a_game_that_can_be_held():
    for seed in range(200):
        after = grow_roots(seed, (-WIN, 0, WIN))
        found = search(after, 10_000)
        assert set(found) <= set(list_minimax_actions(after, 5))
        wins = [depth for depth in range(6) if any(minimax(node, depth) == -WIN for node in after.values())]
        if wins:
            assert found == list_minimax_actions(after, wins[0])


def test_it_puts_off_a_loss():
    soon = Node(-2, (Node(-WIN),))
    assert search({"soon": soon, "late": Node(2, (Node(0, (soon,)),))}, 100) == ["late"]


@pytest.mark.parametrize(("depth", "nodes", "most"), [(2, 100_000, 60), (50, 500, 502)])
def test_it_stops_at_the_end_of_the_tree_or_of_its_nodes(depth, nodes, most):
    evaluated = []

    def evaluate(left):
        evaluated.append(left)
        return 0

    assert find_best_actions({"a": depth, "b": depth}, lambda left: [left - 1] * 2 * (left > 0), evaluate, nodes) == [
        "a",
        "b",
    ]
    assert len(evaluated) <= most
