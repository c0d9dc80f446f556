"""Tables as text: Markdown, CSV, a database client's grid, and columns lined up with spaces."""

import csv
import re
from collections.abc import Iterable

from .records import Builder

TABLE_RULE = re.compile(r"(?=[^-=─━]*+[-=─━])[\s|:+=\u2500-\u257f-]{3,}+$")
_BAR = re.compile("[│┃║]")
_LONGEST_ROW = 20_000


def cells(row: str) -> list[str]:
    return [cell.strip() for cell in row.strip().strip("|").split("|")]


def with_plain_bars(text: str) -> str:
    return text if text.isascii() else _BAR.sub("|", text)


def table_at(lines: list[str], at: int) -> tuple[Iterable[list[str]], int]:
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


def add_table(rows: Iterable[list[str]], builder: Builder) -> None:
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
