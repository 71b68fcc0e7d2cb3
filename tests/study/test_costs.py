"""What a run cost, against the stand-in's own count, and where it stops."""

from pathlib import Path

import pytest

import npo_arena as arena
from npo_arena.cli import main
from npo_arena.core.errors import CostLimit
from support.endpoint import answering
from support.paid import EACH, PRICES, answer, write_agent
from support.scripted import Dial


def test_a_training_counts_every_request_of_student_opponent_and_teacher():
    with answering(answer) as (url, requests):
        results = arena.train("Nim", methods="npo", agent=write_agent(url), budget=8, boards=3, npo={"minibatch": 4})
    (cost,), count = results.costs, len(requests)
    assert (results.usage.requests, results.usage.read) == (count, 11 * count)
    assert results.usage.dollars == pytest.approx(count * EACH)
    assert (cost.teacher, cost.dollars) == ((11, 7), pytest.approx(cost.requests * EACH))
    assert 0 < cost.opponent.read < 11 * cost.requests < 11 * count


@pytest.mark.parametrize(("prices", "shown"), [(PRICES, "0.075"), ("", "unknown")])
def test_bench_shows_each_agents_cost_and_an_unknown_price_as_unknown(prices, shown, capsys):
    Path("rows.csv").write_text("question,answer\n" + "".join(f"Say {n}.,{n}\n" for n in range(7)))
    with answering(answer) as (url, _):
        main(["bench", "rows.csv", "--agent", write_agent(url, prices), "--out", "run"])
    assert shown in capsys.readouterr().out
    (cost,) = arena.results("run").costs
    assert (cost.requests, cost.student, cost.dollars is None) == (3, (33, 21), not prices)


@pytest.mark.parametrize("ray", [None, "local"])
def test_the_cap_is_passed_by_no_more_than_was_in_flight_and_a_higher_one_continues(ray):
    with answering(answer) as (url, requests):
        options = {"games": ["Nim", "TicTacToe"], "agents": write_agent(url), "boards": 10, "report": False}
        whole = arena.bench(**options, out="whole")
        requests.clear()
        with pytest.raises(CostLimit, match="higher"):
            arena.bench(**options, max_cost=30 * EACH, ray=ray, out="run")
        assert 30 <= len(requests) <= 30 + 4
        results = arena.bench(**options, max_cost=100, out="run")
    assert results.rows == whole.rows
    assert [cost.requests for cost in results.costs] == [cost.requests for cost in whole.costs]


def test_a_cap_needs_a_price():
    with answering(answer) as (url, _), pytest.raises(arena.UsageError, match="input_price"):
        arena.bench(Dial(), write_agent(url, ""), max_cost=1)


def test_a_finished_agent_is_not_contacted_when_another_is_added():
    with answering(answer) as (url, _):
        first = arena.bench(Dial(), gone := write_agent(url, "retries = 0", "gone"), boards=3, out="run")
    results = arena.bench(Dial(), [gone, "random"], boards=3, out="run")
    assert results.rows[0] == first.rows[0]
    with pytest.raises(arena.ModelError, match="Connection"):
        arena.bench(Dial(), [gone, "random"], boards=4, out="run")


def test_a_finished_agent_is_connected_if_it_must_play_again():
    with answering(answer) as (url, _):
        for move in ("[0 1]", "[9 9]"):
            results = arena.bench("Nim", write_agent(url), opponent=lambda _, m=move: m, boards=2, out="run")
    assert results.rows[0].mean == 1
