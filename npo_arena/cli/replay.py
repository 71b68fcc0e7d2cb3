"""Stored episodes in the terminal."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from npo_arena.core.errors import UsageError, unknown
from npo_arena.core.records import Episode
from npo_arena.core.text import printable_lines
from npo_arena.store import database
from npo_arena.store.log import Log

_SPLITS = ("test", "train", "validation")


def replay(folder: Path, board: int, game: str | None, names: Sequence[str], split: str) -> None:
    """Of the logs that have all these names."""
    with database.reading(folder) as store:
        logs, shown = list(store.logs()), 0
        for kind, asked, known in (
            ("split", [split], _SPLITS),
            ("game", [game] if game else [], [log.key.game for log in logs]),
            ("name", names, [name for log in logs for name in (log.key.label, log.key.against) if name]),
        ):
            for wanted in (each for each in asked if each.lower() not in map(str.lower, known)):
                raise unknown(kind, wanted, dict.fromkeys(known))
        for log in logs:
            has_names = {log.key.label.lower(), log.key.against.lower()}.issuperset(map(str.lower, names))
            if has_names and (game or log.key.game).lower() == log.key.game.lower():
                is_test = split.lower() == store.manifest.split
                for episode in _find_episodes(
                    log if is_test else store.training_of(log), log.key.game, board, split.lower(), is_test
                ):
                    title = f"{log.key.game}, {log.key.title}, board {episode.start.board}, seat {episode.start.seat}"
                    print(printable_lines("\n".join([f"=== {title}", *_lines(episode)])))
                    shown += 1
    if not shown:
        raise UsageError(f"{folder} has no {split} episode on board {board}.")


def _find_episodes(log: Log, game: str, board: int, split: str, is_test: bool) -> Iterator[Episode]:
    starts = {
        number: start
        for number, start in log.starts(is_test=is_test).items()
        if start.split == split and start.game in ("", game)
    }
    seeds = list(dict.fromkeys(start.board for start in starts.values()))
    seed = seeds[board] if 0 <= board < len(seeds) else board
    for number, start in starts.items():
        if start.board == seed and (episode := log.episode(number, is_test=is_test)):
            yield episode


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
