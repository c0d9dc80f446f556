"""Lines the words of a claim up against the sentences and fields of the evidence that are nearest to it."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, pairwise
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ..documents.document import Document
from ..documents.passages import Evidence
from ..documents.records import Unit
from ..encoders import Vector
from ..parsing.clauses import NEGATION
from ..words import WORD, fold, stem, stems, vocabulary
from .lexicon import Lexicon

SHORTLIST = 14
NEGATION_REACH = 4  # words
_MOST_WORDS = 160  # of a claim or a unit; sentences are shorter
_LONGEST_WORD = 40
_VOCABULARY = 3000  # of a document's words, this many are compared by meaning; all are compared by stem
_RELATED = 0.4
_TURNS = vocabulary("CONTRAST")
_LETTERS = re.compile(r"[^\W\d_]{3,24}+")


class Word(NamedTuple):
    start: int
    end: int
    text: str  # in lower case
    root: str  # the stem or, for a stop word, the word
    content: bool
    since_negation: int  # how many words back the negation that may govern it lies; 0 for none

    @property
    def is_negated(self) -> bool:
        return 0 < self.since_negation <= NEGATION_REACH


def words_of(text: str) -> list[Word]:
    words: list[Word] = []
    since = 0
    for found in islice(WORD.finditer(fold(text)), _MOST_WORDS):
        lower = found[0][:_LONGEST_WORD].lower()
        root = stem(lower) if lower.isascii() else next(iter(stems(lower)), "")
        if words and is_negation(words[-1]):
            since = 1
        elif since:
            since = 0 if lower in _TURNS else since + 1
        words.append(Word(found.start(), found.end(), lower.removesuffix("'s"), root or lower, bool(root), since))
    return words


def is_negation(word: Word) -> bool:
    return _is_negation(word.text)


@lru_cache(8192)
def _is_negation(text: str) -> bool:
    return bool(NEGATION.fullmatch(text))


@lru_cache(2048)
def _unit_words(key: str, value: str) -> list[Word]:
    """A unit's words. `WiFi` and `TakeOut` are split as keys but joined in prose, so a key also gives its pairs."""
    joined = " ".join(first + second for first, second in pairwise(key.split()[-3:]) if len(second) <= 3)
    return words_of(f"{joined} {key} {value}")


_vocabularies: WeakKeyDictionary[Document, dict[str, str]] = WeakKeyDictionary()


def _vocabulary(document: Document) -> dict[str, str]:
    """The commonest content words of a document, each with the words to look it up by."""
    if (known := _vocabularies.get(document)) is None:
        counts = Counter(word for unit in document.units for word in _LETTERS.findall(unit.text.lower()))
        known = {word: word for word, _ in counts.most_common(_VOCABULARY) if stem(word)}
        for key in islice(dict.fromkeys(unit.key for unit in document.units), _VOCABULARY):
            known.update({a + b: f"{a} {b}" for a, b in pairwise(key.split()[-3:]) if len(b) <= 3})
        _vocabularies[document] = known
    return known


@dataclass(frozen=True, slots=True)
class Alignment:
    """Matrices have a row for each word of the claim and a column for each word of the units."""

    words: list[Word]
    vectors: Vector
    anywhere: Vector  # each word's cosines to the two nearest words of all the evidence
    units: list[Unit]
    unit_words: list[Word]
    unit_vectors: Vector
    starts: NDArray[np.intp]  # each unit's first column
    same: NDArray[np.bool_]
    similarity: Vector


class Aligner:
    """Aligns any number of claims with one answer's evidence."""

    def __init__(self, evidence: Evidence, lexicon: Lexicon) -> None:
        self._evidence = evidence
        self._lexicon = lexicon
        queries: dict[str, str] = {}
        for document in reversed(evidence.documents):
            queries.update(islice(_vocabulary(document).items(), max(2 * _VOCABULARY - len(queries), 0)))
        self._queries = ["", "", *queries.values()]
        self._vectors = np.pad(lexicon.vectors(list(queries)), ((2, 0), (0, 0)))

    def align(self, text: str, words: list[Word]) -> Alignment:
        vectors = self._lexicon.vectors([word.text for word in words])
        cosines = vectors @ self._vectors.T
        related = [
            self._queries[nearest]
            for word, row, nearest in zip(words, cosines, cosines.argmax(axis=1), strict=True)
            if word.content and row[nearest] > _RELATED
        ]
        units = self._evidence.nearest(" ".join((text, *related)), SHORTLIST)
        # A blank word ends each unit, so that no run of words crosses from one into the next.
        rows = [[*_unit_words(unit.key, unit.value), _BLANK] for unit in units] or [[_BLANK]]
        unit_words = [word for row in rows for word in row]
        unit_vectors = self._lexicon.vectors([word.text for word in unit_words])
        unit_vectors *= np.array([word.content for word in unit_words])[:, None]
        numbers = {word.root: at for at, word in enumerate(words)}
        same = np.equal.outer(
            [numbers[word.root] for word in words], [numbers.get(word.root, -1) for word in unit_words]
        )
        return Alignment(
            words,
            vectors,
            np.partition(cosines, -2, axis=1)[:, :-3:-1],
            units,
            unit_words,
            unit_vectors,
            np.cumsum([0, *map(len, rows[:-1])]),
            same,
            np.maximum(vectors @ unit_vectors.T, same),
        )


_BLANK = Word(0, 0, "", "", False, 0)
