"""The one scheduler. It gathers the decisions that all jobs wait for, and fills each back end up to its limit.

A job is a greenlet: plain code that hands control back while it waits. Jobs take turns in a fixed order on one thread,
so where every agent is local, timing decides nothing. Only calls to remote back ends get threads.
"""

import heapq
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from queue import SimpleQueue
from typing import Any, NamedTuple, cast

from greenlet import getcurrent, greenlet  # type: ignore[import-untyped]

from npo_arena.core.errors import ArenaError, ModelError, NoAnswer, Unavailable, wrap_errors
from npo_arena.core.protocols import Agent, Backend, Sequential, find_backend
from npo_arena.core.records import Choice
from npo_arena.core.usage import Usage, Wallet, complete_usage, metering
from npo_arena.rollout.episode import LoggedEpisode
from npo_arena.store.connection import Connection

BATCH = 64  # Decisions for a local agent. More would gain little speed and push each other out of the KV cache.
_SECONDS_IN_TRANSACTION = 0.02
_NOTHING = Usage()


@dataclass(eq=False)
class _Request:
    """What a job waits for: some episodes, or the result of one call."""

    job: greenlet
    rank: tuple[bool, int, int]  # Training goes before tests, and small before large, as more hangs on those.
    unopened: Iterator[LoggedEpisode]
    backends: dict[int, Backend | None] = field(default_factory=dict)  # By agent, as finding one is slow.
    queued: int = 0
    in_flight: int = 0
    in_flight_since: float = 0.0
    result: Any = None
    error: Exception | None = None


class _Item(NamedTuple):
    """One decision or call in a queue. The first two fields tell any two apart."""

    rank: tuple[bool, int, int]
    number: int
    request: _Request
    work: Any  # A LoggedEpisode, or a function.


@dataclass
class _Queue:
    """The work that waits for one back end. A local agent's has no limit, and is taken in batches."""

    limit: int | None
    items: list[_Item] = field(default_factory=list)
    in_flight: int = 0
    outage: Unavailable | None = None


class Scheduler:
    """Runs jobs side by side. The driver calls `start` and `wait`; a job calls the rest."""

    most_running = 256  # Each job holds its live games.

    def __init__(
        self, connection: Connection, limits: Mapping[str, int], wallet: Wallet, run: Callable[..., None]
    ) -> None:
        """`limits` has the most requests at a time for each remote back end, and `run` does one job."""
        self._transaction, self._run = connection.transaction, run
        self._wallet, self._cost_limit = wallet, wallet.spend(0)
        self._queues: dict[str | int, _Queue] = {name: _Queue(limit) for name, limit in limits.items()}
        self._width = max(BATCH, sum(limits.values()))  # A request's live episodes: enough to fill every back end.
        self.running: dict[greenlet, Any] = {}
        self._ready: deque[greenlet] = deque()
        self._answers: SimpleQueue[tuple[_Queue, _Item, Any, BaseException | None, Usage]] = SimpleQueue()
        self._gathered: dict[Callable[[list[Any]], Sequence[Any]], list[tuple[_Request, Any]]] = {}
        self._order = count()
        self._seconds: dict[greenlet, float] = {}
        self._resumed = 0.0  # When the running job was last given control.

    def start(self, job: object) -> None:
        self._ready.append(started := greenlet(partial(self._run, job, self)))
        self.running[started], self._seconds[started] = job, 0.0

    def wait(self) -> tuple[Any, Exception | None]:
        """Work until a job ends, and return it with its error, if it has one."""
        while True:
            while self._ready:
                job, self._resumed = self._ready.popleft(), time.monotonic()
                try:
                    job.switch()
                except sqlite3.Error:  # No other job could store anything either.
                    raise
                except Exception as error:
                    return self.running.pop(job), error
                self._seconds[job] += time.monotonic() - self._resumed
                if job.dead:
                    return self.running.pop(job), None
            self._step()

    def close(self) -> None:
        """Unwind the jobs that have not ended."""
        for job in self.running:
            self._resumed = time.monotonic()
            job.throw()

    def play(self, episodes: Iterable[LoggedEpisode], size: int, is_test: bool) -> None:
        """Return once all are stored."""
        request = _Request(getcurrent(), (is_test, size, next(self._order)), iter(episodes))
        with self._transaction():
            self._advance(request)
        self._suspend(request)

    def call[Result](self, backend: str | None, function: Callable[[], Result]) -> Result:
        """On a remote back end it takes one place, and other jobs go on meanwhile."""
        if backend is None:
            return function()
        request = _Request(getcurrent(), (False, 0, next(self._order)), iter(()))
        self._enqueue(self._queues.setdefault(backend, _Queue(1)), request, 0, function)
        return cast(Result, self._suspend(request))

    def call_together[Argument, Result](
        self, function: Callable[[list[Argument]], Sequence[Result]], argument: Argument
    ) -> Result:
        """Once no local agent has work left, the function is called with the arguments of all jobs that wait for it."""
        request = _Request(getcurrent(), (False, 0, next(self._order)), iter(()), queued=1)
        self._gathered.setdefault(function, []).append((request, argument))
        return cast(Result, self._suspend(request))

    def spend(self, usage: Usage) -> None:
        """Once the run's cap is reached, nothing more is asked."""
        if usage.dollars != 0:
            self._cost_limit = self._wallet.spend(usage.dollars)

    def measure_seconds(self) -> float:
        """Spent on the calling job: its own code, its share of local batches, and while it had requests in flight."""
        return self._seconds[getcurrent()] + time.monotonic() - self._resumed

    def _suspend(self, request: _Request) -> Any:
        if request.queued:
            request.job.parent.switch()
        if request.error:
            raise request.error
        return request.result

    def _step(self) -> None:
        """Send what the remote back ends have room for, answer a batch of each local agent, and take in replies."""
        is_idle = True
        for key, queue in list(self._queues.items()):
            if queue.limit:
                for item in self._take(queue, queue.limit - queue.in_flight):
                    self._send(queue, item)
            elif items := self._take(queue, BATCH):
                is_idle = False
                agent = items[0].work.agent
                is_sequential = isinstance(agent, Sequential) and agent.is_sequential
                (self._answer_each if is_sequential else self._answer_batch)(items)
            if not queue.limit and not queue.items:  # Its agent's id may become another's.
                del self._queues[key]
        if is_idle and not self._ready and self._gathered:
            function = next(iter(self._gathered))
            self._answer_together(function, self._gathered.pop(function))
        replies = [self._answers.get()] if is_idle and not self._ready else []
        with self._transaction():  # Before their places are filled again, so a kill loses at most the limit.
            replies += [self._answers.get() for _ in range(self._answers.qsize())]
            for queue, item, result, error, usage in replies:
                queue.in_flight, item.request.in_flight = queue.in_flight - 1, item.request.in_flight - 1
                self._seconds[item.request.job] += time.monotonic() - item.request.in_flight_since
                item.request.in_flight_since = time.monotonic()
                if isinstance(error, Unavailable):  # Else every job would wait out its own retries.
                    queue.outage = error
                if error is not None and not isinstance(error, Exception):
                    raise error
                self._finish(item, result, error, usage)

    def _take(self, queue: _Queue, most: int) -> list[_Item]:
        taken: list[_Item] = []
        while queue.items and len(taken) < most:
            item = heapq.heappop(queue.items)
            if error := item.request.error or queue.outage or self._cost_limit:
                self._finish(item, None, error)
            else:
                taken.append(item)
        return taken

    def _send(self, queue: _Queue, item: _Item) -> None:
        def ask() -> None:
            with metering() as meter:
                try:
                    result, error = item.work() if callable(item.work) else _act([item])[0], None
                except BaseException as failure:
                    result, error = None, failure
            self._answers.put((queue, item, result, error, meter.total))

        if not item.request.in_flight:
            item.request.in_flight_since = time.monotonic()
        queue.in_flight, item.request.in_flight = queue.in_flight + 1, item.request.in_flight + 1
        threading.Thread(target=ask, daemon=True).start()  # A pool would make Ctrl-C wait for its slowest request.

    def _answer_each(self, items: list[_Item]) -> None:
        """Quick answers share a transaction. A slow one, which may have been paid for, is stored at once."""
        while items:
            with self._transaction():
                deadline = time.monotonic() + _SECONDS_IN_TRANSACTION
                while items and time.monotonic() < deadline:
                    if error := (item := items.pop(0)).request.error:
                        self._finish(item, None, error)
                    else:
                        self._answer_batch([item])

    def _answer_batch(self, items: list[_Item]) -> None:
        began, error = time.monotonic(), None
        try:
            choices: Sequence[Choice | None] = _act(items)
        except Exception as failure:
            choices, error = [None] * len(items), failure
        if error and len(requests := dict.fromkeys(item.request for item in items)) > 1:
            for request in requests:  # One job's decision must not fail the others.
                self._answer_batch([item for item in items if item.request is request])
            return
        if isinstance(error, NoAnswer) and len(items) > 1:  # Nor must one episode's.
            for half in (items[::2], items[1::2]):
                self._answer_batch(half)
            return
        share = (time.monotonic() - began) / len(items)
        with self._transaction():
            for item, choice in zip(items, choices, strict=True):
                self._seconds[item.request.job] += share
                self._finish(item, choice, error)

    def _answer_together(
        self, function: Callable[[list[Any]], Sequence[Any]], calls: list[tuple[_Request, Any]]
    ) -> None:
        began, error = time.monotonic(), None
        try:
            results = function([argument for _, argument in calls])
        except Exception as failure:
            results, error = [None] * len(calls), failure
        if error and len(calls) > 1:  # One job's call must not fail the others.
            for call in calls:
                self._answer_together(function, [call])
            return
        for (request, _), result in zip(calls, results, strict=True):
            self._seconds[request.job] += (time.monotonic() - began) / len(calls)
            request.result, request.error = result, error
            self._ready.append(request.job)

    def _finish(self, item: _Item, result: Any, error: Exception | None, metered: Usage = _NOTHING) -> None:
        """A job that has failed still waits for its requests in flight, so that their answers are stored."""
        request, is_episode = item.request, not callable(item.work)
        request.queued, request.result = request.queued - 1, result
        if is_episode:
            tokens = (result.prompt_tokens, result.reply_tokens) if result else (0, 0)
            if any(tokens) or metered is not _NOTHING:
                item.work.add_usage(usage := complete_usage(item.work.agent, metered, *tokens))
                self.spend(usage)
        if is_episode and (not error or isinstance(error, NoAnswer)):
            self._advance(request, [(item.work, error if isinstance(error, NoAnswer) else result)])
        else:
            request.error = request.error or error
        if not request.queued:
            self._ready.append(request.job)

    def _advance(self, request: _Request, answered: Iterable[tuple[LoggedEpisode, Choice | NoAnswer]] = ()) -> None:
        """Make the move, if there is one, and open new episodes while there is room."""
        try:
            for episode, answer in answered:
                if isinstance(answer, NoAnswer):
                    episode.fail(answer)
                else:
                    episode.answer(answer)
                    self._enqueue_decision(request, episode)
            while request.queued < self._width and not request.error and (new := next(request.unopened, None)):
                self._enqueue_decision(request, new)
        except ArenaError as error:
            request.error = request.error or error

    def _enqueue_decision(self, request: _Request, episode: LoggedEpisode) -> None:
        if episode.result:
            return
        if (agent := id(episode.agent)) not in request.backends:
            request.backends[agent] = find_backend(episode.agent)
        key, limit = request.backends[agent] or (agent, None)
        if key not in self._queues:
            self._queues[key] = _Queue(limit)
        self._enqueue(self._queues[key], request, episode.number, episode)

    def _enqueue(self, queue: _Queue, request: _Request, number: int, work: object) -> None:
        request.queued += 1
        heapq.heappush(queue.items, _Item(request.rank, number, request, work))


def _act(items: Sequence[_Item]) -> list[Choice]:
    agent: Agent = items[0].work.agent
    with wrap_errors(agent.name, ModelError):
        choices = list(agent.act([item.work.pending.decision for item in items]))
    if len(choices) != len(items):
        raise ModelError(f"{agent.name} gave {len(choices)} choices for {len(items)} decisions.")
    if not all(isinstance(choice, Choice) and isinstance(choice.action, str) for choice in choices):
        raise ModelError(f"{agent.name} must answer each decision with a Choice whose action is text.")
    return choices
