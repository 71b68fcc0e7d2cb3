import os
import subprocess
import sys
from pathlib import Path

import pytest

import npo_arena as arena
from npo_arena.cli import main
from support.scripted import Dial, Player, Teacher

ROOT = Path(__file__).parents[2]


def test_each_teacher_gets_a_run_of_each_method_that_needs_one():
    student = Player(lambda decision: {"Weak": "[10]", "Strong": "[60]"}.get(decision.prompt, "[0]"))
    teachers = [Teacher(lambda _: "Weak"), Teacher(lambda _: "Strong")]
    results = arena.train(
        Dial(), methods=["npo", "gepa"], agent=student, teacher=teachers, budget=48, boards=3, report=False
    )
    assert {row.name: row.mean for row in results.rows} == pytest.approx(
        {"untrained": 0, "npo-1": 0.1, "npo-2": 0.6, "gepa-1": 0.1, "gepa-2": 0.6}
    )


SWEEP = """
import os, signal, sys, uuid
from pathlib import Path
import npo_arena as arena
from npo_arena.agents.random import RandomAgent
from npo_arena.core.records import TeacherReply

HERE = Path.cwd()

class Student(RandomAgent):
    def act(self, decisions):
        if "RAY_JOB_ID" in os.environ:
            import ray
            (HERE / f"node-{ray.get_runtime_context().get_node_id()}").touch()
            if decisions[0].prompt == "Better." and not (HERE / "killed").exists():
                (HERE / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            if decisions[0].prompt == "Better." and "Tic" in decisions[0].observation and (HERE / "failing").exists():
                raise ValueError("planted")
        return super().act(decisions)

class Teacher:
    identity = {"teacher": "fixed"}
    def fits(self, request):
        return True
    def reply(self, request, seed):
        (HERE / f"asked-{'ray' if 'RAY_JOB_ID' in os.environ else 'serial'}-{uuid.uuid4()}").touch()
        return TeacherReply("```Better.```", "complete")

def train(out, **more):
    games = [sys.argv[1], "TicTacToe"]
    options = {"budget": 8, "boards": 4, "npo": {"minibatch": 4}, "repeats": 2, "baselines": False, "report": False}
    players = {"agent": Student(), "teacher": Teacher(), "opponent": "random"}
    return arena.train(games, methods="npo", out=out, **players, **options, **more)

train("serial")
"""
ON_TWO_NODES = """
from ray.cluster_utils import Cluster
node = {"num_cpus": 1, "object_store_memory": 80 << 20}
cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
try:
    cluster.add_node(**node)
    (HERE / "failing").touch()
    try:
        train("ray", ray=cluster.address)
    except arena.ModelError as error:
        print(error)
    print(*(row.name for row in arena.results("ray").rows))
    (HERE / "failing").unlink()
    train("ray", ray=cluster.address)
finally:
    cluster.shutdown()
"""


def test_on_two_nodes_a_killed_worker_and_a_failing_job_change_no_episode(tmp_path):
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")  # Without it Ray asks the clouds' metadata addresses.
    offline = {"HOME": str(tmp_path), "RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    program = SWEEP + ON_TWO_NODES
    environment = os.environ | offline | {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}
    command = [sys.executable, "-c", program, ROOT / "envs" / "short_nim.py"]
    output = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=400)
    assert output.returncode == 0, output.stderr
    failure, finished = output.stdout.splitlines()[-2:]
    assert "4 of 10 jobs did not finish" in failure
    assert "planted" in failure
    assert finished == "untrained npo untrained"
    assert list(arena.episodes("ray", turns=True)) == list(arena.episodes("serial", turns=True))
    assert Path("killed").exists()
    assert len(list(tmp_path.glob("node-*"))) == 2
    assert len(list(tmp_path.glob("asked-ray-*"))) == len(list(tmp_path.glob("asked-serial-*"))) == 4
    assert Path("ray/TicTacToe/npo#2/policy.json").read_text() == Path("serial/TicTacToe/npo#2/policy.json").read_text()


def test_a_local_ray_trains_an_adapter_from_agent_files_as_a_run_in_turn_does(tiny_model):
    Path("student.toml").write_text(f'model = "{tiny_model}"\nthink = 0\nprecision = "float32"')
    options = {"method": "grpo", "agent": "student.toml", "opponent": ROOT / "agents" / "centre.py", "budget": 16}
    command = ["train", "Nim", "--boards=2", "--no-baselines", *(f"--{key}={value}" for key, value in options.items())]
    on_ray = [Path(sys.executable).with_name("npo-arena"), *command, "--ray=local", "--out=ray"]
    assert subprocess.run(on_ray, timeout=300).returncode == main([*command, "--out=serial"]) == 0
    assert list(arena.episodes("ray")) == list(arena.episodes("serial"))
    assert arena.load_agent("ray/Nim/grpo").adapter is not None


def test_two_teachers_of_one_name_are_refused():
    with pytest.raises(arena.UsageError, match="same name"):
        arena.estimate("Nim", teacher=["hf:a/x", "openai:x"])
