import random
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.openings import Opening
from npo_arena.envs.parts.numbered_cells import describe_numbering, format_board, list_cells, read_cells, read_stones
from npo_arena.envs.scripted_play import Shortcut, prefer
from npo_arena.envs.solvers.placement import PlacementTable, find_urgent_cells

_ACTIONS = [f"[{cell}]" for cell in range(9)]
_LINES = [sum(1 << int(cell) for cell in line) for line in ("012", "345", "678", "036", "147", "258", "048", "246")]
_ORDERS = {
    # No order of the cells does better against the ladder.
    "the best order for O": "471260385",
    "the best order for X": "021486735",
    # Nor than these, against the reference mixed with random moves.
    "two corners first": "021475368",
    "the centre and corners first": "408256317",
}
_RULES = (
    "Tic-tac-toe. O and X take turns to mark a free cell, O first. Three of your marks in a row, "
    "column or diagonal win; a full board is a draw.\n"
    f"{describe_numbering(3)} Write your move as that number in brackets: [cell]."
)


class TicTacToe(TextArenaGame):
    """Players take turns to mark a 3x3 grid. The first line of three wins.

    - The reference is exact. Among equal moves it prefers those that do best against an opponent who errs.
    - The ladder's careless player takes a win and blocks one, and else plays at random.
    """

    name = "TicTacToe"
    version = 1
    engine = "TicTacToe:TicTacToeEnv"
    players = 2
    information = "perfect"
    opening = Opening(lengths=(3, 4, 4, 5, 5, 5))
    careless_strength = 0.75

    @property
    def most_moves(self) -> int:
        return 9

    def rules(self) -> str:
        return _RULES

    def position(self, env: Env, player: int) -> str:
        return f"You are {'OX'[player]}.\n{format_board(env.state.game_state['board'])}"

    def moves(self, env: Env) -> Iterable[str]:
        return [_ACTIONS[cell] for cell in list_cells(env.state.game_state["board"])]

    def find_reference_actions(self, observation: str, actions: Sequence[str], draws: random.Random) -> Sequence[str]:
        return [_ACTIONS[cell] for cell in _solve().find_best_cells(*read_stones(observation), read_cells(actions))]

    def find_careless_actions(self, observation: str, actions: Sequence[str]) -> Sequence[str]:
        return [_ACTIONS[cell] for cell in find_urgent_cells(*read_stones(observation), read_cells(actions), _has_line)]

    def compute_exact_values(self, observation: str, actions: Sequence[str]) -> Sequence[float]:
        return _solve().compute_values(*read_stones(observation), read_cells(actions))

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        return {name: prefer(*(f"[{cell}]" for cell in order)) for name, order in _ORDERS.items()}


def _has_line(marks: int) -> bool:
    return any(marks & line == line for line in _LINES)


@cache
def _solve() -> PlacementTable:
    return PlacementTable(len(_ACTIONS), _has_line, margin=0.01)
