import pytest
from scipy import stats

import npo_arena as arena
from npo_arena.rollout import scheduler
from support.scripted import Dial, Player


def test_random_tic_tac_toe_has_its_known_outcomes():
    """The first player wins 737 of 1,260 games of random play, and 160 are drawn."""
    results = arena.bench("TicTacToe", "random", boards=1500, opponent="random", baselines=False)
    for seat, win in ((0, 1), (1, -1)):
        scores = [episode["score"] for episode in arena.episodes(results.folder) if episode["seat"] == seat]
        assert len(scores) == 1500
        assert [scores.count(win) / 1500, scores.count(0) / 1500] == pytest.approx([737 / 1260, 160 / 1260], abs=0.035)


def test_the_table_is_scipys_paired_test_on_the_exported_boards():
    first_move = Player(lambda decision: decision.legal_actions[0])
    results = arena.bench("TicTacToe", ["random", first_move], boards=60, opponent="random")
    means = {"random": {}, "scripted": {}}
    for episode in arena.episodes(results.folder):
        by_board = means[episode["name"]]
        by_board[episode["board"]] = by_board.get(episode["board"], 0) + episode["score"] / 2
    assert list(means["random"]) == list(means["scripted"])
    low, high = stats.ttest_rel(*(list(means[name].values()) for name in ("scripted", "random"))).confidence_interval()
    row = results.rows[1]
    assert (row.boards, row.low, row.gain, row.high) == pytest.approx((60, low, (low + high) / 2, high), abs=0.015)
    assert row.low <= low + 1e-9 < (low + high) / 2 == pytest.approx(row.gain)
    assert row.verdict == "better"


def test_an_agent_against_its_twin_has_no_gain():
    row = arena.bench("Minesweeper", ["random", "random"], boards=20, baselines=False).rows[1]
    assert (row.name, row.gain, row.verdict) == ("random #2", 0, "no detectable gain")


def test_the_opponent_sees_neither_the_agents_reasoning_nor_its_prompt():
    agent, opponent = Player(reasoning="SECRET [0]"), Player(name="opponent")
    arena.bench("TicTacToe", agent, opponent=opponent, prompt="SECRET", boards=3)
    assert {decision.prompt for decision in agent.seen} == {"SECRET"}
    assert opponent.seen
    assert "SECRET" not in repr(opponent.seen)


def test_episodes_do_not_depend_on_how_many_run_at_once(tiny_model, monkeypatch):
    agent = arena.load_agent(tiny_model, think=2, precision="float32")

    def actions(batch):
        monkeypatch.setattr(scheduler, "BATCH", batch)
        results = arena.bench("Nim", agent, boards=3, out=f"run{batch}", report=False)
        return [episode["actions"] for episode in arena.episodes(results.folder)]

    assert actions(1) == actions(4) == actions(64)


def test_a_failure_is_never_scored():
    def fail(decision):
        raise arena.ModelError("down")

    for agent, error in ((Player(fail), arena.ModelError), (Player(lambda _: "free text"), arena.IllegalAction)):
        with pytest.raises(error):
            arena.bench(Dial(), agent, boards=2, out="run")
        assert list(arena.episodes("run")) == []
