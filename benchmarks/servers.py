"""Start a peer's server on this machine, with the fastest settings that were found for it."""

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import peers
import psutil
import torch

_VLLM_CONTEXT = 8192


@contextmanager
def serve_vllm(python: Path, model: str, dtype: str) -> Iterator[str]:
    command = [python, "-m", "vllm.entrypoints.openai.api_server", "--model", model]
    command += ["--dtype", dtype, "--max-model-len", _VLLM_CONTEXT, "--block-size", 32]
    command += ["--enable-prefix-caching", "--generation-config", "vllm"]
    variables = {"VLLM_HOST_IP": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo", "VLLM_NO_USAGE_STATS": "1"}
    variables["VLLM_ENABLE_V1_MULTIPROCESSING"] = "0"  # Otherwise its scheduler spins on a core that the model needs.
    variables |= {"VLLM_CPU_KVCACHE_SPACE": "3", "VLLM_CPU_OMP_THREADS_BIND": "nobind"}
    variables |= {"OMP_NUM_THREADS": str(torch.get_num_threads()), "LD_PRELOAD": "libtcmalloc_minimal.so.4"}
    with _serve(command, variables) as url:
        yield url


@contextmanager
def serve_llama(program: Path, weights: Path, slots: int, context: int) -> Iterator[str]:
    command = [program, "--model", weights, "--threads", torch.get_num_threads(), "--cache-ram", 0]
    with _serve([*command, "--parallel", slots, "--ctx-size", slots * context], {}) as url:
        yield url


@contextmanager
def _serve(command: list[object], variables: dict[str, str]) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    words, url = [*map(str, command), "--host", "127.0.0.1", "--port", str(port)], f"http://127.0.0.1:{port}"
    with tempfile.TemporaryFile("w+") as log:
        server = psutil.Popen(words, env=os.environ | variables, stdout=log, stderr=subprocess.STDOUT)
        try:
            while not _is_ready(url):
                if server.poll() is not None:
                    log.seek(0)
                    raise SystemExit(f"{log.read()}\n{words[0]} did not start.")
                time.sleep(0.5)
            yield url
        finally:
            processes = [server, *server.children(recursive=True)] if server.poll() is None else []
            for process in processes:
                process.kill()
            psutil.wait_procs(processes, timeout=10)


def _is_ready(url: str) -> bool:
    try:
        return bool(peers.served_model(url))
    except OSError:
        return False
