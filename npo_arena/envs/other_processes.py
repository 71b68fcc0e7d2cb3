"""Play a game in new processes, where sets of text have other orders. One process alone cannot see that fault."""

import json
import logging
import os
import random
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from functools import partial
from itertools import islice

from npo_arena.core.errors import GameError, UsageError, first_line
from npo_arena.core.seeds import fingerprint
from npo_arena.envs.game import Game, State
from npo_arena.envs.playout import random_play, view
from npo_arena.envs.sending import SCRIPT, describe_game, load_game

_HASH_SEEDS = range(1, 7)  # A set of two has the same order under all of them and this process's once in 64 times.
_MOST_AT_ONCE = 3
_EARLY_TURNS = 5
_IS_CHILD = "NPO_ARENA_CHECKING"


def check_in_other_processes(game: Game, boards: range) -> None:
    """Raise `GameError` if any of them sees another episode than this one does."""
    if _IS_CHILD in os.environ:  # A file that checks its game as it loads would start processes without end.
        return
    try:
        request = json.dumps({"game": describe_game(game), "boards": list(boards)})
        with ThreadPoolExecutor(_MOST_AT_ONCE) as pool:
            others = list(pool.map(partial(_trace_elsewhere, request.encode()), _HASH_SEEDS))
    except (UsageError, ChildProcessError) as error:
        _warn(game, first_line(error))
        return
    own = [list(_trace(game, board)) for board in boards]
    if type(game).__module__ == "__main__" and all(own != other == others[0] for other in others):
        _warn(game, "Its definitions alone, without the rest of the script, give another game.")
        return
    for place, (board, steps) in enumerate(zip(boards, own, strict=True)):
        for turn, step in enumerate(steps):
            if any(other[place][turn : turn + 1] != [step] for other in others):
                raise GameError(
                    f"{game.name}, seed {board}, after the moves {[move for _, move in steps[:turn]]}: Another process "
                    "saw another game or another move of the reference. "
                    "Sort a set before it is shown, listed or drawn from, and do not use hash()."
                )


def pick_compared_turn(board: int) -> int:
    """The turn at which the processes compare the reference's moves."""
    return board % _EARLY_TURNS


def ask_reference(game: Game, state: State, seed: int) -> Sequence[str]:
    return game.find_reference_actions(state.observe(state.player or 0), state.known_actions(), random.Random(seed))


def _warn(game: Game, reason: str) -> None:
    logging.getLogger("npo_arena").warning("%s was checked in this process only: %s", game.name, reason)


def _trace(game: Game, board: int) -> Iterator[list[str]]:
    """A hash of each position of a random episode, with the move that follows it. One includes the reference's move."""
    state = game.new(board)
    for turn, action in enumerate(islice(random_play(state, board), game.most_moves)):
        asks = game.has_reference and turn == pick_compared_turn(board) and len(state.known_actions()) > 1
        yield [fingerprint(view(game, state), ask_reference(game, state, board) if asks else None), action]
    yield [fingerprint(view(game, state), state.scores(), list(state.metrics().items())), ""]


def _trace_elsewhere(request: bytes, hash_seed: int) -> list[list[list[str]]]:
    settings = {"PYTHONHASHSEED": str(hash_seed), "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    settings[_IS_CHILD] = "1"
    command = [sys.executable, "-P", "-m", __name__]
    ended = subprocess.run(command, input=request, capture_output=True, env=os.environ | settings, check=False)
    if ended.returncode:
        raise ChildProcessError(ended.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    traces: list[list[list[str]]] = json.loads(ended.stdout)
    return traces


def _answer_request() -> None:
    with redirect_stdout(sys.stderr):  # A game's file may print as it loads.
        request = json.load(sys.stdin)
        game = load_game(request["game"])
        traces = [_trace_despite_errors(game, board) for board in request["boards"]]
    print(json.dumps(traces))


def _trace_despite_errors(game: Game, board: int) -> list[list[str]]:
    """A crash cuts the trace short, and so counts as a difference. A missing name means that the game did not load."""
    steps: list[list[str]] = []
    try:
        steps.extend(_trace(game, board))
    except Exception as error:
        if isinstance(error, NameError) and type(game).__module__ == SCRIPT:
            raise
    return steps


if __name__ == "__main__":
    _answer_request()
