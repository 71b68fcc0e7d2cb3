import random
from collections.abc import Iterable
from itertools import combinations, product
from typing import Self

from pydantic import Field, model_validator

from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.parts.card_piles import shuffle_between
from npo_arena.envs.text import grid


class MemoryGame(TextArenaGame):
    """Turn over two cards at a time. Whoever matches more pairs wins.

    - Every card that has been turned over stays on show, as an agent sees no history. So the game tests what to
      turn over, not recall.
    - The game ends after `max_turns` moves, which is announced. TextArena plays one more.
    - A move names its two cards in reading order.
    - Cards bear numbers. TextArena's letters run on into brackets on the largest board.
    """

    name = "MemoryGame"
    engine = "MemoryGame:MemoryGameEnv"
    players = 2
    information = "hidden"

    grid_size: int = Field(4, ge=2, le=10)
    max_turns: int = Field(30, ge=2, le=1000)

    @model_validator(mode="after")
    def _check_cards_pair_up(self) -> Self:
        if self.grid_size % 2:
            raise ValueError("grid_size must be even, so that each card has a twin")
        return self

    @property
    def most_moves(self) -> int:
        return self.max_turns

    def rules(self) -> str:
        return (
            "Memory. Each number is on exactly two of the face-down cards. A move turns over two cards at once, for "
            "both players to see. If they match, you take the pair and move again; if not, they stay and your "
            "opponent moves. The board shows ? for a card that nobody has seen, the number of a card that has been "
            "seen, and - where a card has been taken; you may turn over any cards that are not taken. When all are "
            f"taken, or after {self.max_turns} moves by both players together, more pairs win and equal counts draw.\n"
            "Write your move as [row column row column], counted from 0, such as [0 1 1 0]. Name the upper card "
            "first, or the left one if they share a row."
        )

    def position(self, env: Env, player: int) -> str:
        game, lines = env.state.game_state, range(self.grid_size)

        def card(row: int, column: int) -> object:
            if (row, column) in game["matched_positions"]:
                return "-"
            return ord(game["board"][row][column]) - ord("A") + 1 if (row, column) in env.seen else "?"

        return (
            f"{grid(([card(row, column) for column in lines] for row in lines), lines, lines)}\n"
            f"Pairs: you {game['score'][player]}, opponent {game['score'][1 - player]}. "
            f"Moves left: {self.max_turns - env.state.turn}."
        )

    def moves(self, env: Env) -> Iterable[str]:
        cards = [
            f"{row} {column}" for row, column in self._list_cells_except(env.state.game_state["matched_positions"])
        ]
        return [f"[{first} {second}]" for first, second in combinations(cards, 2)]

    def begin(self, env: Env, seed: int) -> None:
        super().begin(env, seed)
        env.state.max_turns = self.max_turns - 1  # TextArena checks the limit before it counts the move.
        env.seen = set()

    def step(self, env: Env, action: str) -> None:
        first_row, first_column, second_row, second_column = map(int, action.strip("[]").split())
        env.seen |= {(first_row, first_column), (second_row, second_column)}
        env.step(action)

    def redraw_secrets(self, env: Env, player: int, draws: random.Random) -> None:
        board, unseen = env.state.game_state["board"], self._list_cells_except(env.seen)
        shuffle_between([(board[row], column) for row, column in unseen], draws)

    def metrics(self, env: Env) -> dict[str, float]:
        return {f"pairs_{seat}": float(pairs) for seat, pairs in env.state.game_state["score"].items()}

    def _list_cells_except(self, others: set[tuple[int, int]]) -> list[tuple[int, int]]:
        return [cell for cell in product(range(self.grid_size), range(self.grid_size)) if cell not in others]
