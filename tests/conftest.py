import gc
import os

import pytest
from huggingface_hub import constants, try_to_load_from_cache
from hypothesis import settings

from support import tiny
from support.playthroughs import use_test_words

_SLOWEST = {"test_sweeps", "test_resume", "test_costs", "test_rank", "test_benchmarks", "test_real_model"}

use_test_words()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """Runs go under the working folder by default."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Baselines are cached for the tests alone. Models stay where they are."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", constants.HF_HOME)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module", autouse=True)
def _freeze_imports():
    """Each load of a model collects garbage, which is slow among the millions of objects imported so far."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    return tiny.save(tmp_path_factory.mktemp("llama"))


@pytest.fixture(scope="session")
def real_model():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    if constants.HF_HUB_OFFLINE and not try_to_load_from_cache(name, "model.safetensors"):
        pytest.skip(f"HF_HUB_OFFLINE is set and {name} is not downloaded")
    return name


def pytest_xdist_setupnodes():
    """The workers inherit this. Each has a core to itself, and further threads would only wait for each other."""
    os.environ["OMP_NUM_THREADS"] = "1"


def pytest_collection_modifyitems(items):
    """Files that start many processes go first, so that no core waits alone for one at the end."""
    items.sort(key=lambda item: item.path.stem not in _SLOWEST)


def pytest_sessionfinish():
    gc.unfreeze()
