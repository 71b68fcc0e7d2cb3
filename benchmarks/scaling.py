"""Seconds for each feature around the model, from the command line and from Python, at two sizes.

Players are scripted and the server is a stand-in that answers at once, so no score is a result. Each figure is a
process of its own, with its imports and report. A case may use the folder of one before it.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from concurrency import run_server


class Case(NamedTuple):
    """Work in both interfaces. `{n}` is its size, `{agents}` so many agents, and `{server}` the stand-in."""

    title: str
    size: int
    command: str
    python: str


def train(title: str, words: str, options: str) -> Case:
    return Case(
        f"{title}: budget",
        408,
        f"train {words} --agent random --teacher {{server}} --budget {{n}} --boards 50 --no-baselines",
        f"arena.train({options}, agent='random', teacher='{{server}}', budget={{n}}, boards=50, baselines=False)",
    )


def rescore(title: str, scorer: str) -> Case:
    return Case(
        title,
        1000,
        f"bench rows.csv --agent five.py --set 'data.scorer=\"{scorer}\"' --out rows",
        f"arena.bench('rows.csv', 'five.py', data=dict(scorer='{scorer}'), out='rows')",
    )


_BASELINES = (
    "bench TicTacToe --agent random --boards {n} --out",
    "arena.bench('TicTacToe', 'random', boards={n}, out=",
)
CASES = [
    Case("`bench` with baselines and blunders: boards", 200, f"{_BASELINES[0]} a", f"{_BASELINES[1]}'a')"),
    Case("The same, with the baselines cached", 200, f"{_BASELINES[0]} b", f"{_BASELINES[1]}'b')"),
    Case("The same command on its finished run", 200, f"{_BASELINES[0]} b", f"{_BASELINES[1]}'b')"),
    Case("`report` on that run", 200, "report b", "arena.report('b')"),
    Case(
        "`--starts varied` at ConnectFour: boards",
        200,
        "bench ConnectFour --agent random --opponent random --starts varied --no-baselines --boards {n}",
        "arena.bench('ConnectFour', 'random', opponent='random', starts='varied', baselines=False, boards={n})",
    ),
    Case(
        "A dry run of `core22`: boards",
        200,
        "bench core22 --agent openai:gpt-4o --boards {n} --dry-run",
        "arena.estimate('core22', agents=['openai:gpt-4o'], boards={n})",
    ),
    Case(
        "A chat API under `--max-cost`, at Nim: boards",
        200,
        "bench Nim --agent priced.toml --max-cost 100 --no-baselines --boards {n}",
        "arena.bench('Nim', 'priced.toml', max_cost=100, baselines=False, boards={n})",
    ),
    rescore("A data set: rows", "equal.py"),
    rescore("Its replies under another scorer", "longer.py"),
    Case(
        "`rank`, 4 agents at Nim: boards",
        200,
        f"rank Nim{' --agent random' * 4} --boards {{n}}",
        "arena.rank('Nim', ['random'] * 4, boards={n})",
    ),
    Case(
        "`rank` on 20 boards of Nim: agents",
        4,
        "rank Nim {agents} --boards 20",
        "arena.rank('Nim', ['random'] * {n}, boards=20)",
    ),
    Case(
        "`bench --split train`, 2 agents: boards",
        200,
        "bench Nim --agent random --agent reference --split train --no-baselines --boards {n} --out c",
        "arena.bench('Nim', ['random', 'reference'], split='train', baselines=False, boards={n}, out='c')",
    ),
    Case("`export --as sft` of that run", 200, "export c --as sft", "list(arena.conversations('c', 'sft'))"),
    Case(
        "`export --as preferences`", 200, "export c --as preferences", "list(arena.conversations('c', 'preferences'))"
    ),
    train(
        "ProTeGi, jointly",
        "Nim TicTacToe --joint --method protegi",
        "['Nim', 'TicTacToe'], joint=True, methods='protegi'",
    ),
    train(
        "MIPRO, with an unseen game",
        "Nim --test-on TicTacToe --method mipro",
        "'Nim', test_on='TicTacToe', methods='mipro'",
    ),
    train("NPO in self-play", "Nim --opponent self --method npo", "'Nim', opponent='self', methods='npo'"),
]


def write_inputs(folder: Path, server: str, scale: int) -> None:
    files = {
        "rows.csv": "question,answer\n" + "".join(f"What is {n} + 1?,{n + 1}\n" for n in range(1000 * scale)),
        "five.py": "identity = {'agent': 5}\nagent = lambda text: 'The answer is 5.'",
        "equal.py": "identity = {'scorer': 1}\nscore = lambda reply, row: float(row['answer'] in reply)",
        "longer.py": "identity = {'scorer': 2}\nscore = lambda reply, row: float(len(row['answer']) > 2)",
        "priced.toml": f"model = '{server}'\ninput_price = 1\noutput_price = 1",
    }
    for name, text in files.items():
        (folder / name).write_text(text)


def time_case(case: Case, is_command: bool, folder: Path, server: str, scale: int) -> float:
    size = case.size * scale
    text = (case.command if is_command else case.python).format(n=size, agents="--agent random " * size, server=server)
    program = "import sys; from npo_arena.cli import main; sys.exit(main(sys.argv[1:]))"
    arguments = [program, *shlex.split(text)] if is_command else [f"import npo_arena as arena; {text}"]
    # On Linux this empties the baselines' cache. Matplotlib would list the fonts anew there.
    own_cache = {"XDG_CACHE_HOME": str(folder / "cache"), "MPLCONFIGDIR": str(Path.home() / ".cache" / "matplotlib")}
    began = time.perf_counter()
    ended = subprocess.run(
        [sys.executable, "-c", *arguments], cwd=folder, env=os.environ | own_cache, capture_output=True
    )
    if ended.returncode:
        raise SystemExit(f"{text} failed: {ended.stderr.decode()}")
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--first", type=int, default=0, help="The number of the first case to time, from 0.")
    options = parser.parse_args()
    columns = [(is_command, scale) for is_command in (True, False) for scale in options.scales]
    with run_server(delay=0) as (server, _), tempfile.TemporaryDirectory() as scratch:
        folders = [Path(tempfile.mkdtemp(dir=scratch)) for _ in columns]
        for folder, (_, scale) in zip(folders, columns, strict=True):
            write_inputs(folder, server, scale)
        for case in CASES[options.first :]:
            seconds = [
                time_case(case, is_command, folder, server, scale)
                for folder, (is_command, scale) in zip(folders, columns, strict=True)
            ]
            print(f"| {case.title} | {case.size:,} | {' | '.join(f'{each:.1f}' for each in seconds)} |", flush=True)


if __name__ == "__main__":
    main()
