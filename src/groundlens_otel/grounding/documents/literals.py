"""JSON and Python reprs, read by one forgiving scanner.

`json` and `ast` both give up on a result that was cut short or is nested deeply, and `ast` takes about a hundred
times its input in memory. This keeps what it has read, and says where it stopped.
"""

import re
from collections.abc import Callable

from .records import UNNAMED, Builder

_STRING = r""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
_TOKEN = re.compile(
    rf"""\s*+(?:
    [bu]?(?P<string>{_STRING})
    |(?P<comma>,)|(?P<colon>[:=])|(?P<close>[\]}})])
    |(?:datetime\.)?(?P<clock>datetime|date|time)\((?P<parts>\d{{1,4}}(?:,\ ?\d{{1,6}}){{1,6}})
        (?:[^()]|\([^()]{{0,80}}\)){{0,120}}\)
    |[A-Za-z][\w.]{{0,60}}+\((?P<wrapped>'[^'\\\n]{{0,80}}'|-?[\d.]{{1,30}})\)
    |(?P<open>[\[{{(]|[A-Za-z][\w.]{{0,60}}+\()
    |(?P<bare><[^<>\n]{{1,200}}>|\d[\w:.+-]*\w|[^\s,:=()\[\]{{}}"']++))""",
    re.X,
)
START = re.compile(
    r"""(?:\[\s{0,40}){0,8}(?:\{\s{0,80}(?:["']|\w{1,40}: )|(?<![\w.])[A-Z]\w{0,60}+\(\w{1,40}=)"""
    r"""|\[\s{0,80}(?:\[?["']|\((?:[-\d"']|None|Decimal|datetime))|^\[(?=[-\d\[][-\d\[\]., ]*+$)"""
)
_SCALAR_NEXT = re.compile(r"""\s*+(?:[-\d"']|None|null|Decimal|datetime)""")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))")
_LONGEST_BARE = 60
_CONTROL = {"n": "\n", "t": "\t", "r": "\r"}


def read_literal(text: str, at: int, builder: Builder, add: Callable[[str, str], None], key: str) -> int:
    """Read the value that opens at `at`, passing each key and scalar to `add`. Returns the offset where it ended."""
    floor = builder.depth
    held = None  # a scalar is held until the next token shows whether it is a key
    while token := _TOKEN.match(text, at):
        kind = token.lastgroup
        if kind == "colon":
            key, held = f"{key} {held or ''}".strip()[-200:], None
        elif kind in ("comma", "close"):
            if held is not None:
                add(key or _unnamed(builder), held)
            key, held = "", None
            if kind == "close":
                builder.close()
        elif held is not None and kind == "bare" and key and "\n" not in token[0] and len(held) < _LONGEST_BARE:
            held += token[0]  # YAML needs no quotes around `{status: on time}`
        elif held is not None:
            break  # two values with nothing between them: this is prose after all
        elif kind == "open":
            is_row = builder.record.is_list and not key and bool(_SCALAR_NEXT.match(text, token.end()))
            builder.open(key, is_list=token["open"] in "[(" and not is_row)
            key = ""
        else:
            held = _scalar(token)
        at = token.end()
        if builder.depth <= floor:
            break
    if held is not None or key:
        add(key, held or key)
    builder.close_to(floor)
    return at


def _unnamed(builder: Builder) -> str:
    """A key for the cells of a row such as `("Ada", 36)`, which makes them fields."""
    row = builder.record
    if row.is_list or row.name:
        return ""
    return builder.columns[row.size] if row.size < len(builder.columns) else UNNAMED


def _scalar(token: re.Match[str]) -> str:
    if token["string"]:
        return _unquote(token["string"])
    if token["clock"]:
        parts = [int(part) for part in token["parts"].split(",")]
        day, time = ([], parts) if token["clock"] == "time" else (parts[:3], parts[3:])
        return f"{'-'.join(f'{part:02}' for part in day)} {':'.join(f'{part:02}' for part in time[:3])}".strip()
    return (token["wrapped"] or token["bare"]).strip("'")


def _unquote(string: str) -> str:
    body = string[1:].removesuffix(string[0])
    if "\\" not in body:
        return body
    body = _ESCAPE.sub(lambda m: _CONTROL.get(m[3], m[3]) if m[3] else chr(int(m[1] or m[2], 16)), body)
    return body.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins JSON's surrogate pairs
