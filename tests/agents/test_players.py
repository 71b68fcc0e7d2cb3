import io
from functools import reduce
from operator import xor

import pytest
import textarena

import npo_arena as arena
from npo_arena.agents.text import TextAgent, read_action
from npo_arena.cli import main
from npo_arena.core.reasoning import split_reasoning
from support.scripted import Player


def test_mcts_never_loses_tic_tac_toe():
    results = arena.bench("TicTacToe", "mcts", boards=8, opponent="random", baselines=False)
    assert min(episode["score"] for episode in arena.episodes(results.folder)) >= 0
    assert results.rows[0].mean > 0.8


@pytest.mark.parametrize("piles", [(1, 3), (2, 3), (1, 2, 2), (1, 1, 4)])
def test_mcts_finds_nims_winning_move(piles):
    state = arena.make("Nim", piles=piles).new(0)
    (choice,) = arena.load_agent("mcts").act([arena.Decision("", "", state.legal_actions(), 0, position=state)])
    assert reduce(xor, piles) ^ piles[int(choice.action[1])] == piles[int(choice.action[1])] - int(choice.action[3])


@pytest.mark.parametrize("game", ["2048", "Minesweeper"])
def test_no_agent_is_shown_a_state_that_holds_the_future(game):
    with pytest.raises(arena.UsageError, match=f"{game} is not one"):
        arena.bench(game, "mcts")
    arena.bench(game, player := Player(), boards=1, baselines=False)
    assert {decision.position for decision in player.seen} == {None}


def test_a_function_of_text_plays_its_last_answer_and_its_illegal_moves_are_counted():
    def leftmost(text):
        return "Not [col 9]; I choose [COL  0]."

    results = arena.bench("ConnectFour", ["random", leftmost], boards=20, baselines=False)
    played = [episode for episode in arena.episodes(results.folder, turns=True) if episode["name"] == "leftmost"]
    forfeits = [episode["score"] for episode in played if "illegal" in episode["metrics"]]
    assert 0 < len(forfeits) < 40
    assert forfeits == [-1] * results.rows[1].illegal
    assert results.notes == (f"ConnectFour, leftmost: {len(forfeits)} of 40 test episodes ended by its illegal move.",)


def test_a_textarena_agent_plays_as_it_is_and_its_failure_is_not_scored():
    class Fixed(textarena.Agent):
        reply = "[0 1]"

        def __call__(self, observation):
            return self.reply

    assert arena.bench("Nim:piles=[2]", Fixed(), boards=5).rows[0].illegal == 0
    Fixed.reply = "An error occurred: out of memory"
    with pytest.raises(arena.ModelError, match="out of memory"):
        arena.bench("Nim:piles=[2]", Fixed(), boards=5)


def test_an_opponents_illegal_move_is_counted_apart():
    results = arena.bench("Nim", "random", opponent=lambda text: "pass", boards=2)
    assert (results.rows[0].mean, results.rows[0].illegal) == (1, 0)
    assert "4 of 4 test episodes ended by the opponent's illegal move" in results.notes[0]


def test_a_person_plays_and_is_asked_again_after_a_slip(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("\nnonsense\n0 3\n"))
    assert main(["play", "Nim:piles=[3]"]) == 0
    out, asked = capsys.readouterr()
    assert "human scores 1." in out
    assert asked.count("Legal moves: [0 1] [0 2] [0 3]") == 2


def test_a_game_can_be_watched(capsys):
    assert main(["play", "TicTacToe", "--agent", "mcts:50", "--seat", "1"]) == 0
    out = capsys.readouterr().out
    assert out.index("random plays") < out.index("mcts:50 plays")


THINK_BLOCKS = [
    ("<think>", "</think>"),
    ("Well. <THINK>", "</THINK>"),
    ("<thinking>", "</thinking>"),
    ("<think>First.</think><think>", "</think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("analysis", "assistantfinal"),
]


@pytest.mark.parametrize(("opening", "closing"), THINK_BLOCKS)
def test_a_functions_reasoning_is_never_its_move_or_its_answer(opening, closing):
    def choose(reply, **kind):
        return TextAgent(lambda _: reply).act([arena.Decision("", "", seed=0, **kind)])[0]

    thought, move = "Maybe [0]", {"legal_actions": ("[0]", "[4]")}
    assert choose(f"{opening}{thought}{closing}I play [4].", **move).action == "[4]"
    for reply in (f"{opening}{thought}{closing}The centre.", f"{thought}{closing}The centre.", opening + thought):
        answer = choose(reply, legal_actions=None, answer_tokens=9)
        assert "[0]" not in choose(reply, **move).action + answer.action
        assert thought in answer.reasoning


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ("[4] <think>Not [0].</think>", "[4]"),
        ("[4]\n<think>Or [0]", "[4]"),
        ("I need no `<think>` tag: [4]", "[4]"),
        ("[THINK]", "[THINK]"),
        ("[THINK] is my guess", "[THINK]"),
        ("[THINK]Not [crane].[/THINK][THINK]", "[THINK]"),
    ],
)
def test_what_stands_outside_the_reasoning_is_the_move(reply, action):
    assert read_action(reply, None) == action


@pytest.mark.parametrize(("opening", "closing"), THINK_BLOCKS[2:3] + THINK_BLOCKS[4:])
def test_a_teachers_reasoning_is_split_off_but_not_a_tag_in_its_prompt(opening, closing):
    prompt = f"```\nReason between {opening} and\n{closing}.\n```"
    assert split_reasoning(f"{opening}Hm.{closing}{prompt}") == ("Hm.", prompt)
    assert split_reasoning(f"Hm.</think>{prompt}") == ("Hm.", prompt)
    assert split_reasoning(prompt) == ("", prompt)
    assert split_reasoning(f"{opening}Hm.") == ("Hm.", None)
