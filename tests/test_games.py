"""What holds for every game."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
import textarena

import npo_arena as arena
from npo_arena.core.seeds import fingerprint
from support.scripted import decisions, positions

every_game = pytest.mark.parametrize("name", arena.games())
# A change here changes published numbers: raise the game's version with it.
RECORDED = json.loads((Path(__file__).parent / "data" / "playthroughs.json").read_text())


def playthrough(name, seed):
    seen = []
    for state in positions(name, seed):
        seen.append((state.player, state.observe(state.player), state.legal_actions()))
    return fingerprint(seen, state.scores(), state.metrics())[:16]


@every_game
def test_a_seed_gives_the_recorded_playthrough_every_time(name):
    played = {seed: playthrough(name, seed) for seed in (1234, 0, 1234, 0)}
    assert {"version": arena.make(name).version, "0": played[0], "1234": played[1234]} == RECORDED[name]


def test_another_process_with_another_hash_seed_plays_the_same():
    script = "from test_games import *; print(json.dumps({name: playthrough(name, 0) for name in RECORDED}))"
    environment = os.environ | {"PYTHONHASHSEED": "4321", "PYTHONPATH": str(Path(__file__).parent)}
    found = json.loads(subprocess.check_output([sys.executable, "-c", script], env=environment))
    assert found == {name: recorded["0"] for name, recorded in RECORDED.items()}


@every_game
def test_games_in_step_touch_neither_each_other_nor_the_callers_random(name):
    alone = [[decision.observation for decision in decisions(name, seed)] for seed in (1, 2)]
    random.seed(7)
    own = random.Random(7)
    for turn, states in enumerate(zip(positions(name, 1), positions(name, 2), strict=False)):
        assert random.random() == own.random()
        assert [state.observe(state.player) for state in states] == [game[turn] for game in alone]


@every_game
def test_every_listed_action_is_accepted_by_a_clone_and_the_original_is_untouched(name):
    for turn, state in enumerate(positions(name, 5)):
        before, actions = state.observe(state.player), state.legal_actions()
        assert len(set(actions)) == len(actions)
        for action in actions if turn % 15 == 0 else ():
            state.clone().apply(action)
        assert state.observe(state.player) == before


@every_game
def test_a_game_ends_with_scores_in_range_and_takes_no_more_moves(name):
    worst, best = arena.make(name).score_range
    for seed in range(5):
        *_, state = positions(name, seed)
        assert all(worst <= score <= best for score in state.scores())
        assert len(state.scores()) == 1 or sum(state.scores()) == 0
        assert state.legal_actions() == ()
        with pytest.raises(arena.IllegalAction, match="over"):
            state.apply("[0]")


@every_game
def test_an_illegal_move_gives_its_reason_and_changes_nothing(name):
    state = arena.make(name).new(0)
    before = state.observe(0)
    for _ in range(3):
        with pytest.raises(arena.IllegalAction, match="'x' is not a legal action"):
            state.apply("x")
    assert (state.player, state.observe(0)) == (0, before)


@every_game
def test_the_rules_come_first_and_one_observation_has_one_legal_set(name):
    legal = {}
    for decision in (decision for seed in range(10) for decision in decisions(name, seed)):
        assert decision.observation.startswith(arena.make(name).rules())
        assert legal.setdefault(decision.observation, decision.legal_actions) == decision.legal_actions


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
