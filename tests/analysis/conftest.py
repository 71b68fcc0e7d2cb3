import os

import pytest
from selenium import webdriver

import npo_arena as arena
from support import programs
from support.scripted import HOSTILE, Player, Teacher


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    def choose(decision):
        return decision.legal_actions[-1 if decision.prompt == HOSTILE else 0]

    options = {
        "budget": 48,
        "boards": 30,
        "opponent": "random",
        "prompt": "Play well.",
        "methods": ["npo", "gepa"],
        "report": False,
    }
    student, teacher = Player(choose, reasoning=HOSTILE), Teacher(lambda _: HOSTILE)
    results = arena.train(
        ["TicTacToe", "ConnectFour"], agent=student, teacher=teacher, out=tmp_path_factory.mktemp("run"), **options
    )
    return arena.report(results.folder).parent


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = programs.program("chromium", "chromium-browser", "google-chrome")
    quiet = ["disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update"]
    as_root = ["no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    for flag in ("headless", *quiet, "disable-sync", "host-resolver-rules=MAP * ~NOTFOUND", *as_root):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(programs.program("chromedriver"))) as driver:
        yield driver
