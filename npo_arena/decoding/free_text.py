"""An action that no list constrains: the opening bracket is written for the model, which goes on to the closing one."""

from collections.abc import Sequence

from npo_arena.core.seeds import derive_seed
from npo_arena.decoding.chat import ChatFormat
from npo_arena.decoding.model import Generation, Ids

MOST_TOKENS = 128


def opened(chat: ChatFormat, before: Ids) -> Ids:
    return before + chat.spell("[")


def generation(chat: ChatFormat, before: Ids, seed: int) -> Generation:
    def stops(ids: Sequence[int]) -> bool:
        return ids[-1] in chat.end_ids or "]" in chat.decode(ids[-1:])

    return Generation(opened(chat, before), MOST_TOKENS, derive_seed("answer", seed), stops)


def action(chat: ChatFormat, sampled: Ids) -> str:
    inside, bracket, _ = chat.decode(opened(chat, ()) + tuple(t for t in sampled if t not in chat.end_ids)).partition(
        "]"
    )
    return inside + bracket
