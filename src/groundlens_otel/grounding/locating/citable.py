"""The evidence as the sources that an answer can cite, each with its label."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from .. import lang
from ..documents.passages import Evidence, Exhibit, written
from ..documents.records import Record
from ..values.scanning import plain_url
from ..words import stems

# How a text may set its sources apart, from the clearest way on. The group is the source's number.
_HEADS = [
    lang.pattern(r"(?m)(?:^|(?<=\\n))\W{0,4}\[\^?(?:<SOURCE>[ _:#]*)?(\d{1,3})\]"),
    lang.pattern(r"""<\w+ [^<>]{0,80}?\b(?:id|index)=["']?(?:(\d{1,3})\b)?"""),
    lang.pattern(r"(?m)^\W{0,4}(?:<SOURCE>[ _#]*|§ ?)(\d{1,3}(?:\.\d+)*)"),
    re.compile(r"(?m)^\W{0,4}(?:\[[^\]\n]{1,60}\]|[A-Z]{1,5}-\d+|https?://)()"),
    re.compile(r"(?m)^#{0,4} ?(\d{1,3}(?:\.\d+)*)[.)]? "),
    re.compile(r"(?m)^[A-Z][^:\n]{2,60}: ()"),
    re.compile(r"(?:\A|\n\n)()(?=\S)"),
]
_URL = re.compile(r"""https?://[^\s"'<>)\]]+""")
_NUMBER_KEY = lang.pattern("(?:<SOURCE> ?)?(?:id|index|n|number|rank|<SOURCE>)")
_LONGEST_LABEL = 120
_MOST_SOURCES = 300
_LONGEST_TEXT = 300_000


class Cited(NamedTuple):
    number: str  # as the evidence gives it; "" if it gives none
    place: int  # among the sources of its passage, from 1
    label: frozenset[str]  # the stems of its first line, or of its short fields
    urls: frozenset[str]
    words: frozenset[str]
    text: str
    is_listed: bool  # it is one of several in its passage


def sources_in(evidence: Evidence) -> list[Cited]:
    """Newest first."""
    entries = (entry for entry in reversed(evidence.entries) if entry.origin not in ("action", "model"))
    return [source for entry in entries for source in (list(_records(entry)) or _parts(entry))][:_MOST_SOURCES]


def _source(number: str, place: int, label: str, text: str, *, is_listed: bool = True) -> Cited:
    urls = frozenset(plain_url(url.rstrip(".,;")) for url in _URL.findall(text))
    return Cited(number, place, frozenset(stems(label)), urls, frozenset(stems(text.replace(",", ""))), text, is_listed)


def _records(entry: Exhibit) -> Iterator[Cited]:
    """The rows of a list that hold prose."""
    units = entry.document.units
    rows: dict[Record, None] = {}
    for unit in units[: _MOST_SOURCES * 20] if entry.passage.text.lstrip()[:2] not in ("[1", "[^") else ():
        if unit.key and unit.value.count(" ") > 3 and (row := [r for r in unit.record.lineage() if r.is_row]):
            rows[row[-1]] = None
    for place, record in enumerate(rows, 1):
        own = units[record.first : record.last]
        numbers = (unit.value for unit in own if unit.value.isdigit() and _NUMBER_KEY.fullmatch(unit.name))
        label = " ".join(unit.value for unit in own if unit.key and (unit.is_field or "title" in unit.key))
        yield _source(next(numbers, ""), place, label, " ".join(unit.value for unit in own))


def _parts(entry: Exhibit) -> list[Cited]:
    passage = entry.passage
    text, call = passage.text[:_LONGEST_TEXT], written(passage.arguments or "")[: _LONGEST_LABEL * 4]
    for at, pattern in enumerate(_HEADS):
        if len(heads := list(pattern.finditer(text))[:_MOST_SOURCES]) > (at > 2):
            starts = pairwise([*(head.start() for head in heads), len(text)])
            parts = [text[start:end].strip() for start, end in starts]
            return [
                _source(head[1] or "", place, re.split(r"(?<=\w{3})[:.] (?=\w+ [a-z])", part[:_LONGEST_LABEL])[0], part)
                for place, (head, part) in enumerate(zip(heads, parts, strict=True), 1)
            ]
    return [_source("", 1, f"{call} {text[:_LONGEST_LABEL]}", f"{text} {call}", is_listed=False)]
