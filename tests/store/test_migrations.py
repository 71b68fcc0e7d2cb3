"""Runs that the released formats' own code wrote."""

import json
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import gymnasium
import pytest

import npo_arena as arena
from npo_arena.cli import main
from npo_arena.core.seeds import fingerprint
from npo_arena.store.connection import FORMAT_VERSION
from support.scripted import Player, Teacher

DATA = Path(__file__).parents[1] / "data"


@pytest.fixture
def old_tic_tac_toe(monkeypatch):
    """`unfinished.sql` names version 0 of TicTacToe, but holds no episode of it."""
    monkeypatch.setattr(type(arena.make("TicTacToe")), "version", 0)


def unpack(script, folder="run"):
    Path(folder).mkdir(parents=True)
    with closing(sqlite3.connect(Path(folder, "run.sqlite"))) as connection:
        connection.executescript((DATA / script).read_text())
    return Path(folder)


def read_files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != "run.lock"}


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    return whole == part


def train(student, teacher, **options):
    """The command that wrote `unfinished.sql`, which was stopped during its training."""
    sizes = {"budget": 6, "boards": 2, "npo": {"minibatch": 2}} | options
    return arena.train(["Nim", "TicTacToe"], methods="npo", agent=student, teacher=teacher, opponent="random", **sizes)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_run_of_each_released_format_opens_whole_and_reading_changes_no_file(version):
    before = read_files(folder := unpack(f"format-{version}/run.sql"))
    episodes, (settings, *events) = json.loads((DATA / f"format-{version}" / "export.json").read_text())
    found_settings, *found_events = arena.events(folder)
    assert json.loads(json.dumps(list(arena.episodes(folder, turns=True)))) == episodes
    assert sorted(map(json.dumps, found_events)) == sorted(map(json.dumps, events))
    assert holds(found_settings, settings)
    assert found_settings["methods"]["npo"]["validation"] == 0
    assert read_files(folder) == before
    assert "npo and untrained" in arena.report(folder).read_text()


@pytest.mark.parametrize("version", [1, 2])
def test_the_same_command_finds_an_old_default_folder_and_plays_only_the_rest(version, old_tic_tac_toe):
    folder = unpack(f"format-{version}/unfinished.sql", "runs/train-2-games-0123abcd")
    stored, student = list(arena.episodes(folder, turns=True)), Player()
    results = train(student, Teacher(lambda _: "Better."), report=False)
    fresh = train(Player(), Teacher(lambda _: "Better."), report=False, out="fresh")
    played = list(arena.episodes(folder, turns=True))
    ungraded = replace(fresh.rows[0], blunders=None)  # The one test that the old release played.
    assert (results.folder, results.rows) == (folder, (ungraded, *fresh.rows[1:]))
    assert played == list(arena.episodes("fresh", turns=True))
    new_turns = [turn for episode in played if episode not in stored for turn in episode["turns"]]
    assert 0 < len(stored) < len(played)
    assert len(student.seen) == sum(turn["by_learner"] for turn in new_turns)


def test_an_earlier_version_of_a_game_opens_and_replays_but_is_not_continued(capsys):
    before = read_files(folder := unpack("format-2/unfinished.sql"))
    with pytest.raises(arena.StoreError, match=r"another version of TicTacToe.*Choose another folder"):
        train(Player(), Teacher(), out=folder)
    assert read_files(folder) == before
    assert main(["replay", str(folder)]) == 0
    assert "Score" in capsys.readouterr().out
    with pytest.raises(gymnasium.error.DeprecatedEnv, match="use `npo_arena/TicTacToe-v1`"):
        gymnasium.make("npo_arena/TicTacToe-v0")


def test_a_refused_command_and_a_kill_during_the_migration_leave_the_old_run_as_it_was(old_tic_tac_toe):
    before = read_files(folder := unpack("format-2/unfinished.sql"))
    with pytest.raises(arena.StoreError, match="seed was 0"):
        train(Player(), Teacher(), seed=1, out=folder)
    assert read_files(folder) == before
    script = """
import os, signal
from pathlib import Path
from npo_arena.store import database, manifest
asked, _ = database.read_beginning(Path("run"), None)
manifest.Manifest.to_json = lambda _: os.kill(os.getpid(), signal.SIGKILL)  # The migration's last step.
database.writing(Path("run"), asked).__enter__()
"""
    episodes = list(arena.episodes(folder, turns=True))
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -signal.SIGKILL
    assert list(arena.episodes(folder, turns=True)) == episodes
    assert len(train(Player(), Teacher(lambda _: "Better."), out=folder, report=False).rows) == 4


def test_a_local_models_revision_follows_its_weights_and_an_old_stamp_is_converted(tiny_model):
    def revision(folder):
        return arena.load_agent(f"hf:{folder}").identity["revision"]

    original = Path(tiny_model.removeprefix("hf:"))
    copy = Path(shutil.copytree(original, "copy", copy_function=shutil.copy)).resolve()
    (copy / "README.md").write_text("Notes.")
    assert revision(copy) == revision(original)

    stamp = fingerprint({path.name: (path.stat().st_size, path.stat().st_mtime_ns) for path in copy.iterdir()})[:40]
    with closing(sqlite3.connect(unpack("format-2/run.sql") / "run.sqlite")) as connection, connection:
        changed = "json_set(settings, '$.student.model', ?, '$.student.revision', ?)"
        connection.execute(f"UPDATE run SET settings = {changed}", (str(copy), stamp))
    assert next(arena.events("run"))["student"]["revision"] == revision(original)

    weights = (copy / "model.safetensors").read_bytes()
    (copy / "model.safetensors").write_bytes(weights[:-4] + bytes([weights[-4] ^ 1]) + weights[-3:])
    assert revision(copy) != revision(original)


def test_a_released_ranking_opens_whole():
    episodes, _ = json.loads((DATA / "format-5" / "ranking.json").read_text())
    folder = unpack("format-5/ranking.sql")
    assert json.loads(json.dumps(list(arena.episodes(folder, turns=True)))) == episodes
    assert [each.name for each in arena.results(folder).ratings] == ["reference", "random"]


def test_a_run_of_format_4_grows_in_place():
    folder = unpack("format-4/run.sql")
    stored = list(arena.episodes(folder, turns=True))
    options = {"budget": 6, "boards": 2, "npo": {"minibatch": 2}, "curve": [2], "opponent": "random", "report": False}
    arena.train(["Nim", "TicTacToe"], methods="npo", agent=Player(), teacher=Teacher(), **options, out=folder)
    episodes = list(arena.episodes(folder, turns=True))
    assert (episodes[: len(stored)], {each["game"] for each in episodes[len(stored) :]}) == (stored, {"TicTacToe"})
