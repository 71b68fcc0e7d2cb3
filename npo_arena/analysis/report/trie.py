"""One decision's trie, as the page draws it."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

_MOST_BRANCHES = 12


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
