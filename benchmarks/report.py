"""Seconds and bytes for a report on 22 games and three methods. The players are scripted, so no score is a result."""

import random
import sys
import tempfile
import time
from dataclasses import replace

import npo_arena as arena
from npo_arena.agents.random import RandomAgent
from npo_arena.core.records import TeacherReply

_WORDS = [f"word{number}" for number in range(300)]


class Talker(RandomAgent):
    def act(self, decisions):
        return [replace(choice, reasoning="Some reasoning. " * 10) for choice in super().act(decisions)]


class Teacher:
    identity = {"teacher": "scripted"}  # noqa: RUF012

    def fits(self, request):
        return True

    def reply(self, request, seed):
        return TeacherReply(f"```{' '.join(random.Random(seed).choices(_WORDS, k=250))}```", "complete")


def main() -> None:
    with tempfile.TemporaryDirectory() as spare:
        folder = sys.argv[1] if sys.argv[1:] else spare
        options = {"agent": Talker(), "teacher": Teacher(), "opponent": "random", "boards": 40, "report": False}
        arena.train("core22", methods=["npo", "gepa", "opro"], out=folder, baselines=False, **options)
        began = time.perf_counter()
        page = arena.report(folder)
        seconds = time.perf_counter() - began
        episodes = sum(1 for _ in arena.episodes(folder))
        print(f"{episodes:,} episodes: {seconds:.1f} s, {page.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
