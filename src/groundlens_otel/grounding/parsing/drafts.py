"""A text that a model wrote, made plain: without emphasis, and with JSON as an outline. It keeps the way back."""

import json
import re
from array import array
from bisect import bisect_right
from dataclasses import dataclass, field

from .. import lang
from ..reasoning import without_reasoning
from ..words import Span, key_words

_MARKUP = re.compile(
    r"(?<!`)(`{1,2})(?P<code>[^`\n]{1,200})\1(?!`)"
    r"|(?<!\*)\*{2,3}(?!\*)|(?<![\w*])\*(?=[^\s*])|(?<=[^\s*])\*(?![\w*])|(?<!\w)__(?=[^\W_]+ )|(?<=[.:!?])__"
)
_FENCED_JSON = re.compile(r"\s*(?:```(?:json)?\s*)?(?P<body>[\[{].*[\]}])\s*(?:```\s*)?", re.S)
_JSON_TOKEN = re.compile(r'(?P<string>"(?:[^"\\]++|\\.)*+")(?P<key>\s*:)?|[\[\]{}]|[^\s,\[\]{}"]++')
_ESCAPE = re.compile(r"\\u[0-9a-fA-F]{4}|\\.")
_OPINION_KEY = lang.pattern("<OPINION_KEY>$")
_PROSE_WORDS = 6  # a value of so many words speaks for itself, and is judged without its key
_DEEPEST = 12


@dataclass(slots=True, eq=False)
class Draft:
    """`original` is the response or, with `tool` and `argument`, the value of an argument. `text` is its plain form."""

    original: str
    tool: str | None = None
    argument: str | None = None
    working: bool = False  # not meant for a person
    text: str = ""
    code: list[Span] = field(default_factory=list)  # what was in backticks
    _parts: list[str] = field(default_factory=list)
    _length: int = 0
    # For each part: where it starts in `text`, and the start and end of what it stands for in `original`.
    _starts: "array[int]" = field(default_factory=lambda: array("I"))
    _origins: list[Span] = field(default_factory=list)

    def __post_init__(self) -> None:
        text = without_reasoning(self.original)
        if (found := _FENCED_JSON.fullmatch(text)) and _is_json(found["body"]):
            self._add_json(text, *found.span("body"))
        else:
            self._add_value(text, key_words(self.argument or ""), 0, len(text), escaped=False)
        self.text = "".join(self._parts)

    def locate(self, start: int, end: int) -> Span:
        """Where a span of the plain text lies in the original."""
        return self._origin(start), min(self._origin(max(end - 1, start)) + 1, len(self.original))

    def _origin(self, offset: int) -> int:
        at = bisect_right(self._starts, offset) - 1
        first, last = self._origins[at]
        return min(first + offset - self._starts[at], max(last - 1, first))

    def _add(self, text: str, start: int, end: int) -> None:
        if text:
            self._parts.append(text)
            self._starts.append(self._length)
            self._origins.append((start, end))
            self._length += len(text)

    def _add_json(self, text: str, start: int, end: int) -> None:
        """A line for each value. A nested record is an item of a list, under its key."""
        keys, key = [key_words(self.argument or "")], ""
        for token in _JSON_TOKEN.finditer(text, start, end):
            indent = "  " * min(len(keys) - 1, _DEEPEST)
            if token["key"]:
                key = key_words(token["string"][1:-1])
                continue
            if token[0] in "[{":
                keys.append(key or keys[-1])
                if token[0] == "{":
                    self._add(f"\n{indent}- {keys[-1] or 'record'}:", token.start(), token.start())
            elif token[0] in "]}":
                keys.pop()
            elif token[0] not in ("null", '""'):
                quote = bool(token["string"])
                self._add(f"\n{indent}- ", token.start(), token.start())
                self._add_value(text, key or keys[-1], token.start() + quote, token.end() - quote, escaped=True)
            key = ""

    def _add_value(self, text: str, key: str, start: int, end: int, *, escaped: bool) -> None:
        is_prose = text.count(" ", start, end) >= _PROSE_WORDS - 1 or text[start:end].endswith((".", "。", "!"))
        if key and not is_prose:
            if _OPINION_KEY.search(key):  # the model's own view, of which no evidence can speak
                return
            self._add(f"{key}: ", start, start)
        for escape in _ESCAPE.finditer(text, start, end) if escaped else ():
            self._add_plain(text, start, escape.start())
            self._add(json.loads(f'"{escape[0]}"'), *escape.span())
            start = escape.end()
        self._add_plain(text, start, end)

    def _add_plain(self, text: str, start: int, end: int) -> None:
        for mark in _MARKUP.finditer(text, start, end):
            self._add(text[start : mark.start()], start, mark.start())
            if mark["code"]:
                self.code.append((self._length, self._length + len(mark["code"])))
                self._add(mark["code"], *mark.span("code"))
            start = mark.end()
        self._add(text[start:end], start, end)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
