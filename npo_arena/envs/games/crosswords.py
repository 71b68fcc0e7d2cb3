import random
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import islice
from string import ascii_lowercase
from typing import Any, Self

from pydantic import Field, model_validator

from npo_arena.core.errors import UsageError
from npo_arena.envs.bridge import Env, TextArenaGame, engine_class
from npo_arena.envs.chance import derive_deal_seeds
from npo_arena.envs.scripted_play import Shortcut, select_best

_EMPTY = "_"
_MOST_DEALS = 1000
_COMMONEST_FIRST = "etaoinsrhldcumfpgwybvkxjqz"
_LETTER_COUNT = re.compile(r"\s*\(\d+ letters?\)")
_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


class Crosswords(TextArenaGame):
    """Fill in words from their clues, a letter a turn. The score is the share of the cells filled.

    - A wrong letter uses up a turn and is remembered. In TextArena it is an invalid move.
    - The game ends after `max_turns` moves. TextArena allows one more.
    - A board is dealt again if it has more cells than `max_turns`, or if a word found no room.
    - Each word is shown with its place and its cells, instead of the mostly blank grid.
    - Clues that contain their answer are not used, and TextArena's letter counts, often wrong, are cut off.
      The rest is TextArena's wording, which misdescribes some of the rare words of `hardcore`.
    """

    name = "Crosswords"
    engine = "Crosswords:CrosswordsEnv"
    players = 1
    information = "hidden"
    score_range = (0.0, 1.0)
    slow_start = True

    hardcore: bool = False
    max_turns: int = Field(30, ge=1, le=150)
    num_words: int = Field(3, ge=1, le=10)

    @model_validator(mode="after")
    def _check_words_fit(self) -> Self:
        if self.max_turns < (least := self.num_words * (9 if self.hardcore else 6)):
            raise ValueError(f"max_turns must be at least {least} for these words, as a turn fills one cell")
        return self

    @property
    def most_moves(self) -> int:
        return self.max_turns

    def rules(self) -> str:
        return (
            "Crosswords. Each word is shown with its place on a grid, its cells in order, and a clue. Words may share "
            f"cells. You have {self.max_turns} turns to try one letter each in an empty cell (_). A right letter "
            "stays. A wrong one only uses up the turn, and cannot be tried in that cell again. "
            "Your score is the share of the cells that you fill.\n"
            "Write your move as [row column letter], with the letter in lower case."
        )

    def position(self, env: Env, player: int) -> str:
        game, lines = env.state.game_state, []
        for word, (row, column, direction) in game["placed_words"].items():
            if direction == "across":
                place = f"Row {row}, columns {column} to {column + len(word) - 1}"
                cells = game["board"][row][column : column + len(word)]
            else:
                place = f"Rows {row} to {row + len(word) - 1}, column {column}"
                cells = [line[column] for line in game["board"][row : row + len(word)]]
            lines += [f"{place} ({len(word)} letters): {' '.join(cells).lower()}", f"Clue: {game['clues'][word]}"]
        lines += [
            f"Not in row {r}, column {c}: {' '.join(wrong)}" for (r, c), wrong in env.empty_cells.items() if wrong
        ]
        return "\n".join([*lines, f"Turns left: {self.max_turns - env.state.turn}."])

    def moves(self, env: Env) -> Iterable[str]:
        return [move for (row, column), wrong in env.empty_cells.items() for move in _list_tries(row, column, wrong)]

    def begin(self, env: Env, seed: int) -> None:
        env.word_data = _load_words(self.hardcore)
        for deal in islice(derive_deal_seeds(seed), _MOST_DEALS):
            super().begin(env, deal)
            game = env.state.game_state
            env.empty_cells = {  # Each with the letters that have failed there.
                (r, c): "" for r, row in enumerate(game["board"]) for c, cell in enumerate(row) if cell == _EMPTY
            }
            if len(game["placed_words"]) == self.num_words and len(env.empty_cells) <= self.max_turns:
                del env.word_data
                return
        raise UsageError(f"No crossword fits max_turns={self.max_turns}. Use more turns or fewer words.")

    def step(self, env: Env, action: str) -> None:
        row, column, letter = action[1:-1].split()
        r, c = int(row), int(column)
        if env.state.game_state["solution"][r][c] == letter:
            del env.empty_cells[r, c]
            env.step(action)
        else:
            env.empty_cells[r, c] = "".join(sorted(env.empty_cells[r, c] + letter))
            env.state.step()

    def at_limit(self, env: Env) -> None:
        env.state.set_outcome(env._get_percentage_completion())

    def redraw_secrets(self, env: Env, player: int, draws: random.Random) -> None:
        """What a clue means is for the player to judge, so any untried letter may lie in an empty cell."""
        for (r, c), wrong in env.empty_cells.items():
            env.state.game_state["solution"][r][c] = draws.choice(_list_untried_letters(wrong))

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        return {"the commonest letter": _try_commonest_letter}

    def metrics(self, env: Env) -> dict[str, float]:
        return {"solved": float(not env.empty_cells)}


def _try_commonest_letter(actions: Sequence[str], seat: int) -> Sequence[str]:
    return select_best(actions, [-_COMMONEST_FIRST.index(action[-2]) for action in actions])


def _list_untried_letters(wrong: str) -> list[str]:
    return [letter for letter in ascii_lowercase if letter not in wrong]


def _list_tries(row: int, column: int, wrong: str) -> Iterable[str]:
    moves = _list_all_tries(row, column)
    return [moves[letter] for letter in _list_untried_letters(wrong)] if wrong else moves.values()


@cache
def _list_all_tries(row: int, column: int) -> dict[str, str]:
    return {letter: f"[{row} {column} {letter}]" for letter in ascii_lowercase}


@cache
def _load_words(hardcore: bool) -> list[dict[str, Any]]:
    """TextArena's list in its own form, with the clues that can be used."""
    words = []
    for entry in engine_class(Crosswords.engine)(hardcore=hardcore).word_data:
        word = entry["word"].lower()
        if clues := {key: _tidy_clue(clue) for key, clue in entry["clues"].items() if word not in clue.lower()}:
            words.append({"word": word, "clues": clues})
    return words


def _tidy_clue(clue: str) -> str:
    plain = unicodedata.normalize("NFKD", clue.translate(_PUNCTUATION)).encode("ascii", "ignore").decode()
    return _LETTER_COUNT.sub("", plain).strip("- ")
