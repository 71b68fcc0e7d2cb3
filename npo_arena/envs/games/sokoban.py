import random
from collections.abc import Iterable, Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from npo_arena.core.errors import UsageError
from npo_arena.core.seeds import derive_seed
from npo_arena.envs.bridge import Env
from npo_arena.envs.parts.puzzles import COMPASS, Puzzle
from npo_arena.envs.solvers.puzzle_text import read_count, read_grid
from npo_arena.envs.solvers.sokoban import Layout, Plan, Room
from npo_arena.envs.text import grid

type _Side = Annotated[int, Field(ge=6, le=13)]

_WALL, _FLOOR, _GOAL, _BOX_ON_GOAL, _BOX, _PLAYER = range(6)  # TextArena's codes.
_SYMBOLS = "#.O*XP"
_MOST_ROOMS = 5000
_MOST_STEPS_BACK = 50
_LAYOUTS_KEPT = 100  # After each step back.


class Sokoban(Puzzle):
    """Push every box onto a goal. The score is the share of the boxes that stand on goals at the end.

    - The rooms are carved by TextArena, but the boxes are placed by another search, so a seed gives another board.
      TextArena's search is not safe in threads, takes seconds in large rooms, and ignores the move limit.
    - Every board can be solved within `max_turns`. A limit below 50 can therefore change the boards.
    - The game ends after `max_turns` moves. TextArena allows one more.
    - A goal under the player is shown.
    - The reference searches breadth-first. It is exact in the default room; in a large one it narrows to a beam.
    """

    name = "Sokoban"
    engine = "Sokoban:SokobanEnv"
    slow_start = True

    dim_room: tuple[_Side, _Side] = (6, 6)
    num_boxes: int = Field(3, ge=1, le=8)
    max_turns: int = Field(30, ge=1, le=1000)

    @model_validator(mode="after")
    def _check_boxes_fit(self) -> Self:
        rows, columns = self.dim_room
        if self.num_boxes > (most := (rows - 2) * (columns - 2) // 5):
            raise ValueError(f"num_boxes can be at most {most} in this room")
        if self.max_turns < (least := 5 * self.num_boxes):
            raise ValueError(f"max_turns must be at least {least} for {self.num_boxes} boxes")
        return self

    @property
    def most_moves(self) -> int:
        return self.max_turns

    def rules(self) -> str:
        return (
            "Sokoban. You (P, or + on a goal) walk over the floor (.) between walls (#). Walking into a box "
            "(X, or * on a goal) pushes it one cell, which is allowed only if no wall or box is behind it. "
            f"Boxes cannot be pulled. Put every box on a goal (O) within {self.max_turns} moves. "
            "Your score is the share of the boxes that stand on goals at the end.\n"
            "Write your move as [up], [down], [left] or [right]."
        )

    def position(self, env: Env, player: int) -> str:
        rows = [[_SYMBOLS[cell] for cell in row] for row in env.room_state.tolist()]
        row, column = env.player_position.tolist()
        if env.room_fixed[row, column] == _GOAL:
            rows[row][column] = "+"
        return f"{grid(rows)}\n{self.moves_left(env)}"

    def moves(self, env: Env) -> Iterable[str]:
        room, (row, column) = env.room_state.tolist(), env.player_position.tolist()
        for action, (down, right) in COMPASS.items():
            reach = 2 if room[row + down][column + right] in (_BOX, _BOX_ON_GOAL) else 1
            if room[row + reach * down][column + reach * right] in (_FLOOR, _GOAL):
                yield action

    def progress(self, env: Env) -> float:
        return float(env._get_percentage_completion())

    def begin(self, env: Env, seed: int) -> None:
        from textarena import SinglePlayerState
        from textarena.envs.Sokoban.utils import room_topology_generation

        draws = random.Random(derive_seed("room", seed))
        for _ in range(_MOST_ROOMS):
            room = room_topology_generation(self.dim_room, num_steps=env.num_gen_steps, rng_objects={"random": draws})
            floor = np.flatnonzero(room).tolist()
            if len(floor) <= 2 * self.num_boxes:
                continue
            goals = draws.sample(floor, self.num_boxes)
            if start := self._play_backwards(floor, goals, draws):
                break
        else:
            raise UsageError(f"No board with num_boxes={self.num_boxes} was found. Use fewer boxes or more turns.")
        player, boxes = start
        room.flat[goals] = _GOAL
        env.room_fixed, env.room_state = room, room.copy()
        env.room_state.flat[[cell for cell in floor if boxes >> cell & 1]] = _BOX
        env.room_state.flat[player] = _PLAYER
        env.player_position = np.array(divmod(player, self.dim_room[1]))
        env.state = SinglePlayerState(num_players=1, max_turns=self.max_turns)
        env.state.reset(game_state={})

    def find_reference_actions(self, observation: str, actions: Sequence[str], draws: random.Random) -> Sequence[str]:
        plans = _plan_after_each(observation, actions)
        ranks = [(plan.placed, -plan.moves) for plan in plans]
        return [action for action, rank in zip(actions, ranks, strict=True) if rank == max(ranks)]

    def compute_exact_values(self, observation: str, actions: Sequence[str]) -> Sequence[float] | None:
        plans = _plan_after_each(observation, actions)
        return [plan.placed / self.num_boxes for plan in plans] if all(plan.is_exact for plan in plans) else None

    def _play_backwards(self, floor: list[int], goals: list[int], draws: random.Random) -> Layout | None:
        """Walk and pull from the solved room. Of the layouts with no box on a goal, take the most scattered."""
        width, room, solved = self.dim_room[1], sum(1 << cell for cell in floor), sum(1 << cell for cell in goals)
        layouts = [(cell, solved) for cell in floor if cell not in goals]
        seen, starts = set(layouts), dict[int, int]()
        for _ in range(min(self.max_turns, _MOST_STEPS_BACK)):
            earlier = [each for layout in layouts for each in _list_steps_back(layout, room, width)]
            layouts = [layout for layout in dict.fromkeys(earlier) if layout not in seen]
            if len(layouts) > _LAYOUTS_KEPT:
                layouts.sort(key=lambda layout: (layout[1] & solved).bit_count() + draws.random())
                del layouts[_LAYOUTS_KEPT:]
            seen.update(layouts)
            starts.update({boxes: player for player, boxes in layouts if not boxes & solved})

        def scatter(boxes: int) -> int:
            cells = (cell for cell in floor if boxes >> cell & 1)
            return sum(min(abs(c // width - g // width) + abs(c % width - g % width) for g in goals) for c in cells)

        if not starts:
            return None
        boxes = max(starts, key=scatter)
        return starts[boxes], boxes


def _plan_after_each(observation: str, actions: Sequence[str]) -> list[Plan]:
    room, moves_left = Room(read_grid(observation)), read_count(observation, "Moves left")
    return [room.plan_after(*COMPASS[action], moves_left) for action in actions]


def _list_steps_back(layout: Layout, room: int, width: int) -> Iterable[Layout]:
    player, boxes = layout
    free = room & ~boxes
    for step in (-width, width, -1, 1):
        if free >> (player + step) & 1:
            yield player + step, boxes
            if boxes >> (player - step) & 1:
                yield player + step, boxes ^ (1 << (player - step)) ^ (1 << player)
