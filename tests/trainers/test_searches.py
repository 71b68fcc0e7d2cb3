"""ProTeGi and MIPRO."""

import random
import re
from collections import Counter

import pytest

import npo_arena as arena
from npo_arena.core.records import TeacherReply
from npo_arena.trainers.base import find_trainer_class
from support.scripted import Dial, Player, Teacher

QUIET = {"baselines": False, "progress": False, "report": False}


def train(method, student=None, teacher=None, game=None, **options):
    options = {"boards": 2, "opponent": "random", **QUIET, **options}
    return arena.train(
        game or Dial(), methods=method, agent=student or Player(), teacher=teacher or Teacher(), **options
    )


def read_tested_prompt(results):
    (event,) = [each for each in arena.events(results.folder) if each["kind"] == "trained"]
    return "\n".join(event["prompts"].values())


def noisy(is_good):
    """The good prompt's edge is smaller than one episode's noise."""
    return Player(
        lambda decision: (
            f"[{random.Random(f'{decision.prompt} {decision.seed}').randint(-60, 60) + 30 * is_good(decision.prompt)}]"
        )
    )


@pytest.mark.parametrize(
    ("method", "settings", "hiding_places"),
    [("protegi", {}, [2, 4, 5]), ("mipro", {"instructions": 6}, [1, 2, 3, 4, 5])],
)
def test_one_good_prompt_among_poor_ones_is_found_more_often_than_by_a_random_choice(method, settings, hiding_places):
    found = by_chance = 0
    for seed in range(10):
        good = random.Random(seed).choice(hiding_places)
        teacher = Teacher(lambda number, good=good: "<good>" if number == good else f"<poor {number}>")
        results = train(
            method, noisy(lambda prompt: prompt.startswith("<good>")), teacher, seed=seed, **{method: settings}
        )
        proposed = {each["new"] for each in arena.events(results.folder) if each["kind"] == "revision"}
        found, by_chance = (
            found + read_tested_prompt(results).startswith("<good>"),
            by_chance + ("<good>" in proposed) / len(proposed),
        )
    assert (found >= 8, 0 < by_chance < 3) == (True, True)


@pytest.mark.parametrize("method", ["protegi", "mipro"])
@pytest.mark.parametrize("budget", [28, 83, 150, 408])
@pytest.mark.parametrize(
    "reply", [lambda number: f"<P{number}>", lambda _: TeacherReply("", "complete")], ids=["new", "empty"]
)
def test_three_quarters_of_any_budget_are_spent_as_the_dry_run_says(method, budget, reply):
    results = train(method, teacher=(teacher := Teacher(reply)), budget=budget)
    work = find_trainer_class(method)().estimate_work(budget)
    assert max(0.75 * budget, work.fewest_episodes) <= results.rows[1].spent <= budget
    assert len(work.requests[0]) <= len(teacher.requests) <= len(work.requests[1])


def test_protegi_corrects_the_fault_named_for_the_worst_episodes_and_pulls_all_on_the_same_boards():
    teacher = Teacher(lambda number: TeacherReply("It is timid.", "complete") if number in (1, 3) else f"<P{number}>")
    results = train("protegi", teacher=teacher, budget=60)
    episodes = [each for each in arena.episodes(results.folder, turns=True) if each["split"] == "train"]
    shown = [
        float(score) for place in (0, 2) for score in re.findall(r"Episode with score (\S+)", teacher.requests[place])
    ]
    assert sorted(shown) == sorted(each["score"] for each in episodes[:12])[:6]
    assert ["It is timid." in request for request in teacher.requests] == [False, True, False, True, False]
    assert "<P2>" in teacher.requests[4]
    boards = {}
    for each in episodes[12:]:
        boards.setdefault(each["prompts"]["player"], []).append(each["board"])
    longest = max(boards.values(), key=len)
    assert (len(boards), all(own == longest[: len(own)] for own in boards.values())) == (4, True)


def test_protegis_bandit_favours_the_better_prompt_although_all_scores_are_negative():
    student = Player(lambda decision: "[-10]" if decision.prompt == "<P5>" else "[-90]")
    results = train("protegi", student, protegi={"rounds": 1, "exploration": 0.5})
    played = Counter(each.prompt for each in student.seen)
    assert (read_tested_prompt(results), played["<P5>"] > 300) == ("<P5>", True)


def test_mipros_demonstrations_are_of_the_best_episodes_and_its_teacher_sees_no_score():
    student, teacher = Player(lambda decision: "[100]" if "Answer: [" in decision.prompt else None), Teacher()
    results = train("mipro", student, teacher)
    bootstrapped = sorted([each["score"] for each in arena.episodes(results.folder) if each["split"] == "train"][:48])
    shown = [int(score) / 100 for score in re.findall(r"Answer: \[(\S+)\]", read_tested_prompt(results))]
    assert (results.rows[1].mean, min(shown) >= bootstrapped[-16]) == (1, True)
    assert [re.search(r"score -?\d", request) for request in teacher.requests] == [None, None]


@pytest.mark.parametrize("method", ["protegi", "mipro"])
def test_a_higher_budget_is_refused_and_the_run_stays_whole(method):
    rows = train(method, budget=40, out="run").rows
    with pytest.raises(arena.StoreError, match=f"budget was 40.*{method} would have begun otherwise"):
        train(method, budget=80, out="run")
    assert train(method, budget=40, out="run").rows == rows
