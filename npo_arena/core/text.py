import os
from collections.abc import Sequence


def shared_opening(texts: Sequence[str]) -> str:
    """The whole paragraphs that all texts begin with: in a game, its rules."""
    opening, separator, _ = os.path.commonprefix(list(texts)).rpartition("\n\n")
    return opening + separator


def printable(text: str) -> str:
    """One line with control characters spelt out, so that a name or a server's message cannot drive a terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
