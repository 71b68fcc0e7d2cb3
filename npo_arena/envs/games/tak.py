from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import accumulate, pairwise
from typing import Any, Self

from pydantic import Field, model_validator

from npo_arena.envs.bridge import Env, TextArenaGame, draw, win
from npo_arena.envs.openings import Opening
from npo_arena.envs.scripted_play import Shortcut, prefer
from npo_arena.envs.text import grid

type _Board = list[list[list[str]]]

_ROWS = "ABCDEFGH"
_DIRECTIONS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}


class Tak(TextArenaGame):
    """Join two opposite edges with a road. As in TextArena, there is no opening swap and no win by counting flats.

    - Moves are written `[place F B2]` and `[move B2 right 2 1]`, without TextArena's nested brackets.
    - A stack moves in a straight line, drops a piece on every square, and carries at most `board_size` pieces, as in
      the board game. TextArena lets it bend, jump and carry any number.
    - Every road wins, also one uncovered by the opponent. TextArena overlooks some roads, and crashes on the others.
    - The game is drawn when the player in turn has no move, or after `max_turns` moves, an option that TextArena
      lacks: there it can go on for ever.
    """

    name = "Tak"
    engine = "Tak:TakEnv"
    players = 2
    information = "perfect"
    opening = Opening(lengths=(2,), lookahead=0)

    # Within these bounds, no position has too many moves to list.
    board_size: int = Field(4, ge=3, le=8)
    stones: int = Field(15, ge=1, le=50)
    capstones: int = Field(1, ge=0, le=2)
    max_turns: int = Field(200, ge=1, le=10_000)

    @model_validator(mode="after")
    def _check_a_road_fits(self) -> Self:
        if self.stones + self.capstones < self.board_size:
            raise ValueError(f"a road needs {self.board_size} pieces: use more stones")
        return self

    @property
    def most_moves(self) -> int:
        return self.max_turns

    def arguments(self) -> dict[str, Any]:
        return self.model_dump(include={"board_size", "stones", "capstones"})

    def rules(self) -> str:
        return (
            "Tak. A piece is a flat stone (F), a wall (W) or a capstone (C), followed by its owner, 0 or 1. Flats and "
            "walls come from one supply of stones. In a turn you place one of your pieces on an empty square (.), or "
            f"move from a stack topped by your piece: lift 1 to {self.board_size} pieces off its top and go in a "
            "straight line, dropping one or more from the bottom of those on each square until none is left. Nothing "
            "can be dropped on a capstone or a wall, except that a capstone lifted alone can step onto a wall, which "
            "becomes a flat. You win with a road: squares topped by your flats or capstones, joined side to side, "
            "that link two opposite edges. If a move gives both players a road, the mover wins. Only a road wins. The "
            f"game is drawn if the player in turn has no move, or after {self.max_turns} moves, counting both sides'.\n"
            "Write a placement as [place F B2], with F, W or C, then the row letter and column number. Write a stack "
            "move as [move B0 right 2 1], with up, down, left or right, then how many pieces you drop on each square: "
            "this one lifts three, and drops two on B1 and one on B2."
        )

    def position(self, env: Env, player: int) -> str:
        tops = ([stack[-1] if stack else "." for stack in row] for row in env.board)
        lines = [f"You are player {player}. Top pieces:", grid(tops, range(self.board_size), _ROWS[: self.board_size])]
        lines += [
            f"Stack on {_ROWS[r]}{c}, bottom first: {' '.join(stack)}"
            for r, row in enumerate(env.board)
            for c, stack in enumerate(row)
            if len(stack) > 1
        ]
        for owner, supply in env.players.items():
            lines.append(f"Player {owner}'s supply: stones {supply['stones']}, capstones {supply['capstones']}.")
        return "\n".join([*lines, f"Moves left: {self.max_turns - env.state.turn}."])

    def moves(self, env: Env) -> Iterable[str]:
        player = env.state.current_player_id
        supply = env.players[player]
        kinds = ("FW" if supply["stones"] else "") + ("C" if supply["capstones"] else "")
        for r, row in enumerate(env.board):
            for c, stack in enumerate(row):
                if not stack:
                    yield from (f"[place {kind} {_ROWS[r]}{c}]" for kind in kinds)
                elif stack[-1][1] == str(player):
                    yield from self._list_stack_moves(env.board, r, c)

    def _list_stack_moves(self, board: _Board, row: int, column: int) -> Iterator[str]:
        stack, size = board[row][column], self.board_size
        for direction, (down, right) in _DIRECTIONS.items():
            start = f"[move {_ROWS[row]}{column} {direction}"
            room, r, c = 0, row + down, column + right
            while 0 <= r < size and 0 <= c < size:
                if board[r][c] and (top := board[r][c][-1][0]) != "F":
                    if (room, stack[-1][0], top) == (0, "C", "W"):
                        yield f"{start} 1]"
                    break
                room, r, c = room + 1, r + down, c + right
            for drops in _list_drops(min(len(stack), size), room):
                yield f"{start}{drops}]"

    def begin(self, env: Env, seed: int) -> None:
        super().begin(env, seed)
        env._check_win = _no_road

    def step(self, env: Env, action: str) -> None:
        player = env.state.current_player_id
        env.step(_translate_action(env.board, player, action))
        for owner in (player, 1 - player):
            if _has_road(env.board, owner):
                win(env, owner)
                return

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        lines = range(self.board_size)
        return {"flats row by row": prefer(*(f"[place F {_ROWS[r]}{c}]" for r in lines for c in lines))}

    def when_stuck(self, env: Env) -> None:
        draw(env)

    def at_limit(self, env: Env) -> None:
        draw(env)


@cache
def _list_drops(pieces: int, squares: int) -> tuple[str, ...]:
    """Each way to drop at most so many pieces on at most so many squares, such as " 2 1"."""
    if not squares:
        return ()
    return tuple(f" {n}{rest}" for n in range(1, pieces + 1) for rest in ("", *_list_drops(pieces - n, squares - 1)))


def _translate_action(board: _Board, player: int, action: str) -> str:
    verb, *words = action.strip("[]").split()
    if verb == "place":
        kind, square = words
        return f"[place () {{({_ROWS.index(square[0])},{square[1]}): [{kind}{player}]}}]"
    square, direction, *drops = words
    row, column, (down, right) = _ROWS.index(square[0]), int(square[1]), _DIRECTIONS[direction]
    cuts = list(accumulate(map(int, drops), initial=0))
    lifted = board[row][column][-cuts[-1] :]
    targets = [
        f"({row + down * i},{column + right * i}): [{', '.join(lifted[start:end])}]"
        for i, (start, end) in enumerate(pairwise(cuts), 1)
    ]
    return f"[move ({row},{column}) {{{', '.join(targets)}}}]"


def _no_road(player: int) -> bool:
    """Stands in for TextArena's search, whose success would crash the move."""
    return False


def _has_road(board: _Board, player: int) -> bool:
    paving = (f"F{player}", f"C{player}")
    paved = {(r, c) for r, row in enumerate(board) for c, stack in enumerate(row) if stack and stack[-1] in paving}
    for axis in range(2):
        reached = [square for square in paved if square[axis] == 0]
        rest = paved.difference(reached)
        for r, c in reached:
            if (r, c)[axis] == len(board) - 1:
                return True
            beside = rest & {(r - 1, c), (r + 1, c), (r, c - 1), (r, c + 1)}
            rest -= beside
            reached += beside
    return False
