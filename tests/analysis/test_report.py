import csv
import json
import os
import shlex
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

import npo_arena as arena
from npo_arena.analysis.versions import difference
from npo_arena.cli import main
from support import programs
from support.scripted import Player, Teacher, decisions

HOSTILE = "=1+1 </script><script>document.title='run'</script><img src=x> $\\frac$ \x1b[2J"


@pytest.fixture(scope="module")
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


def test_in_a_browser_a_game_opens_a_replay_steps_and_a_difference_shows(folder, browser):
    def find(selector):
        return browser.find_elements("css selector", f".game[open] {selector}")

    browser.get((folder / "report.html").as_uri())
    browser.find_element("css selector", ".game > summary").click()
    WebDriverWait(browser, 20).until(lambda _: find(".move"))
    Select(find(".sides select")[1]).select_by_visible_text("npo")
    first = {
        each["name"]: each["actions"]
        for each in arena.episodes(folder)
        if (each["game"], each["split"], each["index"]) == ("TicTacToe", "test", 0)
    }
    for keys, step in (((), 0), ((Keys.RIGHT, Keys.RIGHT, Keys.RIGHT, Keys.LEFT), 2)):
        find(".replay")[0].send_keys(Keys.HOME, *keys)
        assert [move.text.split()[2] for move in find(".move")] == [first[name][step] for name in ("untrained", "npo")]
    find(".replay")[0].send_keys("d")
    assert (first["untrained"][0] != first["npo"][0]) == find(".step")[0].text.endswith("the first difference")
    assert "first 20 of 60" in find(".replay")[0].text
    assert "<script>" in find(".sides .prose")[0].text

    find(".version > summary")[1].click()
    assert (find(".version[open] del")[0].text, find(".version[open] ins")[0].text[:22]) == ("Play well.", HOSTILE[:22])
    assert (browser.title.endswith("npo_arena"), browser.get_log("browser")) == (True, [])
    messages = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    asked = [each["params"]["request"]["url"] for each in messages if each["method"] == "Network.requestWillBeSent"]
    assert [url for url in asked if not url.startswith(("data:", "chrome"))] == [(folder / "report.html").as_uri()]


def test_charts_and_tables_are_saved_and_a_formula_stays_text(folder):
    saved = folder / "report"
    for name in ("gains", "curves-TicTacToe"):
        assert ((saved / f"{name}.png").read_bytes()[1:4], (saved / f"{name}.pdf").read_bytes()[1:4]) == (
            b"PNG",
            b"PDF",
        )
    with (saved / "prompts.csv").open(newline="") as file:
        assert list(csv.DictReader(file))[1]["prompt"].startswith("'=1+1 </script>")
    with (saved / "pairs.csv").open(newline="") as file:
        assert [float(row["low"]) for row in csv.DictReader(file)] == [each.low for each in arena.results(folder).pairs]
    assert "Qwen3-8B" in (folder / "report.html").read_text()


def test_a_name_stays_text_in_markdown_latex_and_the_charts():
    results = arena.bench("Nim", ["random", Player(name="_a|b $\\x$ <b>&")], boards=2)
    saved = arena.report(results.folder).with_suffix("")
    assert r"\_a\|b \$\\x\$ \<b\>\&" in (saved / "results.md").read_text()
    assert r"\_a\textbar{}b \$\textbackslash{}x\$ \textless{}b\textgreater{}\&" in (saved / "results.tex").read_text()
    assert "<b>&" not in results.report.read_text()


def test_a_small_change_to_a_prompt_is_shown_word_by_word():
    runs = difference("Take the centre first.", "Take the corner first.")
    assert runs == [("span", "Take the"), ("del", " centre"), ("ins", " corner"), ("span", " first.")]


def test_replay_shows_any_stored_episode_without_control_codes(folder, capsys):
    episode = [each for each in arena.episodes(folder) if (each["name"], each["split"]) == ("npo", "test")][-1]
    for board in (29, episode["board"]):
        assert main(["replay", str(folder), "--board", str(board), "--game", "connectfour", "--name", "npo"]) == 0
        out = capsys.readouterr().out
        assert f"board {episode['board']}, seat 1" in out
        assert f"{len(episode['actions'])}. " in out
        assert "\x1b" not in out
    assert main(["replay", str(folder), "--board", "30"]) == 2


def test_the_reports_command_reproduces_the_run(tiny_model):
    options = {"prompt": 'It\'s "quoted".\n$HOME', "grpo": {"group": 4}, "think": 0, "budget": 4, "boards": 1}
    results = arena.train(arena.make("Nim", piles=[2, 3]), methods="grpo", agent=tiny_model, **options)
    (line,) = [event["line"] for event in arena.events(results.folder) if event["kind"] == "command"]
    assert main(shlex.split(line)[1:]) == 0
    assert list(Path("runs").iterdir()) == [results.folder]
    assert "One decision's trie" in results.report.read_text()


@pytest.mark.parametrize("mode", ["local", "global"])
def test_a_moves_recorded_odds_are_the_distributions(mode, tiny_model):
    agent, decision = arena.load_agent(tiny_model, think=0, mode=mode, precision="float32"), decisions("Chess")[0]
    (choice,), (shares,) = agent.act([decision]), agent.distribution([decision])
    assert choice.action in dict(choice.odds)
    assert len(choice.odds) == 6
    for action, share in choice.odds:
        assert share == pytest.approx(
            sum(shares[each] for each in shares if each.startswith(action.rstrip("…"))), abs=2e-4
        )


def test_in_a_browser_the_baselines_and_the_verdict_are_in_view_and_the_replay_marks_a_blunder(browser):
    """With one pile of three, taking one object turns a win into a loss."""
    timid = Player(lambda decision: decision.legal_actions[0])
    results = arena.bench("Nim:piles=[3]", [timid, "reference"], boards=20, opponent="reference")
    browser.set_window_size(1200, 900)
    browser.get(results.report.resolve().as_uri())
    WebDriverWait(browser, 20).until(lambda _: browser.find_elements("css selector", ".move"))
    (mark,) = browser.find_elements("css selector", ".blunder")
    assert mark.text == "A blunder: it threw away 2 of expected score."
    scores = browser.find_element("css selector", ".scroll")
    assert "(blind)" in scores.text
    assert scores.get_property("scrollWidth") == scores.get_property("clientWidth")
