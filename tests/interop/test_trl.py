"""The environment and the exports, in TRL's own trainers."""

import json
from collections import defaultdict
from pathlib import Path

import pytest
import torch
from datasets import load_dataset
from transformers import AutoTokenizer
from trl import DPOConfig, DPOTrainer, GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer
from trl.chat_template_utils import qwen3_chat_template

import npo_arena as arena
from npo_arena.cli import main
from support import tiny
from support.scripted import Player, Teacher

QUIET = {"baselines": False, "progress": False, "report": False}
ONE_STEP = {
    "max_steps": 1,
    "bf16": False,
    "use_cpu": True,
    "save_strategy": "no",
    "learning_rate": 0.01,
    "gradient_checkpointing": False,
}


def take_step(trainer):
    """Whether it changed the weights."""
    before = [each.clone() for each in trainer.model.parameters()]
    trainer.train()
    return not all(map(torch.equal, before, trainer.model.parameters()))


def test_grpo_trainer_takes_a_step_on_games_that_its_model_plays_by_tool_calls(real_model):
    """Random weights write no tool call, so two replies are scripted: a winning move, and one that leaves the game."""
    words = AutoTokenizer.from_pretrained(real_model, chat_template=qwen3_chat_template)
    model, games = tiny.network("qwen3", len(words)).requires_grad_(True), arena.TrlGames("Nim:piles=[3]", "reference")
    call = '<tool_call>\n{"name": "move", "arguments": {"action": "[0 3]"}}\n</tool_call><|im_end|>'
    asked = []

    def generate(input_ids, **_):
        asked.extend(words.batch_decode(input_ids))
        replies = [call, "No.<|im_end|>"] if len(input_ids) == 2 else ["Done.<|im_end|>"]
        return torch.cat(
            [input_ids, words(replies, padding=True, padding_side="right", return_tensors="pt").input_ids], 1
        )

    model.generate = generate
    config = GRPOConfig(
        "out", **ONE_STEP, num_generations=2, per_device_train_batch_size=2, max_completion_length=200, logging_steps=1
    )
    rows = games.make_dataset(boards=1).select([0])
    trainer = GRPOTrainer(
        model, args=config, train_dataset=rows, processing_class=words, environment_factory=games.make_environment
    )
    assert take_step(trainer)
    assert [each.get_reward() for each in trainer.environments] == [1, -1]
    assert ("Legal moves: [0 1] [0 2] [0 3]" in asked[0], "The game is over." in asked[-1]) == (True, True)


def test_the_environment_scores_as_bench_does_and_its_boards_are_not_the_tests():
    games, first = arena.TrlGames(["TicTacToe", "FrozenLake"]), Player(lambda decision: decision.legal_actions[0])
    options = {"games": ["TicTacToe", "FrozenLake"], "agents": first, "boards": 8, **QUIET}
    played, environment, rows = (
        list(arena.episodes(arena.bench(**options, split="train").folder)),
        games.make_environment(),
        games.make_dataset(8),
    )
    for row, episode in zip(rows, played, strict=True):
        text = environment.reset(**row)
        while "Legal moves: " in text:
            text = environment.move(text.rpartition("Legal moves: [")[2].partition("]")[0])
        assert (row["board"], environment.get_reward()) == (episode["board"], episode["score"])
    assert set(rows["board"]).isdisjoint(each["board"] for each in arena.episodes(arena.bench(**options).folder))


def test_an_opponents_failure_is_never_a_reward():
    def fail(_):
        raise OSError("The server is down.")

    environment = arena.TrlGames("Nim", Player(fail)).make_environment()
    environment.reset("Nim", 0, 0)
    for call in (lambda: environment.move("[0 1]"), environment.get_reward):
        with pytest.raises(OSError, match="down"):
            call()


@pytest.mark.parametrize(
    ("form", "trainer", "config"), [("sft", SFTTrainer, SFTConfig), ("preferences", DPOTrainer, DPOConfig)]
)
def test_trl_trains_on_an_export(form, trainer, config, tiny_model, capsys):
    assert (
        main(
            [
                "bench",
                "Nim",
                "--agent=random",
                "--agent=reference",
                "--split=train",
                "--boards=4",
                "--out=run",
                "--no-baselines",
            ]
        )
        == 0
    )
    capsys.readouterr()
    assert main(["export", "run", "--as", form]) == 0
    Path("rows.jsonl").write_text(capsys.readouterr().out)
    rows = load_dataset("json", data_files="rows.jsonl", split="train", cache_dir="cache")
    assert take_step(trainer(tiny_model.removeprefix("hf:"), args=config("out", **ONE_STEP), train_dataset=rows))


def test_an_export_has_each_training_decision_and_nothing_of_the_test():
    student = Player(reasoning="Hm.")
    options = {
        "methods": "gepa",
        "agent": student,
        "teacher": Teacher(),
        "opponent": "random",
        "budget": 60,
        "boards": 5,
    }
    results = arena.train("Minesweeper", **options, **QUIET)
    expected = [
        (each["board"], each["prompts"]["player"], turn["observation"], f"<think>\nHm.\n</think>\n\n{turn['action']}")
        for each in arena.episodes(results.folder, turns=True)
        for turn in each["turns"]
        if each["split"] == "train"
    ]
    rows = arena.conversations(results, "sft")
    assert [
        (row["board"], *(each["content"] for each in row["prompt"] + row["completion"])) for row in rows
    ] == expected
    with pytest.raises(arena.UsageError, match="bench --split train"):
        list(arena.conversations(arena.bench("Nim", "random", boards=2, **QUIET), "sft"))


def test_a_preference_is_between_answers_to_one_position_and_the_better_scored_more():
    results = arena.bench("TicTacToe", ["random", "reference"], split="train", boards=15, **QUIET)
    scores = defaultdict(list)
    for each in arena.episodes(results.folder, turns=True):
        for turn in each["turns"]:
            scores[each["board"], each["seat"], turn["observation"], turn["action"]].append(each["score"])
    rows = json.loads(json.dumps(list(arena.conversations(results, "preferences"))))
    assert len(rows) > 5
    for row in rows:
        better, worse = (
            scores[row["board"], row["seat"], row["prompt"][1]["content"], row[key][0]["content"]]
            for key in ("chosen", "rejected")
        )
        assert min(better) > max(worse)
    assert "training boards" in " ".join(results.notes)
