"""The episodes that the page can step through, and one decision's trie."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from npo_arena.analysis.scores import Entry
from npo_arena.core.records import Episode

_MOST_STARTS = 20
_MOST_BRANCHES = 12


def sample(entries: Sequence[Entry], most_bytes: int) -> dict[str, Any]:
    """The first test episodes of each, whatever their scores. If even one is too long, its end is cut."""
    starts: list[list[dict[str, Any] | None]] = []
    total = max(entry.store.test_size(entry.game) for entry in entries)
    for number in range(min(total, _MOST_STARTS)):
        episodes = [entry.logs[0].episode(number, is_test=True) for entry in entries]
        if not any(episodes):  # It is left out of every test.
            continue
        most_turns = max(len(episode.turns) for episode in episodes if episode)
        while (
            size := len(json.dumps(shown := [_shown(each, most_turns) if each else None for each in episodes]))
        ) > most_bytes:
            if starts or most_turns == 1:
                break
            most_turns //= 2
        if starts and size > most_bytes:
            break
        starts.append(shown)
        most_bytes -= size
    return {"names": [entry.label for entry in entries], "starts": starts, "total": total}


def _shown(episode: Episode, most_turns: int) -> dict[str, Any]:
    rules = episode.rules
    turns = [
        {
            "who": turn.caption,
            "view": turn.observation.removeprefix(rules),
            **{key: getattr(turn.choice, key) for key in ("action", "reasoning", "probability", "odds")},
            "regret": episode.regrets.get(number, 0),
        }
        for number, turn in enumerate(episode.turns[:most_turns])
    ]
    ending = episode.outcome.ending.removeprefix(rules)
    facts = {"board": episode.start.board, "seat": episode.start.seat, "score": episode.score}
    return facts | {"rules": rules, "turns": turns, "cut": len(episode.turns) - len(turns), "ending": ending}


class Branch(NamedTuple):
    """One edge of a drawn trie."""

    lines: str  # Those that join it to its parent.
    tokens: list[str]
    local: float
    overall: float  # Under the global distribution.


def branches(actions: Sequence[dict[str, Any]], depth: int = 0, margin: str = "") -> Iterator[Branch]:
    """A stored trie from the top down, with each run of forced tokens as one branch."""

    def first(action: dict[str, Any]) -> tuple[int, ...]:
        return tuple(action["ids"][depth : depth + 1])

    def mass(group: Sequence[dict[str, Any]]) -> tuple[float, float]:
        return sum(each["local"] for each in group), sum(each["global"] for each in group)

    groups = sorted((list(group) for _, group in groupby(sorted(actions, key=first), first)), key=mass, reverse=True)
    shown, others = groups[:_MOST_BRANCHES], [action for group in groups[_MOST_BRANCHES:] for action in group]
    for group in shown:
        is_last, end = group is groups[-1], depth + 1
        while end < len(group[0]["ids"]) and all(
            each["ids"][: end + 1] == group[0]["ids"][: end + 1] for each in group
        ):
            end += 1
        yield Branch(margin + ("└─" if is_last else "├─"), group[0]["tokens"][depth:end], *mass(group))
        if len(group) > 1:
            yield from branches(group, end, margin + ("  " if is_last else "│ "))
    if others:
        yield Branch(f"{margin}└─ {len(others)} more", [], *mass(others))
