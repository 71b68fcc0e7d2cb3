"""Start Ray on this machine, or join a cluster."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from npo_arena.core.errors import ModelError, first_line
from npo_arena.core.extras import import_extra

_LOCAL_TOKEN = secrets.token_hex()  # One for the process, since Ray keeps the first that it reads.


@contextmanager
def connect(address: str | None) -> Iterator[Any]:
    """Yields the `ray` module, or None without an address. A program that has called `ray.init` keeps its cluster."""
    if address is None:
        yield None
        return
    is_local = address == "local"
    settings = {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}  # Under `uv run`, Ray would upload the working folder.
    if is_local:
        settings |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # Loopback only.
        settings["RAY_AUTH_TOKEN"] = _LOCAL_TOKEN  # Else it is kept in a home that the workers do not share.
    with patch.dict(os.environ, settings), tempfile.TemporaryDirectory() as spare_home:
        ray = import_extra("ray", "ray")
        # Ray reads these two when it is imported, which the program may have done before.
        constants = {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": False, **({"ENABLE_RAY_CLUSTER": False} if is_local else {})}
        if ray.is_initialized():
            yield ray
            return
        try:
            with patch.dict(vars(ray._private.ray_constants), constants):
                if is_local:
                    _start(ray, Path(spare_home))
                else:
                    ray.init(address, log_to_driver=False, logging_level="ERROR")
        except (OSError, RuntimeError, ValueError) as error:
            raise ModelError(f"Cannot use Ray at {address}: {first_line(error)}") from None
        try:
            yield ray
        finally:
            ray.shutdown()


def _start(ray: Any, spare_home: Path) -> None:
    # Even with usage reports off, Ray asks the clouds' metadata addresses where it runs, unless its home has this file.
    (spare_home / "ray_bootstrap_config.yaml").write_text("{}", encoding="utf-8")
    homes = {name: os.environ[name] for name in ("HOME", "USERPROFILE") if name in os.environ}
    with patch.dict(os.environ, dict.fromkeys(("HOME", "USERPROFILE"), str(spare_home))):
        ray.init(
            "local",
            include_dashboard=False,
            log_to_driver=False,
            logging_level="ERROR",
            runtime_env={"env_vars": homes},
        )
