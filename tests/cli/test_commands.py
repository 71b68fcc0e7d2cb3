import json
import subprocess
import sys
from pathlib import Path

import pytest

import npo_arena as arena
from npo_arena.cli import main
from support.endpoint import completion, serving


@pytest.fixture
def run(capsys):
    def run(command, *more):
        capsys.readouterr()
        return main([*command.split(), *more]), *capsys.readouterr()

    return run


def test_the_installed_command_lists_the_games():
    listed = subprocess.check_output(
        [Path(sys.executable).with_name("npo-arena"), "games", "--suite", "paper6", "--json"]
    )
    assert json.loads(listed) == ["2048", "Minesweeper", "Set", "Chess", "ConnectFour", "Crusade"]


def test_games_and_random_play_do_not_import_torch():
    script = "import sys, npo_arena; npo_arena.bench('Nim', 'random', boards=1); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


@pytest.mark.parametrize("think", [0, 1])
def test_bench_plays_a_suite_and_its_exported_moves_replay(run, tiny_model, think):
    status, out, _ = run(
        f"bench paper6 --agent random --agent {tiny_model} --boards 1 --think {think} --out run --json --no-baselines"
    )
    rows = json.loads(out)["results"]
    assert (status, [row["game"] for row in rows[::2]]) == (0, arena.games("paper6"))
    assert list(rows[1]) == ["game", "name", "boards", "mean", "gain", "low", "high"]
    episodes = list(map(json.loads, run("export run")[1].splitlines()))
    assert len(episodes) == 2 * (3 + 2 * 3)
    for episode in episodes:
        state = arena.make(episode["game"]).new(episode["board"])
        for action in episode["actions"]:
            state.apply(action)
        assert (state.player, state.scores()[episode["seat"]]) == (None, episode["score"])


def test_train_prints_a_table_and_a_trained_folder_keeps_its_prompt(run, tiny_model):
    with serving(completion("```\nTake it all.\n```")) as (url, _):
        command = f"train nim --agent {tiny_model} --teacher openai:m@{url} --budget 48 --boards 4 --think 0 --out run"
        status, out, _ = run(command)
    lines = out.splitlines()
    assert (status, [line.split()[1] for line in lines[:5]]) == (0, ["Name", "untrained", "npo", "gepa", "grpo"])
    assert "No detectable gain" in out
    assert run("bench Nim --agent run/Nim/npo --boards 4 --out again")[0] == 0
    tested = [each for each in arena.episodes("run", turns=True) if (each["name"], each["split"]) == ("npo", "test")]
    played = [(each["prompts"], each["turns"][0]["reasoning"]) for each in arena.episodes("again", turns=True)]
    assert played == [(each["prompts"], "") for each in tested]


def test_a_preset_saved_on_windows_gives_the_same_run(run, tiny_model):
    text = f'games = ["Nim"]\nmethods = ["grpo"]\n\nagent = "{tiny_model}"\nthink = 0\nbudget = 99\n[grpo]\ngroup = 4\n'
    Path("clean.toml").write_text(text)
    Path("saved.TOML").write_text(text.replace("Nim", "NIM").replace('"grpo"', '"GRPO"'), "utf-8-sig", newline="\r\n")
    clean, saved = (run(f"train --preset {file} --budget 4 --boards 1")[:2] for file in ("clean.toml", "saved.TOML"))
    assert clean == saved
    assert clean[1].splitlines()[2].split()[:3] == ["Nim", "grpo", "4"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("bench Nimm --agent random", "Unknown game 'Nimm'. Did you mean 'Nim'?"),
        ("bench Nim --agent randon", "Did you mean 'random'?"),
        (
            "bench Nim --agent hf:HuggingFaceTB/SmolLM2-135M-Instrct",
            "Did you mean 'HuggingFaceTB/SmolLM2-135M-Instruct'?",
        ),
        ("bench Nim --agent random --bords 3", "--boards"),
        ("bench Nim --agent random --boards 0", "boards=0"),
        ("bench Nim --agent random --boards 99999999999", "1000000"),
        ("bench Nim --agent random --mode locl", "'local'"),
        ("bench Nim --agent random --temperature nan", "temperature"),
        ("train --preset quik", "Did you mean 'quick'?"),
        ("train --preset quick --method grop", "Did you mean 'grpo'?"),
        ("train Nim", "--agent"),
        ("bench Nim --agent random --set agents=1", "does not take 'agents'"),
        ("train Nim --agent random --method grpo", "no weights"),
        ("games --suite paper", "Did you mean 'paper6'?"),
        ("bench \x1b[2J --agent random", "\\x1b[2J"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_folder(run, command, message, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    status, out, error = run(command)
    assert (status, out, error.count("\n"), list(Path().iterdir())) == (2, "", 1, [])
    assert message in error
