"""Servers that fail now and then, for one request, for a while, or for good."""

import json
import random
import threading
from collections import Counter
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

import pytest

import npo_arena as arena
from npo_arena.agents.registry import load_teacher
from npo_arena.agents.teacher_limits import TeacherLimits
from npo_arena.core.errors import NoAnswer, Unavailable
from npo_arena.servers import pacing
from npo_arena.servers.faults import RateLimited, read_wait
from support.endpoint import answering, completion
from support.scripted import Dial
from support.services import OpenAI, Service

QUESTION = arena.Decision("Answer.", "Double 4.", None, 0, answer_tokens=50)
LIMITED = 429, {"error": {"message": "Slow down"}}, {}
PASSING = [
    LIMITED,
    (200, {"error": {"code": 429, "message": "Slow down"}}),
    (200, {"error": {"message": "Upstream broke"}}),
    (200, {"choices": [{"error": {"code": 502, "message": "Lost"}, "message": {"content": "[a2a3]"}}]}),
    (500, {}),
    (529, {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
    None,
    (200, '{"choices": [{"mess'),
    *(completion("[a2a3]", end) for end in ("aborted", "error", "insufficient_system_resource", "content_filter")),
    completion(None, refusal="No."),
    completion(""),
    OpenAI.filtered,
]


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    monkeypatch.setattr(pacing, "sleep", (seconds := []).append)
    return seconds


def write(url, settings=""):
    Path("m.toml").write_text(f'model = "openai:m@{url}"\n{settings}')
    return "m.toml"


def bench_rows(agent, size):
    rows = ({"question": f"Double {n}.", "answer": str(2 * n)} for n in range(size))
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return arena.bench("rows.jsonl", agent, data={"train": 0, "validation": 0}, out="run", report=False)


@pytest.mark.parametrize("has_schema", [True, False])
def test_chess_on_a_flaky_server_is_played_move_for_move_as_on_a_healthy_one(has_schema):
    service, draws, met = Service(), random.Random(0), Counter()
    service.served, service.refuse = "m", lambda body: "response_format" in body and not has_schema and "No schema"

    def flaky(path, body):
        strays = [completion("[a2a3]"), completion('{"action": "[z9]"}')] if body and "response_format" in body else []
        if (number := draws.randrange(200)) < len(faults := PASSING + strays):
            met[number] += 1
            return faults[number]
        return service(path, body)

    for out, answer in (("healthy", service), ("flaky", flaky)):
        with answering(answer) as (url, _):
            arena.bench("Chess", write(url), boards=3, opponent="random", baselines=False, out=out, report=False)
    healthy, shaken = (
        [(each["actions"], each["score"], each["mode"]) for each in arena.episodes(out)] for out in ("healthy", "flaky")
    )
    assert (shaken, len(shaken)) == (healthy, 6)
    assert len(met) > 5


@pytest.mark.parametrize("fault", PASSING)
def test_each_passing_fault_gets_the_same_request_again_also_while_connecting(fault):
    service, numbers = Service(), count()
    service.served = "m"
    with answering(lambda *request: service(*request) if next(numbers) % 2 else fault) as (url, requests):
        agent, teacher = arena.load_agent(write(url)), load_teacher(write(url), TeacherLimits())
        assert (agent.identity["mode"], "min_p" in agent.identity["sampling"]) == ("structured", True)
        requests.clear()
        assert (agent.act([QUESTION])[0].action, teacher.reply("Double 5.", 0).text) == ("8", "10")
    bodies = [body for _, body in requests]
    assert (len(bodies), bodies[::2]) == (4, bodies[1::2])


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (OpenAI.filtered, "invalid_prompt"),
        ((400, {"error": {"message": "Not\nthis one"}}), "Not this one"),
        ((500, {"error": {"message": "Bad bytes"}}), "Bad bytes"),
        (Service.too_long, "maximum context length"),
    ],
)
def test_one_row_that_fails_for_good_is_listed_and_the_others_are_scored(fault, cause):
    with answering(Service(lambda body: "Double 7." in str(body) and fault)) as (url, _):
        results = bench_rows(write(url), 150)
    assert (results.rows[0].boards, results.rows[0].mean, results.rows[0].failed) == (149, 1, 1)
    assert cause in " ".join(results.notes)


@pytest.mark.parametrize("fault", [(500, {}), None, LIMITED, (403, {}), (404, {})])
def test_a_server_that_fails_altogether_leaves_out_no_episode(fault):
    service, numbers, is_down = Service(), count(), True
    with answering(lambda *request: fault if is_down and next(numbers) > 20 else service(*request)) as (url, _):
        with pytest.raises(arena.ModelError) as error:
            bench_rows(write(url, "concurrency = 1"), 18)  # The last row's failure alone would be within the limit.
        assert "Too many" not in str(error.value)
        is_down = False
        (row,) = bench_rows("m.toml", 18).rows
    assert (row.boards, row.mean) == (18, 1)


def test_a_teachers_lasting_rejection_is_a_refusal_and_a_lasting_fault_is_an_error():
    faults = {"Rejected": (400, {"error": {"message": "Not this one"}}), "Broken": (500, {})}
    with answering(Service(lambda body: faults[body["messages"][0]["content"]])) as (url, _):
        teacher = load_teacher(write(url), TeacherLimits())
        assert teacher.reply("Rejected", 0).finish == "refused"
        with pytest.raises(NoAnswer, match="500"):
            teacher.reply("Broken", 0)


@pytest.mark.parametrize(
    "cut", [completion("1", "length"), (400, {"error": {"message": "max_tokens or model output limit was reached"}})]
)
def test_raising_max_tokens_as_the_error_advises_goes_on_in_the_same_folder(cut):
    service = Service(lambda body: body["max_tokens"] < 50 and "Double 1" in str(body) and cut)
    service.served = "m"
    with answering(service) as (url, requests):
        with pytest.raises(arena.ModelError, match="Raise max_tokens"):
            bench_rows(write(url, "max_tokens = 16"), 12)
        kept = len(list(arena.episodes("run")))
        requests.clear()
        (row,) = bench_rows(write(url, "max_tokens = 64"), 12).rows
    assert (row.boards, row.mean, sum("Double" in str(body) for _, body in requests)) == (12, 1, 12 - kept)


def test_a_server_that_changes_its_model_stops_the_run_within_a_command_and_between_two():
    def change(_):
        service.served = "m-2026" if next(numbers) < 3 else "m-2027"
        return False

    service, numbers = Service(change), count()
    with answering(service) as (url, _):
        for error in (arena.ModelError, arena.ArenaError):
            with pytest.raises(error, match=r"m-2026.*m-2027"):
                bench_rows(write(url, "concurrency = 1"), 8)
    assert len(list(arena.episodes("run"))) == 3


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "1"}])
def test_a_window_of_a_minute_is_outlasted(headers, waits):
    with answering(Service(lambda _: sum(waits) < 60 and (429, {}, headers))) as (url, _):
        assert arena.load_agent(write(url)).act([QUESTION])[0].action == "8"
    assert 60 <= sum(waits) < 130


@pytest.mark.parametrize(
    "fault",
    [
        (429, {}, {"Retry-After": "7"}),
        (503, {}, {"retry-after-ms": "7000"}),
        (200, {"error": {"type": "rate_limit_error"}}, {"Retry-After": "7"}),
        (429, [{"error": {"details": [{"retryDelay": "7s"}]}}], {}),
    ],
)
def test_the_wait_that_a_server_asks_for_is_kept_as_often_as_retries_allows(fault, waits):
    with answering(Service(lambda _: fault)) as (url, _), pytest.raises(arena.ModelError):
        arena.load_agent(write(url, "retries = 2")).act([QUESTION])
    assert waits == [7, 7]


def test_a_wait_of_hours_stops_the_run_and_a_wait_may_be_a_date(waits):
    fault = 429, {}, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}
    with answering(Service(lambda _: fault)) as (url, _), pytest.raises(Unavailable):
        arena.load_agent(write(url)).act([QUESTION])
    assert (waits, read_wait({"retry-after": "soon"}, "")) == ([], None)


def test_a_rate_limit_that_lets_others_through_uses_up_no_retries():
    throttle, numbers = pacing.Throttle(), count()

    def send():
        if next(numbers) == 30:
            return "answer"
        throttle.answers += 1
        raise RateLimited

    assert pacing.retry(send, 1, throttle) == "answer"


def test_a_rate_limit_halves_the_requests_in_flight_and_answers_bring_them_back():
    throttle, has_entered = pacing.Throttle(), threading.Event()

    def enter():
        with throttle.hold_place():
            has_entered.set()

    with ExitStack() as places:
        for _ in range(3):
            places.enter_context(throttle.hold_place())
        with suppress(RateLimited), throttle.hold_place():
            raise RateLimited
        threading.Thread(target=enter, daemon=True).start()
        assert not has_entered.wait(0.05)
    assert has_entered.wait(20)
    for _ in range(20):
        enter()
    with ExitStack() as places:
        for _ in range(8):
            places.enter_context(throttle.hold_place())
        has_entered.clear()
        threading.Thread(target=enter, daemon=True).start()
        assert has_entered.wait(20)


def test_a_secret_in_the_path_reaches_the_server_and_no_file_or_message(monkeypatch, capsys):
    secret, service, paths = "opensesame", Service(), []

    def answer(path, body):
        paths.append(path)
        return (400, f"No at {path}") if "Double 3." in str(body) else service(path, body)

    with answering(answer) as (url, _):
        agent = f"openai:m@{(url := url.replace('/v1', f'/{secret}/v1'))}"
        notes = bench_rows(agent, 6).notes
        arena.bench(Dial(), agent, boards=1)
        arena.train(Dial(), methods="npo", agent=agent, budget=2, boards=1, npo={"minibatch": 1}, out="trained")
        for wrong in ("", url.replace(secret, "another")):
            monkeypatch.setenv("NPO_ARENA_URL_127_0_0_1", wrong)
            with pytest.raises(arena.UsageError, match="NPO_ARENA_URL_127_0_0_1"):
                arena.load_agent("trained/Dial/npo")
        monkeypatch.setenv("NPO_ARENA_URL_127_0_0_1", url)
        arena.bench(Dial(), "trained/Dial/npo", boards=1)
    assert all(path.startswith(f"/{secret}/v1/") for path in paths)
    assert "No at /hidden-" in str(notes)
    assert secret not in f"{notes}{capsys.readouterr()}{list(Path().rglob('*'))}"
    assert not [path for path in Path().rglob("*") if path.is_file() and secret.encode() in path.read_bytes()]
