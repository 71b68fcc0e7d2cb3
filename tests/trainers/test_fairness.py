"""Pairing, repeats, curves and the ledger."""

import re
from pathlib import Path

import pytest

import npo_arena as arena
from npo_arena.cli import main
from npo_arena.core.seeds import derive_seed
from support import tiny
from support.scripted import Dial, Player, Teacher

ROOT = Path(__file__).parents[2]


def train(methods, agent=None, teacher=None, game=None, **options):
    options = {"budget": 72, "boards": 4, "opponent": "random", "progress": False, "report": False, **options}
    return arena.train(
        game or Dial(), methods=methods, agent=agent or Player(), teacher=teacher or Teacher(), **options
    )


def spent(results, name):
    rows = [each for each in arena.episodes(results.folder) if each["name"] == name and each["split"] != "test"]
    return [(each["board"], each["seat"]) for each in rows]


def test_only_the_methods_that_show_traces_find_a_fix_that_is_in_the_traces():
    student = Player(lambda decision: "[100]" if "plover" in decision.prompt else "[0]", reasoning="I lack plover.")
    teacher = Teacher(lambda _: f"Use {' '.join(re.findall(r'I lack (\w+)', teacher.requests[-1])[:1]) or 'care'}.")
    results = train(["npo", "gepa", "opro"], student, teacher)
    assert [row.mean for row in results.rows] == [0, 1, 1, 0]
    assert any("mean score 0\nUse care." in request for request in teacher.requests)


def test_with_prompts_that_change_only_luck_the_interval_covers_zero():
    def lucky(decision):
        return f"[{derive_seed(decision.prompt, decision.seed) % 201 - 100}]"

    rows = [
        train(
            "npo",
            Player(lucky),
            out=f"run{seed}",
            seed=seed,
            budget=8,
            boards=12,
            npo={"minibatch": 2},
            baselines=False,
        ).rows[1]
        for seed in range(100)
    ]
    assert sum(row.gain != 0 for row in rows) > 60
    assert sum(row.low <= 0 <= row.high for row in rows) >= 90


def test_repeats_train_on_other_boards_and_their_spread_widens_the_interval():
    student = Player(lambda decision: {"<P1>": "[10]", "<P2>": "[50]", "<P3>": "[90]"}.get(decision.prompt, "[0]"))
    results = train("npo", student, budget=48, boards=30, repeats=3)
    assert len({board for name in ("npo", "npo#2", "npo#3") for board in spent(results, name)}) == 3 * 48
    row, margin = results.rows[1], 4.302653 * 0.4 / 3**0.5  # Student's t for three trainings.
    assert (len(results.rows), row.low, row.gain, row.high) == pytest.approx(
        (2, 0.5 - margin, 0.5, 0.5 + margin), abs=0.05
    )


def test_under_the_papers_pairing_episode_k_of_every_method_starts_alike(tiny_model):
    results = train(["npo", "gepa", "grpo"], tiny_model, game="Nim", budget=48, think=0, pairing="rollout")
    stream, gepa = spent(results, "npo"), spent(results, "gepa")
    assert (len(set(stream)), spent(results, "grpo"), gepa) == (48, stream, stream[: max(len(gepa), 24)])
    assert "span different boards" in results.notes[-1]


def test_same_boards_replays_each_round():
    boards = spent(train("npo", npo={"same_boards": True}), "npo")
    assert boards == list(dict.fromkeys(boards)) * 3


@pytest.mark.parametrize("method", ["npo", "gepa", "opro", "grpo"])
@pytest.mark.parametrize("pairing", ["board", "rollout"])
@pytest.mark.parametrize("budget", [1, 25, 409])
def test_an_awkward_budget_is_kept_or_refused(method, pairing, budget, tiny_model):
    options = {"budget": budget, "pairing": pairing, "think": 0, "game": "Nim:piles=[2]"}
    if budget < (8 if method == "grpo" else 42):
        with pytest.raises(arena.UsageError, match="needs a budget of at least"):
            train(method, tiny_model, **options)
    else:
        results = train(method, tiny_model if method == "grpo" else None, **options)
        assert budget - 24 < results.rows[1].spent == len(spent(results, method)) <= budget


@pytest.mark.parametrize(
    ("method", "expected"), [("npo", [(24, 0), (48, 0.1), (72, 0.2)]), ("gepa", [(18, 0), (42, 0.1), (66, 0.2)])]
)
def test_a_curve_tests_the_best_policy_so_far(method, expected):
    student = Player(lambda decision: {"<P1>": "[10]", "<P2>": "[20]"}.get(decision.prompt, "[0]"))
    results = train(method, student, curve=[10, 40])
    assert [row.name for row in results.rows[1:]] == [f"{method}@10", f"{method}@40", method]
    assert [(row.spent, row.mean) for row in results.rows[1:]] == expected


def test_a_curve_does_not_change_grpos_training(tiny_model):
    plain, curved = (
        train("grpo", tiny_model, game="Nim", budget=24, think=0, curve=curve, precision="float32")
        for curve in ([], [8])
    )
    assert (curved.rows[1].spent, curved.rows[2]) == (8, plain.rows[1])


def test_the_ledger_counts_the_budgets_tokens(tiny_model):
    results = train("npo", tiny_model, tiny_model, "Nim", budget=48, think=0, opponent=None, teacher_tokens=16)
    (cost,), words, written = results.costs, tiny.tokenizer(), {True: 0, False: 0}
    for episode in arena.episodes(results.folder, turns=True):
        for turn in episode["turns"] if episode["split"] == "train" else ():
            written[turn["by_learner"]] += len(words.encode(turn["action"]))
    assert (cost.episodes, cost.student.written, cost.opponent.written) == (48, written[True], written[False])
    assert (cost.teacher.written, cost.teacher.read > 1000, cost.seconds > 0) == (16, True, True)


def test_your_own_trainer_gets_its_settings_the_budget_and_resume():
    student = Player(lambda decision: "[70]" if decision.prompt == "<P2>" else "[0]")
    options = {"best_of": {"episodes": 10}, "budget": 45, "curve": [20]}
    results = train(str(ROOT / "trainers" / "best_of.py"), student, **options)
    assert [(row.name, row.spent, row.mean) for row in results.rows[1:]] == [
        ("best_of@20", 20, 0),
        ("best_of", 40, 0.7),
    ]
    assert train(str(ROOT / "trainers" / "best_of.py"), idle := Player(), **options) == results
    assert idle.seen == []


def test_an_installed_trainer_is_found_by_its_name(monkeypatch):
    Path("mine-1.dist-info").mkdir()
    Path("mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1")
    Path("mine-1.dist-info/entry_points.txt").write_text("[npo_arena.trainers]\nbest_of = best_of:BestOf")
    for folder in (Path.cwd(), ROOT / "trainers"):
        monkeypatch.syspath_prepend(folder)
    assert train("best_of").rows[1].spent == 72


def test_a_prompt_is_transferred_word_for_word_against_each_students_own_score(tiny_model, tmp_path):
    student = Player(lambda decision: decision.legal_actions[-1 if decision.prompt == "<P1>" else 0])
    folder = train("npo", student, game="Nim:piles=[4]", budget=48, prompt="First.").folder / "Nim" / "npo"
    students = [tiny_model, tiny.save(tmp_path / "other", "qwen3")]
    for name, results in zip(students, arena.transfer(folder, students, think=0), strict=True):
        played = {(each["name"], each["prompts"]["player"]) for each in arena.episodes(results.folder, turns=True)}
        assert played == {(name, "First."), (f"{name} + npo", "<P1>")}
        assert results.rows[0] == arena.bench("Nim:piles=[4]", name, prompt="First.", boards=4, think=0).rows[0]
    table = results.report.read_text().partition("Transfer to other students")[2].partition("</table>")[0]
    assert table.count("class=text>npo</td>") == 2


@pytest.mark.parametrize(
    ("preset", "episodes"), [("paper", 22 * 3 * 408), (ROOT / "experiments" / "matched_minibatch.toml", 6 * 6 * 408)]
)
def test_a_dry_run_loads_no_model_and_writes_nothing(preset, episodes, capsys, monkeypatch):
    monkeypatch.setattr("npo_arena.engine.hub.find_revision", None)
    assert main(["train", "--preset", str(preset), "--set", "grpo.kl=0.1", "--dry-run"]) == 0
    assert re.search(rf"Total +{episodes:,} ", capsys.readouterr().out)
    assert list(Path().iterdir()) == []
