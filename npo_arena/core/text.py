import os
from collections.abc import Sequence


def shared_opening(texts: Sequence[str]) -> str:
    """The whole paragraphs that all texts begin with: in a game, its rules."""
    opening, separator, _ = os.path.commonprefix(list(texts)).rpartition("\n\n")
    return opening + separator
