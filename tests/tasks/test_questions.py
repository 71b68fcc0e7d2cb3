import json
import re
from pathlib import Path

import datasets
import pytest
from hypothesis import given
from hypothesis import strategies as st

import npo_arena as arena
from npo_arena.analysis.leakage import Answers
from npo_arena.cli import main
from npo_arena.tasks.questions import answers, splits
from npo_arena.tasks.questions.options import DataOptions
from npo_arena.tasks.questions.pipeline import Item
from support.scripted import Player, Teacher

STAGES = ["summarize1", "create_query_hop2", "summarize2", "final_answer"]
TOWNS = [
    {
        "_id": str(n),
        "question": f"Which river runs through the birthplace of poet{n}?",
        "answer": f"The River{n}",
        "context": [
            [f"Poet{n}", [f"Poet{n} was born in town{n}.", " Little else is known."]],
            [f"Town{n}", [f"Town{n} lies on river{n}."]],
        ],
        "supporting_facts": [[f"Poet{n}", 0], [f"Town{n}", 0]],
    }
    for n in range(20)
]
SHEET = 'question,answer\n"What is 1,000 + 1?",1001\nCafé; or tea?,Café\n' + "".join(
    f"Double {n}?,{2 * n}\n" for n in range(8)
)


def write(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def follow_the_hops(decision):
    """It answers from what the search gave it, and from nothing else."""
    number = re.search(r"poet(\d+)", decision.observation)[1]
    sought = f"river{number}\\b" if decision.stage in STAGES[2:] else f"town{number}\\b"
    return (re.search(sought, decision.observation) or ["nothing"])[0]


def record(task, **data):
    results = arena.bench(task, Player(lambda decision: "6"), data={"train": 0, "validation": 0} | data, report=False)
    return results.rows[0].mean, list(arena.episodes(results.folder, turns=True))


@pytest.mark.parametrize(
    ("reply", "answer", "exact", "f1"),
    [
        ("The  Eiffel Tower!", "eiffel tower", 1, 1),
        ("tower in Paris", "Eiffel Tower", 0, 2 * (1 / 3) * (1 / 2) / (1 / 3 + 1 / 2)),
        ("yes it is", "yes", 0, 0),
        ("no", "no man", 0, 0),
        ("U.S.", "US", 1, 1),
        ("theatre", "atre", 0, 0),
        ("b b c", "b c c", 0, 2 / 3),
    ],
)
def test_hotpotqas_scores_on_worked_cases(reply, answer, exact, f1):
    assert (answers.exact_match(reply, answer), answers.f1(reply, answer)) == pytest.approx((exact, f1))


def test_the_second_hop_finds_what_the_first_cannot():
    task, one_hop = (
        f"hotpotqa:{write('rows.jsonl', TOWNS)}",
        Player(lambda decision: "the" if "query" in decision.stage else follow_the_hops(decision), "one hop"),
    )
    results = arena.bench(task, [Player(follow_the_hops), one_hop], report=False)
    assert (results.rows[0].boards, results.rows[0].mean, results.rows[0].metrics["f1"]) == (8, 1, 1)
    assert results.rows[1].mean < 0.5
    assert "pooled" in results.notes[0]
    write("corpus.jsonl", [{"title": "Other", "text": ["Nothing on poets."]}])
    results = arena.bench(task, Player(follow_the_hops), data={"corpus": "corpus.jsonl"}, report=False)
    assert (results.rows[0].mean, "1 passages of the corpus" in results.notes[0]) == (0, True)


def test_the_original_and_the_hubs_layouts_give_the_same_episodes():
    def columns(pairs, second):
        return {"title": [title for title, _ in pairs], second: [other for _, other in pairs]}

    hub = [
        row
        | {
            "context": columns(row["context"], "sentences"),
            "supporting_facts": columns(row["supporting_facts"], "sent_id"),
        }
        for row in TOWNS
    ]
    Path("original.json").write_text(json.dumps(TOWNS, indent=1))
    datasets.Dataset.from_list(hub[::-1]).to_parquet("repository/train.parquet")
    found = [
        record(f"hotpotqa:{source}")
        for source in ("original.json", write("hub.jsonl", hub), "repository", "repository/train.parquet")
    ]
    assert found[1:] == found[:1] * 3


def test_npo_revises_all_prompts_at_once_from_training_feedback_only_and_a_planted_answer_is_found():
    task = f"hotpotqa:{write('rows.jsonl', TOWNS)}"
    tested = [
        re.search(r"poet(\d+)", each["turns"][0]["observation"])[1]
        for each in arena.episodes(arena.bench(task, "random", report=False).folder, turns=True)
    ]
    teacher = Teacher(
        lambda _: f"### Summarize1\nBe brief.\n\n## final_answer:\nTry river{tested[0]}, or river{tested[1]}0."
    )
    results = arena.train(
        task,
        methods="npo",
        agent=Player(follow_the_hops),
        teacher=teacher,
        budget=24,
        npo={"minibatch": 4, "validation": 8},
    )
    episodes = list(arena.episodes(results.folder, turns=True))
    trained = {
        re.search(r"poet(\d+)", each["turns"][0]["observation"])[1] for each in episodes if each["split"] == "train"
    }
    (request,) = teacher.requests
    assert set(re.findall(r"expected answer is: The River(\d+)", request)) == trained
    assert (len(trained), trained & set(tested), results.rows[1].spent) == (4, set(), 24)
    assert [prompt[:3] for prompt in episodes[-1]["prompts"].values()] == ["Be ", "Wri", "Sum", "Try"]
    assert "its prompt holds 1 test answers" in results.notes[-1]
    assert f"Version 1, test: The River{tested[0]}<" in results.report.read_text()


def test_gepa_revises_one_stage_at_a_time():
    teacher = Teacher()
    arena.train(
        f"hotpotqa:{write('rows.jsonl', TOWNS)}",
        methods="gepa",
        agent=Player(follow_the_hops),
        teacher=teacher,
        budget=20,
        gepa={"minibatch": 2, "validation": 2},
        report=False,
    )
    assert [set(re.findall(r"Input of (\w+)", request)) for request in teacher.requests] == [
        {stage} for stage in STAGES
    ]


def test_grpo_trains_on_plain_text_and_its_folder_answers(tiny_model):
    Path("sums.csv").write_text(SHEET)
    Path("score.py").write_text("def score(reply, row):\n    return len(reply) % 2, 'Be odd.'")
    options = {"think": 0, "data": {"scorer": "score.py", "answer_tokens": 4}, "report": False}
    results = arena.train("sums.csv", methods="grpo", agent=tiny_model, budget=16, **options)
    assert not all(event["equal_rewards"] for event in arena.events(results.folder) if event["kind"] == "group")
    assert arena.bench("sums.csv", results.folder / "sums" / "grpo", **options).rows[0].mean == results.rows[1].mean


def test_leaks_are_whole_words_and_shared_and_trivial_answers_are_kept_apart():
    known = Answers(
        {
            "train": ["Paris", "Rome"],
            "validation": ["The U.S. Navy", "yes"],
            "test": ["Rome", "1,000", "art", "New York", "7"],
        }
    )
    found = known.found_in({"a": 'Say "PARIS"/rome, yes, US navy or 1000. Start at 7. New', "b": "York"})
    assert found == {
        "train": ["Paris"],
        "validation": ["The U.S. Navy"],
        "test": ["1,000"],
        "shared": ["Rome"],
        "trivial": ["7", "yes"],
    }


@given(
    st.lists(st.tuples(st.integers(0, 30), st.integers(0, 2)), min_size=1),
    st.integers(0, 9),
    st.none() | st.integers(1, 40),
)
def test_splits_are_disjoint_and_keep_a_question_together(rows, seed, test):
    items = [Item(f"Q{number}" + "?" * copy, ("a",), {}) for number, copy in rows]
    pools = splits.split(items, [], options := DataOptions(split_seed=seed, test=test))
    questions = [{item.question.rstrip("?") for item in pool.values()} for pool in pools.values()]
    assert sum(map(len, questions)) == len(set.union(*questions)) == len({number for number, _ in rows})
    assert (sum(map(len, pools.values())), pools) == (len(set(rows)), splits.split(items[::-1], [], options))


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + SHEET.replace("\n", "\r\n"),
        SHEET.replace("question,answer", " Question ,ANSWER,,").replace("\nDouble 3", "\n,\n\nDouble 3"),
        "My questions, 2nd edition\n\n" + SHEET,
        'sep=;\nQuestion;Answer\nWhat is 1,000 + 1?;1001\n"Café; or tea?";Café\n'
        + "".join(f"Double {n}?;{2 * n}\n" for n in range(8)),
    ],
)
def test_a_sheet_as_people_save_it_gives_the_same_result(saved):
    Path("sums.csv").write_text(SHEET)
    clean = record("sums.csv")
    Path("sums.CSV").write_bytes(saved.encode())
    assert record("sums.CSV") == clean
    assert clean[0] == 0.1


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", SHEET.encode("cp1252"), "line 3: this is not UTF-8"),
        ("a.csv", SHEET.encode("utf-16"), "line 1: this is not UTF-8"),
        ("a.csv", b"question,answer\nOne, two?,3", "row 2: it has more cells"),
        ("a.csv", b"question,answer\nOne?,1\nTwo?,", "row 3: 'answer' is empty"),
        ("a.csv", b'question,answer\n"One?,1\nTwo?,2', "row 2: its quotes"),
        ("a.csv", b"question,answer,Answer\nOne?,1,2", "two columns"),
        ("a.csv", b"q,a\nOne?,1", "header with question and answer"),
        ("a.jsonl", b'{"question": "One?", "answer": 1}\n\n{"question": "Two?"', "line 3: this is not JSON"),
        ("a.xlsx", b"PK", "workbook"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_row_and_cause(name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(arena.UsageError, match=message):
        arena.bench(name, "random")


def test_exact_match_of_your_own_answers_keeps_signs_and_letters():
    rows = [
        {"question": f"Q{n}", "answer": answer} for n, answer in enumerate([6, ["six", "6"], "-6", "0.6", "A", "6."])
    ]
    assert record(write("rows.jsonl", rows))[0] == 0.5


@pytest.mark.parametrize("scorer", [lambda *_: float("nan"), lambda *_: 7, lambda *_: None, lambda *_: 1 / 0])
def test_a_scorer_that_fails_is_never_a_score(scorer):
    Path("sums.csv").write_text(SHEET)
    with pytest.raises(arena.GameError):
        record("sums.csv", scorer=scorer)


def constrained(*constraints):
    return {
        "key": "0",
        "prompt": "Write.",
        "instruction_id_list": [name for name, _ in constraints],
        "kwargs": [each for _, each in constraints],
    }


@pytest.mark.parametrize(
    ("reply", "fraction", "whole", "strict"),
    [
        ("one two three", 1, 1, 1),
        ("Sure, here:\none two three", 1, 1, 0),
        ("one, two three", 0.5, 0, 0.5),
        (" ", 0, 0, 0),
    ],
)
def test_ifbench_gives_the_loose_fraction_and_all_constraints(reply, fraction, whole, strict):
    row = constrained(
        ("count:word_count_range", {"min_words": 3.0, "max_words": 4.0, "N": None}), ("punctuation:no_comma", {})
    )
    student = Player(lambda decision: reply if decision.stage == "ensure_correct_response" else "A draft")
    (found,) = arena.bench(f"ifbench:{write('rows.jsonl', [row])}", student, data={"test": 1}, report=False).rows
    assert (found.mean, found.metrics["all_constraints"], found.metrics["strict_fraction"]) == (fraction, whole, strict)


def test_a_span_that_starts_at_word_0_is_not_moved_at_random():
    row = constrained(("repeat:repeat_span", {"prompt_to_repeat": "one two three " * 20, "n_start": 0.0, "n_end": 2}))
    task = f"ifbench:{write('rows.jsonl', [row])}"
    assert arena.bench(task, Player(lambda _: "one two three"), data={"test": 1}, report=False).rows[0].mean == 1


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        (("made:up", {}), "no verifier"),
        (("count:word_count_range", {}), "missing"),
        (("words:start_verb", {}), "cannot run"),
    ],
)
def test_a_verifier_that_cannot_run_is_an_error_before_any_episode(constraint, message):
    with pytest.raises(arena.UsageError, match=f"line 1: .*{message}"):  # The tests' NLTK data has no tagger.
        arena.bench(f"ifbench:{write('rows.jsonl', [constrained(constraint)])}", "random")


@pytest.mark.parametrize(("preset", "npo", "gepa"), [("ifbench", 3500, 3593), ("hotpotqa", 6800, 6871)])
def test_the_presets_add_up_to_the_papers_rollouts(preset, npo, gepa, capsys):
    assert main(["train", "--preset", preset, "--dry-run"]) == 0
    assert re.search(rf"npo +{npo:,} .*\n.*gepa +{gepa:,} ", capsys.readouterr().out)


@pytest.mark.parametrize("method", ["protegi", "mipro"])
def test_a_search_revises_each_stage_and_shows_its_teacher_no_test_row(method):
    student = Player(lambda decision: follow_the_hops(decision) if f"Do {decision.stage}." in decision.prompt else "no")
    teacher = Teacher(lambda _: "\n".join(f"### {stage}\nDo {stage}." for stage in STAGES))
    options = {"methods": method, "agent": student, "teacher": teacher, "budget": 60, "report": False}
    results = arena.train(f"hotpotqa:{write('rows.jsonl', TOWNS)}", **options)
    assert [row.mean for row in results.rows] == [0, 1]
    tested = (each for each in arena.episodes(results.folder, turns=True) if each["split"] == "test")
    questions = {re.search(r"poet\d+\?", each["turns"][0]["observation"])[0] for each in tested}
    assert not any(question in request for question in questions for request in teacher.requests)
