"""A user's file is run afresh at each load, with its own copy of the modules beside it."""

import gc
import os
import pickle
import subprocess
import sys
import weakref
from pathlib import Path

import pytest

import npo_arena as arena
from npo_arena.core.plugins import run_file
from support.scripted import Dial, Player

SHORT_NIM = (Path(__file__).parents[2] / "envs" / "short_nim.py").read_text()
READERS = {
    "data": "from pathlib import Path\nMOVE = Path(__file__).with_name('move').read_text()\nagent = lambda _: MOVE",
    "module": "import helper\nagent = lambda _: helper.MOVE",
    "late": "def agent(_):\n    from helper import MOVE\n    return MOVE",
    "package": "def agent(_):\n    import tools.inner\n    return tools.inner.MOVE",
    "folder": "import loose.inner as inner\nagent = lambda _: inner.MOVE",
}


def write(folder, files):
    """All at one time, as if each edit fell within the same second."""
    for name, text in files.items():
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        os.utime(path, (0, 0))
        os.utime(path.parent, (0, 0))


def write_agent(folder, text, move):
    inner = {
        "tools/__init__.py": "",
        "tools/inner.py": "from .deep import MOVE",
        "tools/deep.py": "from helper import *",
    }
    own = {"agent.py": text, "move": move, "helper.py": f"MOVE = {move!r}", "loose/inner.py": "from helper import MOVE"}
    write(folder, inner | own)


@pytest.mark.parametrize("text", READERS.values(), ids=READERS)
def test_files_of_one_text_each_read_what_is_beside_them_now(text, monkeypatch):
    def score():
        return [row.mean for row in arena.bench(Dial(), ["a/agent.py", "b.1/agent.py"], boards=2, report=False).rows]

    write_agent("a", text, "[10]")
    write_agent("b.1", text, "[20]")
    monkeypatch.syspath_prepend("a")
    assert score() == [0.1, 0.2]
    write_agent("a", text, "[30]")
    assert score() == [0.3, 0.2]
    assert "helper" not in sys.modules


def test_a_library_goes_before_a_file_of_its_name():
    write(".", dict.fromkeys(["random.py", "chess.py", "npo_arena/__init__.py"], "1 / 0"))
    write(".", {"mine.py": "import chess, npo_arena, random"})
    module, _ = run_file(Path("mine.py"))
    assert (module.chess.WHITE, module.npo_arena, module.random) == (True, arena, sys.modules["random"])


def test_a_game_named_twice_is_one_game_and_its_kept_starts_follow_its_helper():
    text = SHORT_NIM.replace("players = 2", "players = 2\n    slow_start = True").replace('"Take', 'helper.RULE + "')
    for rule in ("First", "Other"):
        for folder in "ab":
            write(folder, {"game.py": text + "\nimport helper", "helper.py": f"RULE = {rule!r}"})
        assert arena.make("a/game.py").new(0).observe(0).startswith(rule)
    assert arena.make("a/game.py") == arena.make(Path("a/game.py").resolve()) != arena.make("b/game.py")
    assert arena.make("a/game.py") != arena.make("a/game.py:piles=[2]")
    assert len(arena.bench(["a/game.py", "a/game.py"], "random", boards=1, report=False).rows) == 1


def test_a_trainers_changed_helper_gives_a_new_training():
    trainer = """import npo_arena as arena
class Fixed(arena.Trainer):
    name, needs_teacher = "fixed", False
    def train(self, run, start):
        from tools.inner import MOVE
        return arena.Policy({"player": MOVE})
"""
    found = []
    for move in ("[10]", "[10]", "[20]"):
        write_agent("a", trainer, move)
        student = Player(lambda decision: decision.prompt)
        found.append(arena.train(Dial(), methods="a/agent.py", agent=student, prompt="[0]", boards=2, report=False))
    assert [each.rows[1].mean for each in found] == [0.1, 0.1, 0.2]
    assert found[0].folder == found[1].folder


def test_an_earlier_load_works_while_it_is_in_use_and_is_then_freed():
    write(".", {"mine.py": "import helper\ndef find():\n    import helper\n    return helper", "helper.py": ""})
    first = run_file(Path("mine.py"))[0]
    find, helper = first.find, weakref.ref(first.helper)
    del first
    assert run_file(Path("mine.py"))[0].find() is not helper()
    gc.collect()
    assert pickle.loads(pickle.dumps(find))() is helper()
    del find
    run_file(Path("mine.py"))
    gc.collect()
    assert helper() is None


def test_another_process_refuses_a_game_whose_file_has_changed():
    write(".", {"game.py": SHORT_NIM})
    sent = pickle.dumps(arena.make("game.py"))
    write(".", {"game.py": SHORT_NIM.replace("3", "4")})
    command = [sys.executable, "-c", "import pickle, sys; pickle.load(sys.stdin.buffer)"]
    assert b"game.py has changed" in subprocess.run(command, input=sent, capture_output=True, check=False).stderr


def test_a_file_and_its_helper_can_be_sent_by_value_as_ray_does():
    write_agent("a", READERS["module"], "[10]")
    script = """
import cloudpickle, pathlib, shutil, sys
from npo_arena.core import plugins, user_modules
agent = plugins.run_file(pathlib.Path("a/agent.py"))[0].agent
for name in [name for name in sys.modules if name.startswith(user_modules.PREFIX)]:
    cloudpickle.register_pickle_by_value(sys.modules[name])
sys.stdout.buffer.write(cloudpickle.dumps(agent))
shutil.rmtree("a")
"""
    assert pickle.loads(subprocess.check_output([sys.executable, "-c", script]))("") == "[10]"
