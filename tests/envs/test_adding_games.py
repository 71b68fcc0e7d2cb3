import subprocess
import sys
from pathlib import Path

import gymnasium
import pytest

import npo_arena as arena
from npo_arena.cli import main
from support.references import score_reference
from support.scripted import Teacher

EXAMPLES = Path(__file__).parents[2] / "envs"
SOURCE = (EXAMPLES / "higher_lower.py").read_text()


def changed(old, new):
    assert old in SOURCE
    Path("game.py").write_text(SOURCE.replace(old, new))
    return "game.py"


@pytest.mark.parametrize("file", ["higher_lower.py", "short_nim.py"])
def test_an_example_works_in_every_interface(file, tiny_model):
    path = str(EXAMPLES / file)
    assert main(["check", path]) == main(["bench", path, "--agent", "random", "--boards", "2"]) == 0
    results = arena.train(
        path, methods=["npo", "grpo"], agent=tiny_model, teacher=Teacher(), budget=48, boards=2, think=0
    )
    assert [row.spent for row in results.rows] == [0, 48, 48]
    observation, _ = gymnasium.make("npo_arena:npo_arena/Game-v0", game=path).reset(seed=3)
    assert observation == arena.make(path).new(3).observe(0)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("self.deck[: self.shown]}", "self.deck[: self.shown + 1]}", "observation leaks"),
        ('"[higher]", "[lower]"', '["[higher]", "[lower]"][:: 1 if self.deck[-1] % 2 else -1]', "legal actions leak"),
        ("random.Random(seed)", "random.Random()", "chance is unseeded"),
        ("random.Random(seed)", "(random.seed(seed) or random)", "global random"),
        ("        self.shown += 1", "        self.shown += 1\n        assert self.shown < 7, 'refused'", "refused"),
        ("self.shown += 1", "self.shown = 1", "has not ended"),
        ('"[higher]", "[lower]"', '["[higher]"] if self.shown < 4 else []', "no legal move"),
        ('"hidden"', '"perfect"', 'is not "perfect"'),
        ("(0.0, 1.0)", "(0.0, 0.1)", "not within"),
        ("self.shown += 1", "self.shown += print('hello') or 1", "prints"),
        ("{self.deck[: self.shown]}", "{set(map(str, self.deck[: self.shown]))}", "Sort a set"),
        ('"[higher]", "[lower]"', 'list({"[higher]", "[lower]"})', "Sort a set"),
        ("self.deck[self.shown :] = draws", "_ = draws", "never changed"),
    ],
)
def test_the_checker_finds_a_planted_fault(old, new, fault, capsys):
    assert main(["check", changed(old, new)]) == 1
    assert fault in capsys.readouterr().out


def test_a_failure_gives_the_seed_and_moves_that_show_it():
    game = arena.make(changed("self.shown += 1", "self.shown += 1 // (self.right != 5)"))
    with pytest.raises(arena.GameError, match="ZeroDivisionError") as failure:
        arena.check(game, episodes=100)
    words = str(failure.value).split("'")
    state, (*before, last) = game.new(int(words[0].split()[2].rstrip(","))), words[1::2]
    for action in before:
        state.apply(action)
    with pytest.raises(ZeroDivisionError):
        state.apply(last)


def test_a_file_may_print_and_check_its_game_as_it_loads(caplog):
    Path("game.py").write_text(SOURCE + "\nprint('Checking.')\narena.check(HigherLower(), episodes=2)")
    assert (arena.make("game.py").name, caplog.text) == ("HigherLower", "")


def test_a_move_that_textarena_refuses_is_found():
    Path("game.py").write_text((EXAMPLES / "short_nim.py").read_text().replace("min(size, 3)", "3"))
    with pytest.raises(arena.GameError, match="TextArena refused"):
        arena.check(arena.make("game.py"))


def test_a_run_is_not_continued_under_changed_rules_but_is_under_other_line_ends():
    first = arena.bench(changed("cards: int", "cards: int"), "random", boards=2, out="run")
    Path("game.py").write_text(SOURCE, "utf-8-sig", newline="\r\n")
    assert arena.bench("game.py", "random", boards=2, out="run") == first
    with pytest.raises(arena.StoreError, match="source"):
        arena.bench(changed("] > self", "] < self"), "random", boards=2, out="run")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("import random", "import randon", "randon"),
        ('name = "HigherLower"', 'name = "../up"', "letters, digits"),
        ("players = 1", "players = 3", "1 or 2"),
        ("def new(", "def begin(", "must define new"),
    ],
)
def test_a_faulty_file_gets_its_cause(old, new, message):
    with pytest.raises(arena.UsageError, match=message):
        arena.make(changed(old, new))


def test_an_installed_game_is_found_by_its_entry_point(monkeypatch, tmp_path):
    Path("cards.py").write_text(SOURCE)
    Path("cards-1.dist-info").mkdir()
    Path("cards-1.dist-info/METADATA").write_text("Name: cards\nVersion: 1\n")
    Path("cards-1.dist-info/entry_points.txt").write_text("[npo_arena.games]\nHigherLower = cards:HigherLower\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert "HigherLower" in arena.games()
    assert arena.bench("higherlower:cards=3", "random", boards=2).rows[0].game == "HigherLower"
    script = "import cards, gymnasium; gymnasium.make('npo_arena/HigherLower-v0').reset(seed=1)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


TWO_ORDERS = (2, 3)  # Hash seeds that order the set of the two actions differently.
CHOICE = 'return actions if balance == 0 else ["[higher]" if balance > 0 else "[lower]"]'
VALUES = "\n\n    def compute_exact_values(self, observation, actions):\n        return "


def test_the_examples_reference_is_right_three_times_in_four_or_more():
    assert score_reference(EXAMPLES / "higher_lower.py", None, 200) > 0.75


@pytest.mark.parametrize(
    ("new", "fault"),
    [
        ("return []", "not a list of one or more actions"),
        ("return actions[0]", "not a list of one or more actions"),
        ("return set(actions)", "not a list of one or more actions"),
        ("return ['higher']", "'higher' is not a legal action"),
        ("return [random.Random().choice(actions)]", "for the same draws"),
        ("return [random.choice(actions[:1])]", "global random"),
        ("return actions[7]", "IndexError"),
        ("return list(set(actions))[:1]", "Sort a set"),
        (f"{CHOICE}{VALUES}[0.5]", "one value for each of the 2 actions"),
        (f"{CHOICE}{VALUES}[0.5, float('nan')]", "not all finite"),
        (f"{CHOICE}{VALUES}[0.5, 3]", "not all scores within"),
    ],
)
def test_the_checker_finds_a_fault_in_a_reference(new, fault, monkeypatch):
    monkeypatch.setattr("npo_arena.envs.other_processes._HASH_SEEDS", TWO_ORDERS)
    with pytest.raises(arena.GameError, match=fault):
        arena.check(changed(CHOICE, new))


def check_in_script(moves, setup):
    """Run a script that defines its game and checks it. It must do its other work once."""
    other_work = "written = open('runs', 'a').write('once')\nprint(written)"
    setup += f"\nfrom npo_arena.envs import other_processes\nother_processes._HASH_SEEDS = {TWO_ORDERS}"
    game = SOURCE.replace('return "[higher]", "[lower]"', f"return {moves}")
    Path("script.py").write_text(f"{game}\n{setup}\n{other_work}\narena.check(HigherLower(cards=4), episodes=2)")
    ended = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=False)
    assert Path("runs").read_text() == "once"
    return ended.returncode, ended.stderr.strip().rpartition("\n")[2]


@pytest.mark.parametrize(
    ("moves", "setup", "status", "message"),
    [
        ("list(MOVES)", "MOVES = set('[higher] [lower]'.split())", 1, "Sort a set"),
        ("MOVES", "MOVES = []\nfor word in 'higher', 'lower': MOVES.append(f'[{word}]')", 0, ""),
        ("WORD.findall('[higher][lower]')", "WORD = re.compile('.*?]')", 0, "process only: NameError: name 'WORD'"),
        ("getattr(self, 'moves', ['[higher]'])", "Deal.moves = ['[higher]', '[lower]']", 0, "process only: Its def"),
    ],
)
def test_a_game_in_a_script_is_checked_without_running_the_script_again(moves, setup, status, message):
    ended, last_line = check_in_script(moves, setup)
    assert (ended, message in last_line, bool(last_line)) == (status, True, bool(message))


def test_a_game_that_no_other_process_can_load_is_checked_with_a_warning(caplog):
    class Local(type(arena.make(EXAMPLES / "higher_lower.py"))):
        pass

    arena.check(Local(), episodes=1)
    arena.check(arena.make(changed("cards: int = 10", "tag: object = 0\n    cards: int = 10"), tag=(1,)), episodes=1)
    assert [record.getMessage().partition("this process only: ")[2] for record in caplog.records] == [
        "Its class is defined inside a function.",
        "Its options change when they are sent as JSON.",
    ]
