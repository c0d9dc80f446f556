"""Finds identifiers, URLs, e-mail addresses and paths in the evidence."""

import difflib
import re
from itertools import islice

from .evidence import Document, Evidence
from .mentions import Mention
from .records import Unit
from .values import Code, Number

_MOST_PLACES = 100
_TAIL = re.compile(r"(?:end(?:ing|s)(?: in| with)?|last \w+ digits\W*(?:are)?|[x•.]{3,}-?) *$")


def has_code(code: Code, evidence: Evidence) -> bool:
    return any(code.text in document.codes for document in evidence.documents) or any(
        _is_in_text(code, document) for document in evidence.documents
    )


def _is_in_text(code: Code, document: Document) -> bool:
    """Whether a code is written with other separators, or is a whole part of a longer one."""
    if code.kind == "identifier":
        pattern = r"[\W_]{0,3}".join(map(re.escape, code.text[:200])) if "." not in code.text else re.escape(code.text)
        ending = r"(?![a-z0-9])" if not code.text[-1:].isdigit() else r"(?!\d)"
        if (
            code.text.isdigit()
            and len(code.text) > 9
            and any(_is_same_phone(code.text, known) for known in document.codes)
        ):
            return True
    elif code.kind == "url":
        pattern, ending = re.escape(code.text), r"(?![\w-]|\.\w)" if "/" not in code.text else r"(?!/?[\w-]|\.\w)"
    else:
        pattern, ending = re.escape(code.text), r"(?![a-z0-9_-]|\.[a-z0-9])"
    text = document.text
    for found in islice(re.finditer(pattern + ending, text), _MOST_PLACES):
        before = text[found.start() - 1 : found.start()]
        glued = before.isascii() and before.isalnum() and (before.isdigit() or not code.text[0].isdigit())
        if not (glued or (code.kind == "email" and before in tuple("._-+"))) or code.text[0] == "/":
            return True
    return False


def _is_same_phone(one: str, other: str) -> bool:
    """With or without a country code."""
    short, long = sorted((one.lstrip("0"), other.lstrip("0")), key=len)
    return len(short) > 8 and len(long) - len(short) <= 3 and long.isdigit() and long.endswith(short)


def similar_code(code: Code, evidence: Evidence) -> Unit | None:
    """Where the evidence has a code that this one looks like a miscopy of."""
    size, shape = len(code.text), _shape(code.text)
    for document in reversed(evidence.documents):
        alike = list(islice((known for known in document.codes if abs(len(known) - size) <= 1 + size // 2), 500))
        close = difflib.get_close_matches(code.text[:200], alike, 1, 0.7) if size < 200 else []
        if found := close or [known for known in alike if _shape(known) == shape]:
            return document.units[document.codes[found[0]]]
    return None


def _shape(code: str) -> str:
    return re.sub(r"\d+", "0", re.sub("[a-z]", "a", code))


def is_tail_of_code(mention: Mention[Number], evidence: Evidence) -> bool:
    """Whether this is the 4242 of "the card ending in 4242", where the evidence has the whole number."""
    if not (_TAIL.search(mention.before) and mention.text.isdigit()):
        return False
    return any(re.search(rf"{mention.text}(?!\d)", document.text) for document in evidence.documents)
