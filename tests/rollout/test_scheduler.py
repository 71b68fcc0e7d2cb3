import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import pytest
import torch

import npo_arena as arena
from npo_arena.cli import main
from npo_arena.rollout.scheduler import Scheduler
from support.endpoint import answering, completion
from support.scripted import Dial, Player, Teacher

GAMES = ["TicTacToe", "Nim", "ConnectFour"]
SMALL = {"budget": 12, "boards": 3, "npo": {"minibatch": 4}, "gepa": {"minibatch": 1, "validation": 2}, "report": False}


class Echo(Teacher):
    """Its reply depends on the request alone, so not on the order of the jobs."""

    def reply(self, request, seed):
        return Teacher(lambda _: f"Prompt {len(request)}").reply(request, seed)


def by_prompt(decision):
    return decision.legal_actions[(decision.seed + len(decision.prompt)) % len(decision.legal_actions)]


def record(folder):
    events = [event for event in arena.events(folder) if event["kind"] not in ("time", "command")]
    return list(arena.episodes(folder, turns=True, seats=True)), events


def first_legal(body):
    if "response_format" not in body:
        return completion("```Play well.```")
    legal = body["response_format"]["json_schema"]["schema"]["properties"]["action"]["enum"]
    return completion(f'{{"action": "{legal[body["seed"] % len(legal)]}"}}')


def test_jobs_side_by_side_give_the_record_of_jobs_one_by_one(monkeypatch):
    def train(out):
        batches, player = [], Player(by_prompt)
        act, player.act = player.act, lambda decisions: batches.append(decisions) or act(decisions)
        arena.train(
            GAMES, methods=["npo", "gepa"], agent=player, teacher=Echo(), curve=[4], repeats=2, out=out, **SMALL
        )
        return batches

    together, again = train("together"), train("again")
    monkeypatch.setattr(Scheduler, "most_running", 1)
    apart = train("apart")
    assert record("together") == record("apart")
    assert together == again
    assert 4 * len(together) < len(apart)


class Together(Echo):
    def __init__(self, failing="nothing in a request"):
        super().__init__()
        self.sizes, self.failing = [], failing

    def reply_all(self, requests):
        self.sizes.append(len(requests))
        if any(self.failing in request for request, _ in requests):
            raise arena.ModelError("planted")
        return [self.reply(*request) for request in requests]


def test_a_local_teacher_answers_all_jobs_together_and_one_failure_stops_no_other():
    options = {"methods": "npo", "agent": Player(by_prompt), **SMALL}
    with pytest.raises(arena.ArenaError, match=r"(?s)Nim, npo.*planted"):
        arena.train(GAMES, teacher=Together(failing="Pile"), out="failed", **options)
    assert [row.game for row in arena.results("failed").rows if row.name == "npo"] == ["TicTacToe", "ConnectFour"]
    arena.train(GAMES, teacher=(teacher := Together()), out="together", **options)
    arena.train(GAMES, teacher=Echo(), out="apart", **options)
    assert teacher.sizes == [3, 3]
    assert record("together") == record("apart")


def test_a_local_model_gives_the_same_record_twice_in_bfloat16(tiny_model):
    options = {"agent": tiny_model, "teacher": Echo(), "think": 2, "precision": "bfloat16", "grpo": {"group": 4}}
    for out in ("first", "second"):
        arena.train(GAMES[:2], out=out, **options, **SMALL)
    assert record("first") == record("second")


def test_student_opponent_and_teacher_on_one_server_share_its_limit_and_fill_it():
    lock, counts = threading.Lock(), [0]

    def answer(_, body):
        if body is None:
            return 404, {}
        with lock:
            counts.append(counts[-1] + 1)
        time.sleep(0.02)
        with lock:
            counts.append(counts[-1] - 1)
        return first_legal(body)

    with answering(answer) as (url, _):
        for name, limit in (("student", 6), ("opponent", 64)):
            Path(f"{name}.toml").write_text(f'model = "openai:{name}@{url}"\nconcurrency = {limit}')
        players = {"agent": "student.toml", "opponent": "opponent.toml", "teacher": f"openai:teacher@{url}"}
        arena.train(GAMES[:2], methods=["npo", "gepa"], **players, **SMALL)
    assert max(counts) == 6


def test_a_slow_teacher_holds_up_only_its_own_job():
    class Slow(Echo):
        concurrency = 4

        def reply(self, request, seed):
            deadline = time.monotonic() + 20
            while "Name your score" in request and not any(row.name == "npo" for row in arena.results("run").rows):
                assert time.monotonic() < deadline, "Nim's training waited for this reply"
                time.sleep(0.02)
            return super().reply(request, seed)

    results = arena.train([Dial(), "Nim"], methods="npo", agent=Player(), teacher=Slow(), out="run", **SMALL)
    assert [row.name for row in results.rows] == ["untrained", "npo"] * 2


def test_a_failing_job_stops_no_other_is_named_and_is_finished_by_the_same_command(capsys):
    Path("picky.py").write_text(
        "import os, re\n"
        "def agent(text):\n"
        "    if 'Pile' in text and os.path.exists('failing'):\n"
        "        raise ValueError('planted')\n"
        "    return '[0 1]'\n"
    )
    command = ["bench", *GAMES, "--agent=picky.py", "--agent=random", "--boards=3", "--no-baselines"]
    Path("failing").touch()
    assert main([*command, "--out=run"]) == 1
    error = capsys.readouterr().err.splitlines()[-1]
    assert "1 of 6 jobs did not finish" in error
    assert "Nim, picky: picky failed" in error
    assert len(arena.results("run").rows) == 5
    Path("failing").unlink()
    assert main([*command, "--out=run"]) == main([*command, "--out=whole"]) == 0
    assert record("run")[0] == record("whole")[0]


def test_once_a_server_refuses_the_key_no_job_asks_it_again():
    def answer(_, body):
        return (404, {}) if body is None else first_legal(body) if len(requests) < 10 else (401, {})

    with answering(answer) as (url, requests):
        Path("m.toml").write_text(f'model = "openai:m@{url}"\nconcurrency = 2')
        with pytest.raises(arena.ModelError, match=r"3 of 3 jobs.*TicTacToe, m; Nim, m; ConnectFour, m: .*key"):
            arena.bench(GAMES, "m.toml", boards=20)
    assert len(requests) <= 11


def test_a_kill_in_the_middle_of_long_games_repeats_no_more_than_was_in_flight():
    def answer(_, body):
        if body is None:
            return 404, {}
        if process and len(requests) == 300:
            os.kill(process.pid, signal.SIGKILL)
        return None if process and len(requests) >= 300 else first_legal(body)

    def count_moves_asked():
        return Counter(str(body) for _, body in requests if "Choose." not in str(body) and "response_format" in body)

    process = None
    with answering(answer) as (url, requests):
        Path("m.toml").write_text(f'model = "openai:m@{url}"\nconcurrency = 8')
        command = ["bench", "Othello", "--agent=m.toml", "--boards=8", "--think=0", "--no-baselines"]
        assert main([*command, "--out=whole"]) == 0
        needed = count_moves_asked()
        requests.clear()
        program = Path(sys.executable).with_name("npo-arena")
        with subprocess.Popen([program, *command, "--out=run"]) as process:
            assert process.wait() == -signal.SIGKILL
        process = None
        assert len(list(arena.episodes("run"))) < 8
        assert main([*command, "--out=run"]) == 0
    assert not needed - count_moves_asked()
    assert (count_moves_asked() - needed).total() <= 8
    assert record("run")[0] == record("whole")[0]


@pytest.mark.parametrize("stop", [KeyboardInterrupt, ValueError])
def test_a_slow_function_is_never_asked_again_for_what_it_has_answered(stop):
    answered = []

    def paid(text):
        if len(answered) == stop_at:
            raise stop
        time.sleep(0.025)
        answered.append(text)
        return "[0]"

    paid.identity, stop_at = {"agent": "paid"}, 5
    with pytest.raises((KeyboardInterrupt, arena.ModelError)):
        arena.bench(Dial(), paid, boards=9)
    stop_at = None
    arena.bench(Dial(), paid, boards=9)
    assert len(answered) == len(set(answered)) == 9


def test_each_seat_has_its_agent_and_its_score():
    folder = arena.bench(["TicTacToe", Dial()], Player(), opponent="random", boards=5).folder
    for episode in arena.episodes(folder, seats=True):
        agents, scores = ["scripted"], [episode["score"]]
        if episode["game"] == "TicTacToe":
            agents.insert(1 - episode["seat"], "random")
            scores.insert(1 - episode["seat"], -episode["score"])
        assert (episode["agents"], episode["scores"]) == (agents, scores)


def test_eight_files_lie_between_the_command_and_the_forward_pass_as_the_manual_shows(tiny_model):
    stacks, package = set(), Path(arena.__file__).parent

    def look(module, *_):
        frame, files = isinstance(module, torch.nn.Embedding) and sys._getframe(), []
        while frame:
            files += [path for path in [Path(frame.f_code.co_filename)] if path.is_relative_to(package)]
            frame = frame.f_back
        stacks.add(tuple(dict.fromkeys(path.relative_to(package).as_posix() for path in reversed(files))))

    with torch.nn.modules.module.register_module_forward_hook(look):
        main(
            [
                "train",
                "Nim",
                "--method=npo",
                f"--agent={tiny_model}",
                "--think=2",
                "--boards=1",
                "--budget=2",
                "--set=npo.minibatch=1",
                "--teacher-tokens=16",
            ]
        )
    played = [stack for stack in stacks if "rollout/scheduler.py" in stack and "cli/commands.py" in stack]
    page = (package.parent / "docs" / "development.md").read_text()
    assert played
    assert all(len(stack) <= 8 and all(file in page for file in stack) for stack in played), played
