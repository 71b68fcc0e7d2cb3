from typing import Self

from pydantic import Field, JsonValue, field_validator, model_validator

from npo_arena.core.options import Options

LEAST_PROBES, MOST_PROBES = 1, 13  # Small requests to connect one agent or teacher to a healthy server.
# Fields that are set in another way, or whose replies could not be read.
_OWN_FIELDS = (
    "model",
    "messages",
    "stream",
    "n",
    "response_format",
    "seed",
    "temperature",
    "reasoning_effort",
    "max_tokens",
    "max_completion_tokens",
)


class _Table(dict[str, JsonValue]):
    """A table that leaves the options which hold it hashable."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self))


class ServerOptions(Options):
    """What an agent file may say about a server."""

    concurrency: int = Field(default=64, ge=1, le=1000)  # Requests at a time.
    timeout: float = Field(default=600, gt=0)  # Seconds to wait for one reply.
    retries: int = Field(default=8, ge=0, le=100)  # Eight waits for a rate limit last two minutes.
    tokenizer: str | None = None  # The model's Hub name or folder, where the server knows it by another name.
    adapter_folder: str | None = None  # For GRPO on vLLM: one that the server sees at the same path.
    max_tokens: int | None = Field(default=None, ge=1)  # A chat model's longest reply, with any hidden reasoning.
    tries: int = Field(default=3, ge=1, le=100)  # Replies in which a chat model may name a legal move.
    reasoning_effort: str | None = Field(default=None, min_length=1)  # For a chat API, in the service's own words.
    extra_body: dict[str, JsonValue] | None = None  # More fields for each chat request.
    input_price: float | None = Field(default=None, ge=0)  # Dollars for a million tokens.
    output_price: float | None = Field(default=None, ge=0)

    @field_validator("extra_body")
    @classmethod
    def _refuse_own_fields(cls, fields: dict[str, JsonValue] | None) -> _Table | None:
        if taken := [key for key in fields or () if key in _OWN_FIELDS]:
            raise ValueError(f"{taken[0]} is not an extra field; it is set for you, or by a key of the agent file")
        return _Table(fields) if fields else None

    @model_validator(mode="after")
    def _require_both_prices(self) -> Self:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("give both input_price and output_price, or neither")
        return self
