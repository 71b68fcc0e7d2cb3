"""Alpha-beta search with iterative deepening. A count of nodes ends it, so it plays alike on every machine."""

from collections.abc import Callable, Iterable, Mapping
from itertools import count

WIN = 1_000_000  # A value at least this far from 0 is a finished game's.
_BEYOND = 4 * WIN


class _OutOfNodes(Exception):
    """Ends a search in the middle of a depth."""


def find_best_actions[Position](
    after: Mapping[str, Position],
    expand: Callable[[Position], Iterable[Position]],
    evaluate: Callable[[Position], int],
    nodes: int,
) -> list[str]:
    """The actions that tie for best at the last whole depth. `after` has the position that each one leads to.

    The players alternate, so a pass is a position of its own. `evaluate` is for the player to move. `expand` gives the
    next positions, the most promising first, and none once the game is over.
    """
    left, reached_horizon = nodes, True

    def search(position: Position, depth: int, alpha: int, beta: int) -> int:
        nonlocal left, reached_horizon
        if (left := left - 1) < 0:
            raise _OutOfNodes
        if not depth:
            reached_horizon = True
            return evaluate(position)
        best = -_BEYOND
        for child in expand(position):
            if (value := -search(child, depth - 1, -beta, -alpha)) > best:
                if value >= beta:
                    return value
                best, alpha = value, max(alpha, value)
        return evaluate(position) if best == -_BEYOND else best

    values = {action: -evaluate(position) for action, position in after.items()}
    for depth in count(1):
        if len(values) == 1 or max(values.values()) >= WIN:  # The first win that shows is the quickest.
            break
        if not reached_horizon:  # Every line was followed to its end, so a deeper search would find the same.
            break
        deeper, best, reached_horizon = {}, -_BEYOND + 2, False
        try:
            for action in sorted(values, key=values.__getitem__, reverse=True):
                deeper[action] = -search(after[action], depth, -_BEYOND, 1 - best)  # Wide enough to tell a tie.
                best = max(best, deeper[action])
        except _OutOfNodes:
            break
        if best <= -WIN:  # The moves that lose last give the opponent most chances to err.
            break
        values = deeper
    best = max(values.values())
    return [action for action in after if values[action] == best]
