"""Any OpenAI-style chat endpoint as the teacher."""

import os
import re
from urllib.parse import urlsplit

import openai
from openai.types.chat import ChatCompletion

from npo_arena.core.errors import ModelError, UsageError, first_line
from npo_arena.core.protocols import Identity
from npo_arena.core.records import TeacherReply
from npo_arena.models.teacher import TeacherLimits, without_reasoning

_OPENAI = "https://api.openai.com/v1"
_DEFAULT_CONTEXT = 128_000
_TOKEN_AT_MOST = re.compile(r"[A-Za-z]{1,4}|[^A-Za-z ]| (?![A-Za-z])")  # The server's tokenizer is unknown.


class EndpointTeacher:
    def __init__(self, address: str, limits: TeacherLimits) -> None:
        """The address is `NAME` or `NAME@URL`."""
        self._name, url = _split(address)
        own_url = (os.environ.get("OPENAI_BASE_URL") or _OPENAI).rstrip("/")
        self._url = _checked(url or own_url)
        variable = "OPENAI_API_KEY" if self._url in (own_url, _OPENAI) else _key_variable(self._url)
        self._key_variable, self._key = variable, os.environ.get(variable, "").strip()
        if self._url == _OPENAI and not self._key:
            raise UsageError(f"Set OPENAI_API_KEY to use openai:{self._name}.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise UsageError(f"{variable} holds characters that no key has.")
        self._client = openai.OpenAI(base_url=self._url, api_key=self._key or "none", max_retries=5)
        if variable != "OPENAI_API_KEY":  # What the client read from OPENAI_* is not for this host.
            self._client.organization = self._client.project = self._client.admin_api_key = None
            self._client._custom_headers = {}
        self._limits = limits
        self._request_room, _ = limits.room(limits.teacher_context or _DEFAULT_CONTEXT)

    @property
    def identity(self) -> Identity:
        return {"model": self._name, "url": self._url, **self._limits.model_dump()}

    def fits(self, request: str) -> bool:
        return len(request) <= 5 * self._request_room and len(_TOKEN_AT_MOST.findall(request)) <= self._request_room

    def reply(self, request: str, seed: int) -> TeacherReply:
        """The seed is not sent: not every server takes one, and none promises to honour it."""
        try:
            completion = self._client.chat.completions.create(
                model=self._name,
                messages=[{"role": "user", "content": request}],
                max_completion_tokens=self._limits.teacher_tokens or openai.omit,
                temperature=self._limits.teacher_temperature or openai.omit,
            )
        except openai.AuthenticationError:
            raise self._failure(f"it refused the key in {self._key_variable}.") from None
        except (openai.OpenAIError, ValueError) as error:
            raise self._failure(first_line(error)) from None
        if not isinstance(completion, ChatCompletion) or not completion.choices or not completion.choices[0].message:
            raise self._failure("its reply is not a chat completion.")
        choice, usage = completion.choices[0], completion.usage
        text = self._redacted(choice.message.content or "")
        tokens = (usage.prompt_tokens or 0, usage.completion_tokens or 0) if usage else (0, 0)
        if choice.message.refusal or choice.finish_reason == "content_filter":
            return TeacherReply(text, "refused", *tokens)
        if choice.finish_reason in ("stop", None):
            return without_reasoning(TeacherReply(text, "complete", *tokens))
        return TeacherReply(text, "cut off", *tokens)

    def _failure(self, reason: str) -> ModelError:
        return ModelError(f"The teacher {self._name} at {self._url} failed: {self._redacted(reason)[:500]}")

    def _redacted(self, text: str) -> str:
        is_secret = len(self._key) >= 8  # Local servers take a word such as "none", which prompts use too.
        return text.replace(self._key, "[key]") if is_secret else text


def _split(address: str) -> tuple[str, str]:
    name, _, url = address.partition("@")
    if not name:
        raise UsageError("Name the teacher's model: openai:NAME or openai:NAME@URL.")
    return name, url


def _checked(url: str) -> str:
    """The errors do not repeat the URL, since it may hold a key."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise UsageError("The teacher's URL must look like http://HOST:PORT/v1 or https://HOST/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise UsageError(f"The teacher's URL is stored, so it takes no login or query. Use {_key_variable(url)}.")
    return url.rstrip("/")


def _key_variable(url: str) -> str:
    return "NPO_ARENA_KEY_" + re.sub(r"[^A-Z0-9]", "_", (urlsplit(url).hostname or "").upper())
