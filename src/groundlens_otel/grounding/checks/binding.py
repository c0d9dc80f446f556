"""Ties a value to the record and the field that a claim speaks of.

A value that is somewhere in the evidence may still be another record's, or another field's. Each field is described by
its key and by the names of the records that hold it. Of two fields, a claim prefers the one whose own words, those
that the other lacks, come nearest to the value in the claim.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from .evidence import Document, Evidence, is_label
from .matching import MOST_HITS, Hit, clash
from .measures import MEASURES, MONEY_WORDS, is_money
from .mentions import Mention, terms
from .records import Record, Unit
from .values import Date, Number, Time, Value
from .words import clauses, key_words, stem_set, stems

Terms = frozenset[str]

_MOST_POSTINGS = 60
_MOST_FIELDS = 60
_MOST_RIVALS = 400
_LEVELS = 4
_MONEY = stem_set(" ".join(MONEY_WORDS))
_FILLER = stem_set("num count number value avg info data current est utc local scheduled estimated")
_SYNONYMS = [
    stem_set(words)
    for words in (
        "price cost fare fee charge priced",
        "departs departure leaves leaving dep",
        "arrives arrival lands arr eta",
        "min minimum low lowest",
        "max maximum high highest",
        "temp temperature",
        "qty quantity",
        "start starts begins opens",
        "end ends finishes closes",
        "left remaining available",
        "rating rated stars",
        "failed failures",
        "delivery delivered shipping",
    )
]
_SYNONYMS_OF = {word: group for group in _SYNONYMS for word in group}


@lru_cache(maxsize=4096)
def key_terms(key: str) -> Terms:
    """The words of a key that a claim would use to name it."""
    words = key_words(key).split()
    named = [word for word in words if word not in MEASURES or word in _SYNONYMS_OF] or words
    return (found := terms(" ".join(named))) - _FILLER or found


def with_synonyms(words: Terms) -> Terms:
    return words.union(*(_SYNONYMS_OF[word] for word in words if word in _SYNONYMS_OF))


class Binder:
    """Holds what has been worked out about records while one answer is checked."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._names: dict[Record, Terms] = {}
        self._identities: dict[Record, Terms] = {}
        self._values: dict[Unit, list[Value]] = {}

    def identity(self, document: Document, record: Record) -> Terms:
        """The words that tell a record from others: its short text fields, and those of the records that hold it."""
        if record not in self._identities:
            names = (self._names_in(document, holder) for holder in record.lineage()[:_LEVELS])
            self._identities[record] = frozenset().union(*names)
        return self._identities[record]

    def _names_in(self, document: Document, record: Record) -> Terms:
        if record not in self._names:
            names = set(terms(record.name) if any(map(str.isdigit, record.name)) else ())
            for unit in () if record.is_list else document.units[record.first : min(record.last, record.first + _MOST_FIELDS)]:
                own = unit.record is record or (unit.record.parent is record and _only_describes(unit.record))
                if own and record.parent and _is_name(unit):
                    names |= terms(unit.value, document.language)
            self._names[record] = frozenset(names)
        return self._names[record]

    def preference(self, scopes: Sequence[Terms], document: Document, ours: Unit, other: Document, theirs: Unit) -> int:
        """1 if the scopes name the record of `ours` before that of `theirs`, -1 if the reverse, else 0."""
        first, second = self.identity(document, ours.record), self.identity(other, theirs.record)
        if ours.name == theirs.name:  # records kept under their names: {"Basic": {...}, "Team": {...}}
            first, second = first | terms(ours.key), second | terms(theirs.key)
        for scope in scopes if first != second else ():
            if lead := len((first - second) & scope) - len((second - first) & scope):
                return 1 if lead > 0 else -1
            if (first - second) & scope:
                break
        return 0

    def expected(self, mention: Mention[Value], near: Sequence[Hit] = ()) -> list[Hit]:
        """The fields that a claim may be speaking of, likeliest first. Those like the ones `near` are tried too."""
        scopes, rivals = mention.scopes, []
        own, columns = with_synonyms(scopes[0]), {hit.unit.name for hit in near}
        is_priced = isinstance(mention.value, Number) and is_money(mention.value.measures)
        for document in reversed(self._evidence.documents):
            for unit in islice(self._units_named(document, [own, *scopes[1:]], near), _MOST_RIVALS):
                key = key_terms(unit.key)
                if not (key & own or unit.name in columns or (is_priced and key & _MONEY)):
                    continue
                if value := self._comparable(document, unit, mention.value):
                    identity = self.identity(document, unit.record)
                    fit = sum(len(identity & scope) / at for at, scope in enumerate(scopes, 1))
                    rivals.append((-fit - 2 * len(key & own) + len(key - own) / 10, len(rivals), Hit(document, unit, value)))
        return [hit for *_, hit in sorted(rivals)]

    def _units_named(self, document: Document, scopes: Sequence[Terms], near: Sequence[Hit]) -> Iterator[Unit]:
        """The fields of the records in which the scopes' rarer words occur."""
        if len(document.units) <= _MOST_FIELDS:
            yield from (unit for unit in document.units if unit.is_field)
            return
        seen: set[Record] = set()
        postings = [self._postings(document, word) for scope in scopes for word in sorted(scope)]
        postings.append([hit.unit.position for hit in near if hit.document is document])
        for positions in sorted((some for some in postings if len(some) <= _MOST_POSTINGS), key=len):
            for position in positions:
                record = document.units[position].record
                if record.parent and _only_describes(record):
                    record = record.parent
                if record not in seen:
                    seen.add(record)
                    first = max(record.first, position - _MOST_FIELDS // 2)
                    yield from (u for u in document.units[first : min(record.last, first + _MOST_FIELDS)] if u.is_field)

    @staticmethod
    def _postings(document: Document, word: str) -> Sequence[int]:
        if day := re.fullmatch(r"@(\d+)-(\d+)", word):
            return document.between("date", key := int(day[1]) * 100 + int(day[2]), key)
        return document.index.get(word, ())

    def _comparable(self, document: Document, unit: Unit, stated: Value) -> Value | None:
        """A field's value, if it has just one of the stated one's sort."""
        if unit not in self._values:
            self._values[unit] = [v for v in document.values(unit) if v.end > v.start and not getattr(v, "part", False)]
        alike = [value for value in self._values[unit] if type(value) is type(stated)]
        if len(alike) != 1:
            return None
        if isinstance(known := alike[0], Number) and isinstance(stated, Number):
            is_whole_field = known.end - known.start >= len(unit.value) - 12 * bool(known.measures)
            if known.spelled or clash(stated, known) or not is_whole_field:
                return None
        return known

    def displaced_by(self, mention: Mention[Value], hits: Sequence[Hit]) -> Hit | None:
        """The field that a claim speaks of, if that is none of those in which its value was found."""
        if len(hits) >= MOST_HITS or "respectively" in mention.statement.text:
            return None
        found = {hit.unit for hit in hits}
        for rival in self.expected(mention, hits)[:6]:
            if rival.unit in found:
                return None
            if all(self._beats(mention, rival, hit) for hit in hits):
                return rival
        return None

    def _beats(self, mention: Mention[Value], rival: Hit, hit: Hit) -> bool:
        scopes = mention.scopes
        own = with_synonyms(scopes[0])
        if not hit.unit.is_field:
            return names_field(mention, rival.unit) and not _words_near(hit) & own.union(*scopes[1:2])
        record = self.preference(scopes, rival.document, rival.unit, hit.document, hit.unit)
        theirs, ours = key_terms(rival.unit.key), key_terms(hit.unit.key)
        if record < 0:
            return False
        if rival.unit.name == hit.unit.name and (theirs == ours or record):
            return record > 0 or bool((theirs - ours) & own)
        priced = isinstance(mention.value, Number) and is_money(mention.value.measures)
        if priced and theirs & _MONEY and not ours & _MONEY and not _has_measure(hit):  # a count of seats, say
            return record > 0 or rival.unit.record.parent is hit.unit.record.parent or not ours & own
        if (ours - theirs) & own:
            return False
        if (priced and ours & _MONEY and not theirs & _MONEY) or (_has_measure(hit) and not _has_measure(rival)):
            return False
        is_parallel = rival.unit.record.path == hit.unit.record.path and bool(theirs & ours)
        if (theirs - ours) & own:
            is_named_further_off = any((ours - theirs) & scope for scope in scopes[1:])
            return (is_parallel or names_field(mention, rival.unit)) and not is_named_further_off
        if is_parallel and theirs < ours and (leaf := key_terms(rival.unit.name)) <= own and not leaf & _MONEY:
            return not any((ours - theirs) & scope for scope in scopes)  # "economy" is not "basic economy"
        return record > 0 and is_parallel

    def displaced_in_prose(self, mention: Mention[Value], hits: Sequence[Hit]) -> Hit | None:
        """A clause of the evidence that has the claim's words with another value, where no clause with its value does."""
        own = mention.scopes[0]
        if len(own) < 1 or len(hits) > 10 or any(hit.unit.is_field for hit in hits):
            return None
        best = max((len(own & _words_near(hit)) for hit in hits), default=0)
        for document in reversed(self._evidence.documents):
            shared = set.intersection(*(set(document.index.get(word, ())[:1000]) for word in own if word[0] != "@"), ) if any(w[0] != "@" for w in own) else set()
            for position in sorted(shared)[:10]:
                unit = document.units[position]
                for value in document.values(unit):
                    rival = Hit(document, unit, value)
                    if is_alike(mention.value, value) and len(own & _words_near(rival)) == len(own) > best:
                        return rival
        return None


def is_alike(stated: Value, known: Value) -> bool:
    """Whether one value could stand in another's place."""
    if type(stated) is not type(known) or known.end == known.start:
        return False
    if isinstance(stated, Number) and isinstance(known, Number):
        return not (known.part or known.vague or clash(stated, known)) and bool(stated.measures) == bool(known.measures)
    return True


def names_field(mention: Mention[Value], unit: Unit) -> bool:
    """Whether a field's whole name stands right beside a value, as in "3 seats left" and "Seats left: 3"."""
    before, after = stems(mention.before)[-3:], stems(mention.after)[:3]
    column = stems(mention.statement.column_at(mention.value.start))
    name = key_terms(unit.name)
    if isinstance(mention.value, Date | Time):
        name = name - stem_set("date time") or name
    return bool(name) and name <= with_synonyms(frozenset((*before, *after, *column)))


def _has_measure(hit: Hit) -> bool:
    return isinstance(hit.value, Number) and bool(hit.value.measures)


def _words_near(hit: Hit) -> Terms:
    text = hit.unit.value
    start, end = next((span for span in clauses(text) if hit.value.end <= span[1]), (0, len(text)))
    return terms(text[min(start, hit.value.start) : end], hit.document.language) | terms(hit.unit.key)


def _only_describes(record: Record) -> bool:
    """Whether a record is a small named part of the one that holds it, as `"product": {"name": ...}` is."""
    return bool(record.name) and not record.is_list and record.size <= 4 and record.last - record.first <= 4 and (
        record.parent is not None and record.parent.parent is not None and record.parent.parent.is_list
    )


def _is_name(unit: Unit) -> bool:
    if unit.state or len(unit.value) > 60 or unit.value.count(" ") > 6:
        return False
    is_amount = re.fullmatch(r"[-+$€£]? ?[\d.,:+ ]+(?: ?[%\w]{1,3})?", unit.value) and not re.match(r"\d\w*[A-Z]\w*$", unit.value)
    return not is_amount or is_label(unit)
