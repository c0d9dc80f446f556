"""Words as they are compared: whatever their letter case, markup, JSON escapes and line numbers."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from ..common.recent import Recent

_LETTERS = r"(?:[^\W_]++|\\u[0-9a-fA-F]{4})"
# Group 1 is a word; an id, amount or address is one word. The other branches step over what only looks like a word.
_WORD = re.compile(
    rf"\\[nrt]|^ *\d+(?:\t|  )|({_LETTERS}++(?:(?:[-.@_+]|(?<=\d)[,:](?=\d)){_LETTERS}++)*)", re.MULTILINE
)
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|[。！？]|(?=\\n)|$)", re.MULTILINE)
_AMOUNT = re.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+\.\d+")
_DEEPEST = 32
# A list of words takes about ten bytes for each character. The weight is higher still, to keep this memory small.
_passages: Recent[tuple[int, list[str]]] = Recent(lambda known: 30 * known[0], most_entries=4000)


def located(text: str) -> Iterator[tuple[str, int, int]]:
    """Each word with its start and end."""
    return ((_normal(found[1]), *found.span()) for found in _WORD.finditer(text) if found[1])


def words(text: str) -> list[str]:
    return [word.lower() if word.isalnum() else _normal(word) for found in _WORD.finditer(text) if (word := found[1])]


def _normal(word: str) -> str:
    if "\\" in word:
        word = json.loads(f'"{word}"')
    elif _AMOUNT.fullmatch(word):  # 1,200.50 is 1200.5
        word = word.replace(",", "")
        word = word.rstrip("0").rstrip(".") if "." in word else word
    return word.lower()


def words_of_passage(text: str) -> Sequence[str]:
    """As `words`, for a text that the next turn's prompt will hold again."""
    if (known := _passages.get(text)) is None:
        _passages.put(text, known := (len(text), words(text)))
    return known[1]


def sentences(text: str) -> Iterator[tuple[int, int]]:
    return (found.span() for found in _SENTENCE.finditer(text))


def is_value(word: str) -> bool:
    """Whether the word is an id, amount or address, which seldom stands in two texts by chance."""
    return len(word) > 2 and ("@" in word or any(map(str.isdigit, word)))


def leaves(value: object, keys: bool = False, depth: int = 0) -> Iterator[str]:
    """Each string and number in an argument's value, and each key if those are asked for."""
    if isinstance(value, Mapping):
        value = list(chain.from_iterable(value.items()) if keys else value.values())
    if isinstance(value, list | tuple):
        for item in value if depth < _DEEPEST else ():
            yield from leaves(item, keys, depth + 1)
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        yield str(value)


def blanked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """The text without these stretches. Quotation marks and line ends stay, so that JSON keeps its shape."""
    parts, done = [], 0
    for start, end in sorted(spans):
        if end > done:
            start = max(start, done)
            cut = text[start:end].replace('\\"', "")
            parts += [text[done:start], "".join(char for char in cut if char in '"\n{}[]') if '"' in cut else " "]
            done = end
    return "".join([*parts, text[done:]])
