"""Whether a stored run may go on under the settings that are asked for."""

from collections.abc import Iterator, Mapping
from typing import Any

_GROWING = ("games", "agents", "methods")


def first_change(stored: Any, asked: Any) -> str | None:
    return next(_changes(stored, asked), None)


def conflict(stored: Mapping[str, Any], asked: Mapping[str, Any], is_finished: bool) -> str | None:
    """A run may gain games, agents, methods, repeats and boards. Nothing else may change.

    Only an unfinished run may lower its boards, so that too large a number never locks its results away.
    """
    stored, kept = dict(stored), dict(asked)
    if stored.get("command") != asked.get("command"):
        return first_change({"command": stored.get("command")}, {"command": asked.get("command")})
    for key in ("names", *_GROWING):
        if lost := [name for name in stored.get(key, ()) if name not in asked.get(key, ())]:
            return f"it also has {', '.join(lost)}, and a run can only grow"
        if key in _GROWING and key in stored:
            kept[key] = {name: asked[key][name] for name in stored[key]}
    # Format 1 did not store the seats, which the game's version fixes.
    stored["games"] = {name: game | {"seats": kept["games"][name]["seats"]} for name, game in stored["games"].items()}
    kept["names"] = stored["names"]
    if stored.get("teacher") is None:
        kept["teacher"] = None
    if stored.get("repeats", 1) <= kept.get("repeats", 1):
        kept["repeats"] = stored.get("repeats")
    grows = stored["boards"] <= kept["boards"]
    if ("curve" not in stored) if grows else not is_finished:  # The policies along a curve are not kept.
        kept["boards"] = stored["boards"]
    return first_change(stored, kept)


def _changes(stored: Any, asked: Any, path: str = "") -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(asked, dict):
        for key in stored | asked:
            yield from _changes(stored.get(key), asked.get(key), f"{path}.{key}".lstrip("."))
    elif stored != asked:
        yield f"{path} was {stored!r}, now {asked!r}"
