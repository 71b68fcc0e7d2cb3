"""Reading a move that a player wrote itself, in time linear in its length."""

_MOST_DIGITS = 12


def inside(action: str) -> str:
    """What the brackets hold, in lower case, with single spaces."""
    return " ".join(action[1:-1].lower().split())


def whole_number(text: str) -> int | None:
    """None unless it is all digits 0-9. A huge number, on which `int` would fail, is cut to one above any limit."""
    if not (text.isascii() and text.isdigit()):
        return None
    return int(text.lstrip("0")[:_MOST_DIGITS] or "0")


def letters(action: str) -> str:
    """The letters a-z that the brackets hold; empty if they hold anything else but spaces."""
    text = inside(action).replace(" ", "")
    return text if text.isascii() and text.isalpha() else ""
