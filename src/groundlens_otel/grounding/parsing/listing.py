"""A text as lines of an outline: paragraphs, list items and table rows, each with the headings above it."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ..documents.tables import TABLE_RULE, cells
from ..words import trimmed

_LINE = re.compile(r"[^\r\n]+")
_MARKER = re.compile(r"([ \t>]*+)(#{1,6} +|[-*+•–] +|\(?\d{1,3}[.)] +|(?i:step) \d{1,2}[:.] +)?")
_TITLE = re.compile(r"[^\d.!?:;。]+")
_MOST_HEADINGS = 4
_LONGEST_HEADING = 300
_WORDS_IN_TITLE = 4
LONGEST_ROW = 1500
# Depths in the outline. Those of `#` headings, 1 to 6, come first.
_LEAD_IN, _PARAGRAPH, _ITEM = 8, 9, 11


class Item(NamedTuple):
    start: int
    end: int
    form: Literal["text", "title", "code"]
    headings: tuple[str, ...] = ()  # the headings and parent list items above it, outermost first
    columns: tuple[str, ...] = ()  # for a row of a table, its header
    listed: bool = False  # it is an item of a list, or a row


def items_of(text: str) -> Iterator[Item]:
    above: list[tuple[int, str]] = []  # (depth, text)
    columns: tuple[str, ...] = ()
    lines, in_code = [line for line in _LINE.finditer(text) if not line[0].isspace()], False
    for at, line in enumerate(lines):
        marker = _MARKER.match(line[0])
        assert marker  # every part of it is optional
        start, end = trimmed(text, line.start() + marker.end(), line.end())
        words, following = text[start:end], lines[at + 1][0] if at + 1 < len(lines) else ""
        if words.startswith("```"):
            in_code ^= words.count("```") == 1
        if TABLE_RULE.match(line[0]) or words.startswith("```") or not any(map(str.isalnum, words)):
            continue
        if in_code:
            yield Item(start, end, "code")
            continue
        if "|" not in words:
            columns = ()
        elif not columns and TABLE_RULE.match(following):
            columns = tuple(cells(words[:LONGEST_ROW]))
            continue
        depth = _depth(marker, words)
        while above and above[-1][0] >= depth:
            above.pop()
        is_label = bool(following) and words.count(" ") < _WORDS_IN_TITLE + (depth < _ITEM)
        is_label &= words.endswith(":") or (depth == _PARAGRAPH and bool(_TITLE.fullmatch(words)))
        headings = tuple(heading for _, heading in above[-_MOST_HEADINGS:])
        yield Item(start, end, "title" if depth < _LEAD_IN or is_label else "text", headings, columns, depth >= _ITEM)
        if not columns:
            above.append((depth, words[-_LONGEST_HEADING:]))


def _depth(marker: re.Match[str], words: str) -> int:
    indent, sign = len(marker[1]), (marker[2] or "").strip()
    if sign.startswith("#"):
        return len(sign)
    if sign:
        return _ITEM + 2 * indent + (len(sign) == 1)  # bullets go under a numbered item, even unindented
    if "|" in words:
        return _ITEM
    if indent:
        return _ITEM + 2 * indent + 1
    return _LEAD_IN if words.endswith(":") else _PARAGRAPH
