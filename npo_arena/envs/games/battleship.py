import math
import random
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from string import ascii_uppercase

from pydantic import Field

from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.scripted_play import Shortcut, prefer, select_best
from npo_arena.envs.solvers.battleship import LENGTHS, Cell, Ship, compute_hit_chances, list_berths
from npo_arena.envs.text import grid

_WATER, _HIT, _MISS = "~", "X", "O"
_SIGNS = {_WATER: ".", _HIT: "X", _MISS: "o"}
_SHIP_CELLS = sum(LENGTHS)


class Battleship(TextArenaGame):
    """Players take turns to shoot at a hidden fleet. Whoever first sinks all five ships wins.

    - Your own fleet is not drawn, as no choice depends on it. You see how often it has been hit.
    - The reference fires at the likeliest cell, which is not always best. Its chances are exact on the default grid.
    """

    name = "Battleship"
    engine = "Battleship:BattleshipEnv"
    players = 2
    information = "hidden"

    grid_size: int = Field(5, ge=5, le=26)

    @property
    def most_moves(self) -> int:
        return 2 * self.grid_size**2 - 1

    def rules(self) -> str:
        return (
            "Battleship. Each player has five hidden ships, of 5, 4, 3, 3 and 2 cells, laid at random on a grid of "
            "their own. A ship lies along a row or a column, and ships may touch. The players take turns to fire one "
            f"shot at a cell not yet tried. The first to hit all {_SHIP_CELLS} of the opponent's ship cells wins. "
            "You are told when a hit sinks a ship, but not which ship. "
            "On the opponent's grid, X is a hit, o a miss and . an untried cell.\n"
            "Write your move as the row letter and the column number in brackets, as in [B3]."
        )

    def position(self, env: Env, player: int) -> str:
        shots = env.state.game_state["tracking_board"][player]
        hits = [f"{ascii_uppercase[r]}{c}{' (sunk)' if sunk else ''}" for (r, c), sunk in env.hits[player].items()]
        lines = [
            grid((map(_SIGNS.get, row) for row in shots), range(self.grid_size), ascii_uppercase[: self.grid_size]),
            f"Your hits, in order: {', '.join(hits) or 'none'}.",
            f"You have {len(hits)} hits, and your opponent has {len(env.hits[1 - player])}.",
        ]
        return "\n".join(lines)

    def moves(self, env: Env) -> Iterable[str]:
        shots = env.state.game_state["tracking_board"][env.state.current_player_id]
        return (_format_cell((r, c)) for r, row in enumerate(shots) for c, shot in enumerate(row) if shot == _WATER)

    def begin(self, env: Env, seed: int) -> None:
        super().begin(env, seed)
        del env.state.game_state["ship_placements"]  # Never read, and untrue after a redraw.
        env.hits = ({}, {})  # For each player, in order: a cell hit, and whether that sank a ship.

    def step(self, env: Env, action: str) -> None:
        player, (row, column) = env.state.current_player_id, _read_cell(action)
        target = env.state.game_state["board"][1 - player]
        ship = target[row][column]
        env.step(action)
        if ship != _WATER:
            env.hits[player][row, column] = not any(ship in line for line in target)

    def redraw_secrets(self, env: Env, player: int, draws: random.Random) -> None:
        """Lay both fleets anew, so that each shot so far has the same answer."""
        lengths = {name[0]: length for name, length in env.ships.items()}
        for shooter, shots in env.state.game_state["tracking_board"].items():
            hits = env.hits[shooter]
            misses = {(r, c) for r, row in enumerate(shots) for c, shot in enumerate(row) if shot == _MISS}
            berths = {initial: list_berths(self.grid_size, length, hits, misses) for initial, length in lengths.items()}
            for ships in berths.values():
                draws.shuffle(ships)
            fleet = _place_fleet(berths, frozenset(hits))
            assert fleet is not None  # The true fleet is among those tried.
            afloat = {cell: initial for initial, ship in fleet.items() for cell in ship - hits.keys()}
            env.state.game_state["board"][1 - shooter] = [
                [afloat.get((r, c), shot) for c, shot in enumerate(row)] for r, row in enumerate(shots)
            ]

    def find_reference_actions(self, observation: str, actions: Sequence[str], draws: random.Random) -> Sequence[str]:
        listed = re.findall(r"([A-Z]\d+)( \(sunk)?", observation.partition("Your hits, in order:")[2])
        hits, untried = {_read_cell(name): bool(sunk) for name, sunk in listed}, list(map(_read_cell, actions))
        misses = set(self._list_cells()).difference(untried, hits)
        chances = compute_hit_chances(self.grid_size, hits, misses)
        return select_best(actions, [chances[cell] for cell in untried])

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        cells, middle = self._list_cells(), (self.grid_size - 1) / 2
        from_centre = sorted(cells, key=lambda cell: math.dist(cell, (middle, middle)))
        orders = {
            "from the centre": from_centre,
            "row by row from the middle": sorted(from_centre, key=lambda cell: (abs(cell[0] - middle), cell[0])),
            "every other cell first": sorted(from_centre, key=lambda cell: sum(cell) % 2),
        }
        return {name: prefer(*map(_format_cell, order)) for name, order in orders.items()}

    def _list_cells(self) -> list[Cell]:
        return list(product(range(self.grid_size), range(self.grid_size)))


def _format_cell(cell: Cell) -> str:
    return f"[{ascii_uppercase[cell[0]]}{cell[1]}]"


def _read_cell(text: str) -> Cell:
    name = text.strip("[]")
    return ascii_uppercase.index(name[0]), int(name[1:])


def _place_fleet(berths: dict[str, list[Ship]], hits: frozenset[Cell]) -> dict[str, Ship] | None:
    """Choose a berth for each ship so that none overlap and all hits are covered, or return None."""
    if not berths:
        return None if hits else {}
    if not all(berths.values()):
        return None
    if hits:
        first = min(hits)
        choices = [(initial, ship) for initial, ships in berths.items() for ship in ships if first in ship]
    else:
        initial = next(iter(berths))
        choices = [(initial, ship) for ship in berths[initial]]
    for initial, ship in choices:
        others = {other: list(filter(ship.isdisjoint, ships)) for other, ships in berths.items() if other != initial}
        if (rest := _place_fleet(others, hits - ship)) is not None:
            return rest | {initial: ship}
    return None
