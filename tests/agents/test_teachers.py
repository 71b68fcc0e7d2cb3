from pathlib import Path

import pytest

import npo_arena as arena
from npo_arena.agents.registry import load_teacher
from npo_arena.agents.teacher_limits import TeacherLimits
from npo_arena.engine.engine import Engine
from support import tiny
from support.endpoint import completion, serving
from support.scripted import TokenModel

KEY = "test-key-0123456789"
PROMPT = "```\nPlay the centre.\n```"


@pytest.fixture(autouse=True)
def _no_real_service(monkeypatch):
    for variable in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(variable, raising=False)


def ask(url):
    return load_teacher(f"openai:m@{url}", TeacherLimits()).reply("Hello", 0)


def train(teacher, game="TicTacToe", **options):
    results = arena.train(game, methods="npo", agent="random", teacher=teacher, boards=2, baselines=False, **options)
    return list(arena.events(results.folder))


@pytest.mark.parametrize(
    ("sent", "text", "finish"),
    [
        (completion(PROMPT), PROMPT, "complete"),
        (completion(None), "", "complete"),
        (completion(PROMPT, "length"), PROMPT, "cut off"),
        (completion(None, refusal="No."), "", "refused"),
        (completion("", "content_filter"), "", "refused"),
        (completion(f"<think>```draft```</think>{PROMPT}"), PROMPT, "complete"),
        (completion(f"```draft```</think>{PROMPT}"), PROMPT, "complete"),
        (completion(f"<think>{PROMPT}"), "", "cut off"),
        (completion("```Reason in <think></think>.```"), "```Reason in <think></think>.```", "complete"),
    ],
)
def test_an_endpoints_reply_is_read_without_its_reasoning(sent, text, finish):
    with serving(sent) as (url, _):
        reply = ask(url)
    assert (reply.text, reply.finish, reply.prompt_tokens, reply.reply_tokens) == (text, finish, 11, 7)


def test_a_busy_server_is_tried_again():
    with serving((429, {}), (503, {}), completion(PROMPT)) as (url, requests):
        assert (ask(url).text, len(requests)) == (PROMPT, 4)


@pytest.mark.parametrize("sent", [(500, {}), (404, {}), (200, "<html>Sign in</html>"), (200, {"choices": []})])
def test_a_server_that_gives_no_completion_is_an_error(sent):
    with serving(sent) as (url, _), pytest.raises(arena.ModelError, match="The teacher m at"):
        ask(url)


def test_a_key_reaches_its_own_host_and_no_file_or_message(monkeypatch):
    monkeypatch.setenv("NPO_ARENA_KEY_127_0_0_1", KEY)
    with serving(*[completion(f"```Use {KEY}```")] * 2, (400, {"error": {"message": f"Bad {KEY}"}})) as (url, requests):
        with pytest.raises(arena.ModelError, match=r"Bad \[key\]"):
            train(f"openai:m@{url}", budget=72)
        assert requests[0][0]["Authorization"] == f"Bearer {KEY}"
    stored = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert b"Use [key]" in stored
    assert KEY.encode() not in stored


def test_openais_key_is_not_sent_to_another_host(monkeypatch):
    for variable in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(variable, KEY)
    with serving(completion(PROMPT)) as (url, requests):
        ask(url)
    assert KEY not in str(requests[0][0])


@pytest.mark.parametrize("url", [f"http://me:{KEY}@127.0.0.1/v1", f"http://127.0.0.1/v1?key={KEY}", KEY])
def test_a_key_in_the_url_is_refused_without_being_repeated(url):
    with pytest.raises(arena.UsageError) as error:
        load_teacher(f"openai:m@{url}", TeacherLimits())
    assert KEY not in str(error.value)


def test_the_url_of_a_teacher_that_is_never_asked_is_not_stored(tiny_model):
    teacher = f"openai:m@http://127.0.0.1/v1?key={KEY}"
    arena.train("Nim", methods="grpo", agent=tiny_model, teacher=teacher, budget=8, boards=1, think=0)
    assert not any(KEY.encode() in path.read_bytes() for path in Path().rglob("*") if path.is_file())


def test_48_long_games_are_cut_to_a_context_of_8000_tokens(real_model):
    with serving(completion(PROMPT)) as (url, requests):
        events = train(f"openai:m@{url}", "2048", budget=72, teacher_context=8000)
    count = arena.load_agent(f"hf:{real_model}").model.chat.spell
    assert all(3000 < len(count(body["messages"][0]["content"])) <= 6000 for _, body in requests[1:])
    cut = [event["cut"] for event in events if event["kind"] == "revision"][1]
    assert (cut["episodes"], cut["most_turns_shown"]) == (48, 2)
    assert 20 < cut["episodes_shown"] < 48
    assert "turns left out" in requests[2][1]["messages"][0]["content"]


@pytest.mark.parametrize("thinks", [False, True])
def test_a_local_teacher_is_seeded_and_stays_within_its_limits(thinks, tmp_path):
    name = tiny.save(tmp_path / "model", words=tiny.tokenizer(template=tiny.SWITCHES_THINK if thinks else tiny.CHAT))
    limits = {"teacher_context": 1200, "teacher_tokens": 16}
    first, again, other = (
        next(
            event["reply"]
            for event in train(name, budget=48, out=out, seed=seed, **limits)
            if event["kind"] == "teacher"
        )
        for out, seed in (("a", 0), ("b", 0), ("c", 1))
    )
    assert first == again != other
    assert (first["finish"], first["reply_tokens"]) == ("cut off", 8 if thinks else 16)  # No room for an answer.
    assert 800 < first["prompt_tokens"] <= 1200 - 16


@pytest.mark.parametrize("fitting", [2, 5])
def test_replies_written_together_equal_those_written_alone(fitting, tmp_path, monkeypatch):
    name = tiny.save(tmp_path / "model", words=tiny.tokenizer(template=tiny.SWITCHES_THINK))
    teacher = load_teacher(name, TeacherLimits(teacher_tokens=80, teacher_think=6))
    requests = [("Revise it. " * count, count) for count in range(1, 6)]
    alone = [teacher.reply(*request) for request in requests]
    assert len({reply.text for reply in alone}) == 5
    sizes, generate = [], Engine.generate
    monkeypatch.setattr(Engine, "count_fitting", lambda *_: fitting)
    monkeypatch.setattr(Engine, "generate", lambda *given: sizes.append(len(given[1])) or generate(*given))
    assert teacher.reply_all(requests) == alone
    assert max(sizes) == fitting


@pytest.mark.parametrize(("think", "limits"), [(None, [60]), (5, [5]), (0, [])])
def test_teacher_think_limits_the_reasoning_or_switches_it_off(think, limits, tmp_path, monkeypatch):
    words = tiny.tokenizer(template=tiny.SWITCHES_THINK)
    name = tiny.save(tmp_path / "model", words=words)
    asked, generate = [], Engine.generate
    teacher = load_teacher(name, TeacherLimits(teacher_tokens=120, teacher_think=think))
    monkeypatch.setattr(Engine, "generate", lambda *given: asked.extend(given[1]) or generate(*given))
    teacher.reply("Revise it.", 0)
    *reasoning, answer = asked
    assert [each.limit for each in reasoning] == limits
    assert "</think>" in words.decode(answer.prefix)
    assert ("think" in teacher.identity) == (think is not None)
    with pytest.raises(arena.UsageError, match="teacher_think=120 leaves no room"):
        load_teacher(name, TeacherLimits(teacher_tokens=120, teacher_think=120))


def test_an_opening_without_a_fence_is_refused(tiny_model):
    with pytest.raises(arena.UsageError, match="fence"):
        load_teacher(tiny_model, TeacherLimits(teacher_opening="Well,"))


@pytest.mark.parametrize(
    ("written", "new"), [(" well.\n```\nBye", "Play well."), (" well.<|end|>", "Play well."), ("<|end|>", None)]
)
def test_a_local_teachers_prompt_ends_at_the_fence_or_with_its_turn(written, new, tiny_model, monkeypatch):
    model = TokenModel(reasoning=tiny.tokenizer().encode(written))
    monkeypatch.setattr(Engine, "generate", staticmethod(model.generate))
    events = train(tiny_model, budget=48, teacher_opening="```\nPlay")
    assert [event["new"] for event in events if event["kind"] == "revision"] == [new]
