"""A run's record as plain values, ready for JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from npo_arena.analysis.results import StoredRun, open_stores
from npo_arena.core.records import Episode


def episodes(folder: StoredRun, *, turns: bool = False, seats: bool = False) -> Iterator[dict[str, Any]]:
    """Every stored episode, also of an unfinished run. All have the same fields.

    `turns` adds the prompts, observations and reasoning, and `seats` each seat's agent and score.
    """
    with open_stores([folder]) as (store,):
        for log, is_test, index, episode in store.episodes():
            start = episode.start
            row: dict[str, Any] = {
                **store.describe_key(log.key._replace(game=start.game or log.key.game)),
                "split": start.split,
                "index": index,
                "board": start.board,
                "seat": start.seat,
                "sample": start.sample,
                "score": episode.score,
                "metrics": episode.outcome.metrics,
                **_how_answered(episode),
                "actions": [turn.choice.action for turn in episode.turns],
            }
            if seats:
                row["agents"] = log.agents(index, is_test=is_test)
                row["scores"] = list(episode.outcome.scores)
            if turns:
                row["prompts"] = episode.prompts
                row["turns"] = [
                    {"by_learner": turn.by_learner, "observation": turn.observation}
                    | {name: getattr(turn.choice, name) for name in ("reasoning", "action", "probability")}
                    for turn in episode.turns
                ]
            yield row


def _how_answered(episode: Episode) -> dict[str, Any]:
    """The mode is empty for an agent that is not a model."""
    choices = [turn.choice for turn in episode.turns if turn.by_learner and turn.choice.mode]
    modes = " and ".join(sorted({str(choice.mode) for choice in choices}))
    return {"mode": modes, "illegal_replies": sum(choice.illegal_replies for choice in choices)}


def events(folder: StoredRun, *, same_fields: bool = False) -> Iterator[dict[str, Any]]:
    """The run's settings, then what the trainers and the teacher did.

    Each kind has fields of its own. `same_fields` gives every event those of all kinds, with None where it has none.
    """
    with open_stores([folder]) as (store,):
        found = [{"kind": "settings", **asdict(store.manifest)}, *store.events()]
    blank = dict.fromkeys(key for event in found for key in event) if same_fields else {}
    yield from (blank | event for event in found)
