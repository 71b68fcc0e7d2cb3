"""ConnectFour's reference: a search that follows forced moves and values threats."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from npo_arena.envs.solvers.alpha_beta import WIN, find_best_actions
from npo_arena.envs.solvers.bitboards import read_rows, read_side, to_bitboard

_NODES = 600
_OPEN_PAIR, _THREAT, _TIMELY_THREAT, _NEARLY_WON = 3, 4, 6, WIN // 2

# Bitboards: the mover's discs, the opponent's, and for each of the two the cells that would complete a line.
type _Position = tuple[int, int, int, int]


def find_best_drops(observation: str, actions: Sequence[str]) -> list[str]:
    rows, side = read_rows(observation), read_side(observation)
    board = _build_board(len(rows), len(rows[0]))
    cells = "".join("".join(column) + " " for column in zip(*reversed(rows), strict=True))
    own, other = (to_bitboard(cells, disc) for disc in ("XO" if side == "X" else "OX"))
    position = own, other, board.find_threats(own), board.find_threats(other)
    playable = board.find_playable(own | other)
    after = {action: board.drop(position, playable & board.columns[int(action[5:-1])]) for action in actions}
    return find_best_actions(after, board.expand, board.evaluate, _NODES)


class _Board:
    """The masks for one size of board. Bits run up each column, with a spare one on top so that no line wraps."""

    def __init__(self, rows: int, columns: int) -> None:
        height = rows + 1
        self.columns = [((1 << rows) - 1) << column * height for column in range(columns)]
        self._cells = sum(self.columns)
        self._bottom = sum(1 << column * height for column in range(columns))
        self._odd_rows = sum(self._bottom << row for row in range(0, rows, 2))
        self._steps = [(step, 2 * step, 3 * step) for step in (height - 1, height, height + 1)]
        off_centre = [abs(2 * column + 1 - columns) // 2 for column in range(columns)]
        ranked = sorted(zip(off_centre, self.columns, strict=True))
        self._centre_first = [column for _, column in ranked]
        self._centre, self._middle = (sum(column for off, column in ranked if off <= most) for most in (0, 1))

    def find_playable(self, discs: int) -> int:
        return (discs + self._bottom) & self._cells

    def find_threats(self, discs: int) -> int:
        """The cells, taken or not, that are in a line with three of these discs."""
        threats = discs << 1 & discs << 2 & discs << 3
        for one, two, three in self._steps:
            before, behind = discs << one, discs >> one
            threats |= before & discs << two & (discs << three | behind)
            threats |= behind & discs >> two & (discs >> three | before)
        return threats & self._cells

    def drop(self, position: _Position, cell: int) -> _Position:
        own, other, _, other_threats = position
        return other, own | cell, other_threats, self.find_threats(own | cell)

    def expand(self, position: _Position) -> Iterator[_Position]:
        """A win or a block if there is one. A drop under the opponent's threat is tried only as a last resort."""
        own, other, own_threats, other_threats = position
        if other & other_threats:
            return
        playable = self.find_playable(own | other)
        cells = playable & own_threats or playable & other_threats or playable & ~(other_threats >> 1) or playable
        for column in self._centre_first:
            if cells & column:
                yield self.drop(position, cells & column)

    def evaluate(self, position: _Position) -> int:
        own, other, own_threats, other_threats = position
        if other & other_threats:
            return -WIN
        if not (playable := self.find_playable(discs := own | other)):
            return 0
        if playable & own_threats:
            return _NEARLY_WON
        if (forced := playable & other_threats) and (forced & (forced - 1) or forced << 1 & other_threats):
            return -_NEARLY_WON
        own_threats, other_threats = own_threats & ~discs, other_threats & ~(discs | forced)
        # As the board fills up, the odd rows fall to the first player and the even rows to the second.
        own_rows = ~self._odd_rows if discs.bit_count() & 1 else self._odd_rows
        return (
            _THREAT * (own_threats.bit_count() - other_threats.bit_count())
            + _TIMELY_THREAT * ((own_threats & own_rows).bit_count() - (other_threats & ~own_rows).bit_count())
            + _OPEN_PAIR * (own << 1 & own << 2 & playable).bit_count()
            - _OPEN_PAIR * (other << 1 & other << 2 & playable).bit_count()
            + (own & self._centre).bit_count()
            - (other & self._centre).bit_count()
            + (own & self._middle).bit_count()
            - (other & self._middle).bit_count()
        )


_build_board = lru_cache(maxsize=16)(_Board)
