"""The baselines of a study, and what they add to its rows."""

import json
import shutil
from collections import defaultdict
from pathlib import Path

import pytest

import npo_arena as arena
from npo_arena.cli import main
from support.scripted import Dial, Player, Teacher

SHORT_NIM = Path(__file__).parents[2] / "envs" / "short_nim.py"


def bench(games, agents, **options):
    return arena.bench(games, agents, **{"boards": 30, "report": False} | options)


def by_name(rows):
    return {row.name: row for row in rows}


def test_a_baseline_scores_as_the_agent_of_its_name_and_stays_out_of_the_rows():
    results = bench("Nim", ["random", "blind", "reference"])
    plain = bench("Nim", ["random", "blind", "reference"], baselines=False, out="plain")
    assert [(row.name, row.mean, row.outcomes, row.blunders) for row in results.baselines] == [
        (row.name, row.mean, row.outcomes, row.blunders) for row in results.rows
    ]
    assert (results.pairs, plain.baselines) == (plain.pairs, ())
    assert list(arena.episodes(results.folder)) == list(arena.episodes("plain"))
    random, blind, reference = results.rows
    assert [row.skill for row in results.rows] == pytest.approx(
        [0, (blind.mean - random.mean) / (reference.mean - random.mean), 1]
    )
    assert all(row.skill_low < row.skill < row.skill_high for row in results.rows)
    assert [row.skill for row in plain.rows] == [None] * 3
    assert arena.results(results.folder).baselines == results.baselines


def test_the_default_opponent_is_the_ladder_where_there_is_a_reference_and_the_table_names_it(capsys):
    assert main(["bench", "Nim", "Chopsticks", "FrozenLake", "--agent", "random", "--boards", "6", "--out", "run"]) == 0
    lines = {tuple(words[:2]): words[2:] for words in map(str.split, capsys.readouterr().out.splitlines())}
    assert (lines["Nim", "(reference)"][-1], lines["Chopsticks", "(random)"][-1]) == ("ladder", "random")
    assert lines["FrozenLake", "(reference)"] == ["6", "1.000", "1.00", "0.0%"]
    alone = bench("Chopsticks", "random", boards=6, opponent="random", baselines=False)
    assert [each for each in arena.episodes("run") if each["game"] == "Chopsticks"] == list(arena.episodes(alone))
    assert [row.skill for row in arena.results("run").baselines if row.game == "Chopsticks"] == [None, None]
    for given in ({"agents": "reference"}, {"agents": "random", "opponent": "ladder"}):
        with pytest.raises(arena.UsageError, match="Chopsticks has no reference player"):
            arena.bench("Chopsticks", **given)


def test_a_run_gains_games_with_another_default_opponent_and_one_against_random_says_how_to_go_on():
    bench("Chopsticks", "random", boards=2, out="run", baselines=False)
    grown = bench(["Chopsticks", "Nim"], "random", boards=2, out="run", baselines=False)
    assert [row.opponent for row in grown.rows] == ["random", "ladder"]
    bench("Nim", "random", boards=2, opponent="random", out="old", baselines=False)
    with pytest.raises(arena.StoreError, match="Add --opponent random"):
        bench("Nim", "random", boards=2, out="old")


def test_baselines_are_cached_by_game_options_opponent_and_board(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache := tmp_path / "cache"))
    asked = [("Nim", {}), ("Nim", {"seed": 1}), ("Nim", {"opponent": "reference"}), ("Nim:piles=[2,3,4]", {})]

    def play_all(folder):
        return [
            bench(game, "random", out=f"{folder}/{place}", **options).baselines
            for place, (game, options) in enumerate(asked)
        ]

    first = play_all("first")
    assert len({tuple(row.mean for row in rows) for rows in first}) == len(asked)
    with monkeypatch.context() as patch:
        patch.setattr("npo_arena.study.baselines.play_alone", lambda _: pytest.fail("It was played again."))
        assert play_all("cached") == first
    for file in cache.rglob("*.json"):
        file.write_text(file.read_text()[:-9])
    assert play_all("damaged") == first
    shutil.rmtree(cache)
    cache.write_text("No folder can be made here.")
    assert bench("Nim", "random", out="unwritable").baselines == first[0]


def test_against_a_model_they_are_asked_for_and_then_played_once():
    assert bench("Nim", "random", opponent=Player(), out="run").baselines == ()
    assert len(bench("FrozenLake", "random", opponent=Player(), boards=4).baselines) == 3
    asked = bench("Nim", "random", opponent=(opponent := Player()), baselines=True, out="run")
    scripted = bench("Nim", "random", opponent="random")  # `Player` draws the same moves.
    assert [by_name(asked.baselines)[name].mean for name in ("random", "reference")] == [
        by_name(scripted.baselines)[name].mean for name in ("random", "reference")
    ]
    assert len(opponent.seen) > 3 * 60
    again = bench("Nim", "random", opponent=(opponent := Player()), baselines=True, out="run")
    assert (again.baselines, opponent.seen) == (asked.baselines, [])


def test_a_dry_run_counts_the_baselines_that_would_cost_requests():
    def estimate(**options):
        return arena.estimate("Nim", agents="random", opponent="openai:gpt-4o-mini", **options)

    plain, asked = estimate(), estimate(baselines=True)
    assert [row.name for row in asked[1:]] == [f"{name} (baseline)" for name in ("random", "blind", "reference")]
    assert asked[1].requests == plain[0].requests
    assert asked.total.requests.low > 2 * plain.total.requests.low


def test_a_users_game_has_a_reference_and_its_baselines_follow_the_files_that_it_reads():
    assert by_name(bench(SHORT_NIM, "reference", opponent="random").baselines)["reference"].mean > 0.9
    Path("game.py").write_text(
        "from pathlib import Path\nfrom support import scripted\n"
        "class Paid(scripted.Dial):\n    name = 'Paid'\n    def new(self, seed):\n        return State(seed)\n"
        "class State(scripted._DialState):\n    def _moves(self):\n        return ['[go]']\n"
        "    def _play(self, action):\n        self._score = float(Path('pay').read_text())\n"
    )
    for pay in (0.25, 0.5):
        Path("pay").write_text(str(pay))
        assert [row.mean for row in bench("game.py", "random", boards=3, out="run").baselines] == [pay, pay]


def test_the_verdict_says_when_a_gain_leaves_a_policy_no_better_than_blind(capsys):
    def choose(decision):
        return "[stand]" if "<P" in decision.prompt else None

    options = {"agent": Player(choose), "teacher": Teacher(), "methods": "npo", "budget": 48, "boards": 200}
    results = arena.train("Blackjack", **options)
    trained = results.rows[1]
    assert (trained.verdict, trained.beats_blind) == ("better", False)
    assert "better, but no better than blind" in repr(trained)
    assert "Better, but no better than blind" in results.report.read_text()
    assert any("Blackjack: the reference adds only 0.0" in note for note in results.notes)
    main(["bench", "Nim", "--agent", "random", "--agent", "reference", "--boards", "30", "--json"])
    printed = json.loads(capsys.readouterr().out)
    assert (printed["results"][1]["beats_blind"], printed["results"][1]["skill"]) == (True, 1)
    assert [row["name"] for row in printed["baselines"]] == ["random", "blind", "reference"]


def test_a_blunder_is_a_move_from_a_won_nim_position_to_a_lost_one_and_the_replay_marks_it(capsys):
    def is_won(piles):
        return piles[0] ^ piles[1] ^ piles[2] != 0

    results, marks = bench("Nim", "random", boards=20), []
    for episode in arena.episodes(results, turns=True):
        marks.append([])
        for turn in episode["turns"]:
            piles = [int(line.split()[-1]) for line in turn["observation"].splitlines()[-3:]]
            if turn["by_learner"] and sum(piles) > 1:
                before, (pile, count) = is_won(piles), map(int, turn["action"][1:-1].split())
                piles[pile] -= count
                marks[-1].append(before and is_won(piles))
    assert results.rows[0].blunders == sum(map(sum, marks)) / sum(map(len, marks)) > 0.2
    for board in range(3):
        main(["replay", str(results.folder), "--board", str(board)])
        assert capsys.readouterr().out.count("A blunder: it threw away 2 ") == sum(
            marks[2 * board] + marks[2 * board + 1]
        )
    assert bench("ConnectFour", "random", boards=2, baselines=False).rows[0].blunders is None


def test_a_training_reports_the_share_of_test_decisions_that_it_met():
    options = {"agent": "random", "teacher": Teacher(), "methods": "npo", "budget": 48, "boards": 30, "curve": [16]}
    results = arena.train("TicTacToe", **options, report=False)
    episodes = list(arena.episodes(results, turns=True))

    def list_views(name, is_test, most=1000):
        own = [each for each in episodes if (each["name"], each["split"] == "test") == (name, is_test)][:most]
        return [turn["observation"] for each in own for turn in each["turns"] if turn["by_learner"]]

    untrained, *trained = results.rows
    for row in trained:
        seen, tested = set(list_views("npo", False, row.spent)), list_views(row.name, True)
        assert row.met_in_training == sum(view in seen for view in tested) / len(tested)
    assert untrained.met_in_training is None
    assert 0 < trained[0].met_in_training < trained[1].met_in_training < 1


def test_the_list_of_games_gives_the_baselines_of_a_default_bench(capsys, monkeypatch):
    monkeypatch.setattr("npo_arena.envs.registry.games", lambda suite: ["Nim"])
    main(["games", "--baselines", "--json"])
    expected = {row.name: pytest.approx(row.mean) for row in arena.bench("Nim", "random", report=False).baselines}
    assert json.loads(capsys.readouterr().out) == {"Nim": expected}


def test_varied_starts_reach_the_games_with_one_start_and_a_note_names_a_puzzle_that_still_has_one():
    def play(starts):
        games = ["Nim", "TowerOfHanoi", "Cryptarithm", "FrozenLake"]
        results, openings = bench(games, "random", boards=8, starts=starts, baselines=False), defaultdict(set)
        for episode in arena.episodes(results, turns=True):
            openings[episode["game"]].add(episode["turns"][0]["observation"])
        return openings, [(note.partition(":")[0], note.rpartition(". ")[2]) for note in results.notes]

    (standard, notes), (varied, varied_notes) = play("standard"), play("varied")
    assert [len(each) > 1 for each in standard.values()] == [False, False, False, True]
    assert [len(each) > 1 for each in varied.values()] == [True, True, False, True]
    assert standard["FrozenLake"] == varied["FrozenLake"]
    assert notes == [("TowerOfHanoi", "--starts varied gives others."), ("Cryptarithm", "It has no varied starts.")]
    assert varied_notes == notes[1:]


def test_a_baseline_that_fails_loses_nothing_and_says_how_to_see_the_study():
    class Broken(Dial):
        def find_reference_actions(self, observation, actions, draws):
            return [actions[500]]

    with pytest.raises(arena.ArenaError, match=r"baseline reference failed.*IndexError.*--no-baselines"):
        bench(Broken(), "random", boards=3, out="run")
    assert arena.results("run").rows[0].boards == 3
