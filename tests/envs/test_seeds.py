import csv
from pathlib import Path

import pytest

import npo_arena as arena
from npo_arena.envs.playout import board_fingerprint
from npo_arena.tasks import boards
from npo_arena.tasks.game import GameTask
from support.scripted import Teacher


@pytest.mark.parametrize("name", arena.games("core22"))
def test_the_published_boards_are_those_that_are_played(name):
    with (Path(__file__).parents[2] / "seeds" / f"{name}.csv").open() as file:
        rows = list(csv.DictReader(file))
    game = arena.make(name)
    starts = boards.starts(GameTask(game), "test", 0, range(200 * game.players))
    assert [int(row["seed"]) for row in rows] == [start.board for start in starts if start.seat == 0]
    assert [board_fingerprint(game, int(row["seed"])) for row in rows[::10]] == [
        row["fingerprint"] for row in rows[::10]
    ]


def first_views(game, **options):
    results = arena.train(game, methods=["npo", "gepa"], agent="random", teacher=Teacher(), budget=48, **options)
    views = {True: set(), False: set()}
    for episode in arena.episodes(results.folder, turns=True):
        views[episode["split"] == "test"].add(episode["turns"][0]["observation"])
    return views[True], views[False], [note for note in results.notes if "share their starts" in note]


def test_training_keeps_off_the_test_boards_where_there_are_others():
    tested, trained, notes = first_views("TicTacToe:opening_moves=2", boards=40)  # Of 72 starts.
    assert (tested & trained, notes) == (set(), [])
    assert len(trained) > 10


def test_the_result_says_when_starts_are_shared():
    tested, trained, notes = first_views("TicTacToe", boards=4)
    assert (tested, len(notes)) == (trained, 2)


def test_a_slow_board_is_generated_once_in_a_run(monkeypatch):
    game, dealt = arena.make("Sokoban", max_turns=29), []
    begin = type(game).begin
    monkeypatch.setattr(type(game), "begin", lambda game, env, seed: (dealt.append(seed), begin(game, env, seed)))
    arena.train(game, methods=["npo", "gepa"], agent="random", teacher=Teacher(), budget=48, boards=5, baselines=False)
    assert len(dealt) == len(set(dealt)) > 48
