"""A dry run's figures against what the same study then takes."""

import json
import re
from collections import deque
from pathlib import Path

import pytest

import npo_arena as arena
from npo_arena.cli import main
from npo_arena.tasks.boards import board_seed
from support.billing import billing
from support.endpoint import answering
from support.token_server import TokenServer

QUIET = {"baselines": False, "progress": False, "report": False}
BOTH_LENGTHS = pytest.mark.parametrize("is_wordy", [False, True], ids=["terse", "wordy"])
ROOT = Path(__file__).parents[2]


def assert_holds(estimate, **real):
    for name, figure in real.items():
        found = getattr(estimate, name)
        assert found.low <= figure <= found.high, name


def write_sheet():
    rows = (f"{'A few words of a story. ' * (row % 9)}What is {row} plus 3?,{row + 3}\n" for row in range(100))
    Path("sums.csv").write_text("question,answer\n" + "".join(rows))
    return "sums.csv"


@BOTH_LENGTHS
@pytest.mark.parametrize(("game", "opponent"), [("Chess", "random"), ("GameOfPureStrategy", "player.toml")])
def test_capped_replies_give_figures_within_five_times_that_hold_the_bill(game, opponent, is_wordy):
    options = {"agents": "player.toml", "opponent": opponent, "boards": 2}
    with billing(cap=32, is_wordy=is_wordy) as server:
        total = arena.estimate(game, **options).total
        assert server.bill == []
        arena.bench(game, **options, **QUIET)
    assert_holds(total, **server.total)
    assert max(each.high / each.low for each in (total.requests, total.tokens, total.dollars)) <= 5


@BOTH_LENGTHS
def test_a_question_sheet_with_uncapped_replies(is_wordy):
    with billing(cap=None, is_wordy=is_wordy) as server:
        found = arena.estimate(write_sheet(), agents="player.toml", boards=20)
        arena.bench("sums.csv", "player.toml", boards=20, **QUIET)
    assert_holds(found.total, **server.total)
    assert any("player has no max_tokens" in line and "8,192" in line for line in found.assumptions)


@BOTH_LENGTHS
def test_a_pipeline_whose_stages_read_earlier_answers(is_wordy):
    context = [[[f"Poet{row}", [f"Poet{row} was born in town{row}. " * 5]]] for row in range(20)]
    rows = ({"question": f"Where was poet{n} born?", "answer": f"town{n}", "context": context[n]} for n in range(20))
    Path("poets.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with billing(cap=300, is_wordy=is_wordy) as server:
        total = arena.estimate("hotpotqa:poets.jsonl", agents="player.toml", boards=8).total
        arena.bench("hotpotqa:poets.jsonl", "player.toml", boards=8, **QUIET)
    assert_holds(total, **server.total)


@BOTH_LENGTHS
@pytest.mark.parametrize(
    "options",
    [
        {"methods": ["npo", "opro"], "npo": {"minibatch": 4}, "opro": {"minibatch": 4}, "repeats": 2, "curve": [5]},
        {"methods": "gepa", "gepa": {"validation": 4}, "opponent": "random", "budget": 30},
        {"methods": "npo", "npo": {"minibatch": 6}, "teacher_context": 1200, "opponent": "random"},
    ],
    ids=["repeats", "gepa", "cut"],
)
def test_a_training_of_chat_models(options, is_wordy):
    options = {"agent": "player.toml", "teacher": "teacher.toml", "budget": 12, "boards": 2, **options}
    with billing(cap=300, is_wordy=is_wordy) as server:
        found = arena.estimate("TicTacToe", **options)
        results = arena.train("TicTacToe", **options, **QUIET)
    assert_holds(found.total, **server.total)
    assert sum(sum(cost.teacher) for cost in results.costs) <= found.total.teacher_tokens
    assert sum(cost.episodes for cost in results.costs) <= found.total.training


def solve_hanoi():
    lines = deque([(arena.make("TowerOfHanoi").new(0), {})])
    while True:
        state, line = lines.popleft()
        if state.player is None:
            return line
        for move in state.legal_actions():
            if not line or move[1] != list(line.values())[-1][-2]:  # The same disk is never moved twice running.
                (after := state.clone()).apply(move)
                lines.append((after, line | {state.observe(0): move}))


def sweep_mines():
    line = {}
    for board in range(3):
        state = arena.make("Minesweeper").new(board_seed("Minesweeper", "test", 0, board))
        while state.player is not None:
            for move in state.legal_actions():
                (after := state.clone()).apply(move)
                if after.player is not None:
                    break
            line[state.observe(0)], state = move, after
    return line


@pytest.mark.parametrize(
    ("game", "solve", "moves"),
    [("TowerOfHanoi", solve_hanoi, range(7, 11)), ("Minesweeper", sweep_mines, range(12, 60))],
)
def test_a_player_that_is_far_better_than_random_play(game, solve, moves):
    line = solve()

    def pick(asked, legal):
        return next((move for seen, move in line.items() if seen in asked), legal[0])

    with billing(pick=pick) as server:
        total = arena.estimate(game, agents="player.toml", boards=3).total
        arena.bench(game, "player.toml", boards=3, **QUIET)
    assert server.total["requests"] // 3 in moves
    assert_holds(total, **server.total)


@pytest.mark.parametrize("think", [0, 24])
def test_a_local_model_has_tokens_but_no_requests_or_dollars(tiny_model, think, monkeypatch):
    options = {"agents": tiny_model, "opponent": tiny_model, "boards": 3, "think": think}
    used = arena.bench("TicTacToe", **options, **QUIET).usage
    monkeypatch.setattr("npo_arena.engine.load.load_model", None)
    total = arena.estimate("TicTacToe", **options).total
    assert_holds(total, tokens=used.read + used.written)
    assert total.tokens.high <= 5 * total.tokens.low
    assert (total.requests.high, total.dollars.high) == (0, 0)


@pytest.mark.parametrize(("kind", "methods"), [("vllm", ["npo", "grpo"]), ("sglang", ["npo"])])
def test_a_training_on_a_token_server(tiny_model, kind, methods):
    name, paths = tiny_model.removeprefix("hf:"), []
    server = TokenServer(name)
    with answering(lambda path, body: paths.append(path) or server(path, body)) as (url, _):
        options = {"agent": f"{kind}:{name}@{url}", "methods": methods, "budget": 8, "boards": 2, "think": 4}
        options |= {"opponent": "random", "teacher_tokens": 16, "npo": {"minibatch": 4}, "grpo": {"group": 4}}
        total = arena.estimate("Nim", **options).total
        assert paths == []
        used = arena.train("Nim", **options, **QUIET).usage
    assert_holds(total, requests=len(paths), tokens=used.read + used.written)
    assert total.dollars is None


def test_an_unknown_price_is_never_zero(capsys):
    Path("own.py").write_text("raise SystemExit('A dry run must not run this.')")
    agents = ["random", "random", "openai:gpt-4o", "openai:unheard-of@http://127.0.0.1:1/v1", "own.py"]
    command = ["bench", "Nim", "--dry-run", *(f"--agent={agent}" for agent in agents)]
    assert main(command) == 0
    rows = capsys.readouterr().out.splitlines()[1:7]
    assert [row.split()[-1] == "unknown" for row in rows] == [False, False, False, True, True, True]
    assert main([*command, "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    free, again, listed, *unknown = printed["estimates"]
    assert (free["dollars"], again["name"]) == ({"low": 0, "high": 0}, "random #2")
    assert [each["dollars"] for each in (*unknown, printed["total"])] == [None] * 3
    # The list price is 2.50 dollars for a million tokens read, and 10 for a million written.
    assert 2.5 <= listed["dollars"]["low"] / listed["tokens"]["low"] * 1e6 <= 2.7
    assert 9.5 <= listed["dollars"]["high"] / listed["tokens"]["high"] * 1e6 <= 10
    low, high = map(float, re.search(r"(\S+) to (\S+)$", rows[2]).groups())
    assert low <= listed["dollars"]["low"] < listed["dollars"]["high"] <= high
    assert [path.name for path in Path().iterdir()] == ["own.py"]


def test_a_scorer_is_not_called_as_it_may_ask_a_paid_model():
    scored = []
    data = {"scorer": lambda reply, row: scored.append(reply) or 0}
    (row,) = arena.estimate(write_sheet(), agents="openai:gpt-4o", boards=10, data=data)
    assert (row.requests.low, scored) == (10, [])


def test_a_method_that_does_not_say_what_it_asks_has_an_unknown_price():
    untrained, own = arena.estimate("Nim", agent="openai:gpt-4o", methods=str(ROOT / "trainers" / "best_of.py"))
    assert untrained.dollars.low > 0
    assert (own.training, own.requests, own.dollars) == (408, None, None)


def test_a_trained_folder_is_counted_under_its_own_prompt():
    Path("trained").mkdir()
    saved = {"model": "some/model", "revision": None, "decoding": {"think": 0}, "has_adapter": False}
    Path("trained/policy.json").write_text(json.dumps(saved | {"prompts": {"player": "Take care. " * 500}}))
    plain, trained = arena.estimate("Nim", agents=["hf:some/model", "trained"])
    assert trained.tokens.low > plain.tokens.high


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bench", "Nim"], "Name at least one agent"),
        (["bench", "Nim", "--agent", "randm"], "Did you mean 'random'"),
        (["bench", "Nim", "--agent", "random", "--set", "budget=3"], "budget"),
        (["train", "Nim", "--agent", "hf:a/b", "--teacher", "opnai:x"], "Unknown teacher"),
    ],
)
def test_a_dry_run_refuses_what_the_run_would(arguments, message, capsys):
    assert main([*arguments, "--dry-run"]) == 2
    assert message in capsys.readouterr().err
