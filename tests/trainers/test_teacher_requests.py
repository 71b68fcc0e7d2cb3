"""What the teacher is shown, and how its reply is read."""

import json
import random
import re
import sqlite3
import tomllib
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import npo_arena as arena
from npo_arena.core.records import TeacherReply
from npo_arena.servers.chat_api import strip_reasoning
from npo_arena.trainers.reading import Unusable, read_prompts
from support.endpoint import completion, serving
from support.scripted import Dial, Player, Teacher

ROOT = Path(__file__).parents[2]
NEW, EXAMPLE = "Take the centre.", "Answer like this:\n```\n[4]\n```\nBe brief."
STAGES = {"plan": "Old plan.", "final_answer": "Old answer."}


def read(text, old):
    try:
        return read_prompts(strip_reasoning(TeacherReply(text, "complete")), old)
    except Unusable as problem:
        return str(problem)


def train(method, teacher, game="TicTacToe", **options):
    options = {"agent": Player(), "opponent": "random", "budget": 48, "boards": 1, "report": False, **options}
    return arena.train(game, methods=method, teacher=teacher, progress=False, baselines=False, **options)


@pytest.mark.parametrize(
    ("text", "new"),
    [
        *((f"Here:\n```{label}\n{NEW}\n```", NEW) for label in ("", "Markdown", "plain text", " text", "txt title=a")),
        (f"```{NEW}\n```", NEW),
        (f"Use this: ``` {NEW} ```", NEW),
        (f"~~~\n{NEW}\n~~~", NEW),
        ("1. New:\n   ```\n   A\n     B\n   ```", "A\n  B"),
        (f"Before:\n```\nWin!\n```\nThat did badly. Use this:\n```\n{NEW}\n```", NEW),
        (f"```\nGuess.\n```\nbecomes\n```\n{NEW}\n```", NEW),
        (f"```\n{NEW}\n```\nThe player would then answer, for example:\n```\n[4]\n```", NEW),
        (f"**Draft**\n```\nWin!\n```\n**Final**\n```\n{NEW}\n```", NEW),
        (f"```python\nprint(1)\n```\n```text\n{NEW}\n```", NEW),
        (f"```\n{NEW}\n```\nAgain:\n```\n{NEW}\n```", NEW),
        (f"It stands between ``` lines (```).\n```\n{NEW}\n```\nI kept the ``` marks.", NEW),
        (f"It goes between ``` lines. Maybe: guess.</think>\n```\n{NEW}\n```", NEW),
        (f"```\nA draft</think>\n```\n{NEW}\n```", NEW),
        (f"It writes <think> first.\n```\nWin!\n```\n</think>\n```\n{NEW}\n```", NEW),
        ("```\nEnd with </think>, then move.\n```", "End with </think>, then move."),
        (f"```\n{EXAMPLE}\n```", EXAMPLE),
        (f"````\n{EXAMPLE}\n````\nGood luck.", EXAMPLE),
        ("```\nSay\n```json\n{}\n```\nonly.\n```", "Say\n```json\n{}\n```\nonly."),
        (f"The old one:\n```\nYour move:\n```\nThe new one:\n```\n{NEW}\n```", NEW),
        (f"```\n### player\n{NEW}\n```", NEW),
    ],
)
def test_the_new_prompt_is_found_however_it_is_dressed(text, new):
    assert read(text, {"player": "Guess."}) == {"player": new}
    assert read(text.replace("\n", "\r\n"), {"player": "Guess."}) == {"player": new}


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("Either:\n```\nA.\n```\nOr:\n```\nB.\n```", "ambiguous"),
        ("```A b.``` or ```C d.```", "ambiguous"),
        ("New:\n```\nAnswer so.\n```\n[4]\n```\nBe brief.\n```", "ambiguous"),
        ("```\nA.\n```\nOr better:\n```\nB", "no fenced prompt"),
    ],
)
def test_in_doubt_no_prompt_is_taken(text, problem):
    assert read(text, {"player": "Guess."}) == problem


@pytest.mark.parametrize(
    "text",
    [
        "```\n### plan\nList.\n\n### final_answer\nName.\n```",
        "### plan\n```\nList.\n```\n### final_answer\n```text\nName.\n```",
        "**Plan:**\nIt was vague.\n```\nList.\n```\n## Stage 2: `final_answer`\n```\nName.\n```",
        "```\n### plan\nList.\n```\nAnd:\n```\n### final_answer\nName.\n```",
        "```plan\nList.\n```\n```final_answer\nName.\n```",
        "````\n### plan\n```\nList.\n```\n### final_answer\n```\nName.\n```\n````",
        "```\n### plan\nOld plan.\n```\nbecomes\n```\n### plan\nList.\n### final_answer\nName.\n```",
        "### plan\nOld:\n```\nOld plan.\n```\nNew:\n```\nList.\n```\n### final_answer\n```\nName.\n```",
    ],
)
def test_each_stage_gets_its_own_prompt(text):
    assert read(text, STAGES) == {"plan": "List.", "final_answer": "Name."}


def test_a_pipelines_block_without_a_heading_is_not_guessed():
    assert read("```\nList.\n```", STAGES) == "without headings"


@given(
    st.lists(st.sampled_from(["```", "````", "\n", " ", "a", ":", "### plan", "</think>", "~~~", "old"]), max_size=20)
)
def test_any_reply_gives_text_from_it_or_a_reason(parts):
    for old in ({"": "Guess."}, STAGES):
        found = read("".join(parts), old)
        assert isinstance(found, str) or all(text.split()[0] in "".join(parts) for text in found.values())


class Narrow(Teacher):
    def __init__(self, characters):
        super().__init__()
        self._characters = characters

    def fits(self, request):
        return len(request) <= self._characters


@pytest.mark.parametrize(
    ("characters", "reasoning", "turns", "episodes"),
    [
        (10**6, "whole", "all", 24),
        (40_000, "short", "all", 24),
        (11_000, "none", "some", 24),
        (3_000, "none", "some", 0),
    ],
)
def test_reasoning_is_cut_first_then_turns_then_episodes_and_never_a_score(characters, reasoning, turns, episodes):
    thought = f"First {'so ' * 500}last"
    results = train("npo", teacher := Narrow(characters), agent=Player(reasoning=thought))
    (request,) = teacher.requests
    assert 0.8 * min(characters, 100_000) < len(request) <= characters
    assert reasoning == ("whole" if thought in request else "short" if re.search("First.*last", request) else "none")
    assert turns == ("some" if "turns left out" in request else "all")
    shown = re.findall(r"## Episode with score (\S+)", request)
    assert len(shown) == episodes if episodes else {"-1", "1"} <= set(shown) and len(shown) < 24
    others = request.partition("not shown\n")[2].partition("\n")[0].replace(",", "").split()
    played = [each["score"] for each in arena.episodes(results.folder) if each["split"] == "train"][:24]
    assert sorted(map(float, shown + others)) == sorted(played)


@pytest.mark.parametrize("game", ["Chess", "2048"])
def test_all_48_long_games_with_reasoning_reach_a_hosted_teacher(game):
    words = random.Random(0).choices(["the", "knight", "corner", "merge", "so,"], k=400)
    with serving(completion("```\nPlay well.\n```")) as (url, requests):
        train("npo", f"openai:m@{url}", game, agent=Player(reasoning=" ".join(words)), budget=72)
    assert requests[2][1]["messages"][0]["content"].count("## Episode with score") == 48


def test_every_methods_teacher_gets_the_same_facts(tiny_model):
    briefings = set()
    for method in ("npo", "gepa", "opro"):
        sizes = {"gepa": {"minibatch": 1, "validation": 1}, "npo": {"minibatch": 2}, "opro": {"minibatch": 2}}
        train(method, teacher := Teacher(), "Nim", agent=tiny_model, think=3, budget=4, **sizes)
        briefings.add("\n".join(re.findall(r"^- .*", teacher.requests[0], re.MULTILINE)))
    (briefing,) = briefings
    for fact in (Path(tiny_model).name, "at most 3 tokens", "sampled", "among the legal", "at random", "from -1 to 1"):
        assert fact in briefing
    assert "/" not in briefing


@pytest.mark.parametrize(("game", "fact"), [("Nim", "frozen copy of the player"), (Dial(), "no opponent")])
def test_the_teacher_is_told_who_the_opponent_is(game, fact):
    train("npo", teacher := Teacher(), game, opponent=None)
    assert fact in teacher.requests[0]


@pytest.mark.parametrize("method", ["npo", "gepa"])
def test_a_run_goes_on_from_requests_that_were_worded_and_read_otherwise(method):
    first = train(method, Teacher(), out="run")
    with closing(sqlite3.connect("run/run.sqlite")) as connection, connection:
        connection.execute("DELETE FROM events WHERE kind = 'trained'")
        reply = json.dumps(asdict(TeacherReply("```\nA\n```\n```\nB\n```", "complete")))
        changed = "json_set(data, '$.request', 'Other words', '$.reply', json(?))"
        connection.execute(f"UPDATE events SET data = {changed} WHERE kind = 'teacher'", (reply,))
    assert train(method, teacher := Teacher(), out="run").rows == first.rows
    assert teacher.requests == []


def test_the_papers_teachers_have_their_real_contexts(monkeypatch):
    files = [tomllib.loads((ROOT / f"agents/{name}.toml").read_text()) for name in ("gpt-5.5", "deepseek-v4-flash")]
    assert [each["teacher_context"] for each in files] == [1_050_000, 1_000_000]
    with serving(completion("```\nPlay well.\n```")) as (url, _):
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        for teacher, context in ((None, 1_050_000), (f"openai:m@{url}", None)):
            results = train("npo", teacher, preset="paper", agent="random")
            settings, *events = arena.events(results.folder)
            assert settings["teacher"]["teacher_context"] == context
            line = next(event["line"] for event in events if event["kind"] == "command")
            assert ("--set teacher.teacher_context=1050000" in line) == bool(context)
