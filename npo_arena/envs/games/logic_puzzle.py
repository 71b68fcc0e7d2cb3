import random
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, permutations, product
from typing import Literal, NamedTuple

from pydantic import Field

from npo_arena.core.seeds import derive_seed
from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.scripted_play import Shortcut
from npo_arena.envs.text import grid

_CELLS = 18  # Two tables of three by three.


class LogicPuzzle(TextArenaGame):
    """Match three people with two items each, by clues. The score is the share of the table rows marked rightly.

    - The seed deals the solution and clues that allow no other, from TextArena's people and items. Easy clues
      join or part two items; hard ones part them or are conditional. TextArena's 40 written puzzles share four
      solutions, and many have clues that leave the solution open or contradict it.
    - A row counts only when all its marks are right. TextArena counts cells, so that X everywhere scores 2/3.
    - The game ends after `max_turns` moves. TextArena allows one more.
    """

    name = "LogicPuzzle"
    engine = "LogicPuzzle:LogicPuzzleEnv"
    players = 1
    information = "perfect"
    score_range = (0.0, 1.0)

    difficulty: Literal["easy", "hard"] = "easy"
    max_turns: int = Field(30, ge=_CELLS, le=1000)

    @property
    def most_moves(self) -> int:
        return self.max_turns

    def rules(self) -> str:
        return (
            "Logic puzzle. Nine items of three kinds form three groups, each with one item of each kind. Items in a "
            "group go with each other. The clues allow one solution; an 'if' clue says nothing when its first part "
            "is false. Mark every cell (.) of both tables: O if its row goes with its column, X if not. Each turn "
            f"sets or changes one mark. The game ends when all marks are right, or after {self.max_turns} turns. "
            "Your score is the share of the rows whose three marks are all right.\n"
            "Write your move as [row column O] or [row column X], with the names of the row and the column."
        )

    def position(self, env: Env, player: int) -> str:
        tables = [
            grid(
                ([mark or "." for mark in row.values()] for row in rows.values()), [*next(iter(rows.values()))], [*rows]
            )
            for rows in env.game_board.values()
        ]
        clues = [f"- {clue}" for clue in env.clues]
        return "\n".join([*clues, *tables, f"Turns left: {self.max_turns - env.state.turn}."])

    def moves(self, env: Env) -> Iterable[str]:
        return (
            f"[{row} {column} {mark}]"
            for rows in env.game_board.values()
            for row, marks in rows.items()
            for column, present in marks.items()
            for mark in "OX"
            if mark != present
        )

    def begin(self, env: Env, seed: int) -> None:
        draws = random.Random(derive_seed("deal", seed))
        kinds = draws.choice(env.game_board_data)["solution"]
        solution = {kind: draws.sample(items, len(items)) for kind, items in kinds.items()}
        clues = _generate_clues([*solution.values()], self.difficulty == "hard", draws)
        env.game_board_data = [{"solution": solution, "clue": clues}]
        super().begin(env, seed)
        del env.game_board_data

    def at_limit(self, env: Env) -> None:
        right = [
            marks == env.game_board_solution[table][row]
            for table, rows in env.game_board.items()
            for row, marks in rows.items()
        ]
        env.state.set_outcome(sum(right) / len(right))

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        return {"O on the diagonals": _mark_diagonals}

    def metrics(self, env: Env) -> dict[str, float]:
        return {"solved": float(env._is_solved())}


def _mark_diagonals(actions: Sequence[str], seat: int) -> Sequence[str]:
    """Fill in one fixed guess. Spare turns change a mark and change it back."""
    cells = dict.fromkeys(action.rpartition(" ")[0] for action in actions)
    guess = [f"{cell} {'O' if at % 3 == at // 3 % 3 else 'X'}]" for at, cell in enumerate(cells)]
    return [action for action in guess if action in actions] or actions


class _Clue(NamedTuple):
    """A clue's text, with the groupings that it allows."""

    text: str
    allows: frozenset[int]  # The groupings in which it is true, by number. Grouping 0 is the solution.


def _generate_clues(kinds: list[list[str]], hard: bool, draws: random.Random) -> list[str]:
    """Generate clues, none redundant, for the solution in which items at the same place in their lists go together."""
    groupings = [(kinds[0], *orders) for orders in product(*map(permutations, kinds[1:]))]
    every = frozenset(range(len(groupings)))
    joined: list[_Clue] = []
    parted: list[_Clue] = []
    for one, other in combinations(range(len(kinds)), 2):
        for a, b in product(kinds[one], kinds[other]):
            together = frozenset(n for n in every if groupings[n][one].index(a) == groupings[n][other].index(b))
            joined.append(_Clue(f"{a} goes with {b}", together))
            parted.append(_Clue(f"{a} does not go with {b}", every - together))

    def draw_clue() -> _Clue:
        if not hard:
            return draws.choice(joined + parted)
        if draws.random() < 0.25:
            return draws.choice(parted)
        condition, result = draws.choice(joined), draws.choice(joined + parted)
        allows = every - condition.allows | result.allows
        # A clue that denies its own condition reads as a mistake.
        return _Clue(f"if {condition.text}, then {result.text}", allows if condition.allows & allows else every)

    def allowed(clues: Iterable[_Clue]) -> frozenset[int]:
        return every.intersection(*(clue.allows for clue in clues))

    chosen: list[_Clue] = []
    while len(left := allowed(chosen)) > 1:
        if 0 in (clue := draw_clue()).allows and not left <= clue.allows:
            chosen.append(clue)
    for clue in chosen.copy():
        if len(allowed(other for other in chosen if other != clue)) == 1:
            chosen.remove(clue)
    return [clue.text for clue in draws.sample(chosen, len(chosen))]
