"""The episodes that the page can step through. Each is seen from one seat, with a step for each of its decisions."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from npo_arena.analysis.report.last_move import mark_views
from npo_arena.analysis.scores import Entry
from npo_arena.core.records import Episode, Turn

type _Shown = dict[str, Any]

_MOST_STARTS = 20


def sample(entries: Sequence[Entry], most_bytes: int) -> dict[str, Any]:
    """The first test episodes of each, whatever their scores. If even one is too long, its end is cut."""
    starts: list[list[_Shown | None]] = []
    rules: dict[str, int] = {}
    total = max(entry.store.test_size(entry.game) for entry in entries)
    for number in range(min(total, _MOST_STARTS)):
        episodes = [entry.logs[0].episode(number, is_test=True) for entry in entries]
        if not any(episodes):  # It is left out of every test.
            continue
        shown = [_show(each, rules.setdefault(each.rules, len(rules))) if each else None for each in episodes]
        most_steps = max(len(each["steps"]) for each in shown if each)
        while (
            (size := len(json.dumps(shown)) + len(json.dumps(list(rules)))) > most_bytes
            and not starts
            and most_steps > 2
        ):
            most_steps = max(most_steps // 2, 2)
            shown = [each and _cut(each, most_steps) for each in shown]
        if starts and size > most_bytes:
            break
        starts.append(shown)
        most_bytes -= len(json.dumps(shown))
    used = max((each["rules"] + 1 for shown in starts for each in shown if each), default=0)
    players = [_name_players(entry) for entry in entries]
    return {"players": players, "starts": starts, "rules": list(islice(rules, used)), "total": total}


def _name_players(entry: Entry) -> dict[str, str]:
    key = entry.logs[0].key
    return {"title": entry.label, "name": key.name if key.against else "It", "opponent": key.against or "The opponent"}


def _show(episode: Episode, rules: int) -> _Shown:
    facts = {"board": episode.start.board, "seat": episode.start.seat, "score": episode.score}
    return facts | {"rules": rules, "steps": list(_list_steps(episode)), "cut": 0}


def _list_steps(episode: Episode) -> Iterator[_Shown]:
    """Each has the opponent's moves that led to it. The last is the end, and has no move of its own."""
    views, replies = mark_views(episode), list[_Shown]()
    is_game = not any(turn.stage for turn in episode.turns)
    for number, turn in enumerate([*episode.turns, None]):
        if turn and not turn.by_learner:
            replies.append(_show_move(turn))
            continue
        move = turn and _show_move(turn) | {"odds": turn.choice.odds, "regret": episode.regrets.get(number, 0)}
        pieces = next(views)
        yield {"replies": replies, "view": pieces if is_game else ["".join(pieces)], "move": move}
        replies = []


def _show_move(turn: Turn) -> _Shown:
    return {"stage": turn.stage} | {key: getattr(turn.choice, key) for key in ("action", "reasoning", "probability")}


def _cut(shown: _Shown, most_steps: int) -> _Shown:
    *steps, end = shown["steps"]
    kept = steps[: most_steps - 1]
    return shown | {"steps": [*kept, end], "cut": shown["cut"] + len(steps) - len(kept)}
