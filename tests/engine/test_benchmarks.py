import subprocess
import sys
from pathlib import Path

CHECK = Path(__file__).parents[2] / "benchmarks" / "gpu_check.py"


def test_the_gpu_check_passes_on_a_small_shape_with_no_download(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    done = subprocess.run([sys.executable, CHECK, "--size", "small"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    for figure in ("total variation", "generate", "ratio - 1", "Peak memory", "Passed"):
        assert figure in done.stdout


def test_every_benchmark_finds_what_it_imports():
    program = f"import {', '.join(path.stem for path in CHECK.parent.glob('*.py'))}"
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=CHECK.parent, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
