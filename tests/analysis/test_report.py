import csv
import shlex
from pathlib import Path

import pytest

import npo_arena as arena
from npo_arena.analysis.versions import difference
from npo_arena.cli import main
from support.scripted import Player, decisions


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
