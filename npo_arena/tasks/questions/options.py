from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import Field

from npo_arena.core.options import Options


class DataOptions(Options):
    """The table `data` of a preset."""

    # The most rows in each split. Too few rows are shared in these proportions; with none given, as 1 to 2 to 2.
    train: int | None = Field(None, ge=0)
    validation: int | None = Field(None, ge=0)
    test: int | None = Field(None, ge=1)
    split_seed: int = 0  # Apart from the run's seed, so that no other run tests what this one trained on.
    test_from: str | None = None  # Another file or hub name, which supplies the test rows.
    hub_config: str | None = None
    hub_split: str | None = None  # "train", or else the only one.
    answer_tokens: int | None = Field(None, ge=1)  # The longest answer of a stage.
    corpus: Path | None = None  # For HotpotQA: JSON Lines with title and text.
    question_column: str = "question"
    answer_column: str = "answer"
    scorer: Path | Callable[[str, dict[str, Any]], Any] | None = None  # A function, or a file that defines `score`.
