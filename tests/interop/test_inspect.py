import re
from statistics import fmean, stdev

import pytest
from inspect_ai import eval as evaluate
from inspect_ai.model import ModelOutput, ModelUsage, get_model

import npo_arena as arena
from support.scripted import Player


def run(reply, limit=None, **options):
    """The task is found by its entry point. `reply(messages)` gives the model's output."""
    model = get_model("mockllm/model", custom_outputs=lambda messages, *_: reply(messages), memoize=False)
    (log,) = evaluate("npo_arena/play", model=model, task_args=options, display="none", log_dir="logs", **limit or {})
    return log


def say(text, **more):
    output = ModelOutput.from_content("model", text, **more)
    output.usage = ModelUsage(input_tokens=10, output_tokens=10, total_tokens=20)
    return output


def play_first(messages):
    """Its first reply names no move."""
    return say(re.search(r"Legal moves: (\[.*?\])", messages[1].text)[1] if messages[2:] else "Hm.")


@pytest.mark.parametrize("games", [["TicTacToe"], ["TicTacToe", "Nim"]])
def test_scores_equal_benchs_on_the_same_boards_and_errors_are_clustered_by_board(games):
    log = run(play_first, games=games, boards=10)
    results = arena.bench(
        games, Player(lambda decision: decision.legal_actions[0]), boards=10, baselines=False, report=False
    )
    expected = {(each["board"], each["seat"]): each["score"] for each in arena.episodes(results.folder)}
    assert {
        (each.metadata["board"], each.metadata["seat"]): each.scores["game_score"].value for each in log.samples
    } == expected
    by_board = [fmean([score, expected[board, 0]]) for (board, seat), score in expected.items() if seat][:10]
    metrics = {name.removeprefix("TicTacToe "): each.value for name, each in log.results.scores[0].metrics.items()}
    assert (metrics["mean"], metrics["stderr"]) == pytest.approx((results.rows[0].mean, stdev(by_board) / 10**0.5))


def test_an_illegal_move_forfeits():
    assert [each.scores["game_score"].value for each in run(lambda _: say("[no]"), games="Nim", boards=1).samples] == [
        -1,
        -1,
    ]


@pytest.mark.parametrize(
    ("reply", "limit"),
    [
        (lambda _: say("[0 1]", stop_reason="max_tokens"), None),
        (lambda _: say(""), None),
        (play_first, {"token_limit": 30}),
    ],
    ids=["cut off", "empty", "limit"],
)
def test_a_models_failure_or_a_limit_is_an_error_and_no_score(reply, limit):
    log = run(reply, limit, games="Nim", boards=1)
    assert (log.status, [each.scores for each in log.samples if each.scores]) == ("error", [])
