import random
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from pydantic import Field

from npo_arena.envs.bridge import Env, TextArenaGame, higher_wins
from npo_arena.envs.openings import Opening
from npo_arena.envs.scripted_play import Shortcut, select_best
from npo_arena.envs.solvers.bitboards import split_bits
from npo_arena.envs.solvers.othello import build_board
from npo_arena.envs.text import grid

# By a cell's distances from the nearest edges, the smaller first. All others weigh 0.
_SQUARE_WEIGHTS = {(0, 0): 100, (0, 1): -20, (1, 1): -50, (0, 2): 10, (0, 3): 5, (1, 2): -2, (1, 3): -2}


class Othello(TextArenaGame):
    """Trap discs to flip them. Whoever ends with more discs wins.

    - A forced pass is automatic. TextArena asks for a reply, and takes any text.
    - There is no `show_valid`, and so no `hard` variant: the observation never lists the legal moves.
    - The reference is a short alpha-beta search that values corners and having many moves. It is not exact.
    """

    name = "Othello"
    engine = "Othello:OthelloEnv"
    players = 2
    information = "perfect"
    opening = Opening(lengths=(6,), lookahead=2)

    board_size: int = Field(8, ge=4, le=16, multiple_of=2)

    @property
    def most_moves(self) -> int:
        return self.board_size**2 - 4

    def rules(self) -> str:
        return (
            "Othello. B and W take turns to put a disc on an empty cell (.), B first. The new disc must trap an "
            "unbroken line of enemy discs between itself and another of your discs: across, down or diagonally. "
            "Every line that it traps becomes yours. A player with no such move is skipped. When neither can move, "
            "whoever has more discs wins; equal counts are a draw.\n"
            "Write your move as [row column], both counted from 0."
        )

    def position(self, env: Env, player: int) -> str:
        indices, (black, white) = range(self.board_size), map(int.bit_count, env.discs)
        board = grid(([cell or "." for cell in row] for row in env.board), indices, indices)
        return f"You are {'BW'[player]}.\n{board}\nDiscs: B {black}, W {white}."

    def moves(self, env: Env) -> Iterable[str]:
        return map(build_board(self.board_size).actions.__getitem__, split_bits(env.open_cells))

    def begin(self, env: Env, seed: int) -> None:
        super().begin(env, seed)
        board = build_board(self.board_size)
        env.discs = board.read_discs(chain(*env.board), "B", "W")  # By seat.
        env.open_cells = board.find_moves(*env.discs)

    def is_level(self, env: Env) -> bool:
        """The discs are equal, and no corner is taken or on offer, which cannot be asked of the smallest board."""
        black, white = env.discs
        corners = build_board(self.board_size).corners if self.board_size > 4 else 0
        return black.bit_count() == white.bit_count() and not corners & (black | white | env.open_cells)

    def step(self, env: Env, action: str) -> None:
        """TextArena's rules on bitboards, as its own step searches every cell three times."""
        board, mover = build_board(self.board_size), env.state.current_player_id
        before = env.discs[mover]
        other, own = board.play(before, env.discs[1 - mover], board.bits[action])
        env.discs = (other, own) if mover else (own, other)
        for bit in split_bits(own ^ before):
            row, column = board.cells[bit]
            env.board[row][column] = "BW"[mover]
        if replies := board.find_moves(other, own):
            env.open_cells, env.state.current_player_id = replies, 1 - mover
        else:
            env.open_cells = board.find_moves(own, other)

    def when_stuck(self, env: Env) -> None:
        higher_wins(env, *map(int.bit_count, env.discs))

    def find_reference_actions(self, observation: str, actions: Sequence[str], draws: random.Random) -> Sequence[str]:
        mover, _, *rows, _ = observation.rpartition("You are ")[2].splitlines()
        board, marks = build_board(self.board_size), re.findall("[BW.]", "".join(rows))
        return board.search(board.read_discs(marks, *("BW" if mover == "B." else "WB")), actions)

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        return {"fixed square weights": lambda actions, seat: select_best(actions, map(self._weigh_square, actions))}

    def _weigh_square(self, action: str) -> int:
        board = build_board(self.board_size)
        near, far = sorted(min(index, self.board_size - 1 - index) for index in board.cells[board.bits[action]])
        return _SQUARE_WEIGHTS.get((near, far), 0)
