import random
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, islice

from pydantic import Field

from npo_arena.core.errors import UsageError
from npo_arena.core.seeds import derive_seed
from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.game import State
from npo_arena.envs.scripted_play import Shortcut, select_best
from npo_arena.envs.solvers.puzzle_text import read_count, read_labelled_rows

type _Board = list[list[int]]  # 0 is an empty cell.
type _Blank = tuple[int, int, int]  # The numbers of a cell's row, column and box among the 27 units.

_DIGITS = range(1, 10)
_ROW = "%s %s %s | %s %s %s | %s %s %s"
_BANDS = ("\n".join(f"{row}: {_ROW}" for row in range(first, first + 3)) for first in (1, 4, 7))
_BOARD = f"   {_ROW % (*_DIGITS,)}\n" + "\n   ------+-------+------\n".join(_BANDS)


class Sudoku(TextArenaGame):
    """Complete a 9x9 grid that has one solution. The score is the share of the empty cells filled.

    - Every digit is legal in every empty cell, so the legal actions give no hint, and a wrong one ends the game. In
      TextArena a wrong digit is an invalid move with a second try, which settles a cell of two candidates for free.
    - There is no `max_turns`: each move fills a cell or ends the game.
    - `clues` is the least number of given digits. As in TextArena, more stay where the solution needs them.
    - `opening_moves` fills cells with their right digits.
    - The reference solves the grid. It is exact.
    """

    name = "Sudoku"
    engine = "Sudoku:SudokuEnv"
    version = 1
    players = 1
    information = "perfect"
    score_range = (0.0, 1.0)
    slow_start = True

    clues: int = Field(60, ge=17, le=80)

    @property
    def most_moves(self) -> int:
        return 81 - self.clues

    def new(self, seed: int) -> State:
        """A random digit would end the game eight times in nine, so an opening is drawn from the right ones."""
        if not self.opening_moves:
            return super().new(seed)
        state = self.model_copy(update={"opening_moves": 0}).new(seed)
        right = _list_right_actions(state.observe(0))
        if self.opening_moves >= len(right):
            raise UsageError(f"{self.name} is over within opening_moves={self.opening_moves}. Use fewer.")
        for action in random.Random(derive_seed("opening", seed)).sample(right, self.opening_moves):
            state.apply(action)
        return state

    def rules(self) -> str:
        return (
            "Sudoku. Fill the empty cells (.) so that each row, each column and each 3x3 box holds 1 to 9 once. "
            "There is exactly one solution. Each turn, write one digit in an empty cell. "
            "A digit that differs from the solution ends the game. "
            "Your score is the share of the empty cells that you fill.\n"
            "Write your move as [row column digit], with rows and columns counted from 1."
        )

    def position(self, env: Env, player: int) -> str:
        board = (_BOARD % (*chain(*env.state.game_state["board"]),)).replace("0", ".")
        return f"{board}\nEmpty cells at the start: {sum(row.count(0) for row in env.game_board)}."

    def moves(self, env: Env) -> Iterable[str]:
        for row, digits in enumerate(env.state.game_state["board"], start=1):
            for column, digit in enumerate(digits, start=1):
                if not digit:
                    yield from _list_actions(row, column)

    def begin(self, env: Env, seed: int) -> None:
        env._count_solutions = _note_two_solutions  # The same boards; TextArena's search takes seconds on few clues.
        super().begin(env, seed)

    def step(self, env: Env, action: str) -> None:
        row, column, digit = map(int, action[1:-1].split())
        if env._is_move_correct(row - 1, column - 1, digit):
            env.step(action)
        else:
            env.state.set_outcome(env._get_percentage_completion())

    def metrics(self, env: Env) -> dict[str, float]:
        return {"solved": float(env.state.game_state["completed"])}

    def find_reference_actions(self, observation: str, actions: Sequence[str], draws: random.Random) -> Sequence[str]:
        return _list_right_actions(observation)

    def compute_exact_values(self, observation: str, actions: Sequence[str]) -> Sequence[float]:
        right, at_start = set(_list_right_actions(observation)), read_count(observation, "Empty cells at the start")
        filled = (at_start - len(right)) / at_start
        return [1.0 if action in right else filled for action in actions]

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        return {"the cell with the fewest legal actions": _select_narrowest_cells}


@cache
def _list_actions(row: int, column: int) -> tuple[str, ...]:
    return tuple(f"[{row} {column} {digit}]" for digit in _DIGITS)


def _list_right_actions(observation: str) -> list[str]:
    rows = read_labelled_rows(observation)
    board = [[0 if sign == "." else int(sign) for sign in row if sign != "|"] for row in rows]
    solution = next(_search_solutions(*_survey(board)))
    return [f"[{row + 1} {column - 8} {digit}]" for (row, column, _), digit in sorted(solution.items())]


def _select_narrowest_cells(actions: Sequence[str], seat: int) -> Sequence[str]:
    cells = [action.rpartition(" ")[0] for action in actions]
    counts = Counter(cells)
    return select_best(actions, (-counts[cell] for cell in cells))


def _survey(board: _Board) -> tuple[list[_Blank], list[int]]:
    """The empty cells, and each unit's digits as bits."""
    blanks: list[_Blank] = []
    used = [0] * 27
    for r, row in enumerate(board):
        for c, digit in enumerate(row):
            units = r, 9 + c, 18 + r // 3 * 3 + c // 3
            if digit:
                for unit in units:
                    used[unit] |= 1 << digit
            else:
                blanks.append(units)
    return blanks, used


def _search_solutions(blanks: list[_Blank], used: list[int]) -> Iterator[dict[_Blank, int]]:
    """Yield each solution's digits, trying the cell with the fewest candidates first."""
    if not blanks:
        yield {}
        return
    clashes = [used[row] | used[column] | used[box] for row, column, box in blanks]
    taken = max(clashes, key=int.bit_count)
    rest = blanks.copy()
    units = rest.pop(clashes.index(taken))
    for digit in _DIGITS:
        if not taken >> digit & 1:
            after = used.copy()
            for unit in units:
                after[unit] |= 1 << digit
            for solution in _search_solutions(rest, after):
                yield solution | {units: digit}


def _note_two_solutions(board: _Board, found: list[object]) -> None:
    """Add up to two of the board's solutions. TextArena reads only the length of the list."""
    found.extend(islice(_search_solutions(*_survey(board)), 2))
