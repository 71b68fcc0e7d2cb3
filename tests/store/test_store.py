import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import npo_arena as arena
from npo_arena.store import database
from npo_arena.store.log import Log
from support.scripted import Dial, Player, Teacher

DATA = Path(__file__).parents[1] / "data"


def record(folder):
    return list(arena.episodes(folder, turns=True)), list(arena.events(folder))


@pytest.mark.parametrize("method", ["npo", "gepa", "grpo"])
def test_a_run_stopped_at_episode_100_goes_on_to_the_same_record(method, tiny_model, monkeypatch):
    added, add, requests = [], Log.add, []

    def counted(log, number, *episode, **named):
        if stop_at and len(added) >= stop_at:
            raise KeyboardInterrupt
        add(log, number, *episode, **named)
        added.append(number)

    def train(out):
        teacher = Teacher(lambda _: f"Prompt {len(requests.append(0) or requests)}")
        options = {"budget": 144, "boards": 3, "think": 0, "precision": "float32", "report": False}
        return arena.train("Nim", methods=method, agent=tiny_model, teacher=teacher, out=out, **options)

    monkeypatch.setattr(Log, "add", counted)
    stop_at = None
    unbroken, episodes, asked = train("whole"), len(added), len(requests)
    added.clear(), requests.clear()
    stop_at = 100
    with pytest.raises(KeyboardInterrupt):
        train("broken")
    stop_at, added[:] = None, list(arena.episodes("broken"))
    assert train("broken").rows == unbroken.rows
    assert (len(added), len(requests)) == (episodes, asked)
    for name in ("board", "actions", "score"):
        assert [each[name] for each in arena.episodes("broken")] == [each[name] for each in arena.episodes("whole")]


def test_a_killed_process_loses_no_finished_episode():
    script = """
import os, signal, npo_arena
from npo_arena.agents.random import RandomAgent

class Doomed(RandomAgent):
    def act(self, decisions):
        if len(list(npo_arena.episodes("broken"))) >= 100:
            os.kill(os.getpid(), signal.SIGKILL)
        return super().act(decisions)

npo_arena.bench("Minesweeper", Doomed(), boards=200, out="broken")
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -signal.SIGKILL
    assert 100 <= len(list(arena.episodes("broken"))) < 200
    for out in ("broken", "whole"):
        arena.bench("Minesweeper", "random", boards=200, out=out)
    assert record("broken")[0] == record("whole")[0]


def test_the_same_command_plays_nothing_again_and_other_settings_get_their_own_folder():
    first, idle = arena.bench(Dial(), Player(), boards=5), Player()
    assert (arena.bench(Dial(), idle, boards=5), idle.seen) == (first, [])
    assert arena.bench(Dial(), idle, boards=5, seed=1).folder != first.folder


def test_a_folder_with_other_settings_is_left_as_it_is():
    arena.bench("Nim", "random", boards=3, out="run")
    before = record("run")
    with pytest.raises(arena.StoreError, match="seed was 0, now 1"):
        arena.bench("Nim", "random", boards=3, seed=1, out="run")
    assert record("run") == before


def test_a_second_writer_is_refused():
    manifest, _ = database.read_beginning(arena.bench("Nim", "random", boards=1).folder, None)
    with database.writing(Path("run"), manifest), pytest.raises(arena.StoreError, match="Another process"):
        arena.bench("Nim", "random", out="run")


def test_any_text_is_stored_as_it_is():
    text = "'); DROP TABLE episodes; --\x00\x1b[2J \ud83d ♞\r\n"
    results = arena.bench(Dial(), Player(name="a'b", reasoning=text), prompt=text[:20], boards=1)
    (episode,) = arena.episodes(results.folder, turns=True)
    assert (episode["name"], episode["prompts"]["player"], episode["turns"][0]["reasoning"]) == ("a'b", text[:20], text)


def test_a_later_format_and_a_damaged_file_are_named():
    arena.bench("Nim", "random", boards=1, out="later")
    shutil.copytree("later", "damaged")
    Path("damaged/run.sqlite").write_text("not a database " * 99)
    with closing(sqlite3.connect("later/run.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    for folder, message in (("later", "later release"), ("damaged", "not a database"), ("absent", "not a run")):
        with pytest.raises(arena.StoreError, match=message):
            record(folder)
