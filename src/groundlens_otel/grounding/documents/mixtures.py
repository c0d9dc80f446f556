"""Reads a text of any mix of prose, literals, tables and `key: value` lines into units."""

import re

from .literals import START, read_literal
from .markup import read_xml
from .records import LONGEST_FIELD, Builder
from .tables import add_table, table_at, with_plain_bars

_FIELD = re.compile(r"(\s*+(?:[-*•] +)?)\**+([^\s:*][^:*.!?,]{0,48}?)\**+(?::\**+(?: +|$)|：| = )(.*)")
_PAIR = re.compile(r"""(?<![^\s,;])([A-Za-z_][\w.]{0,40})=("[^"]{0,2000}"|'[^']{0,2000}'|[^\s,;]++)""")
_INLINE_FIELD = re.compile(r"(?:^|[,;|] )([^\W\d][\w ]{0,30}): ")
_LABEL = re.compile(r"^ *([a-z]\w{0,40}):\s*(?:- *)?\Z", re.M)  # the key of a literal that follows
_BULLET = re.compile(r"\s*+(?:[-*•]|\d{1,3}[.)]) ")
_QUOTED = re.compile(r"^( *+(?:- )?\w{1,40}: )'((?:[^']++|'')*+)'$", re.M)  # YAML, where it may run over many lines
_DEEPEST_STRING = 3  # JSON inside a string inside JSON ...


def read(text: str, builder: Builder, nesting: int = 0) -> None:
    """Add all of a text to the builder."""

    def add(name: str, value: str) -> None:
        if nesting < _DEEPEST_STRING and ("\n" in value or (value[:1] in "{[" and START.match(value))):
            builder.open(name)
            read(value, builder, nesting + 1)
            builder.close()
        else:
            builder.add(name, re.sub(r"^u?'(\w+)'$", r"\1", value) if value.endswith("'") else value)

    text, at = with_plain_bars(text.lstrip("\ufeff").strip()), 0
    if read_xml(text, builder):
        return
    text = _QUOTED.sub(lambda field: field[1] + (" ".join(field[2].replace("''", "'").split()) or "''"), text)
    while found := START.search(text, at):
        label = _LABEL.search(text, max(at, found.start() - LONGEST_FIELD), found.start())
        _read_lines(text[at : (label or found).start()].splitlines(), builder)
        at = max(read_literal(text, found.start(), builder, add, label[1] if label else ""), found.start() + 1)
    _read_lines(text[at:].splitlines(), builder)


def _read_lines(lines: list[str], builder: Builder) -> None:
    outline, at = _Outline(builder), 0
    while at < len(lines):
        rows, end = table_at(lines, at)
        if end > at:
            outline.close()
            add_table(rows, builder)
        else:
            end = at + 1
            while end < len(lines) and _is_wrapped(lines[end - 1], lines[end]):
                end += 1
            outline.add(" ".join(lines[at:end]))
        at = end
    outline.close()


def _is_wrapped(line: str, following: str) -> bool:
    return len(line) > 50 and line[-1] not in ".!?:" and following[:1].islower() and not _FIELD.match(following)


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
