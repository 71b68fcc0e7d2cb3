from collections.abc import Iterable
from functools import partial
from itertools import combinations

from npo_arena.envs.bridge import Env, TextArenaGame, draw, win
from npo_arena.envs.openings import Opening
from npo_arena.envs.parts.numbered_cells import describe_numbering, format_board, format_list

type _Cell = tuple[int, int]

_SYMBOLS = "OX"
_CELLS = [(row, column) for row in range(3) for column in range(3)]
_LINES = [
    [_CELLS[first + stride * i] for i in range(3)]
    for first, stride in ((0, 1), (3, 1), (6, 1), (0, 3), (1, 3), (2, 3), (0, 4), (2, 2))
]


class QuantumTicTacToe(TextArenaGame):
    """Tic-tac-toe in which a mark lies in two cells until a cycle settles it.

    - A cycle settles every mark linked to it, each in a cell of its own. TextArena promises that, but settles only
      the cycle's marks, and can lose some.
    - The cycle's oldest mark takes its lower cell, so a pair is one move. In TextArena the outcome depends on the
      order in which each pair was written, which its board does not show.
    - If both players get a line at once, the line with the older newest mark wins. TextArena promises that too, but
      gives the game to the second player.
    - A last free cell goes to the player whose turn it is, and a full board without a line is a draw. TextArena
      waits for a move that does not exist.
    """

    name = "QuantumTicTacToe"
    version = 1
    engine = "QuantumTicTacToe:QuantumTicTacToeEnv"
    players = 2
    information = "perfect"
    opening = Opening(lengths=(2,), lookahead=0)

    @property
    def most_moves(self) -> int:
        return len(_CELLS)

    def rules(self) -> str:
        return (
            "Quantum tic-tac-toe. O moves first, and marks are numbered in the order played. In a turn you put one "
            "unsettled mark in two free cells, which links them. A cell is free until a mark settles in it, and can "
            "hold many unsettled marks. When links form a cycle (two marks in the same two cells count), the cycle's "
            "oldest mark settles in the lower-numbered of its cells. Any other mark in a cell so taken settles in "
            "its other cell, and so on. If just one cell is left free, O's last mark settles there. Three of your "
            "settled marks in a row, column or diagonal win. If both players get a line at once, the line whose "
            "highest mark number is lowest wins. A full board without a line is a draw. "
            "The board shows the settled marks.\n"
            f"{describe_numbering(3)} Write your move as two cell numbers, the lower first, as in [2,7]."
        )

    def position(self, env: Env, player: int) -> str:
        settled = [f"{_format_mark(env.settled[cell])} in {i}" for i, cell in enumerate(_CELLS) if cell in env.settled]
        unsettled = [
            f"{_format_mark(mark)} in {_CELLS.index(low)} and {_CELLS.index(high)}"
            for mark, (_, low, high) in env.state.game_state["superpositions"].items()
        ]
        lines = [
            f"You are {_SYMBOLS[player]}.",
            format_board(env.state.game_state["board"]),
            f"Settled marks: {format_list(settled)}.",
            f"Unsettled marks: {format_list(unsettled)}.",
        ]
        return "\n".join(lines)

    def moves(self, env: Env) -> Iterable[str]:
        free = [i for i, cell in enumerate(_CELLS) if cell not in env.settled]
        return (f"[{low},{high}]" for low, high in combinations(free, 2))

    def begin(self, env: Env, seed: int) -> None:
        super().begin(env, seed)
        env.settled = {}  # The mark in each cell, counted from 0: TextArena keeps only its symbol.
        env._collapse_superpositions = partial(_collapse, env)

    def when_stuck(self, env: Env) -> None:
        for cell in _CELLS:
            if cell not in env.settled:
                _settle(env, env.move_count, cell)
        draw(env)
        _reward_line(env)


def _format_mark(mark: int) -> str:
    return f"{_SYMBOLS[mark % 2]}{mark + 1}"


def _collapse(env: Env, cycle: list[int]) -> None:
    oldest = min(cycle)
    _, low, _ = env.state.game_state["superpositions"].pop(oldest)
    _settle(env, oldest, low)
    _reward_line(env)


def _settle(env: Env, mark: int, cell: _Cell) -> None:
    """Put the mark in the cell, which pushes all others there to their other cells."""
    unsettled = env.state.game_state["superpositions"]
    env.settled[cell] = mark
    env.state.game_state["board"][cell[0]][cell[1]] = _SYMBOLS[mark % 2]
    for other in [other for other, (_, *cells) in unsettled.items() if cell in cells]:
        _, low, high = unsettled.pop(other)
        _settle(env, other, high if low == cell else low)


def _reward_line(env: Env) -> None:
    full = [[env.settled[cell] for cell in line] for line in _LINES if all(cell in env.settled for cell in line)]
    if newest := [max(marks) for marks in full if len({mark % 2 for mark in marks}) == 1]:
        win(env, min(newest) % 2)
