"""Find what the last move changed in a player's view, from the stored observations alone."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest

from npo_arena.core.records import Episode

type _Place = tuple[int, int, int]  # A word's line, start and end.

_WORD = re.compile(r"\w+|[^\s,]")
_LONGEST_LINE = 2000  # A longer one is no part of a board, and slow to compare.


def mark_views(episode: Episode) -> Iterator[list[str]]:
    """The learner's view at each of its turns and at the end, in pieces of which every second one is marked.

    A move of the opponent's is what differs both from the opponent's view before it and from the learner's last view.
    """
    rules = episode.rules
    seen = [(turn.by_learner, turn.observation.removeprefix(rules).split("\n")) for turn in episode.turns]
    seen.append((True, episode.outcome.ending.removeprefix(rules).split("\n")))
    # Such as "You are X", which differs between the seats although no move changes it.
    seat_lines = set.intersection(*(set(lines) for is_own, lines in seen if is_own))
    seat_lines -= {line for is_own, lines in seen if not is_own for line in lines}
    own_before: list[str] | None = None
    other_before: list[str] | None = None
    for is_own, lines in seen:
        if not is_own:
            other_before = lines
            continue
        changes = [set(_find_changes(before, lines)) for before in (own_before, other_before) if before]
        places = sorted(place for place in set.intersection(*changes or [set()]) if lines[place[0]] not in seat_lines)
        yield _split(lines, places)
        own_before, other_before = lines, None


def _find_changes(before: list[str], after: list[str]) -> Iterator[_Place]:
    moved = set(before) if len(before) != len(after) else set()
    for number, (old, new) in enumerate(zip_longest(before[: len(after)], after, fillvalue="")):
        if old == new or new in moved or max(len(old), len(new)) > _LONGEST_LINE:
            continue
        words, old_words = list(_WORD.finditer(new)), _WORD.findall(old)
        if len(words) == len(old_words):  # A board's row, whose cells stay in their places.
            changed = [word for word, old_word in zip(words, old_words, strict=True) if word[0] != old_word]
        else:
            edits = SequenceMatcher(None, old_words, [word[0] for word in words]).get_opcodes()
            changed = [word for edit, _, _, start, end in edits if edit != "equal" for word in words[start:end]]
        yield from ((number, *word.span()) for word in changed)


def _split(lines: list[str], places: list[_Place]) -> list[str]:
    text, starts, cuts = "\n".join(lines), [0], [0]
    for line in lines:
        starts.append(starts[-1] + len(line) + 1)
    for number, start, end in places:
        cuts += [starts[number] + start, starts[number] + end]
    return [text[start:end] for start, end in zip(cuts, [*cuts[1:], len(text)], strict=True)]
