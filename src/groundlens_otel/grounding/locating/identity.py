"""The words that tell one record from another, and which records a later result has replaced."""

import re
from collections.abc import Iterable, Iterator, Sequence

from .. import lang
from ..documents.document import Document, is_label
from ..documents.passages import RESULTS, Evidence
from ..documents.records import Record, Unit
from ..documents.terms import Terms, terms
from ..words import key_words, stems

Field = tuple[Document, Unit]

MOST_FIELDS = 60  # of one record that are looked at
MOST_PLACES = 200  # of one word; a commoner one points to no record
_LEVELS = 4
_LONGEST_NAME = 60
_SMALL_RECORD = 4  # fields
_AMOUNT = re.compile(r"[-+$€£]? ?[\d.,:+ ]+(?: ?[%a-z]{1,3}| [AP]M)?")
_ID_KEY = lang.pattern("(?:<ID_KEY>|<NUMBERED_KEY>|<NAME_KEY>)$")
_CHANGED = lang.pattern("<CHANGED>")


class Identities:
    """The names of records, worked out as one answer needs them."""

    def __init__(self, evidence: Evidence) -> None:
        self._results = evidence.only(*RESULTS).documents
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

    def preference(self, scopes: Sequence[Terms], one: Field, other: Field) -> int:
        """1 if the scopes name the first field's record before the other's, -1 if the reverse, else 0."""
        first, second = self.of(one[0], one[1].record), self.of(other[0], other[1].record)
        if one[0] is other[0] and one[1].name == other[1].name:  # as in {"Basic": {...}, "Team": {...}}
            first, second = first | terms(one[1].key), second | terms(other[1].key)
        only_first, only_second = first - second, second - first
        for scope in scopes if first != second else ():
            named_first, named_second = len(only_first & scope), len(only_second & scope)
            if named_first or named_second:
                return (named_first > named_second) - (named_first < named_second)
        return 0

    def meant(self, fields: Sequence[Field], scopes: Sequence[Terms]) -> list[Field]:
        """The fields of the records that a claim names best."""
        best = fields[0] if 0 < len(fields) < MOST_PLACES else None
        for field in fields:
            if best and self.preference(scopes, field, best) > 0:
                best = field
        return [field for field in fields if best and self.preference(scopes, field, best) >= 0]

    def replacement(self, document: Document, unit: Unit) -> Field | None:
        """The same field with another value, in the newest later result about the same record."""
        for later, namesake in self._later_mentions(document, unit):
            fields = later.units[namesake.record.first : namesake.record.last][:MOST_FIELDS]
            field = next((f for f in fields if f.name == unit.name and f.record is namesake.record), None)
            if field and _ID_KEY.search(key_words(namesake.name)):
                return (later, field) if field.value != unit.value else None
        return None

    def may_have_changed(self, document: Document, unit: Unit) -> bool:
        """Whether a later result says of this field's record only that it was changed."""
        return any(_CHANGED.search(other.value) for _, other in self._later_mentions(document, unit))

    def _later_mentions(self, document: Document, unit: Unit) -> Iterator[Field]:
        """Where the id of a field's record stands after that record, newest first. Other rows of its list are not."""
        own = document.units[unit.record.first : min(unit.record.last, unit.record.first + MOST_FIELDS)]
        name = next((f for f in own if f.record is unit.record and _ID_KEY.search(key_words(f.name))), None)
        if name is None or name is unit or document not in self._results or not (words := stems(name.value)):
            return
        outermost = unit.record.lineage()[-2:][0]
        for later in reversed(self._results[self._results.index(document) :]):
            postings = min((later.index.get(word, ()) for word in words), key=len)
            for other in (later.units[position] for position in postings[::-1][:MOST_FIELDS]):
                is_later = later is not document or other.position >= outermost.last
                if is_later and (other.value == name.value or f" {name.value} " in other.value):
                    yield later, other


def units_with(words: Iterable[str], evidence: Evidence) -> list[Field]:
    return [
        (document, document.units[position])
        for word in sorted(words)
        for document in reversed(evidence.documents)
        for position in document.index.get(word, ())[:MOST_PLACES]
    ]


def naming_fields(document: Document, record: Record) -> Iterator[Unit]:
    if record.is_list or record.parent is None:
        return
    for unit in document.units[record.first : min(record.last, record.first + MOST_FIELDS)]:
        is_own = unit.record is record or (unit.record.parent is record and only_describes(unit.record))
        is_short = len(unit.value) <= _LONGEST_NAME and unit.value.count(" ") <= 6
        if is_own and is_short and not unit.state and (is_label(unit) or not _AMOUNT.fullmatch(unit.value)):
            yield unit


def only_describes(record: Record) -> bool:
    """Whether a record is a small part of a row, as `"product": {"name": ...}` is."""
    is_small = (
        bool(record.name) and not (record.is_list or record.is_row) and record.last - record.first <= _SMALL_RECORD
    )
    return is_small and (record.name == "name" or (record.parent is not None and record.parent.is_row))
