from collections.abc import Iterable
from itertools import chain

from npo_arena.envs.bridge import Env, TextArenaGame, draw
from npo_arena.envs.openings import Opening
from npo_arena.envs.parts.numbered_cells import describe_numbering, format_lists, format_rows

_FREE = " "


class UltimateTicTacToe(TextArenaGame):
    """Tic-tac-toe on nine boards, where each move picks the opponent's board. A line of three won boards wins.

    - The game is drawn when no free cell is left. In TextArena it stays open if a board is full but not won.
    """

    name = "UltimateTicTacToe"
    version = 1
    engine = "UltimateTicTacToe:UltimateTicTacToeEnv"
    players = 2
    information = "perfect"
    opening = Opening(lengths=(3, 4), lookahead=0)

    @property
    def most_moves(self) -> int:
        return 81

    def rules(self) -> str:
        return (
            "Ultimate tic-tac-toe. Nine boards lie three by three. O and X take turns to mark a free cell, O first. "
            "Three of your marks in a row, column or diagonal of a board win that board, which then fills with your "
            "mark. A board that becomes full with no line is nobody's. Three won boards in a row, column or diagonal "
            "win the game; otherwise it is a draw when no cell is free. The number of the cell that you mark is the "
            "board in which your opponent must play next; if that board has no free cell, any board is allowed.\n"
            f"{describe_numbering(3)} The boards are numbered in the same way. "
            "Write your move as the two numbers in brackets: [board cell]."
        )

    def position(self, env: Env, player: int) -> str:
        game = env.state.game_state
        boards = [[[mark.strip(_FREE) for mark in row] for row in board] for board in game["board"]]
        grids = [
            [f"Board {number}", *(f" {row} " for row in format_rows(board))] for number, board in enumerate(boards)
        ]
        lines = [f"You are {'OX'[player]}."]
        for left in (0, 3, 6):
            lines += map(" | ".join, zip(*grids[left : left + 3], strict=True))
        if not env.state.done:
            target = game["next_micro_board"]
            lines += [
                f"Board {number}. {'; '.join(format_lists(board))}"
                for number, board in enumerate(boards)
                if target in (None, number) and not all(chain.from_iterable(board))
            ]
            lines.append(f"The next move is in {'any board' if target is None else f'board {target}'}.")
        return "\n".join(lines)

    def moves(self, env: Env) -> Iterable[str]:
        game = env.state.game_state
        target = game["next_micro_board"]
        return (
            f"[{board} {cell}]"
            for board in (range(9) if target is None else [target])
            for cell, mark in enumerate(chain.from_iterable(game["board"][board]))
            if mark == _FREE  # TextArena fills a won board.
        )

    def when_stuck(self, env: Env) -> None:
        draw(env)
