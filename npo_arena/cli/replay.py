"""Stored episodes in the terminal."""

from collections.abc import Iterator
from pathlib import Path

from npo_arena.core.errors import UsageError, unknown
from npo_arena.core.records import Episode
from npo_arena.core.text import printable_lines
from npo_arena.store import database

_SPLITS = ("test", "train", "validation")


def replay(folder: Path, board: int, game: str | None, name: str | None, split: str) -> None:
    with database.reading(folder) as store:
        logs, shown = list(store.logs()), 0
        for kind, wanted, known in (
            ("split", split, _SPLITS),
            ("game", game, [log.key.game for log in logs]),
            ("name", name, [log.key.label for log in logs]),
        ):
            if wanted is not None and wanted.lower() not in map(str.lower, known):
                raise unknown(kind, wanted, dict.fromkeys(known))
        for log in logs:
            if (game or log.key.game).lower() != log.key.game.lower() or (
                name or log.key.label
            ).lower() != log.key.label.lower():
                continue
            is_test = split.lower() == "test"
            starts = {
                number: start for number, start in log.starts(is_test=is_test).items() if start.split == split.lower()
            }
            seeds = list(dict.fromkeys(start.board for start in starts.values()))
            seed = seeds[board] if 0 <= board < len(seeds) else board
            for number, start in starts.items():
                if start.board == seed and (episode := log.episode(number, is_test=is_test)):
                    print(
                        printable_lines(
                            "\n".join(
                                [
                                    f"=== {log.key.game}, {log.key.label}, board {seed}, seat {start.seat}",
                                    *_lines(episode),
                                ]
                            )
                        )
                    )
                    shown += 1
    if not shown:
        raise UsageError(f"{folder} has no {split} episode on board {board}.")


def _lines(episode: Episode) -> Iterator[str]:
    rules = episode.rules
    yield rules.strip()
    for number, turn in enumerate(episode.turns, 1):
        choice = turn.choice
        yield f"\n{turn.observation.removeprefix(rules)}"
        if choice.reasoning:
            yield f"Reasoning: {choice.reasoning}"
        yield f"{number}. {turn.caption}: {choice.action}" + (
            "" if choice.probability is None else f" ({choice.probability:.1%})"
        )
        if regret := episode.regrets.get(number - 1):
            yield f"A blunder: it threw away {regret:.3g} of expected score."
    yield f"\n{episode.outcome.ending.removeprefix(rules)}\nScore {episode.score:g}\n"
