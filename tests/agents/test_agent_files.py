from pathlib import Path

import pytest

import npo_arena as arena
from npo_arena.agents.spec import ModelSpec
from support.scripted import Dial

AGENTS = Path(__file__).parents[2] / "agents"


@pytest.mark.parametrize("path", sorted(AGENTS.glob("*.toml")), ids=lambda path: path.name)
def test_the_shipped_files_name_a_model(path):
    assert ModelSpec.find(str(path)).parts[0] in ("hf", "vllm", "llama", "openai")


def test_the_python_example_plays_and_a_change_to_it_is_not_continued():
    Path("mine.py").write_text((AGENTS / "centre.py").read_text())
    assert (
        arena.bench("ConnectFour", ["random", "mine.py"], boards=30, opponent="random", out="run").rows[1].verdict
        == "better"
    )
    Path("mine.py").write_text((AGENTS / "centre.py").read_text() + "\nCHANGED = True\n")
    with pytest.raises(arena.StoreError, match="source"):
        arena.bench("ConnectFour", ["random", "mine.py"], boards=30, opponent="random", out="run")


def test_a_files_settings_are_its_own_unless_the_command_gives_them(tiny_model):
    Path("deep.toml").write_text(f'model = "{tiny_model}"\r\n\r\nthink = 2\r\nprompt = "Mine."', "utf-8-sig")
    for given, expected in (({}, 2), ({"think": 0}, 0)):
        agent = arena.load_agent("deep.toml", **given)
        assert (agent.name, agent.decoding.think, agent.prompt) == ("deep", expected, "Mine.")


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("a.toml", 'model = "hf:x"\nthinks = 1', "a.toml option 'thinks'. Did you mean 'think'"),
        ("a.toml", 'model = "other.py"', "must begin with"),
        ("a.toml", "think = 1", "'model' is required"),
        ("a.toml", 'model = "vllm:x"', "address"),
        ("a.py", "x = 1", "must define `agent`"),
    ],
)
def test_a_wrong_file_is_named(file, text, message):
    Path(file).write_text(text)
    with pytest.raises(arena.UsageError, match=message):
        arena.load_agent(file)


def test_a_python_files_prompt_is_used_and_is_in_its_identity_only_when_set():
    plain = "identity = {'version': 1}\ndef agent(text):\n    return '[70]' if text[:5] == 'Mine.' else '[10]'\n"
    for name, line in {"none": "", "top": "prompt = 'Mine.'", "own": "prompt = 'No'; agent.prompt = 'Mine.'"}.items():
        Path(f"{name}.py").write_text(plain + line)
    results = arena.bench(Dial(), ["none.py", "top.py", "own.py"], prompt="The study's.", boards=2, report=False)
    assert [row.mean for row in results.rows] == [0.1, 0.7, 0.7]
    assert [each["prompts"]["player"] for each in arena.episodes(results, turns=True)][::2] == [
        "The study's.",
        "Mine.",
        "Mine.",
    ]
    assert arena.load_agent("none.py").identity.keys() == {"version", "source"}
    assert arena.load_agent("top.py").identity["prompt"] == "Mine."


def test_a_python_file_without_an_identity_never_has_the_same_one_twice():
    Path("mine.py").write_text("class Mine:\n    def act(self, decisions): ...\nagent = Mine()")
    first, second = (arena.load_agent("mine.py").identity for _ in range(2))
    assert (first.keys(), first["source"]) == ({"source", "once"}, second["source"])
    assert first != second
