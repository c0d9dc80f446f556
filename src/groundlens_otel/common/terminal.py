"""Makes users' text safe to print."""


def printable(text: str) -> str:
    """The text on one line, with control characters escaped so that a terminal shows them and does not obey them."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
