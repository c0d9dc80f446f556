"""Finds identifiers, URLs, e-mail addresses and paths in the evidence."""

import difflib
import re
from itertools import islice

from .. import lang
from ..documents.document import Document
from ..documents.passages import Evidence
from ..documents.records import Unit
from ..parsing.mentions import Mention
from ..values.kinds import Code, Number
from ..words import key_words, stems

_MOST_PLACES = 100
_MOST_COMPARED = 500
_LONGEST_COMPARED = 200
_LIKENESS = 0.7  # of a miscopy to its original, as difflib measures it
_TAIL = lang.pattern(r"(?:<TAIL>\W*|[x•.]{3,}-? *| {4})$")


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


def miscopied_code(code: Code, evidence: Evidence) -> Unit | None:
    """Where the evidence has a code that this one looks like a miscopy of."""
    for document in reversed(evidence.documents) if len(code.text) < _LONGEST_COMPARED else ():
        if close := difflib.get_close_matches(code.text, _of_like_length(code, document), 1, _LIKENESS):
            return document.units[document.codes[close[0]]]
    return None


def code_of_same_shape(code: Code, evidence: Evidence) -> Unit | None:
    for document in reversed(evidence.documents):
        for known in _of_like_length(code, document):
            if _shape(known) == _shape(code.text):
                return document.units[document.codes[known]]
    return None


def _of_like_length(code: Code, document: Document) -> list[str]:
    size = len(code.text)
    return list(islice((known for known in document.codes if abs(len(known) - size) <= 1 + size // 2), _MOST_COMPARED))


def _shape(code: str) -> str:
    return re.sub(r"\d+", "0", re.sub("[a-z]", "a", code))


def is_tail_of_code(mention: Mention[Number], evidence: Evidence) -> bool:
    """Whether this is the 4242 of "the card ending in 4242", where the evidence has the whole number."""
    if not (_TAIL.search(mention.before) and mention.text.isdigit()):
        return False
    return any(re.search(rf"{mention.text}(?!\d)", document.text) for document in evidence.documents)


def is_assembled(code: Code, text: str, evidence: Evidence) -> bool:
    """Whether a code is put together from given parts: "order_5512" for "order 5512", or a folder and a file name."""
    if code.kind == "identifier" and (parts := re.fullmatch(r"([A-Za-z_-]+)(\d{4,15})", text)):
        is_given = any(re.search(rf"(?<![\w-]){parts[2]}\b", d.text) for d in evidence.only("user").documents)
        return is_given and all(map(evidence.has, stems(key_words(parts[1]))))
    if code.kind != "path":
        return False
    path = code.text.removeprefix("./").rstrip("/")
    cuts = [(path[: cut.start()], path[cut.end() :]) for cut in re.finditer(r"[/\\]", path)][-8:]
    return any(
        all(has_code(Code(0, 0, "path", piece), evidence) for piece in pieces if piece) for pieces in [(path,), *cuts]
    )
