"""Real processes, killed outright. NPO_ARENA_KILLS sets how many kills each case gets."""

import os
import random
import resource
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

import npo_arena as arena
from npo_arena.trainers.base import METHODS
from support.endpoint import answering, completion
from support.scripted import Dial, Player, Teacher

COMMAND = [str(Path(sys.executable).with_name("npo-arena"))]
KILLS = int(os.environ.get("NPO_ARENA_KILLS", "1"))


def rows(folder):
    if not Path(folder, "run.sqlite").exists():
        return set()
    with closing(sqlite3.connect(Path(folder, "run.sqlite"), timeout=60)) as connection:
        is_ready = connection.execute("PRAGMA user_version").fetchone()[0]
        return set(connection.execute("SELECT * FROM episodes")) if is_ready else set()


def record(folder):
    events = [event for event in arena.events(folder) if event["kind"] in ("teacher", "revision", "version", "group")]
    return list(arena.episodes(folder)), events


def up_to_rounding(found):
    """The measures of a GRPO update depend on the rounding of the batches that sampled its group."""
    episodes, events = found
    return episodes, [pytest.approx(event, abs=1e-2) if "ratio" in event else event for event in events]


def wait_for(count, folder, process):
    while len(rows(folder)) < count and process.poll() is None:
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("methods", "more"),
    [(METHODS, {}), (["npo", "grpo"], {"joint": True, "opponent": "self"})],
    ids=["all methods", "joint self-play"],
)
def test_a_run_that_is_killed_at_random_moments_ends_with_the_unbroken_record(methods, more, tiny_model):
    def teacher(_, body):
        return (404, {}) if body is None else completion(f"```Prompt {len(str(body))}```")

    moments = random.Random(len(methods))
    with answering(teacher) as (url, requests):
        options = {"agent": tiny_model, "teacher": f"openai:m@{url}", "budget": 48, "boards": 4, "think": 0}
        options["precision"] = "float32"  # In bfloat16, the other batches of a continued run can change a draw.
        train = partial(
            arena.train, ["TicTacToe", "Nim"], methods=methods, baselines=False, report=False, **options, **more
        )
        size = 12 if more else 24  # In self-play, a round also has a validation of this size.
        train = partial(train, npo={"minibatch": size})
        assert all(0 < row.spent <= 48 for row in train(out="whole").rows if row.name != "untrained")
        total, asked = len(rows("whole")), len(requests)
        command = [
            *COMMAND,
            "train",
            "TicTacToe",
            "Nim",
            "--no-baselines",
            f"--set=npo.minibatch={size}",
            *(f"--method={method}" for method in methods),
            *(f"--{key}={value}".removesuffix("=True") for key, value in (options | more).items()),
        ]
        for kill in range(KILLS):
            requests.clear()
            with subprocess.Popen([*command, "--out", out := f"broken{kill}"], stderr=subprocess.DEVNULL) as process:
                wait_for(moments.randrange(total - 20) or 1, out, process)
                time.sleep(moments.random() / 20)
                process.kill()
            kept = rows(out)
            train(out=out)
            assert (process.returncode, record(out)) == (-signal.SIGKILL, up_to_rounding(record("whole")))
            assert kept <= rows(out)
            assert asked <= len(requests) <= asked + 2  # The second probe, and a reply that was on its way.


def test_ctrl_c_says_how_to_go_on_and_a_report_works_during_the_run():
    command = [*COMMAND, "bench", "TicTacToe", "--agent", "random", "--boards", "1000000", "--out", "run"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        wait_for(1, "run", process)
        page, episode = arena.report("run").read_text(), next(arena.episodes("run"))
        process.send_signal(signal.SIGINT)
        assert (process.wait(), "the same command continues" in process.stderr.read()) == (130, True)
    assert ("Not finished" in page, episode["game"]) == (True, "TicTacToe")


def test_a_disk_that_fills_gives_one_clear_error_and_the_run_goes_on_later():
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    command = [*COMMAND, "bench", "TicTacToe", "--agent", "random", "--boards", "300", "--out", "run"]
    failed = subprocess.run(
        command, capture_output=True, text=True, preexec_fn=limit, env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    )
    assert (failed.returncode, failed.stderr.count("\n"), "disk" in failed.stderr) == (1, 1, True)
    assert 0 < len(list(arena.episodes("run"))) < 600
    for out in ("run", "whole"):
        arena.bench("TicTacToe", "random", boards=300, out=out)
    assert rows("run") == rows("whole")


def test_adding_games_agents_and_boards_plays_only_what_is_new():
    arena.bench(Dial(), Player(), boards=5, out="run")
    options = {"boards": 8, "report": False}
    grown = arena.bench(["Nim", Dial()], ["random", again := Player()], out="run", **options)
    assert sum("Name your score" in decision.observation for decision in again.seen) == 3
    assert grown.rows == arena.bench(["Nim", Dial()], ["random", Player()], **options).rows
    for games, boards, message in (([Dial()], 8, "also has Nim"), (["Nim", Dial()], 7, "boards was 8")):
        with pytest.raises(arena.StoreError, match=message):
            arena.bench(games, ["random", Player()], boards=boards, out="run")


def test_too_many_added_boards_can_be_taken_back():
    before, tired = (
        arena.bench(Dial(), Player(), boards=5, out="run"),
        Player(lambda _: 1 / 0 if len(tired.seen) > 99 else None),
    )
    with pytest.raises(arena.ModelError):
        arena.bench(Dial(), tired, boards=1000, out="run")
    assert arena.bench(Dial(), Player(), boards=5, out="run").rows == before.rows
    assert len(list(arena.episodes("run"))) > 5


def test_adding_methods_repeats_and_boards_trains_nothing_again():
    def train(teacher, **options):
        return arena.train(
            "Minesweeper:rows=4,cols=4,num_mines=2",
            agent=Player(),
            teacher=teacher,
            budget=48,
            out="run",
            report=False,
            **options,
        )

    train(Teacher(), methods="npo", boards=2)
    before, teacher = rows("run"), Teacher()
    results = train(teacher, methods=["opro", "npo"], boards=150, repeats=2)
    row = results.rows[2]
    assert (len(teacher.requests), row.boards + row.trained_on, before < rows("run")) == (3, 150, True)
    assert any("npo: it was trained on" in note for note in results.notes)
