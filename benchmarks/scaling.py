"""Seconds for ranking, exporting and the prompt searches, at a usual size and at ten times that.

No model plays, so this is the time around the model, and no score is a result.
"""

import tempfile
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

from report import Talker, Teacher

import npo_arena as arena


def rank_boards(out: Path, scale: int) -> None:
    arena.rank("Nim", ["random"] * 4, boards=200 * scale, out=out, progress=False)


def rank_agents(out: Path, scale: int) -> None:
    arena.rank("Nim", ["random"] * 4 * scale, boards=20, out=out, progress=False)


def export(out: Path, scale: int) -> None:
    options = {"split": "train", "boards": 200 * scale, "baselines": False, "progress": False}
    results = arena.bench("Nim", ["random", "reference"], **options, out=out)
    for form in ("sft", "preferences"):
        deque(arena.conversations(results, form), maxlen=0)


def train(method: str, out: Path, scale: int) -> None:
    options = {"agent": Talker(), "teacher": Teacher(), "opponent": "random", "baselines": False, "progress": False}
    arena.train(["Nim", "TicTacToe"], joint=True, methods=method, budget=408 * scale, **options, out=out)


CASES: dict[str, Callable[[Path, int], None]] = {
    "`rank`: 4 agents on 200 boards; on 2,000": rank_boards,
    "`rank`: 4 agents on 20 boards; 40 agents": rank_agents,
    "`bench --split train` and both exports: 200 boards; 2,000": export,
    "ProTeGi, jointly on two games: 408 episodes; 4,080": partial(train, "protegi"),
    "MIPRO, the same": partial(train, "mipro"),
}


def main() -> None:
    for title, case in CASES.items():
        seconds = []
        for scale in (1, 10):
            with tempfile.TemporaryDirectory() as folder:
                began = time.perf_counter()
                case(Path(folder), scale)
                seconds.append(time.perf_counter() - began)
        print(f"| {title} | {seconds[0]:.1f} | {seconds[1]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
