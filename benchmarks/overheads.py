"""What a user waits for apart from the model, each in a process of its own."""

import subprocess
import sys
import tempfile
import time


def report(model: str) -> None:
    print("\n| Command | Seconds | Peak memory, MB |\n|---|---|---|")
    _row("`import npo_arena`", "import npo_arena", tries=5)
    _row("`npo-arena --help`", _command("--help"), tries=5)
    runs = [("TicTacToe", "random", boards) for boards in (5_000, 50_000)]
    runs += [("Minesweeper", f"hf:{model}", boards) for boards in (220, 2_200)]  # The first fills the cache.
    for game, agent, boards in runs:
        with tempfile.TemporaryDirectory() as folder:
            arguments = ("bench", game, "--agent", agent, "--think", "0", "--boards", str(boards), "--out", folder)
            arguments += ("--precision", "float32", "--opponent", "random", "--no-baselines")
            _row(f"`bench {game}`, {agent.rpartition('/')[2]}, {boards:,} boards", _command(*arguments))


def _command(*arguments: str) -> str:
    return f"from npo_arena.cli import main; assert main({list(arguments)}) == 0"


def _row(label: str, program: str, tries: int = 1) -> None:
    # Not `ru_maxrss`, which a child inherits from this large process.
    program += "; print(*[line.split()[1] for line in open('/proc/self/status') if line.startswith('VmHWM')])"
    times = []
    for _ in range(tries):
        began = time.perf_counter()
        output = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout
        times.append(time.perf_counter() - began)
    print(f"| {label} | {sorted(times)[tries // 2]:.2f} | {int(output.split()[-1]) / 1024:.0f} |", flush=True)
