"""How well a model reads several layouts of a board of numbered cells, without reasoning.

Each figure is the mean probability of a right answer, with its standard error. All layouts get the same positions and
questions, so a layout's gap to the best one is paired. The table is printed again after each position.
"""

import argparse
import random
from collections.abc import Callable, Iterator
from itertools import batched, count, islice
from math import isqrt
from statistics import fmean, stdev
from typing import NamedTuple

import npo_arena as arena
from npo_arena.envs.parts.numbered_cells import Board, describe_numbering, format_board, format_lists, format_rows
from npo_arena.envs.text import grid
from npo_arena.tasks.game import NEUTRAL_PROMPT

type Cells = list[str]  # "O", "X" or "free", row by row.

_CONTENTS = ("O", "X", "free")
_REPLIES = {each: f"Answer: {each}" for each in _CONTENTS}  # Not in brackets, as "[X" can be one token and "[O" two.
_PROMPT = (
    f"{NEUTRAL_PROMPT} If a question follows the position, answer that instead: "
    f"with a cell's number in brackets, or with one of these: {'; '.join(_REPLIES.values())}."
)


class Question(NamedTuple):
    """What follows a position, and the replies among which the model chooses."""

    kind: str
    text: str
    answers: tuple[str, ...]
    right: list[str]


def format_numbers(board: Board) -> str:
    size, width = len(board), len(str(len(board) ** 2 - 1))
    return grid([f"{mark or size * r + c:>{width}}" for c, mark in enumerate(row)] for r, row in enumerate(board))


def format_labels(board: Board) -> str:
    return grid([f"{len(board) * r + c}:{mark or 'free'}" for c, mark in enumerate(row)] for r, row in enumerate(board))


# For each layout: what the rules say of it, and how it writes the board.
_LAYOUTS: dict[str, tuple[str, Callable[[Board], str]]] = {
    "numbers": ("Free cells show their number, 0 to {last}. ", format_numbers),
    "labels": ("Each cell is shown with its number, 0 to {last}. ", format_labels),
    "lists": ("The cells are numbered:\n{key}\n", lambda board: "\n".join(format_lists(board))),
    "dots": ("{numbering} ", lambda board: "\n".join(format_rows(board))),
    "dots+lists": ("{numbering} ", format_board),  # The games' own.
}


def list_winning_moves(state: arena.State) -> list[str]:
    player, winning = state.player, []
    for action in state.known_actions():
        (after := state.clone()).apply(action)
        if after.scores()[player] > 0:
            winning.append(action)
    return winning


def list_blocks(state: arena.State) -> list[str]:
    """The moves after which the opponent cannot win at once."""
    blocks = []
    for action in state.known_actions():
        (after := state.clone()).apply(action)
        if not list_winning_moves(after):
            blocks.append(action)
    return blocks


def draw_positions(game: arena.Game, draws: random.Random) -> Iterator[tuple[Cells, int, list[Question]]]:
    """Positions of random play in which, by turns, one move wins and one move blocks."""
    for number in count():
        right: list[str] = []
        while len(right) != 1:
            state = game.new(draws.getrandbits(32))
            cells = ["free"] * len(actions := state.known_actions())
            for action in draws.sample(actions, draws.randrange(3, len(actions) - 2)):
                if state.player is not None:
                    cells[actions.index(action)] = "OX"[state.player]
                    state.apply(action)
            wins = list_winning_moves(state)
            right = wins if number % 2 == 0 else [] if wins else list_blocks(state)
        asked, sought = _CONTENTS[number % 3], _CONTENTS[(number + 1) % 3]
        cell = draws.choice([cell for cell, held in enumerate(cells) if held == asked])
        found = [action for action, held in zip(actions, cells, strict=True) if held == sought]
        questions = [
            Question("cell", f"\nWhat is in cell {cell}?", (*_REPLIES.values(),), [_REPLIES[asked]]),
            Question("find", f"\nName a cell that is {sought}.", actions, found),
            Question("move", "", state.known_actions(), right),
        ]
        yield cells, state.player, questions


def write_observation(game: arena.Game, layout: str, cells: Cells, player: int) -> str:
    size, (legend, format_layout) = isqrt(len(cells)), _LAYOUTS[layout]
    board = list(batched(("" if held == "free" else held for held in cells), size))
    key = format_numbers([[""] * size] * size)
    legend = legend.format(last=len(cells) - 1, key=key, numbering=describe_numbering(size))
    rules = f"{game.rules().splitlines()[0]}\n{legend}Write your move as that number in brackets: [cell]."
    return f"{rules}\n\nYou are {'OX'[player]}.\n{format_layout(board)}"


def format_mean(values: list[float]) -> str:
    error = stdev(values) / len(values) ** 0.5 if len(values) > 1 else float("nan")
    return f"{fmean(values):.2f} ±{error:.2f}"


def print_table(kinds: list[str], results: dict[str, list[list[float]]]) -> None:
    """`results` has, for each layout and position, the probability of a right answer to each kind of question."""
    means = {layout: list(map(fmean, rows)) for layout, rows in results.items()}
    best = max(means.values(), key=fmean)
    print(f"\n| {len(best)} positions | {' | '.join(kinds)} | all | behind the best |")
    for layout, rows in results.items():
        gaps = [ahead - own for ahead, own in zip(best, means[layout], strict=True)]
        columns = [*map(list, zip(*rows, strict=True)), means[layout], gaps]
        print(f"| {layout} | {' | '.join(map(format_mean, columns))} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=["TicTacToe", "SimpleTak"])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM3-3B")
    parser.add_argument("--layouts", nargs="+", choices=_LAYOUTS, default=list(_LAYOUTS))
    parser.add_argument("--positions", type=int, default=12)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    game, agent = arena.make(options.game), arena.load_agent(f"hf:{options.model}", think=0)
    results: dict[str, list[list[float]]] = {layout: [] for layout in ["guessing", *options.layouts]}
    for cells, player, questions in islice(draw_positions(game, random.Random(options.seed)), options.positions):
        decisions = [
            arena.Decision(_PROMPT, write_observation(game, layout, cells, player) + each.text, each.answers, 0)
            for layout in options.layouts
            for each in questions
        ]
        replies = iter(agent.distribution(decisions))
        results["guessing"].append([len(each.right) / len(each.answers) for each in questions])
        for layout in options.layouts:
            results[layout].append([sum(map(next(replies).__getitem__, each.right)) for each in questions])
        print_table([each.kind for each in questions], results)


if __name__ == "__main__":
    main()
