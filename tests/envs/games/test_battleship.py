import random
import re

import numpy as np
import pytest

import npo_arena as arena
from npo_arena.envs.solvers.battleship import compute_hit_chances
from support.boards import lettered_squares
from support.games import SECOND_WINS, after_moves, final_scores, shown
from support.references import play_shortcut, score_reference
from support.scripted import positions


def fleet(state, owner):
    rows = state._env.state.game_state["board"][owner]
    return {f"{chr(65 + r)}{c}": ship for r, row in enumerate(rows) for c, ship in enumerate(row) if ship in "ABSDP"}


def test_battleship_reports_each_sinking_and_is_won_by_the_last_hit():
    state = arena.make("Battleship:grid_size=14").new(3)
    ships = fleet(state, 0)
    water = [cell for cell in lettered_squares(state) if cell not in fleet(state, 1)]
    for miss, hit in zip(water, ships, strict=False):
        state = after_moves(state, miss, hit)
    assert final_scores(state) == SECOND_WINS
    assert set(re.findall(r"(\w+) \(sunk", shown(state, 1))) == set({s: cell for cell, s in ships.items()}.values())
    assert {cell for cell, sign in lettered_squares(state, 1).items() if sign == "X"} == set(ships)
    assert [cell for cell, sign in lettered_squares(state).items() if sign == "o"] == water[:17]
    assert "You have 0 hits, and your opponent has 17." in shown(state)


def test_a_redrawn_fleet_has_five_ships_and_sinks_only_those_afloat():
    changed = 0
    for turn, state in enumerate(positions("Battleship", 2)):
        other = state.redrawn(0, random.Random(turn))
        hits, sunk = list(lettered_squares(state).values()).count("X"), shown(state).count("sunk")
        assert (len(fleet(other, 1)), len(set(fleet(other, 1).values()))) == (17 - hits, 5 - sunk)
        changed += fleet(other, 1) != fleet(state, 1)
    assert changed > 10


def test_hit_chances_agree_with_the_fleets_that_the_game_lays():
    """Among the fleets with these answers: A0 is a miss, and C2 and C3 are hits that sink nothing."""
    game, seen = arena.make("Battleship"), []
    for state in map(game.new, range(1200)):
        for ships in fleet(state, 0), fleet(state, 1):
            if "A0" not in ships and {"C2", "C3"} <= ships.keys() and not ships["C2"] == ships["C3"] == "P":
                seen.append([[f"{row}{column}" in ships for column in range(5)] for row in "ABCDE"])
    chances = compute_hit_chances(5, {(2, 2): False, (2, 3): False}, {(0, 0)})
    assert chances == pytest.approx(np.mean(seen, axis=0), abs=0.05)


@pytest.mark.parametrize("size", [5, 8])
def test_a_ship_that_sinks_at_its_second_hit_has_no_more_cells(size):
    chances = compute_hit_chances(size, {(0, 0): False, (0, 1): True}, set())
    afloat = compute_hit_chances(size, {(0, 0): False, (0, 1): False}, {(1, 0), (1, 1)})
    assert chances[0, 2] < 0.8 < 0.99 < afloat[0, 2]


@pytest.mark.parametrize(("name", "episodes"), [("Battleship", 16), ("Battleship:grid_size=7", 4)])
def test_the_reference_beats_a_fixed_order(name, episodes):
    assert score_reference(name, play_shortcut(name, "from the centre"), episodes) >= 0.5
