"""Reads a text of any mix of prose, literals, tables and `key: value` lines into units."""

import csv
import re
from collections.abc import Iterable

from .claims import TABLE_RULE, cells
from .literals import START, read_literal
from .markup import read_xml
from .records import LONGEST_FIELD, Builder

_FIELD = re.compile(r"(\s*+(?:[-*•] +)?)\**+([^\s:*][^:*.!?,]{0,48}?)\**+(?::\**+(?: +|$)|：| = )(.*)")
_PAIR = re.compile(r"""(?<![^\s,;])([A-Za-z_][\w.]{0,40})=("[^"]{0,2000}"|'[^']{0,2000}'|[^\s,;]++)""")
_INLINE_FIELD = re.compile(r"(?:^|[,;|] )([^\W\d][\w ]{0,30}): ")
_BULLET = re.compile(r"\s*+(?:[-*•]|\d{1,3}[.)]) ")
_DEEPEST_STRING = 3  # JSON inside a string inside JSON ...
_LONGEST_ROW = 20_000


def read(text: str, builder: Builder, nesting: int = 0) -> None:
    """Add all of a text to the builder."""

    def add(name: str, value: str) -> None:
        if nesting < _DEEPEST_STRING and ("\n" in value or (value[:1] in "{[" and START.match(value))):
            builder.open(name)
            read(value, builder, nesting + 1)
            builder.close()
        else:
            builder.add(name, re.sub(r"^u?'(\w+)'$", r"\1", value) if value.endswith("'") else value)

    text, at = text.lstrip("\ufeff").strip(), 0
    if read_xml(text, builder):
        return
    while found := START.search(text, at):
        _read_lines(text[at : found.start()].splitlines(), builder)
        at = max(read_literal(text, found.start(), builder, add), found.start() + 1)
    _read_lines(text[at:].splitlines(), builder)


def _read_lines(lines: list[str], builder: Builder) -> None:
    outline, at = _Outline(builder), 0
    while at < len(lines):
        rows, end = _table(lines, at)
        if end > at:
            outline.close()
            _add_table(rows, builder)
        else:
            end = at + 1
            while end < len(lines) and _is_wrapped(lines[end - 1], lines[end]):
                end += 1
            outline.add(" ".join(lines[at:end]))
        at = end
    outline.close()


def _is_wrapped(line: str, following: str) -> bool:
    return len(line) > 50 and line[-1] not in ".!?:" and following[:1].islower() and not _FIELD.match(following)


def _table(lines: list[str], at: int) -> tuple[Iterable[list[str]], int]:
    """The rows of the table that begins at a line, and the line after it."""
    line, end = lines[at], at + 1
    if end >= len(lines):
        return (), at
    if "|" in line and not TABLE_RULE.match(line) and (TABLE_RULE.match(lines[end]) or _is_header(cells(line))):
        while end < len(lines) and ("|" in lines[end] or TABLE_RULE.match(lines[end])):
            end += 1
        rows = (cells(row) for row in lines[at:end] if not TABLE_RULE.match(row))
        return rows, end if end > at + 1 else at
    for delimiter in ("\t", ";", ",", "  "):
        if delimiter in line and _is_header(header := _split(line, delimiter)):
            widths = (len(header), len(header) + (delimiter == "  "))  # a data frame's index has no header
            while end < len(lines) and (len(_split(lines[end], delimiter)) in widths or TABLE_RULE.match(lines[end])):
                end += 1
            if end > at + 1 + (", " in line):  # two lines of prose may have as many commas by chance
                rows = (_split(row, delimiter) for row in lines[at:end] if not TABLE_RULE.match(row))
                return ([*row[-len(header) :]] for row in rows), end
            end = at + 1
    return (), at


def _split(line: str, delimiter: str) -> list[str]:
    if len(line) > _LONGEST_ROW:
        return []
    if delimiter == "  ":
        return re.split(" {2,}", line.strip())
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _is_header(names: list[str]) -> bool:
    plain = all(len(name) < 40 and name.count(" ") < 4 and not name.endswith(".") and ":" not in name for name in names)
    return len(names) > 1 and plain and any(name[:1].isalpha() for name in names)


def _add_table(rows: Iterable[list[str]], builder: Builder) -> None:
    rows = iter(rows)
    header = next(rows)
    builder.open(is_list=True)
    for row in rows:
        builder.open()
        for at, cell in enumerate(row):
            builder.add(header[at] if at < len(header) else "", cell)
        builder.close()
    builder.close()
    builder.add("", " ".join(name for name in header if any(map(str.isdigit, name))))


class _Outline:
    """Lines outside tables. A title or a blank line begins a record, and `key: value` lines are its fields."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._floor = builder.depth
        self._indents: list[int] = []  # of the `key:` lines that are open
        self._seen: set[tuple[int, str]] = set()

    def close(self) -> None:
        self._builder.close_to(self._floor)
        self._indents.clear()
        self._seen.clear()

    def add(self, line: str) -> None:
        if pairs := _pairs(line):
            self.close()
            self._builder.open()
            for name, value in pairs:
                self._builder.add(name, value)
            self.close()
        elif (found := _FIELD.match(line)) and found[2].count(" ") < 6:
            self._add_field(len(found[1]), found[2], found[3])
        elif any(map(str.isalnum, line)):
            bullet = _BULLET.match(line)
            if not (bullet and self._indents):
                self.close()
                if len(line) <= LONGEST_FIELD:
                    self._builder.open()
            self._builder.add("", line[bullet.end() :] if bullet else line)
        elif not line.strip():
            self.close()

    def _add_field(self, indent: int, name: str, value: str) -> None:
        builder = self._builder
        while self._indents and self._indents[-1] >= indent:
            self._indents.pop()
            builder.close()
        if (builder.depth, name) in self._seen:  # a key that comes round again begins the next record
            self._seen.clear()
            holder = builder.record.name
            builder.close()
            builder.open(holder)
        elif builder.depth == self._floor:
            builder.open()
        if value.strip():
            self._seen.add((builder.depth, name))
            builder.add(name, value)
        else:
            self._seen = {seen for seen in self._seen if seen[0] <= builder.depth} if len(self._seen) < 100 else set()
            self._indents.append(indent)
            builder.open(name)


def _pairs(line: str) -> list[tuple[str, str]]:
    """The fields of a line such as `id=7 status=open` or `Plan: Team, Price: 29`, with any other text in it."""
    if line.count("=") > 1 and len(pairs := _PAIR.findall(line)) > 1:
        return [("", _PAIR.sub("", line).strip(" ,;")), *((name, value.strip("\"'>")) for name, value in pairs)]
    if line.count(": ") > 1 and len(parts := _INLINE_FIELD.split(line.lstrip("-*• "))) > 4 and not parts[0]:
        return list(zip(parts[1::2], parts[2::2], strict=True))
    return []
