"""The think block: when it stops, and how it is closed whether or not the model closes it."""

from collections.abc import Sequence
from typing import NamedTuple

from npo_arena.decoding.chat import CLOSE, SEPARATOR, ChatFormat
from npo_arena.decoding.model import Ids


class Closed(NamedTuple):
    text: str
    ids: Ids  # The reasoning, the closing tag and the separator: what the action follows.


SKIPPED = Closed("", ())


def has_ended(chat: ChatFormat, sampled: Sequence[int]) -> bool:
    # Without think tokens the tag spans several ids, at most one for each character.
    return sampled[-1] in chat.end_ids or CLOSE in chat.decode(sampled[-len(CLOSE) :])


def close(chat: ChatFormat, sampled: Ids) -> Closed:
    """Keep the sampled ids up to the model's own tag, end token or budget, then force the tag."""
    kept = sampled[:-1] if sampled[-1] in chat.end_ids else sampled
    text, own_tag, _ = chat.decode(kept).partition(CLOSE)
    if own_tag:
        # The tag's first token may also hold the last characters of the reasoning, as in ".</".
        while not text.startswith(whole := chat.decode(kept)):
            kept = kept[:-1]
        lead = text.removeprefix(whole)
    else:
        lead = "" if text.endswith("\n") else "\n"
    return Closed(text.strip(), kept + chat.before_action(f"{lead}{CLOSE}{SEPARATOR}"))
