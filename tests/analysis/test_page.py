"""The report, as a reader meets it in a browser."""

import json
import random
import re
from itertools import combinations

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

import npo_arena as arena
from npo_arena.analysis import tables
from support.scripted import HOSTILE, Dial, Player, Teacher

PLAIN_LABELS = {"Game", "Name", "Against", "Opponent", "Boards", "Verdict", "Place", "Seconds"}


def open_page(browser, path, width=1200, height=800):
    """With its first game open. Returns a function that finds elements."""
    size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    browser.get(path.resolve().as_uri())
    browser.execute_script("document.querySelector('.game').open = true")

    def find(selector):
        return browser.find_elements("css selector", selector)

    WebDriverWait(browser, 20, 0.05).until(lambda _: find(".view"))
    return find


def read_rows(table):
    cells = "[...row.cells].map((cell) => [cell.dataset.column, cell.textContent])"
    return list(
        map(dict, table.parent.execute_script(f"return [...arguments[0].rows].slice(1).map((row) => {cells})", table))
    )


def press(browser, *keys):
    ActionChains(browser).send_keys(*keys).perform()


def dial(name, score):
    """`score(draws)` gives the hundredths that it names on a board."""
    return Player(lambda decision: f"[{score(random.Random(f'{name} {decision.seed}'))}]", name)


@pytest.fixture(scope="module")
def ranking(tmp_path_factory):
    agents = ["random", "reference", Player(lambda decision: decision.legal_actions[0], HOSTILE[:40])]
    return arena.rank(["TicTacToe", "Nim"], agents, boards=20, out=tmp_path_factory.mktemp("rank"))


@pytest.mark.parametrize("size", [(1200, 700), (360, 640)])
def test_the_first_screen_says_who_is_best_by_how_much_how_surely_and_at_what(size, browser, tiny_model, ranking):
    def read_first_screen(results):
        find = open_page(browser, results.report, *size)
        assert find(".setup")[0].rect["y"] + find(".setup")[0].rect["height"] < size[1]
        return [find(selector)[0].text for selector in ("h1", ".evidence", ".setup")]

    results = arena.bench("Nim", [tiny_model, "reference"], think=0, boards=20, opponent="mcts:2", baselines=False)
    (claim, evidence, setup), (pair,) = read_first_screen(results), results.pairs
    assert claim == "reference is best."
    assert all(f"{value:+.3f}" in evidence for value in (pair.gain, pair.corrected_low, pair.corrected_high))
    assert all(part in setup for part in (tiny_model, "no reasoning", "mcts:2", "Nim, on 20 test boards"))
    claim, evidence, setup = read_first_screen(ranking)
    assert (claim, "TicTacToe (starts=varied), Nim (starts=varied)" in setup) == ("reference is best.", True)
    assert f"{ranking.ratings[0].lead:.0f} Elo points (95% interval {ranking.ratings[0].lead_low:+.0f}" in evidence


def test_a_lead_that_is_not_detected_names_no_winner(browser):
    agents = [
        dial(name, lambda draws, top=top: draws.randint(-60, top)) for name, top in (("a", -50), ("b", 60), ("c", 61))
    ]
    find = open_page(browser, arena.bench(Dial(), agents, boards=30, baselines=False).report)
    assert re.fullmatch(r"No clear winner: (b|c) cannot be told apart from (c|b)\.", find("h1")[0].text)


def test_the_tested_prompt_is_shown_whole_and_copied_exactly(browser):
    prompt = f'Play well.\n\n  "Keep" <this> & that. {HOSTILE[:-5]}'
    student = Player(lambda decision: "[90]" if decision.prompt == prompt else "[0]")
    options = {"methods": "npo", "budget": 48, "boards": 2, "baselines": False}
    find = open_page(browser, arena.train(Dial(), agent=student, teacher=Teacher(lambda _: prompt), **options).report)
    browser.execute_cdp_cmd(
        "Browser.grantPermissions", {"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]}
    )
    assert (find(".tested h3")[1].text, find(".tested pre")[1].get_property("textContent")) == (
        "The tested prompt of npo Copy",
        prompt,
    )
    find(".copy")[1].click()
    WebDriverWait(browser, 20, 0.05).until(lambda _: find(".copy")[1].text == "Copied")
    assert browser.execute_script("return navigator.clipboard.readText()") == prompt


def test_a_learning_curve_names_its_baselines_and_shows_every_test_with_its_interval(browser):
    """Neither method changes the play, so the two tests have the same score and budget."""
    options = {"methods": ["npo", "opro"], "budget": 48, "boards": 10, "opponent": "random"}
    find = open_page(browser, arena.train("Nim", agent=Player(), teacher=Teacher(), **options).report)
    labels = {each.text: each.rect for each in find(".curves text") if re.fullmatch(r"untrained|\(\w+\)", each.text)}
    assert set(labels) == {"untrained", "(random)", "(blind)", "(reference)"}
    assert all(abs(one["y"] - other["y"]) > 0.75 * one["height"] for one, other in combinations(labels.values(), 2))
    one, other = (each.rect for each in find(".curves [id^=test-] use"))
    assert abs(one["x"] - other["x"]) > one["width"]
    assert [each.rect["height"] > 2 * one["height"] for each in find(".curves [id^=interval-] path")] == [True, True]


def test_playing_the_boards_needed_detects_the_gain_four_times_in_five(browser):
    """With so little noise, it is the floor under the variance that decides."""

    def bench(gain, **options):
        agents = [
            dial(name, lambda draws, own=own: own + draws.randint(-20, 20)) for name, own in (("a", 0), ("b", gain))
        ]
        return arena.bench(Dial(), agents, baselines=False, progress=False, **options)

    find = open_page(browser, bench(0, boards=200).report)
    (row,) = read_rows(find("table:has([data-column='Boards needed'])")[0])
    assert row["Gain to detect"] == "0.1"
    verdicts = [
        bench(10, boards=int(row["Boards needed"]), seed=seed, report=False).rows[1].verdict for seed in range(40)
    ]
    assert 26 <= verdicts.count("better") <= 38


def test_every_interval_agrees_with_the_verdict_beside_it_on_the_page_and_in_the_terminal(browser):
    agents = [
        "random",
        *(dial(f"a{gain}", lambda draws, gain=gain: draws.randint(-40, 40) + gain) for gain in range(0, 60, 5)),
    ]
    results = arena.bench(Dial(), agents, boards=40, baselines=False)
    assert any(row.low > 0 and row.verdict == "no detectable gain" for row in results.rows)
    find = open_page(browser, results.report)
    rows = [row for table in find("table:has([data-column=Verdict])") for row in read_rows(table) if row["Verdict"]]
    assert len(rows) == 12 + 78
    for row in (*rows, *tables.scores(results)[1:]):
        (interval,) = [cell for column, cell in row.items() if "interval" in column]
        signs = "".join(end[0] for end in interval.split(" to "))
        assert row["Verdict"] == {"++": "Better", "--": "Worse", "-+": "No detectable gain"}[signs]


def test_keys_step_the_replay_without_a_click_and_buttons_go_to_its_ends(folder, browser):
    find = open_page(browser, folder / "report.html")
    assert all(each.get_property("scrollWidth") == each.get_property("clientWidth") for each in find(".scroll"))
    Select(find(".sides select")[1]).select_by_visible_text("npo")
    browser.execute_script("document.activeElement.blur()")
    first = {
        each["name"]: each["actions"]
        for each in arena.episodes(folder)
        if (each["game"], each["split"], each["index"]) == ("TicTacToe", "test", 0)
    }
    for keys, step in (((Keys.RIGHT, Keys.RIGHT, Keys.LEFT), 2), ((Keys.HOME,), 0)):
        press(browser, *keys)
        assert [move.text.split()[2] for move in find(".move")] == [first[name][step] for name in ("untrained", "npo")]
    find(".last")[0].click()
    assert find(".step")[0].text.startswith("The end")
    find(".first")[0].click()
    assert find(".step")[0].text.startswith("Move 1 of")
    press(browser, Keys.END, "d")
    assert find(".step")[0].text.endswith("the first difference")
    assert "first 20 of 60" in find(".replay")[0].text


@pytest.mark.parametrize(("seat", "own", "other"), [(0, "O", "X"), (1, "X", "O")])
def test_a_game_of_two_is_seen_from_one_seat_with_the_opponents_last_move_marked(seat, own, other, folder, browser):
    find = open_page(browser, folder / "report.html")
    Select(find(".start")[0]).select_by_index(seat)
    actions = [each["actions"] for each in arena.episodes(folder) if each["name"] == "untrained"][seat]
    cell_of_mark = """const range = new Range(); range.setStart(arguments[0], 0);
        range.setEndBefore(arguments[0].querySelector('mark')); return range.toString()"""
    for turn in range(seat, len(actions), 2):
        view = find(".view")[0]
        assert view.text.startswith(f"You are {own}.")
        if turn:
            before = browser.execute_script(cell_of_mark, view).partition("\n")[2]
            assert (f"[{len(before.split())}]", find(".view mark")[0].text) == (actions[turn - 1], other)
            assert find(".reply mark")[0].text == actions[turn - 1]
        find(".next")[0].click()


@pytest.mark.parametrize("game", ["Chess", "Sudoku"])
def test_at_320_pixels_a_board_keeps_its_shape_and_the_page_its_width(game, browser):
    results = arena.bench(game, ["random", Player()], boards=1, opponent="random", baselines=False)
    find = open_page(browser, results.report, 320)
    lines = """return [...arguments[0].children].map((line) =>
        [line.textContent, new Set([...line.getClientRects()].map((box) => box.bottom)).size])"""
    heights = [
        rows
        for text, rows in browser.execute_script(lines, find(".view")[0])
        if len(re.findall(r"\S+", text)) > 7 and not re.search("[a-z]{3}", text)
    ]
    assert (len(heights) >= 8, set(heights)) == (True, {1})
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 320


def test_the_papers_figures_stand_only_beside_its_protocol(folder, browser):
    assert not open_page(browser, folder / "report.html")(".published")
    options = {"agent": Player(), "teacher": Teacher(), "methods": "npo", "npo": {"minibatch": 1}, "budget": 2}
    results = arena.train("ConnectFour", **options, boards=1, pairing="rollout", baselines=False)
    assert "Qwen3-8B" in open_page(browser, results.report)(".published")[0].text


def test_each_label_is_explained_below_its_table(folder, ranking, browser):
    read = """return [...document.querySelectorAll('.scroll:has([data-column])')].map((table) => [
        [...table.querySelectorAll('th')].map((cell) => cell.textContent),
        table.nextElementSibling?.textContent ?? ''])"""
    explained = set()
    for page in (folder / "report.html", ranking.report):
        open_page(browser, page)
        for labels, terms in browser.execute_script(read):
            terse = {label for label in set(labels) - PLAIN_LABELS if not re.search(r"tokens in|seat|\(mean\)", label)}
            assert [label for label in terse if f"{label}: " not in terms] == []
            explained |= terse
    assert explained >= {"Variance removed", "Skill", "Rating"}


def test_grpos_diagnostics_and_skill_by_game_are_drawn(browser, tiny_model, folder):
    options = {"methods": "grpo", "think": 0, "budget": 16, "boards": 1, "opponent": "random", "baselines": False}
    find = open_page(browser, arena.train("Nim", agent=tiny_model, **options).report)
    assert {each.text for each in find(".diagnostics text")} >= {"Entropy", "Clip fraction", "Ratio error"}
    labels = {each.text for each in open_page(browser, folder / "report.html")(".skills text")}
    assert labels >= {"TicTacToe", "ConnectFour", "untrained", "npo", "gepa", "(blind)"}


def test_a_ranking_shows_its_leaderboard_its_matrix_its_costs_and_any_pair(ranking, browser):
    find = open_page(browser, ranking.report)
    names = [each.name for each in ranking.ratings]
    assert [row["Name"] for row in read_rows(find("table")[0])] == names
    (match,) = [each for each in ranking.matches[-3:] if (each.name, each.against) == ("random", "reference")]
    cells = find(".matrix")[0].find_elements("css selector", "td")
    assert cells[names.index("random")].text == f"{1 - match.share:.0%}\n{match.lost}/{match.drawn}/{match.won}"
    assert "Tokens an episode" in find(".costs")[0].text
    choice = Select(find(".sides select")[0])
    assert len(choice.options) == 3
    choice.select_by_visible_text("random against reference")
    press(browser, Keys.RIGHT)
    assert find(".reply")[0].text.startswith("reference played [")


def test_text_from_models_stays_text_and_the_page_asks_for_nothing_else(folder, ranking, browser):
    for page in (ranking.report, folder / "report.html"):
        browser.get_log("performance")
        find = open_page(browser, page)
        assert (browser.title.endswith("npo_arena"), browser.get_log("browser"), find("img")) == (True, [], [])
        messages = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
        asked = [each["params"]["request"]["url"] for each in messages if each["method"] == "Network.requestWillBeSent"]
        assert [url for url in asked if not url.startswith(("data:", "chrome"))] == [page.as_uri()]
    assert "<script>" in find(".sides pre.prose")[0].text
    find(".version > summary")[1].click()
    assert (find(".version[open] del")[0].text, find(".version[open] ins")[0].text[:22]) == ("Play well.", HOSTILE[:22])


def test_the_baselines_and_the_verdict_are_in_view_and_the_replay_marks_a_blunder(browser):
    """With one pile of three, taking one object turns a win into a loss."""
    timid = Player(lambda decision: decision.legal_actions[0])
    results = arena.bench("Nim:piles=[3]", [timid, "reference"], boards=20, opponent="reference")
    open_page(browser, results.report)
    (mark,) = browser.find_elements("css selector", ".blunder")
    assert mark.text == "A blunder: it threw away 2 of expected score."
    scores = browser.find_element("css selector", ".scroll")
    assert "(blind)" in scores.text
    assert scores.get_property("scrollWidth") == scores.get_property("clientWidth")
