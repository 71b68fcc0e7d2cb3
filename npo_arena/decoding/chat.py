"""Text to token ids: the chat template, the think tags and the spelling of actions."""

import os
import re
from collections.abc import Iterable, Sequence
from datetime import date
from functools import lru_cache
from typing import Any, NamedTuple

from jinja2 import TemplateError

from npo_arena.core.errors import UsageError
from npo_arena.decoding.model import Ids
from npo_arena.decoding.trie import ActionTrie

OPEN, CLOSE = "<think>", "</think>"
SEPARATOR = "\n\n"  # Between the closing tag and the action. It shapes the trie, so it is fixed.
_BREAK = "\ue000\U000f0000"  # Private-use characters.
_FIXED_DAY = date(2025, 1, 1)  # Some templates print today's date, which would change results overnight.


class _Opening(NamedTuple):
    text: str
    last_token_at: int
    ids: Ids


class ChatFormat:
    def __init__(self, tokenizer: Any, end_ids: Iterable[int] = ()) -> None:
        if not tokenizer.chat_template:
            raise UsageError(f"{tokenizer.name_or_path} has no chat template. Use an instruction-tuned model.")
        self._tokenizer = tokenizer
        self._special = {number: token for number, token in tokenizer.added_tokens_decoder.items() if token.special}
        markers = [token.content for token in self._special.values() if token.content not in (OPEN, CLOSE)]
        self._special_text = re.compile("|".join(map(re.escape, markers)) or "(?!)")
        self.end_ids = frozenset({*end_ids, tokenizer.eos_token_id} - {None})
        self.has_thinking_mode = CLOSE in tokenizer.get_vocab()
        self._has_system_role = self._keeps_system_message()
        self.spell = lru_cache(maxsize=100_000)(self._spell)
        self.trie = lru_cache(maxsize=256)(self._trie)
        self._opening = lru_cache(maxsize=64)(self._find_opening)

    @property
    def vocabulary(self) -> int:
        return len(self._tokenizer)

    def prompt(self, system: str | None, user: str, *, thinking: bool) -> Ids:
        """Everything before the first sampled token: inside an open think block, or ready for the answer."""
        if system is not None and not self._has_system_role:
            system, user = None, f"{system}\n\n{user}"
        text = self._render(system and self._broken(system), self._broken(user), thinking)
        first, *others = text.split(_BREAK)
        ids = self._encode_after_opening(first, self._opening(system, thinking))
        ids += tuple(token for other in others for token in self._spell(other))
        opened = text.rstrip().endswith(OPEN)
        if thinking and not opened:
            return ids + self.spell(f"{OPEN}\n")
        if opened and not thinking:
            return ids + self.before_action(f"\n{CLOSE}{SEPARATOR}")
        return ids

    def before_action(self, text: str) -> Ids:
        """Text as it is tokenised when a bracket follows; some tokenizers split "\\n\\n" only then."""
        ids, bracket = self.spell(f"{text}["), self.spell("[")
        return ids[: -len(bracket)] if ids[-len(bracket) :] == bracket else self.spell(text)

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(ids), clean_up_tokenization_spaces=False))

    def _spell(self, text: str) -> Ids:
        """Text in the middle of a sequence. Encoded alone, SentencePiece would put a space before it."""
        for anchor in ("\n", "0"):
            before, ids = self._encode(anchor), self._encode(anchor + text)
            if ids[: len(before)] == before and self.decode(ids) == self.decode(before) + text:
                return ids[len(before) :]
        return self._encode(text)

    def _trie(self, actions: tuple[str, ...]) -> ActionTrie:
        return ActionTrie({action: self.spell(action) for action in actions}, self._tokenizer.eos_token_id)

    def _encode(self, text: str) -> Ids:
        return tuple(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def _broken(self, text: str) -> str:
        """A special token's text is encoded in two parts, so that it stays text and cannot end a turn."""
        return self._special_text.sub(lambda found: found[0][0] + _BREAK + found[0][1:], text)

    def _find_opening(self, system: str | None, thinking: bool) -> _Opening | None:
        """No token crosses a special one, so all up to the last before the user's text is encoded only once."""
        text = os.path.commonprefix([self._render(system, user, thinking) for user in "ab"])
        special = [(text.rfind(token.content), len(token.content), number) for number, token in self._special.items()]
        place, length, number = max(special, default=(-1, 0, 0))
        ids = self._encode(text[: place + length]) if place >= 0 else ()
        return _Opening(text[: place + length], place, ids) if ids[-1:] == (number,) else None

    def _encode_after_opening(self, text: str, opening: _Opening | None) -> Ids:
        if opening and text.startswith(opening.text):
            rest = self._encode(text[opening.last_token_at :])
            if rest[0] == opening.ids[-1]:
                return opening.ids + rest[1:]
        return self._encode(text)

    def _render(self, system: str | None, user: str, thinking: bool) -> str:
        messages = [] if system is None else [{"role": "system", "content": system}]
        text = self._tokenizer.apply_chat_template(
            [*messages, {"role": "user", "content": user}],
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=thinking,
            strftime_now=_FIXED_DAY.strftime,
        )
        return str(text)

    def _keeps_system_message(self) -> bool:
        try:
            return "probe-text" in self._render("probe-text", "Hello", thinking=False)
        except TemplateError:
            return False
