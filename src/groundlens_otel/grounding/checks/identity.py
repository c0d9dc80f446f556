"""The words that tell one record, or one field, from another."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from .evidence import Document, is_label
from .measures import MEASURES
from .mentions import terms
from .records import Record, Unit
from .words import key_words, stem_set

Terms = frozenset[str]

MOST_FIELDS = 60  # of one record that are looked at
_LEVELS = 4
_FILLER = stem_set("num count number value avg info data current est utc local scheduled estimated")
_SYNONYMS = [
    stem_set(words)
    for words in (
        "price cost fare fee charge",
        "departs departure leaves dep",
        "arrives arrival lands arr eta",
        "min minimum low lowest",
        "max maximum high highest",
        "temp temperature",
        "qty quantity",
        "start begins opens",
        "end finishes closes shuts",
        "left remaining available",
        "rating stars",
        "failed failures",
        "delivery delivered shipping",
    )
]
_SYNONYMS_OF = {word: group for group in _SYNONYMS for word in group}
_AMOUNT = re.compile(r"[-+$€£]? ?[\d.,:+ ]+(?: ?[%a-z]{1,3}| [AP]M)?")


@lru_cache(maxsize=4096)
def key_terms(key: str) -> Terms:
    """The words of a key that a claim would use to name it."""
    words = key_words(key).split()
    found = terms(" ".join([word for word in words if word not in MEASURES or word in _SYNONYMS_OF] or words))
    return found - _FILLER or found


def codes_in(words: Terms) -> Terms:
    return frozenset(word for word in words if word.isalnum() and not (word.isalpha() or word.isdigit()))


def with_synonyms(words: Terms) -> Terms:
    return words.union(*(_SYNONYMS_OF[word] for word in words if word in _SYNONYMS_OF))


class Identities:
    """The names of records, worked out as one answer needs them."""

    def __init__(self) -> None:
        self._own: dict[Record, Terms] = {}
        self._inherited: dict[Record, Terms] = {}

    def own(self, document: Document, record: Record) -> Terms:
        """The words of a record's short text fields."""
        if record not in self._own:
            names = (terms(unit.value) for unit in naming_fields(document, record))
            self._own[record] = frozenset().union(*names)
        return self._own[record]

    def of(self, document: Document, record: Record) -> Terms:
        """Its own names, and those of the records that hold it."""
        if record not in self._inherited:
            names = (self.own(document, holder) for holder in record.lineage()[:_LEVELS])
            self._inherited[record] = frozenset().union(*names)
        return self._inherited[record]

    def preference(self, scopes: Sequence[Terms], one: tuple[Document, Unit], other: tuple[Document, Unit]) -> int:
        """1 if the scopes name the first field's record before the other's, -1 if the reverse, else 0."""
        first, second = self.of(one[0], one[1].record), self.of(other[0], other[1].record)
        if (
            one[0] is other[0] and one[1].name == other[1].name
        ):  # records kept under their names: {"Basic": {...}, "Team": {...}}
            first, second = first | terms(one[1].key), second | terms(other[1].key)
        only_first, only_second = first - second, second - first
        for scope in scopes if first != second else ():
            named_first, named_second = len(only_first & scope), len(only_second & scope)
            if named_first or named_second:
                return (named_first > named_second) - (named_first < named_second)
        return 0


def naming_fields(document: Document, record: Record) -> Iterator[Unit]:
    if record.is_list or record.parent is None:
        return
    for unit in document.units[record.first : min(record.last, record.first + MOST_FIELDS)]:
        is_own = unit.record is record or (unit.record.parent is record and only_describes(unit.record))
        is_short = len(unit.value) <= 60 and unit.value.count(" ") <= 6
        if is_own and is_short and not unit.state and (is_label(unit) or not _AMOUNT.fullmatch(unit.value)):
            yield unit


def only_describes(record: Record) -> bool:
    """Whether a record is a small part of a row, as `"product": {"name": ...}` is."""
    is_small = bool(record.name) and not (record.is_list or record.is_row) and record.last - record.first <= 4
    return is_small and (record.name == "name" or (record.parent is not None and record.parent.is_row))
