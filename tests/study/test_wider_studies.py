"""Joint training, self-play, and going on from a trained policy."""

import json
import shlex
from collections import Counter
from pathlib import Path
from statistics import fmean

import pytest
from safetensors.numpy import load_file

import npo_arena as arena
from npo_arena.agents.language_model import ModelAgent
from npo_arena.cli import main
from npo_arena.trainers import grpo
from support.scripted import Dial, Player, Teacher

QUIET = {"baselines": False, "progress": False, "report": False}
GAMES = ["Nim", "FrozenLake", "TicTacToe"]


class WideDial(Dial):
    name, score_range = "WideDial", (-1.0, 99.0)


class FewDials(Dial):
    name = "FewDials"

    def new(self, seed):
        return super().new(seed % 40)


def train(games, **options):
    defaults = {
        "methods": "npo",
        "agent": Player(),
        "teacher": Teacher(),
        "budget": 48,
        "boards": 3,
        "opponent": "random",
    }
    return arena.train(games, **defaults | QUIET | options)


def first_if_told(decision):
    return decision.legal_actions[0] if decision.prompt.startswith("<P") else None


def list_training(results, **options):
    return [each for each in arena.episodes(results.folder, **options) if each["split"] != "test"]


def test_one_budget_is_shared_equally_and_an_unseen_game_is_only_tested(capsys):
    teacher = Teacher()
    results = train(
        GAMES, joint=True, test_on="ConnectFour", teacher=teacher, agent=Player(first_if_told), boards=10, report=True
    )
    assert Counter(each["game"] for each in list_training(results)) == dict.fromkeys(GAMES, 16)
    assert ("ConnectFour" in teacher.requests[0], teacher.requests[0].count("In Nim:"), len(teacher.requests)) == (
        False,
        1,
        1,
    )
    assert (
        len(
            {
                json.dumps(each["prompts"])
                for each in arena.episodes(results.folder, turns=True)
                if (each["name"], each["split"]) == ("npo", "test")
            }
        )
        == 1
    )
    shares = [each.gain / each.score_width for each in results.pairs]
    assert (results.trained[0].gain, results.unseen[0].gain) == pytest.approx((fmean(shares[:3]), shares[3]))
    assert [(cost.game, cost.episodes) for cost in results.costs] == [("joint", 48)]
    assert all(title in results.report.read_text() for title in ("Trained games", "Unseen games"))
    assert main(["replay", str(results.folder), "--split=train", "--game=TicTacToe"]) == 0
    assert capsys.readouterr().out.count("=== TicTacToe, npo") == 2
    estimate = arena.estimate(GAMES, joint=True, test_on="ConnectFour", methods="npo", budget=48, boards=10)
    assert (estimate.total.training, estimate.total.test) == (48, 2 * (20 + 10 + 20 + 20))


def test_a_joint_training_puts_the_scores_on_one_scale():
    """In raw points the new prompt gains more at one game than it loses at the other."""

    def choose(decision):
        is_wide = decision.score_range[1] > 1
        return ("[100]" if is_wide else "[-50]") if decision.prompt == "<P1>" else ("[-100]" if is_wide else "[50]")

    results = train([Dial(), WideDial()], joint=True, agent=Player(choose))
    means = [each["mean"] for each in arena.events(results.folder) if each["kind"] == "version"]
    assert means == pytest.approx([(0.75 + 0) / 2, (0.25 + 0.02) / 2])
    assert {each["score"] for each in list_training(results)} == {1, -1, 0.5, -0.5}


def test_a_joint_run_grows_to_the_record_of_a_whole_one():
    options = {"joint": True, "agent": Player(first_if_told), "teacher": Teacher(lambda _: "<P>")}
    train(GAMES[:2], **options, out="grown")
    options |= {"budget": 72, "test_on": "TicTacToe"}
    grown, whole = train(GAMES[:2], **options, out="grown"), train(GAMES[:2], **options, curve=[48], out="whole")
    assert list(arena.episodes("grown")) == list(arena.episodes("whole"))
    assert grown.rows == whole.rows
    with pytest.raises(arena.StoreError, match="joint was"):
        train(GAMES, **options | {"test_on": None}, out="grown")


def test_a_changed_student_clears_a_joint_training_and_all_its_tests():
    for action in ("[10]", "[20]"):
        results = train([Dial()], test_on=WideDial(), agent=lambda _, action=action: action, out="run")
    assert {each["score"] for each in arena.episodes(results.folder)} == {0.2}


@pytest.mark.parametrize(
    ("games", "options", "cause"),
    [
        (GAMES, {"test_on": "Chess"}, "Add --joint"),
        ("Nim", {"test_on": "nim"}, "also trained on"),
        ("Nim", {"test_on": ["Nim:piles=[1,2]", "Chess"]}, "different options"),
        (GAMES, {"joint": True, "pairing": "rollout"}, "pairing 'board'"),
        (["Nim", "rows.csv"], {"joint": True}, "not data sets"),
    ],
)
def test_a_joint_training_that_would_mislead_is_refused(games, options, cause):
    Path("rows.csv").write_text("question,answer\n" + "".join(f"Say {n}.,{n}\n" for n in range(20)))
    with pytest.raises(arena.UsageError, match=cause):
        train(games, **options)


def test_in_self_play_a_prompt_meets_the_best_so_far_and_the_test_the_frozen_student():
    student = Player(
        lambda decision: decision.legal_actions[-1] if decision.prompt == "<P1>" else decision.legal_actions[0]
    )
    results = train("Nim:piles=[3]", agent=student, opponent="self", prompt="<P0>", budget=24, npo={"minibatch": 4})
    replies = [
        (each["split"], each["prompts"]["player"], each["actions"][0])
        for each in arena.episodes(results.folder, turns=True)
        if each["seat"]
    ]
    assert set(replies) >= {("train", "<P1>", "[0 1]"), ("train", "<P2>", "[0 3]"), ("test", "<P1>", "[0 1]")}
    assert ("train", "<P2>", "[0 1]") not in replies
    assert {(prompt, move) for split, prompt, move in replies if split == "validation"} == {
        (f"<P{number}>", "[0 1]") for number in range(3)
    }


def test_in_self_play_each_start_of_a_mixed_batch_meets_the_opponent_of_its_split():
    class Mixing(arena.Trainer):
        name = "mixing"

        def train(self, run, start):
            run.offer(better := arena.Policy({"player": "All."}))
            run.play(better, run.draw(2) + run.validation(2))
            run.play(better, run.validation(2) + run.draw(2))
            return better

    student = Player(lambda decision: decision.legal_actions[-1 if decision.prompt == "All." else 0])
    results = train("Nim:piles=[3]", methods=Mixing(), agent=student, opponent="self", budget=8)
    openings = [(each["split"], each["actions"][0]) for each in list_training(results, turns=True) if each["seat"]]
    assert Counter(openings) == {("train", "[0 3]"): 2, ("validation", "[0 1]"): 2}


@pytest.mark.parametrize("method", ["npo", "gepa", "protegi", "mipro"])
def test_by_default_a_joint_training_compares_prompts_on_equal_shares_of_its_games(method):
    games = [*GAMES, "LightsOut", "Sudoku"]
    played = list_training(train(games, joint=True, methods=method, budget=144, boards=1), turns=True)
    # The batches by which a prompt is chosen. ProTeGi's first is the minibatch that finds failures.
    judged = (
        played[12:] if method == "protegi" else [each for each in played if each["split"] == "validation"] or played
    )
    shares = Counter((each["prompts"]["player"], each["game"]) for each in judged)
    prompts = {prompt for prompt, _ in shares}
    assert all(len({shares[prompt, game] for game in games}) == 1 for prompt in prompts)
    assert len(prompts) > 1 or method == "gepa"


def test_in_self_play_grpo_learns_from_both_seats_of_each_episode(tiny_model, monkeypatch):
    built, build, seeds, act = [], grpo.build_replies, [], ModelAgent.act
    monkeypatch.setattr(
        ModelAgent,
        "act",
        lambda agent, batch: (agent.adapter and seeds.extend(each.seed for each in batch)) or act(agent, batch),
    )
    monkeypatch.setattr(
        grpo,
        "build_replies",
        lambda _, turns, advantage, kl: built.append((turns, advantage)) or build(_, turns, advantage, kl),
    )
    options = {
        "methods": "grpo",
        "agent": tiny_model,
        "think": 0,
        "precision": "float32",
        "budget": 16,
        "opponent": "self",
    }
    results = train("TicTacToe", **options, grpo={"learning_rate": 0.05, "kl": 0.01})
    episodes = list_training(results)[:8]
    assert len(set(seeds[:8])) == 8  # The first moves of a group, of which four are the opponent's.
    by_seat = {0: [], 1: []}
    for number, (turns, advantage) in enumerate(built[:16]):
        episode, is_swapped = episodes[number // 2], number % 2
        seat = episode["seat"] ^ is_swapped
        assert [choice.action for _, choice in turns] == episode["actions"][seat::2]
        by_seat[seat].append((-episode["score"] if is_swapped else episode["score"], advantage))
    for found in by_seat.values():
        mean = fmean(score for score, _ in found)
        assert [(advantage > 0) - (advantage < 0) for _, advantage in found] == [
            (score > mean) - (score < mean) for score, _ in found
        ]
    # Had the frozen student answered in the second group, the trainer's probabilities would be far from the sampler's.
    assert [each["largest_sampler_gap"] < 1e-3 for each in arena.events(results.folder) if each["kind"] == "group"] == [
        True,
        True,
    ]
    bench = arena.bench(
        "TicTacToe", results.folder / "TicTacToe" / "grpo", opponent=tiny_model, boards=3, precision="float32", **QUIET
    )
    tested = [
        each["actions"] for each in arena.episodes(results.folder) if (each["name"], each["split"]) == ("grpo", "test")
    ]
    assert [each["actions"] for each in arena.episodes(bench.folder)] == tested


def test_training_goes_on_from_a_prompt_and_from_an_adapter(tiny_model):
    def go_on(agent, method, out, **more):
        options = {
            "think": 0,
            "precision": "float32",
            "budget": 8,
            "grpo": {"learning_rate": 0.05},
            "npo": {"minibatch": 4},
        }
        results = train(
            "Nim", agent=agent, methods=method, out=out, teacher=Teacher(lambda _: f"<{out}>"), **options | more
        )
        return results, Path(out, "Nim", method)

    def read_test(results, name):
        return [
            (each["prompts"], each["turns"])
            for each in arena.episodes(results.folder, turns=True)
            if (each["name"], each["split"]) == (name, "test")
        ]

    def read_weights(folder):
        return {name: values.tolist() for name, values in load_file(folder / "adapter_model.safetensors").items()}

    def list_moves(episodes):
        return [
            (prompts, [(turn["action"], pytest.approx(turn["probability"], abs=1e-4)) for turn in turns])
            for prompts, turns in episodes
        ]

    first, adapted = go_on(tiny_model, "grpo", "first", prompt="Begin.")
    second, prompted = go_on(adapted, "npo", "second")
    assert [row.name for row in second.rows] == ["start", "npo"]
    assert list_moves(read_test(second, "start")) == list_moves(read_test(first, "grpo"))
    assert [each["prompts"]["player"] for each in list_training(second, turns=True)] == ["Begin."] * 4 + [
        "<second>"
    ] * 4
    assert read_weights(prompted) == read_weights(adapted)
    third, again = go_on(prompted, "grpo", "third", grpo={"learning_rate": 1e-9})
    assert (
        list_moves(read_test(third, "grpo"))
        == list_moves(read_test(third, "start"))
        == list_moves(read_test(second, "npo"))
    )
    (line,) = [event["line"] for event in arena.events("third") if event["kind"] == "command"]
    assert main([*shlex.split(line)[1:], "--out=third"]) == 0
    earlier, later = (set(json.loads((each / "policy.json").read_text())["trained_on"]) for each in (adapted, again))
    assert earlier <= later


def test_the_boards_that_the_start_was_trained_on_leave_every_test(tiny_model):
    options = {"think": 0, "npo": {"minibatch": 12}, "budget": 24}
    first = train(FewDials(), agent=tiny_model, **options)
    results = train(FewDials(), agent=first.folder / "FewDials" / "npo", seed=1, **options | {"boards": 30})
    seen, tested = (
        {
            each["turns"][0]["observation"]
            for each in arena.episodes(run.folder, turns=True)
            if (each["split"] == "test") == is_test
        }
        for run, is_test in ((first, False), (results, True))
    )
    assert (seen & tested, results.rows[0].trained_on > 0, results.rows[0].boards) == (
        set(),
        True,
        results.rows[1].boards,
    )
