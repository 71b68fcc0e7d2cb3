"""How a command's settings differ from a stored run's, and what each difference means for its record."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from npo_arena.core.protocols import UNDECLARED
from npo_arena.core.records import Precision
from npo_arena.core.urls import hide_url_secrets
from npo_arena.store.manifest import Manifest, Stored

_BY_NAME = ("games", "agents", "methods")
_SINGLE = ("student", "teacher", "opponent", "opponent_prompt", "prompt")
_DROPPED_BY_OLLAMA = {"top_k", "min_p", "repetition_penalty", "repeat_penalty"}


class Part(NamedTuple):
    """One game, player, method or prompt of a manifest."""

    key: str
    name: str | None = None

    def read(self, manifest: Manifest) -> Any:
        value = getattr(manifest, self.key)
        return value if self.name is None else value.get(self.name)


class _Change(NamedTuple):
    """A value that differs, with the two tables that hold it."""

    path: tuple[str, ...]
    old: Any
    new: Any
    tables: tuple[Mapping[str, Any], Mapping[str, Any]]

    @property
    def is_harmless(self) -> bool:
        """Whether what was played under the old value is just as true of the new one."""
        (old, new), (before, after) = (self.old, self.new), self.tables
        if self.path[0] == "games" or not {"model"} <= before.keys() & after.keys():
            return False
        match self.path[-1]:
            case "served":  # Earlier releases did not record it.
                return old is None
            case "max_tokens":  # No reply that was cut off has been scored.
                return "tries" in before and (old is None or new is None or old < new)
            case "think" if "tries" in before and "served" not in before:  # Earlier releases recorded these unsent.
                return bool(new == ("brief" if old else "unasked"))
            case "sampling" if "tries" in before and "served" not in before:  # And those that Ollama drops.
                return bool(set(old) - set(new) <= _DROPPED_BY_OLLAMA and set(new) <= set(old))
            case "temperature" if "tries" in before:
                return new is None and "temperature" not in before["sampling"]
            case "teacher_opening":
                return new is None
            case "url":
                return bool(hide_url_secrets(str(old)) == new)
            case "model":  # A copy of a folder, whose revision is a hash of its files.
                return "device" in before and all(Path(each).is_absolute() for each in (old, new))
        return False


def describe_first_change(stored: Any, asked: Any) -> str | None:
    changes = (change for change in _find_changes(stored, asked) if not change.is_harmless)
    return next((f"{'.'.join(each.path)} was {each.old!r}, now {each.new!r}" for each in changes), None)


def find_other_precision(stored: Manifest, asked: Manifest) -> Precision | None:
    """The stored precision of the first model that is now loaded in another."""
    changes = _find_changes(asdict(stored), asdict(asked))
    return next((each.old for each in changes if each.path[-1] == "precision" and each.old and each.new), None)


def raises_reply_limit(stored: Manifest, asked: Manifest) -> bool:
    return any(change.path[-1] == "max_tokens" for change in _find_changes(asdict(stored), asdict(asked)))


def find_moved_agents(stored: Manifest, asked: Manifest) -> dict[str, str]:
    """For each agent whose name changed with its folder or URL, the name that the run knows it by."""
    return {
        name: known
        for name, identity in asked.agents.items()
        for known, old in stored.agents.items()
        if name not in stored.agents and known not in asked.agents and not describe_first_change(old, identity)
        if any(old.get(key) != identity.get(key) for key in ("model", "url"))
    }


def find_outdated(stored: Manifest, asked: Manifest, had_wrong_setting: bool = False) -> list[Part]:
    """The parts that may change although their record then no longer holds: it is played or scored again.

    These are a user's code that declares no identity, and a scorer. After an error that asked for another setting,
    they are any part that differs.
    """
    parts = [*(Part(key, name) for key in _BY_NAME for name in getattr(stored, key)), *map(Part, _SINGLE)]
    return [
        part
        for part in parts
        if None not in (old := part.read(stored), new := part.read(asked)) and not _is_from_earlier_release(old, new)
        if describe_first_change({part.key: old}, {part.key: new})
        and (had_wrong_setting or _is_undeclared(old) or _is_undeclared(new) or has_other_scorer(old, new))
    ]


def has_other_scorer(old: Any, new: Any) -> bool:
    """Whether two identities are of data sets that are asked alike but scored differently."""
    are_data_sets = all(isinstance(each, Mapping) and "test_rows" in each for each in (old, new))
    return are_data_sets and old.get("scorer") != new.get("scorer") and old["answer_tokens"] == new["answer_tokens"]


def restore(stored: Manifest, asked: Manifest, parts: Collection[Part]) -> Manifest:
    """The asked manifest, with the stored value for these parts and for an earlier release's agent files."""
    values = asdict(asked)
    for part in (*(Part("agents", name) for name in stored.agents), *map(Part, _SINGLE), *parts):
        if part in parts or _is_from_earlier_release(part.read(stored), part.read(asked)):
            (values if part.name is None else values[part.key])[part.name or part.key] = part.read(stored)
    return Manifest(**values)


def is_same_command(stored: Manifest, asked: Manifest, free: Collection[str]) -> bool:
    """Whether the two differ only in what the command does not fix, which includes a model's `free` keys."""
    moved = find_moved_agents(stored, asked)
    agents = {moved.get(name, name): identity for name, identity in asked.agents.items()}
    pairs = sorted(sorted(moved.get(name, name) for name in pair) for pair in asked.pairs)
    asked = replace(asked, names=[moved.get(name, name) for name in asked.names], agents=agents, pairs=pairs)
    asked = restore(stored, asked, find_outdated(stored, asked))
    changes = _find_changes(asdict(replace(stored, earlier_budgets=[], all_rows=asked.all_rows)), asdict(asked))
    is_alike = all(each.is_harmless or (each.path[-1] in free and "model" in each.tables[0]) for each in changes)
    return is_alike and list(stored.games) == list(asked.games) and stored.all_rows <= asked.all_rows


def describe_conflict(stored: Manifest, asked: Manifest, is_finished: bool) -> str | None:
    """A run may gain games, agents, methods, repeats, boards, budget and curve points. Nothing else may change.

    Only an unfinished run may lower its boards, so that too large a number never locks its results away.
    """
    old, new = asdict(stored), asdict(asked)
    if stored.command != asked.command:
        return describe_first_change({"command": stored.command}, {"command": asked.command})
    for key in ("names", *_BY_NAME, "curve"):
        if lost := [str(each) for each in old[key] if each not in new[key]]:
            return (
                f"it also has {'the curve point ' if key == 'curve' else ''}{', '.join(lost)}, and a run can only grow"
            )
        new[key] = {name: new[key][name] for name in old[key]} if isinstance(old[key], dict) else old[key]
    keeps_boards = not is_finished or all(
        stored.count_boards(game) <= asked.count_boards(game) for game in old["games"]
    )
    keeps_opponents = all(stored.find_opponent(game) == asked.find_opponent(game) for game in old["games"])
    may_change = {
        "opponent": keeps_opponents,
        "opponents": keeps_opponents,
        "earlier_budgets": True,
        "pairs": True,
        "teacher": stored.teacher is None,
        "repeats": stored.repeats <= asked.repeats,
        "budget": (stored.budget or 0) <= (asked.budget or 0) and not _list_budget_dividers(stored),
        "boards": keeps_boards,
        "all_rows": keeps_boards,
    }
    return describe_first_change(old, new | {key: old[key] for key, may in may_change.items() if may})


def advise(stored: Manifest, asked: Manifest) -> str:
    """What to do about a conflict."""
    games = [game for game in stored.games if game in asked.games]
    if mended := [game for game in games if stored.games[game].get("version") != asked.games[game].get("version")]:
        return (
            f"This run has another version of {', '.join(mended)}, whose scores cannot be mixed with today's. "
            "It still opens and replays. Choose another folder, or finish it with the release that began it."
        )
    if (stored.opponent, asked.opponent) == ({"agent": "random"}, {"agent": "ladder"}):
        return "Add --opponent random to continue it, or choose another folder."
    if stored.budget != asked.budget and (dividers := _list_budget_dividers(stored)):
        return f"Under another budget, {' and '.join(dividers)} would have begun otherwise. Choose another folder."
    return "Choose another folder."


def _list_budget_dividers(manifest: Manifest) -> list[str]:
    return [name for name, method in manifest.methods.items() if method.get("divides_budget")]


def _is_undeclared(value: Any) -> bool:
    return isinstance(value, Mapping) and (UNDECLARED in value or _is_undeclared(value.get("teacher")))


def _is_from_earlier_release(old: Stored | None, new: Stored | None) -> bool:
    """Those knew an agent's file by its text alone, and their runs keep their episodes."""
    if not (isinstance(old, Mapping) and isinstance(new, Mapping)) or old.keys() != {"source"}:
        return False
    return UNDECLARED in new and {key: value for key, value in new.items() if key != UNDECLARED} == old


def _find_changes(stored: Mapping[str, Any], asked: Mapping[str, Any], path: tuple[str, ...] = ()) -> Iterator[_Change]:
    for key in {**stored, **asked}:
        old, new = stored.get(key), asked.get(key)
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            yield from _find_changes(old, new, (*path, key))
        elif old != new:
            yield _Change((*path, key), old, new, (stored, asked))
