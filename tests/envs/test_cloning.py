"""A clone carries whatever a game keeps on its env, and TextArena's messages are dropped only where none is read."""

import copy
import random
from collections import Counter, deque
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest

import npo_arena as arena
from npo_arena.envs.games.nim import Nim
from npo_arena.envs.muting import unmute
from npo_arena.envs.playout import random_play, view


@dataclass(eq=False)
class Holder:
    held: object

    def read(self):
        return self.held


@dataclass(slots=True)
class Slotted:
    held: object


class PartlySlotted(Slotted):
    pass


class Pile(list):
    pass


class Shared:
    def __deepcopy__(self, memo):
        return self


class Forgetful(Holder):
    def __getstate__(self):
        return {"held": None}


def clone_with(kept):
    state = arena.make("Nim").new(0)
    state._env.kept = kept(state._env)
    return state._env, state.clone()._env


@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        (lambda piles: piles, lambda kept: kept),
        (lambda piles: [(1, {"a": piles})], lambda kept: kept[0][1]["a"]),
        (Holder, Holder.read),
        (Slotted, lambda kept: kept.held),
        (PartlySlotted, lambda kept: kept.held),
        (lambda piles: Pile([piles]), Pile.pop),
        (lambda piles: deque([piles]), deque.pop),
        (lambda piles: {Holder(piles): 1}, lambda kept: next(iter(kept)).held),
        (lambda piles: {Holder(piles)}, lambda kept: kept.pop().held),
        (lambda piles: Holder(piles).read, lambda kept: kept()),
        (lambda piles: partial(Holder, piles), lambda kept: kept().held),
    ],
)
def test_a_shared_reference_is_shared_within_the_clone_alone(wrap, unwrap):
    env, other = clone_with(lambda env: wrap(env.state.game_state["piles"]))
    assert type(other.kept) is type(env.kept)
    assert unwrap(other.kept) is other.state.game_state["piles"] is not env.state.game_state["piles"]


def test_cycles_are_kept():
    def make_cycles(env):
        (loop := []).append((loop, env))
        return loop

    _, other = clone_with(make_cycles)
    assert other.kept[0][0] is other.kept
    assert other.kept[0][1] is other


def test_objects_are_copied_in_their_own_way():
    env, other = clone_with(lambda env: [Shared(), Forgetful(1), np.zeros(2), Counter("aa"), random.Random(3), Holder])
    shared, forgetful, array, counter, draws, kind = other.kept
    array += 1
    counter.update("a")
    assert (shared, forgetful.held, kind) == (env.kept[0], None, Holder)
    assert (env.kept[2].sum(), env.kept[3]["a"], counter["a"]) == (0, 2, 3)
    assert draws.random() == env.kept[4].random()


def test_a_users_game_can_show_what_textarena_writes():
    class ShownNim(Nim):
        def position(self, env, player):
            return env._render_piles()

    assert "5" in ShownNim().new(0).observe(0).partition("\n\n")[2]


@pytest.mark.parametrize("name", [name for name in arena.games() if arena.make(name).information == "perfect"])
def test_a_game_plays_alike_with_textarenas_messages(name):
    game = arena.make(name)
    spoken = copy.deepcopy(muted := game.new(5))
    unmute(spoken._env)
    for action in random_play(muted, 5):
        spoken.apply(action)
    assert (view(game, muted), muted.scores()) == (view(game, spoken), spoken.scores())
