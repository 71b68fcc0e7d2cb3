"""What holds for every game."""

import os
import random
import subprocess
import sys

import pytest
import textarena
from textarena.envs.registration import ENV_REGISTRY

import npo_arena as arena
from npo_arena.envs.check import check
from support.playthroughs import playthrough, recorded
from support.scripted import positions

every_game = pytest.mark.parametrize("name", arena.games())


@every_game
def test_it_passes_the_checker(name):
    check(arena.make(name), episodes=5)


@every_game
def test_it_plays_as_recorded(name):
    """A change here changes published numbers: raise the game's version with it."""
    assert playthrough(name) == recorded(name)


def test_another_process_with_another_hash_seed_plays_the_same_and_keeps_its_random_state():
    script = """
import random
from support.playthroughs import *
before = random.getstate()
print([name for name in arena.games() if playthrough(name) != recorded(name)], random.getstate() == before)
"""
    environment = os.environ | {"PYTHONHASHSEED": "4321", "PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).strip() == "[] True"


@pytest.mark.parametrize("name", ["2048", "Blackjack", "LiarsDice"])
def test_games_in_step_touch_neither_each_other_nor_the_callers_random(name):
    alone = [[state.observe(0) for state in positions(name, seed)] for seed in (1, 2)]
    random.seed(7)
    own = random.Random(7)
    for turn, states in enumerate(zip(positions(name, 1), positions(name, 2), strict=False)):
        assert random.random() == own.random()
        assert [state.observe(0) for state in states] == [game[turn] for game in alone]


@every_game
def test_an_illegal_move_gives_its_reason_and_changes_nothing(name):
    state = arena.make(name).new(0)
    before = state.player, state.observe(0)
    for text in ("x", "[?]", "[]"):
        with pytest.raises(arena.IllegalAction, match=r"not a legal action|no move"):
            state.apply(text)
    assert (state.player, state.observe(0)) == before


@every_game
def test_one_observation_has_one_legal_set_and_the_end_takes_no_move(name):
    legal = {}
    for seed in range(5):
        for state in positions(name, seed):
            assert legal.setdefault(state.observe(state.player), state.legal_actions()) == state.legal_actions()
        assert state.legal_actions() == ()
        with pytest.raises(arena.IllegalAction, match="over"):
            state.apply("[0]")


@every_game
def test_it_takes_the_options_of_textarenas_variants(name):
    """The docstring must name each option or variant that is not offered."""
    game = type(arena.make(name))
    prefix = f"{name}-v0-"
    for key, spec in ENV_REGISTRY.items():
        if key.startswith(prefix) and key.endswith("-raw"):
            assert all(f"`{option}`" in game.__doc__ for option in spec.kwargs.keys() - game.model_fields.keys())
            options = {option: value for option, value in spec.kwargs.items() if option in game.model_fields}
            variant = key.removeprefix(prefix).removesuffix("raw").rstrip("-")
            if not variant:
                assert arena.make(name, **options) == arena.make(name)
            elif f"`{variant}`" not in game.__doc__:
                assert arena.make(name, **options).rules()


@pytest.mark.parametrize("name", ["Chess", "TicTacToe"])
def test_opening_moves_vary_a_fixed_start(name):
    plain, opened = arena.make(name), arena.make(f"{name}:opening_moves=3")
    assert len({plain.new(seed).observe(0) for seed in range(20)}) == 1
    assert len({opened.new(seed).observe(0) for seed in range(20)}) > 15
    check(opened, episodes=2)


def test_a_board_that_every_opening_ends_is_drawn_again_and_the_others_stay():
    plain, opened = arena.make("Minesweeper"), arena.make("Minesweeper:opening_moves=5")
    kept = [opened.new(seed)._env.grid == plain.new(seed)._env.grid for seed in range(40)]
    assert 30 < sum(kept) < 40
    assert arena.bench(opened, "random", boards=40, report=False, baselines=False).rows[0].boards == 40
    with pytest.raises(arena.UsageError, match="Use fewer"):
        arena.make("Nim:piles=[2],opening_moves=2").new(0)


@pytest.mark.parametrize("name", ["TicTacToe", "Nim", "ConnectFour", "Crusade"])
def test_textarena_itself_agrees_on_turns_and_results(name):
    for seed in range(10):
        env, state, moves = textarena.make(f"{name}-v0-raw"), arena.make(name).new(seed), random.Random(seed)
        env.reset(num_players=2, seed=seed)
        while state.player is not None:
            assert state.player == env.state.current_player_id
            state.apply(action := moves.choice(state.legal_actions()))
            assert env.step(action)[0] == (state.player is None)
        assert env.close()[0] == dict(enumerate(state.scores()))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("Minesweper", {}, "Did you mean 'Minesweeper'"),
        ("Minesweeper", {"num_mine": 3}, "Did you mean 'num_mines'"),
        ("Minesweeper", {"num_mines": 60}, "at most 54"),
        ("2048", {"target_tile": 100}, "power of two"),
        ("nim", {"piles": []}, "piles"),
    ],
)
def test_a_wrong_name_or_option_is_named(name, options, message):
    with pytest.raises(arena.UsageError, match=message):
        arena.make(name, **options)
