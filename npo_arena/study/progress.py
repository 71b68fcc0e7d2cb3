"""One display for a whole study, on stderr: a bar in a terminal, and a line now and then in a log."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress

from npo_arena.store.run_store import RunStore
from npo_arena.study.jobs import Job

_SECONDS_BETWEEN_BARS, _SECONDS_BETWEEN_LINES = 0.5, 20
_TEXT = "{task.description}"


@contextmanager
def show_progress(store: RunStore, jobs: Collection[Job], is_shown: bool, title: str = "") -> Iterator[None]:
    is_shown = is_shown and bool(jobs)
    console = Console(stderr=True, quiet=not is_shown, markup=False, highlight=False)
    hidden = not (is_shown and console.is_terminal)
    bar = Progress(BarColumn(), _TEXT, console=console, transient=True, redirect_stdout=False, disable=hidden)
    task, done_before = bar.add_task(""), sum(job.count_episodes(store)[0] for job in jobs)
    began = shown_at = time.monotonic()

    def describe() -> str:
        done, total = map(sum, zip((0, 0), *(job.count_episodes(store) for job in jobs), strict=True))
        seconds = time.monotonic() - began
        line = f"{title}{done} of {total} episodes, {timedelta(seconds=round(seconds))} so far"
        if done_before < done < total:
            line += f", about {timedelta(seconds=round(seconds * (total - done) / (done - done_before)))} left"
        bar.update(task, completed=done, total=total, description=line)
        return line

    def refresh(_: object) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at > (_SECONDS_BETWEEN_LINES if hidden else _SECONDS_BETWEEN_BARS):
            line, shown_at = describe(), time.monotonic()
            if hidden:
                console.print(line, soft_wrap=True)

    store.connection.watcher = refresh
    describe()
    with bar:
        yield
    console.print(describe(), soft_wrap=True)
