import csv
import json
import shlex
from collections import Counter
from itertools import permutations
from pathlib import Path

import pytest

import npo_arena as arena
from npo_arena.cli import main
from npo_arena.core.errors import CostLimit
from npo_arena.study.ray_session import connect
from support.endpoint import answering
from support.paid import EACH, answer, write_agent
from support.scripted import Dial, Player

QUIET = {"report": False, "progress": False}


def first(name="first"):
    return Player(lambda decision: decision.legal_actions[0], name)


def by_name(ratings):
    return {each.name: each for each in ratings}


def test_the_command_orders_players_of_known_strength_and_its_counts_are_the_exports(capsys):
    names = ["mcts:5", "reference", "random", "mcts:60"]
    command = ["rank", "TicTacToe", "Nim", *(f"--agent={name}" for name in names), "--boards=20", "--out=run"]
    assert main([*command, "--json"]) == 0
    ratings = json.loads(capsys.readouterr().out)["ratings"]
    assert [each["name"] for each in ratings] == ["reference", "mcts:60", "mcts:5", "random"]
    assert ratings[2] == {"name": "mcts:5", "rating": 0, "low": 0, "high": 0}

    episodes, results = list(arena.episodes("run", turns=True, seats=True)), arena.results("run")
    seatings = Counter((each["game"], each["board"], *each["agents"]) for each in episodes)
    assert (len(seatings), set(seatings.values())) == (2 * 20 * len(list(permutations(names, 2))), {1})
    for match in results.matches[:12]:
        own = Counter(
            e["score"]
            for e in episodes
            if (e["game"], e["name"], e["against"]) == (match.game, match.name, match.against)
        )
        assert (match.won, match.drawn, match.lost) == (own[1], own[0], own[-1])
    assert len({each["turns"][0]["observation"] for each in episodes if each["game"] == "TicTacToe"}) > 10

    with (arena.report("run").with_suffix("") / "ratings.csv").open(newline="") as file:
        assert [float(row["low"]) for row in csv.DictReader(file)] == [each["low"] for each in ratings]
    assert main(["replay", "run", "--game=nim", "--name=reference", "--against=random"]) == 0
    assert capsys.readouterr().out.count("=== Nim, random against reference") == 2


def test_the_order_of_naming_changes_no_difference_and_no_episode():
    agents = ["random", first(), "mcts:3"]
    one, other = (arena.rank("Nim", each, boards=10, **QUIET) for each in (agents, agents[::-1]))
    shift = by_name(one.ratings)["mcts:3"].rating
    assert [each.rating - shift for each in one.ratings] == pytest.approx([each.rating for each in other.ratings])
    assert [(each.lead_low, each.lead_high) for each in one.ratings] == [
        (each.lead_low, each.lead_high) for each in other.ratings
    ]
    assert list(arena.episodes(one.folder)) == list(arena.episodes(other.folder))


def test_a_game_for_one_compares_scores_on_each_board_and_is_played_once():
    agents = [
        Player(lambda _, action=action: action, name) for name, action in (("a", "[1]"), ("b", "[2]"), ("c", "[2]"))
    ]
    results = arena.rank(Dial(), agents, boards=12, **QUIET)
    assert [(each.won, each.drawn, each.lost) for each in results.matches] == [(0, 0, 12), (0, 0, 12), (0, 12, 0)]
    assert [len(agent.seen) for agent in agents] == [12] * 3
    assert [(each.name, each.level_with) for each in results.ratings] == [("b", ("c",)), ("c", ("b",)), ("a", ())]
    assert "a lost every episode" in " ".join(results.notes)


def test_an_added_agent_plays_only_its_own_pairs_or_only_the_chosen_few():
    old = [Player(name=name) for name in "bcd"]
    arena.rank("Nim", old, boards=4, out="run", **QUIET)
    for agent in old:
        agent.seen.clear()
    placed = arena.rank("Nim", [*old, new := Player(name="a")], against=old[1], boards=4, out="run", **QUIET)
    assert [bool(agent.seen) for agent in old] == [False, True, False]
    assert (len(placed.ratings), len(placed.matches)) == (4, 4)
    old[1].seen.clear()
    grown = arena.rank("Nim", [*old, new], boards=4, out="run", **QUIET)
    assert not old[1].seen
    assert grown.ratings == arena.rank("Nim", [*old, new], boards=4, out="whole", **QUIET).ratings


def test_each_agent_of_a_pair_has_the_studys_prompt_or_its_own():
    plain, trained, last = Player(name="a"), Player(name="b"), Player(name="c")
    trained.prompt = "Mine."
    arena.rank("Nim", [plain, trained, last], prompt="Ours.", boards=1, **QUIET)
    assert [{each.prompt for each in agent.seen} for agent in (plain, trained, last)] == [
        {"Ours."},
        {"Mine."},
        {"Ours."},
    ]


def test_exact_repeats_do_not_narrow_an_interval():
    agents = [first(), Player(lambda decision: decision.legal_actions[-1], "last")]
    few, many = (arena.rank("TicTacToe", agents, starts="standard", boards=n, **QUIET) for n in (1, 100))
    assert many.ratings[0].level_with
    assert many.ratings[0].lead == pytest.approx(few.ratings[0].lead)


def test_a_failing_agent_is_not_rated_and_the_same_command_continues():
    broken = Player(lambda _: 1 / 0 if len(broken.seen) > 10 else None, "late")
    with pytest.raises(arena.ModelError, match="late against random"):
        arena.rank("Nim", ["random", first(), broken], boards=6, out="run", **QUIET)
    assert set(by_name(arena.results("run").ratings)) == {"random", "first"}
    assert "late" in arena.report("run").read_text().partition("Not rated")[2]
    resumed, whole = (
        arena.rank("Nim", ["random", first(), Player(name="late")], boards=6, out=out, **QUIET)
        for out in ("run", "whole")
    )
    assert resumed.ratings == whole.ratings


def test_a_paid_agents_cost_is_its_own_from_either_side_within_the_dry_run_and_under_the_cap():
    with answering(answer) as (url, requests):
        options = {"games": "Nim", "agents": ["random", write_agent(url), "mcts:2"], "boards": 8, **QUIET}
        estimate = arena.estimate(**options, ranked=True).total
        with pytest.raises(CostLimit):
            arena.rank(**options, max_cost=0.3, out="run")
        results = arena.rank(**options, out="run")
        count = len(requests)
        arena.rank(**options, out="run")
        assert len(requests) == count
    asked = sum(cost.requests for cost in results.costs)
    paid = next(each for each in results.ratings if each.tokens)
    assert (paid.tokens, paid.dollars) == pytest.approx((18 * asked / 32, EACH * asked / 32))
    assert by_name(results.ratings)["random"].dollars == 0
    assert estimate.test == 48
    assert estimate.requests.low <= count <= estimate.requests.high


def test_on_ray_and_by_its_recorded_command_the_episodes_are_the_same():
    options = {"games": "Nim", "agents": ["random", "reference"], "against": "random", "boards": 3}
    results = arena.rank(**options, ray="local", **QUIET)
    with connect("local") as ray:  # A program can start Ray again.
        assert ray.cluster_resources()["CPU"]
    (line,) = [event["line"] for event in arena.events(results.folder) if event["kind"] == "command"]
    assert main([*shlex.split(line)[1:], "--out=here"]) == 0
    assert list(arena.episodes("here", seats=True)) == list(arena.episodes(results.folder, seats=True))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"agents": "random"}, "from 2 to 200 agents"),
        ({"against": "randon"}, "Did you mean 'random'"),
        ({"opponent": "random"}, "Unknown rank option 'opponent'"),
        ({"games": "Battleship"}, "mcts"),
    ],
)
def test_bad_input_is_refused_before_anything_is_stored(options, cause):
    with pytest.raises(arena.UsageError, match=cause):
        arena.rank(**{"games": "Nim", "agents": ["random", "mcts:2"]} | options)
    assert not Path("runs").exists()


def test_an_unknown_against_does_not_show_the_login_in_an_address():
    served = "openai:m@http://user:SECRET@localhost:1/v1"
    with pytest.raises(arena.UsageError, match="--against") as refusal:
        arena.rank(games="Nim", agents=["random", served], against=served + "x")
    assert "SECRET" not in str(refusal.value)
