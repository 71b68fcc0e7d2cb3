from itertools import product

import numpy as np
import pytest

import npo_arena as arena
from support.games import play, shown_lines
from support.puzzles import wins
from support.references import find_exact_values, finish, mean_score
from support.scripted import positions


def lit(state):
    rows = [line.split()[1:] for line in shown_lines(state)[1:-1]]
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


def test_options_that_allow_no_solution_are_refused():
    with pytest.raises(arena.UsageError, match="15"):
        arena.make("LightsOut:max_turns=14")


def search_fewest_lights(size, lights, moves):
    """For each first press, the fewest lights at the end, by following every board that can be reached."""
    cells = list(product(range(size), repeat=2))
    effects = np.array([sum(1 << y * size + x for y, x in cells if abs(y - r) + abs(x - c) <= 1) for r, c in cells])
    fewest = []
    for effect in effects:
        boards = np.array([sum(1 << r * size + c for r, c in lights) ^ effect])
        for _ in range(moves - 1):
            boards = np.unique(boards[:, None] ^ effects) if boards.all() else boards
        fewest.append(int(np.bitwise_count(boards).min()))
    return fewest


@pytest.mark.parametrize(("size", "most_left", "boards"), [(2, 15, 2), (3, 10, 3), (4, 7, 1), (5, 4, 3)])
def test_exact_values_agree_with_following_every_board(size, most_left, boards):
    game = arena.make("LightsOut", size=size, max_turns=15)
    for seed in range(boards):
        start = len(lit(game.new(seed)))
        for left, state in zip(range(15, 0, -1), positions(game, seed), strict=False):
            if left <= most_left:
                scores = [max(0, 1 - count / start) for count in search_fewest_lights(size, lit(state), left)]
                assert find_exact_values(game, state) == pytest.approx(scores)


def test_the_reference_reaches_the_exact_value_after_any_number_of_mistakes():
    game, scores = arena.make("LightsOut"), set()
    for state in positions(game, 1):
        scores.add(score := finish(game, state.clone()).scores()[0])
        assert score == max(find_exact_values(game, state))
    assert len(scores) > 3


def test_the_reference_plays_a_shortest_solution():
    game = arena.make("LightsOut")
    for seed in range(3):
        shortest = lights_solution(lit(game.new(seed)))
        assert finish(game, game.new(seed)).metrics() == {"solved": 1, "moves": len(shortest)}


def test_a_large_board_is_solved_but_has_no_exact_values():
    game = arena.make("LightsOut:size=9")
    assert (mean_score("LightsOut:size=9", 3), find_exact_values(game, game.new(0))) == (1, None)


def test_one_spare_move_does_not_pay_for_a_wrong_press():
    solution = lights_solution(lit(arena.make("LightsOut").new(0)))
    game = arena.make("LightsOut", max_turns=len(solution) + 15)
    state = play(game.new(0), *["[0 0]"] * 14)
    winning = {
        action
        for action, value in zip(state.legal_actions(), find_exact_values(game, state), strict=True)
        if value == 1
    }
    assert winning == set(solution)
