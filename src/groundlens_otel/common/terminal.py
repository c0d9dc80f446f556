"""Makes users' text safe to print."""

import json
import re

_BEYOND_ASCII = re.compile(r"[^\n -~]+")


def printable(text: str) -> str:
    """The text on one line, with control characters escaped so that a terminal shows them and does not obey them."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def printable_json(document: str) -> str:
    """The same JSON, with escapes for the control and direction characters that JSON lets stand in a string."""
    return _BEYOND_ASCII.sub(
        lambda run: "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in run[0]), document
    )
