"""The base of every settings class: frozen, strict about names, with one-line errors."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from npo_arena.core.errors import UsageError, unknown


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any], owner: str) -> Self:
        for key in values:
            if key not in cls.model_fields:
                raise unknown(f"{owner} option", key, cls.model_fields)
        try:
            return cls(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            reason = problem["msg"].removeprefix("Value error, ")
            if not problem["loc"]:
                raise UsageError(f"Wrong {owner} options: {reason}.") from None
            key = str(problem["loc"][0])
            if problem["type"] == "missing":
                raise UsageError(f"The {owner} option {key!r} is required.") from None
            raise UsageError(f"Wrong {owner} option {key}={problem['input']!r}: {reason}.") from None
