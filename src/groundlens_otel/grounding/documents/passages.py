"""An answer's evidence: each passage with its document, read once however many turns it is shown in."""

import heapq
import json
import math
import re
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

from cachetools import LRUCache, cached

from ..types import Passage, Source
from ..words import key_words, stems
from .document import Document
from .queries import columns_of
from .records import Unit
from .skimming import skim

Origin = Source | Literal["action"]  # an action is a call that the agent made: its tool's name and its arguments
RESULTS: tuple[Origin, ...] = ("explicit", "tool", "retrieval")

_CACHED_CHARACTERS = 3_000_000
_EMPTY_DOCUMENT = 200  # what a document with no text is counted as in the cache
_CLOSELY_READ = 150_000  # characters of the long texts, together, that are read for one answer
_LONG_TEXT = 60_000
_BLOCK_LENGTH = 800
_LONGEST_ACTION = 20_000
_MOST_NEAREST = 24
_COMMONEST = 2000  # a word that is in more units than this says nothing about which is nearest


class Exhibit(NamedTuple):
    passage: Passage
    document: Document
    origin: Origin


@cached(LRUCache(_CACHED_CHARACTERS, lambda found: found[1]), lock=threading.Lock())
def read_document(text: str, columns: tuple[str, ...], _origin: Origin) -> tuple[Document, int]:
    """A document and its size. One text from two origins makes two documents, so that each has a single origin."""
    return Document(text, columns), min(len(text) + _EMPTY_DOCUMENT, _CACHED_CHARACTERS)


def read_evidence(passages: Sequence[Passage], queries: Sequence[str] = (), *, with_letters: bool = True) -> "Evidence":
    """With `queries`, long prose and logs are cut to what bears on them. Records are read whole, for their totals.

    Without `with_letters`, prose that the agent put into a call is left out of its actions.
    """
    texts = [passage.text for passage in passages]
    long = [at for at, text in enumerate(texts) if len(text) > _LONG_TEXT and not _is_records(text)]
    if queries and sum(len(texts[at]) for at in long) > _CLOSELY_READ:
        for at, text in zip(long, skim([texts[at] for at in long], queries, _CLOSELY_READ, _BLOCK_LENGTH), strict=True):
            texts[at] = text
    pairs = zip(passages, texts, strict=True)
    return Evidence(entry for passage, text in pairs for entry in _entries(passage, text, with_letters))


def _is_records(text: str) -> bool:
    """Whether a text is short fields, as JSON and tables are, and not prose that may be wrapped in them."""
    sample = text[len(text) // 2 :][:4000]
    fields = sample.count('":') + sample.count("':") + sample.count("|") + sample.count("\t")
    fields += sample.count(",") - sample.count(", ") + sample.count("', ")
    return fields * 3 > len(sample.split())


def _entries(passage: Passage, text: str, with_letters: bool) -> Iterator[Exhibit]:
    if passage.arguments is not None:
        shown = {name: value for name, value in passage.arguments.items() if with_letters or not _is_letter(value)}
        action = f"{key_words(passage.name)}\n{written(shown)[:_LONGEST_ACTION]}"
        yield Exhibit(passage, read_document(action, (), "action")[0], "action")
    yield Exhibit(passage, read_document(text, columns_of(passage.arguments), passage.source)[0], passage.source)


def _is_letter(value: Any) -> bool:
    return isinstance(value, str) and bool(re.search(r"(?: \S{1,30}){4}[.!](?:\s|$)", value[:_LONGEST_ACTION]))


def written(value: Any) -> str:
    """An argument as offsets count in it: a string as it is, anything else as JSON."""
    try:
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    except (RecursionError, TypeError, ValueError):
        return ""


class Evidence:
    """Entries, oldest first."""

    def __init__(self, entries: Iterable[Exhibit]) -> None:
        self.entries = tuple(entries)
        self._entries = {entry.document: entry for entry in self.entries}
        self._ranked: dict[tuple[str, ...], list[Unit]] = {}
        self.documents = tuple(dict.fromkeys(entry.document for entry in reversed(self.entries)))[::-1]

    def only(self, *origins: Origin) -> "Evidence":
        return Evidence(entry for entry in self.entries if entry.origin in origins)

    @cached_property
    def size(self) -> int:
        return sum(len(document.units) for document in self.documents)

    def source_of(self, document: Document) -> Origin:
        return self._entries[document].origin

    def holding(self, unit: Unit) -> Document:
        return next(d for d in self.documents if unit.position < len(d.units) and d.units[unit.position] is unit)

    def has(self, word: str) -> bool:
        """Whether any unit has this stem."""
        return any(document.has(word) for document in self.documents)

    def count(self, word: str) -> int:
        """How many units have this stem."""
        return sum(len(document.index.get(word, ())) for document in self.documents)

    def rarity(self, word: str) -> float:
        """How much a stem says about which unit is meant; 0 if no unit has it."""
        return math.log(1 + self.size / count) if (count := self.count(word)) else 0.0

    def nearest(self, text: str, limit: int) -> list[Unit]:
        """The units that share the most words with a text, rare words counting for more. The newest win ties."""
        words = tuple(dict.fromkeys(stems(text)))
        if words not in self._ranked:
            self._ranked[words] = self._rank(words)
        return self._ranked[words][:limit]

    def _rank(self, words: tuple[str, ...]) -> list[Unit]:
        scores: dict[Unit, float] = defaultdict(float)
        for word in words:
            postings = [(d, d.index[word]) for d in reversed(self.documents) if word in d.index]
            if count := sum(len(positions) for _, positions in postings):
                weight = math.log(1 + self.size / count)
                for document, positions in postings:
                    for position in positions[: max(_COMMONEST * len(positions) // count, 1)]:
                        scores[document.units[position]] += weight
        return heapq.nlargest(_MOST_NEAREST, scores, key=scores.__getitem__)
