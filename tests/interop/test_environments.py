import copy
import pickle
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test

import npo_arena as arena
from npo_arena.envs.game import State
from support.copies import play_on
from support.endpoint import completion, serving
from support.scripted import Player

TWO_PLAYER = [name for name in arena.games() if arena.make(name).players == 2]


def make(name, **options):
    return gymnasium.make(f"npo_arena:npo_arena/{name}-v{arena.make(name).version}", **options)


@pytest.fixture
def played(monkeypatch):
    """Every move that a game accepted, since the libraries' tests would also pass on forfeits alone."""
    moves, apply = [], State.apply
    monkeypatch.setattr(State, "apply", lambda state, action: (apply(state, action), moves.append(action)))
    return moves


@pytest.mark.parametrize("name", arena.games())
def test_gymnasiums_checker_passes(name, played):
    check_env(make(name).unwrapped)
    assert played


@pytest.mark.filterwarnings("ignore::UserWarning")  # Its advice is for numeric spaces.
@pytest.mark.parametrize("name", TWO_PLAYER)
def test_pettingzoos_tests_pass(name, played):
    api_test(arena.aec_env(name), num_cycles=30)
    seed_test(lambda: arena.aec_env(name), num_cycles=30)
    assert len(played) >= 6


def test_an_episode_is_the_one_that_bench_plays():
    results = arena.bench("ConnectFour", "random", boards=3, baselines=False)
    env = make("ConnectFour", opponent="ladder")
    for episode in arena.episodes(results.folder, turns=True):
        observation, _ = env.reset(seed=episode["board"], options={"seat": episode["seat"]})
        for turn in (turn for turn in episode["turns"] if turn["by_learner"]):
            assert observation == turn["observation"]
            observation, reward, ended, _, info = env.step(turn["action"])
        assert (reward, ended, info["legal_actions"]) == (episode["score"], True, ())


@pytest.mark.parametrize("settings", [{}, {"copy": False}, {"shared_memory": False}, {"context": "spawn"}])
def test_an_async_vector_equals_a_sync_one(settings):
    def trace(mode, settings):
        envs, seen = gymnasium.make_vec("npo_arena:npo_arena/Nim-v0", 2, mode, settings), []
        _, info = envs.reset(seed=5)
        for _ in range(12):
            observations, rewards, _, _, info = envs.step(
                [legal[-1] if legal else "" for legal in info["legal_actions"]]
            )
            seen.append((tuple(observations), rewards.tolist()))
        envs.close()
        return seen

    expected = trace("sync", {})
    assert trace("async", settings) == expected
    assert any(any(rewards) for _, rewards in expected)


VECTORS = """
import sys
import gymnasium, torch
import npo_arena as arena

def trace(opponent, mode, **settings):
    envs = gymnasium.make_vec("npo_arena/Game-v0", 2, mode, settings, game=arena.make("game.py"), opponent=opponent)
    envs.reset(seed=5, options={"seat": 1})
    seen = tuple(envs.step(["[0 1]", "[0 1]"])[0])
    envs.close()
    return seen

if __name__ == "__main__":
    torch.set_num_threads(2)
    (torch.ones(1 << 22) + 1).sum()  # Its threads are now running.
    expected = trace("model.toml", "sync")
    for opponent, context in [("model.toml", "fork"), (arena.load_agent("model.toml"), "spawn")]:
        assert trace(opponent, "async", context=context) == expected
"""


def test_an_async_vector_plays_a_users_game_against_a_local_model_forked_and_spawned(tiny_model):
    source = (Path(__file__).parents[2] / "envs" / "short_nim.py").read_text()
    large_sum = "        __import__('torch').ones(1 << 22).sum()  # The tiny model's own are too small for threads.\n"
    Path("game.py").write_text(source.replace('        return "Take', large_sum + '        return "Take'))
    Path("model.toml").write_text(f'model = "{tiny_model}"\nthink = 2')
    Path("vectors.py").write_text(VECTORS)
    assert subprocess.run(["timeout", "200", sys.executable, "vectors.py"], check=False).returncode == 0


def test_a_copy_shares_a_loaded_model_and_a_pickle_holds_no_weights(tiny_model, monkeypatch):
    env = make("Nim", opponent=arena.load_agent(tiny_model, think=2), seat=1)
    env.reset(seed=np.int64(2))
    env.action_space.seed(0)
    sent = pickle.loads(pickled := pickle.dumps(env))
    monkeypatch.setattr("npo_arena.engine.load.load_model", None)
    twin = copy.deepcopy(env)
    assert play_on(twin) == (expected := play_on(env))
    monkeypatch.undo()
    assert (play_on(sent), len(pickled) < 30_000) == (expected, True)


def test_a_trained_opponent_is_sent_with_its_adapter(tiny_model):
    options = {"agent": tiny_model, "opponent": "random", "think": 0, "budget": 16, "boards": 1, "report": False}
    arena.train("Nim", methods="grpo", out="run", **options)
    agent = make("Nim", opponent=arena.load_agent("run/Nim/grpo")).spec.kwargs["opponent"]
    assert pickle.loads(pickle.dumps(agent)).adapter.fingerprint() == agent.adapter.fingerprint()


def test_an_opponent_on_a_server_is_shared_by_a_copy_and_connected_again_for_a_pickle():
    with serving(completion("[0 1]")) as (url, requests):
        env = make("Nim", opponent=f"openai:m@{url}", piles=[5])
        env.reset(seed=0)
        asked, twin = len(requests), copy.deepcopy(env)
        assert len(requests) == asked
        assert pickle.loads(pickle.dumps(env)).step("[0 2]") == twin.step("[0 2]") == env.step("[0 2]")
        assert "Pile 0: 2" in env.unwrapped._observation()


def test_a_copy_asks_the_same_object():
    env = make("Nim", opponent=(opponent := Player()))
    env.reset(seed=0)
    copy.deepcopy(env).step("[0 1]")
    assert len(opponent.seen) == 1


def test_a_game_for_one_ignores_an_opponent_that_could_not_play_it():
    assert make("2048", opponent="mcts").reset(seed=1) == make("2048").reset(seed=1)
    rows = arena.bench(["2048", "Nim"], "random", opponent="mcts:5", boards=2, report=False, baselines=False).rows
    assert rows[0] == arena.bench("2048", "random", boards=2, report=False, baselines=False).rows[0]
    for game, agent in (("2048", "mcts"), ("KuhnPoker", "random")):
        with pytest.raises(arena.UsageError, match=f"{game} is not one"):
            arena.bench(game, agent, opponent="mcts")


@pytest.mark.parametrize(("name", "worst"), [("TicTacToe", -1), ("Minesweeper", 0)])
def test_an_illegal_action_ends_the_episode_with_its_reason_and_the_worst_score(name, worst):
    env = make(name)
    env.reset(seed=0)
    _, reward, ended, truncated, info = env.step("x")
    assert (reward, ended, truncated) == (worst, True, False)
    assert "'x' is not a legal action" in info["illegal_action"]


def test_an_illegal_action_in_pettingzoo_loses():
    env = arena.aec_env("Nim", piles=[2, 2])
    env.reset(seed=0)
    env.step("[0 1]")
    env.step("[0 2]")
    assert (env.rewards, all(env.terminations.values())) == ({"player_0": 1, "player_1": -1}, True)
    assert "not a legal action" in env.infos["player_1"]["illegal_action"]


def test_a_game_that_the_opponent_ends_at_once_still_pays():
    env = make("Nim", piles=[1], seat=1)
    assert env.reset(seed=0)[1]["legal_actions"] == ()
    assert env.step("")[1:3] == (-1, True)


@pytest.mark.parametrize("name", ["Mastermind", "KuhnPoker", "Stratego"])
def test_a_reset_after_some_moves_equals_a_new_environments(name):
    used = make(name)
    for seed in (*[1234] * 6, 0):
        _, info = start = used.reset(seed=seed)
        assert start == make(name).reset(seed=seed)
        used.step(info["legal_actions"][0])


@pytest.mark.parametrize(
    "imports", ["npo_arena, gymnasium", "gymnasium, npo_arena", "npo_arena.interop.gym, gymnasium"]
)
def test_the_ids_are_registered_whichever_package_is_imported_first(imports):
    program = f"import {imports}; gymnasium.spec('npo_arena/Nim-v0')"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_importing_the_package_and_asking_for_help_load_no_large_library():
    program = "import sys, npo_arena.cli as c; c.main(['--help']); print(*sys.modules, file=sys.stderr)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stderr.split()
    assert "typer" in loaded
    assert not {"torch", "numpy", "gymnasium", "pydantic", "textarena"} & set(loaded)
