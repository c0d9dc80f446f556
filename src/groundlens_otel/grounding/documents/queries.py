"""The names of a SQL query's columns, for a result that is only rows of values."""

import re
from collections.abc import Mapping
from typing import Any

_TOKEN = re.compile(r"'[^']*+'|[(),]|[^\s(),']++")
_NAME = re.compile(r"[A-Za-z_]\w*+(?!\.)")
_KEYWORDS = {"distinct", "round", "cast", "as", "coalesce", "case", "when", "then", "else", "end", "over", "real"}
_LONGEST_QUERY = 10_000
_MOST_WORDS = 4


def columns_of(arguments: Mapping[str, Any] | None) -> tuple[str, ...]:
    """Of the first argument that is a query. With `*` among them the columns cannot be told."""
    queries = (value for value in (arguments or {}).values() if isinstance(value, str))
    query = next((text for text in queries if re.match(r"\s*(?:select|with)\s", text, re.I)), "")
    selected: list[list[str]] = []
    depth, table = 0, ""
    tokens = iter(_TOKEN.findall(query[:_LONGEST_QUERY]))
    for token in tokens:
        depth += (token == "(") - (token == ")")
        word = "" if depth else token.lower()
        if word == "from" and selected:
            table = next(tokens, "")
            break
        if word == "select" or (word == "," and selected):
            selected.append([])
        elif selected:
            selected[-1].append(token)
    if any(len(column) == 1 and column[0].endswith("*") for column in selected):
        return ()
    return tuple(_name(column, table) for column in selected)


def _name(tokens: list[str], table: str) -> str:
    """A column's alias or else the words of its expression, as "sum total". `COUNT(*)` counts the table."""
    if len(tokens) > 1 and _NAME.fullmatch(alias := tokens[-1].strip('"`')) and tokens[-2].lower() in ("as", ")"):
        return alias
    expression = " ".join(token for token in tokens if token[0] != "'").replace("( * )", table)
    words = [word for word in _NAME.findall(expression) if word.lower() not in _KEYWORDS]
    return " ".join(words[:_MOST_WORDS]) or "result"
