"""Ties a value to the record and the field that a claim speaks of.

A value that is somewhere in the evidence may still be another record's, or another field's. Each field is described by
its key and by the names of the records that hold it. Of two fields, a claim prefers the one whose own words, those
that the other lacks, come nearest to the value in the claim.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from ..documents.document import Document, is_label
from ..documents.passages import Evidence
from ..documents.records import Record, Unit
from ..documents.terms import Terms, codes_in, key_terms, terms, with_synonyms
from ..parsing.mentions import Mention
from ..values.dates import agree
from ..values.kinds import Date, Number, Value, clash
from ..values.measures import is_money
from ..words import stem_set, stems
from .identity import MOST_FIELDS, Identities, only_describes
from .matching import MOST_HITS, Hit

_MOST_POSTINGS = 60  # a word in more units than this points to no record
_MOST_RIVALS = 400
_LIKELIEST_RIVALS = 6
_MOST_IN_SENTENCE = 12
_LONGEST_UNIT = 12  # characters beside an amount in a field that is still only that amount
_MONEY = stem_set("MONEY_KEY")
_ANY_SUM = stem_set("ANY_SUM_KEY")
_GENERIC = stem_set("GENERIC_KEY")
_QUANTITY = stem_set("QUANTITY_KEY")
_NAMES_THE_FIELD = 2  # a word of a field's key beside the value is worth two words of its record's name there


class Binder:
    """`evidence` is what can contradict a claim. `subject` is all the terms of the answer and its question."""

    def __init__(self, evidence: Evidence, identities: Identities, subject: Terms) -> None:
        self._evidence = evidence
        self._identities = identities
        self._subject = subject

    def expected(self, mention: Mention[Value], hits: Sequence[Hit] = ()) -> list[Hit]:
        """The fields that a claim may be speaking of, likeliest first. The columns of `hits` are tried too."""
        scopes, own = mention.scopes, with_synonyms(mention.scopes[0])
        columns = {hit.unit.name for hit in hits}
        ranked = []
        for document in reversed(self._evidence.documents):
            for unit in islice(_fields_near(document, [own, *scopes[1:]], hits), _MOST_RIVALS):
                key = key_terms(unit.key)
                is_price = _is_priced(mention) and (key & _MONEY or unit.value[:1] in "$€£")
                if not (key & own or unit.name in columns or is_price):
                    continue
                if (value := _sole_value(document, unit, mention.value)) and not _is_among(value, mention.others):
                    names = self._identities.of(document, unit.record) | (key - own)
                    fit = sum(len(names & scope) / rank for rank, scope in enumerate(scopes, 1))
                    fit += _NAMES_THE_FIELD * len(key & own)
                    # Ties go to the key that the answer uses elsewhere, and then to the key that says least besides.
                    ranked.append(((fit, len(key & self._subject), -len(key - own)), Hit(document, unit, value)))
        ranked.sort(key=lambda entry: entry[0], reverse=True)
        return [
            hit for _, hit in ranked[:_LIKELIEST_RIVALS] if not self._identities.replacement(hit.document, hit.unit)
        ]

    def speaks_of(self, mention: Mention[Value], field: Hit) -> bool:
        """Whether a claim points to a field clearly enough to say that the field contradicts it."""
        name, around = key_terms(field.unit.name), mention.around
        is_named = bool(name & with_synonyms(mention.scopes[0]))
        is_owned = bool(self._identities.own(field.document, field.unit.record) & around)
        is_price = _is_priced(mention) and bool(
            name & _MONEY or key_terms(field.unit.record.name) & _ANY_SUM - {"payment"}
        )
        return is_named or (is_price and (is_owned or bool(name & self._subject)))

    def names_row(self, mention: Mention[Value], field: Hit) -> bool:
        """Whether a value's clause names one row of a small table, in which this field is the only one of its sort."""
        row, document = field.unit.record, field.document
        if not (row.is_row and row.parent and self._identities.own(document, row) & mention.scopes[0]):
            return False
        table = document.units[row.parent.first : min(row.parent.last, row.parent.first + MOST_FIELDS)]
        cells = (unit for unit in table if self._identities.own(document, unit.record) & mention.scopes[0])
        return [unit for unit in cells if _sole_value(document, unit, mention.value)] == [field.unit]

    def displaced_by(self, mention: Mention[Value], hits: Sequence[Hit]) -> Hit | None:
        """The field that a claim speaks of, if that is none of those in which its value was found."""
        if len(hits) >= MOST_HITS or mention.is_in_series or any(self._is_free_standing(hit) for hit in hits):
            return None
        found = {hit.unit for hit in hits}
        for rival in self.expected(mention, hits):
            if rival.unit in found:
                return None
            if all(self._beats(mention, rival, hit) for hit in hits):
                return rival
        return None

    def _is_free_standing(self, hit: Hit) -> bool:
        """The user's own values, the model's, and a calculator's bare result may be put to any use."""
        is_bare = hit.unit.is_packed or (len(hit.document.units) == 1 and not hit.unit.key)
        return is_bare or hit.document not in self._evidence.documents

    def _beats(self, mention: Mention[Value], rival: Hit, hit: Hit) -> bool:
        scopes = mention.scopes
        if not _fills_field(hit):
            return names_field(mention, rival.unit) and not _words_near(hit) & with_synonyms(scopes[0]).union(
                *scopes[1:2]
            )
        record = self._record_preference(mention, rival, hit)
        if record < 0:
            return False
        if rival.unit.name == hit.unit.name and (record or rival.unit.key == hit.unit.key):
            return record > 0
        return self._is_better_field(mention, rival, hit, is_named_record=record > 0)

    def _record_preference(self, mention: Mention[Value], rival: Hit, hit: Hit) -> int:
        """1 if the claim is plainly about the rival's record, -1 if about the hit's, else 0."""
        # Names earlier in a sentence belong to the rival's value if that is stated too: "X leaves on .., back on ..".
        scopes = mention.scopes[:1] if _is_among(rival.value, mention.neighbours) else mention.scopes
        preference = self._identities.preference(scopes, rival[:2], hit[:2])
        if preference <= 0:
            return preference
        ours, theirs = (self._identities.own(found.document, found.unit.record) for found in (hit, rival))
        if rival.document is hit.document:
            return int(not (ours - theirs) & scopes[0])
        # Two results may speak of one thing in different words, so here only a code counts, or a like record.
        is_coded = bool(codes_in(theirs - ours) & frozenset().union(*scopes))
        is_twin = rival.unit.key == hit.unit.key and bool((theirs - ours) & scopes[0])
        return int((is_coded or is_twin) and not (ours - theirs if is_twin else ours) & scopes[0])

    def _is_better_field(self, mention: Mention[Value], rival: Hit, hit: Hit, *, is_named_record: bool) -> bool:
        own, further = with_synonyms(mention.scopes[0]), frozenset().union(*mention.scopes[1:])
        theirs, ours = key_terms(rival.unit.key), key_terms(hit.unit.key)
        if _is_priced(mention) and not _has_measure(hit) and bool(theirs & _MONEY) != bool(ours & _MONEY):
            # A price that is found only as a count of seats, say.
            return bool(theirs & _MONEY) and (is_named_record or not (ours - theirs) & own) and _is_count(hit, rival)
        if (ours - theirs) & (own | further) or (_has_measure(hit) and not _has_measure(rival)):
            return False
        is_parallel = rival.unit.record.path == hit.unit.record.path and bool(theirs & ours)
        if named := (theirs - ours) & own:
            is_vague = named <= _ANY_SUM and bool(ours & _MONEY)  # "the cost" is any sum of money
            return not is_vague and (is_parallel or names_field(mention, rival.unit))
        if not is_parallel:
            return False
        # Variants of one field, such as the prices of three classes: "economy" is not "basic economy".
        variant = key_terms(rival.unit.name)
        is_chosen = variant <= own or (variant <= self._subject and not (ours - theirs) & self._subject)
        return bool(ours - theirs) and (
            is_named_record or (is_chosen and bool(rival.unit.record.name) and not variant & _MONEY)
        )

    def displaced_in_prose(self, mention: Mention[Value], hits: Sequence[Hit]) -> Hit | None:
        """A clause of the evidence that has the claim's words with another value, where none with its value has."""
        own = mention.scopes[0]
        is_stray = all(_is_stray(mention, hit) for hit in hits)
        if (
            not own
            or len(hits) > _MOST_IN_SENTENCE
            or any(map(self._is_free_standing, hits))
            or mention.is_in_series
            or not (is_stray or all(not h.unit.is_field for h in hits))
        ):
            return None
        shared = max(len(own & with_synonyms(_words_near(hit))) for hit in hits)
        # In "A costs $5, B $7", only its name ties B to its price.
        names = frozenset().union(*mention.scopes[:2]) & frozenset().union(*map(_words_near, hits))
        for rival in rivals_in_prose(mention, self._evidence):
            count = len(own & _words_near(rival))
            if not is_stray and names - with_synonyms(_words_near(rival)):
                continue
            if count > shared and (count == len(own) or (is_stray and count >= len(own) / 2)):
                return rival
        return None


def rivals_in_prose(mention: Mention[Value], evidence: Evidence) -> Iterator[Hit]:
    """Values like this one in the sentences that have most of its claim's words."""
    words = mention.scopes[0] or frozenset().union(*mention.scopes[:2])
    for unit in evidence.nearest(f"{mention.before} {mention.after}" if mention.scopes[0] else mention.claim.text, 3):
        if not unit.value.endswith("?") and len(words & terms(unit.text)) >= max(len(words) / 2, 1):
            document = evidence.holding(unit)
            for value in document.values(unit)[:_MOST_IN_SENTENCE]:
                if _is_alike(mention.value, value) and not _is_among(value, mention.others):
                    yield Hit(document, unit, value)


def is_counterpart(mention: Mention[Value], rival: Hit, hit: Hit) -> bool:
    """Whether two values lie where one is easily read for the other: in one column, or as numbers of one record."""
    ours, theirs = hit.unit, rival.unit
    if rival.document is not hit.document or not (ours.is_field and theirs.is_field):
        return False
    is_beside = ours.record.path[:-1] == theirs.record.path[:-1] and not _is_sum_of_money(hit, rival)
    is_column = ours.key == theirs.key or (ours.name == theirs.name and ours.record.parent is theirs.record.parent)
    return is_column or (is_beside and (names_field(mention, theirs) or ours.record is not theirs.record))


def names_field(mention: Mention[Value], unit: Unit) -> bool:
    """Whether a field's whole name stands right beside a value, as in "3 seats left" and "Seats left: 3"."""
    name = key_terms(unit.name) - _GENERIC
    return bool(name) and name <= with_synonyms(mention.beside)


def _fields_near(document: Document, scopes: Sequence[Terms], hits: Sequence[Hit]) -> Iterator[Unit]:
    """The fields of the records that hold a hit, or one of the scopes' rarer words."""
    if len(document.units) <= MOST_FIELDS:
        yield from (unit for unit in document.units if unit.is_field)
        return
    postings = [_postings(document, word) for scope in scopes for word in sorted(scope)]
    postings.append([hit.unit.position for hit in hits if hit.document is document])
    seen: set[Record] = set()
    for positions in sorted((some for some in postings if len(some) <= _MOST_POSTINGS), key=len):
        for position in positions:
            record = document.units[position].record
            record = record.parent if record.parent and only_describes(record) else record
            if record not in seen:
                seen.add(record)
                first = max(record.first, position - MOST_FIELDS // 2)
                yield from (u for u in document.units[first : min(record.last, first + MOST_FIELDS)] if u.is_field)


def _postings(document: Document, word: str) -> Sequence[int]:
    if day := re.fullmatch(r"@(\d+)-(\d+)", word):
        return document.between("date", key := int(day[1]) * 100 + int(day[2]), key)
    return document.index.get(word, ())


def _sole_value(document: Document, unit: Unit, stated: Value) -> Value | None:
    """A field's value, if it is just one of the stated one's sort."""
    alike = [v for v in document.values(unit) if type(v) is type(stated) and v.end > v.start]
    if len(alike) != 1:
        return None
    if isinstance(known := alike[0], Number) and isinstance(stated, Number):
        is_other_sort = known.part or known.spelled or clash(stated, known) or (stated.measures and is_label(unit))
        return None if is_other_sort or not _fills_field(Hit(document, unit, known)) else known
    return known


def _is_among(known: Value, stated: Sequence[Value]) -> bool:
    """Whether the claim states that value too, so that the words for it may belong there."""
    if isinstance(known, Date):
        return any(isinstance(other, Date) and agree(other.readings[0], known.readings[0]) for other in stated)
    readings = set(getattr(known, "readings", ()))
    return any(type(other) is type(known) and readings & set(getattr(other, "readings", ())) for other in stated)


def _is_alike(stated: Value, known: Value) -> bool:
    if type(stated) is not type(known) or known.end == known.start:
        return False
    if isinstance(stated, Number) and isinstance(known, Number):
        years = [1000 < number.amount < 2100 and not number.rounded for number in (stated, known)]
        is_plain = not (known.part or known.vague or clash(stated, known))
        return (
            is_plain
            and bool(stated.measures) == bool(known.measures)
            and (bool(stated.measures) or years[0] == years[1])
        )
    return True


def _fills_field(hit: Hit) -> bool:
    """False for prose, and for the 12 of "12 High Street"."""
    is_amount = isinstance(hit.value, Number)
    spare = len(hit.unit.value) - (hit.value.end - hit.value.start)
    return hit.unit.is_field and hit.value.end > 0 and (not is_amount or spare <= _LONGEST_UNIT * _has_measure(hit))


def _is_stray(mention: Mention[Value], hit: Hit) -> bool:
    """Whether an amount with a unit was found only as a bare number that the claim has no word for."""
    has_unit = isinstance(mention.value, Number) and bool(mention.value.measures)
    key = key_terms(hit.unit.key)
    return has_unit and not _has_measure(hit) and not key & (with_synonyms(mention.scopes[0]) | _MONEY)


def _is_count(hit: Hit, price: Hit) -> bool:
    """Whether a number is no sum of money itself, as `"shipping": 5` beside a price is."""
    words = set(stems(hit.unit.key))
    return hit.unit.record is not price.unit.record or bool(words & _QUANTITY)


def _is_sum_of_money(hit: Hit, rival: Hit) -> bool:
    """Whether both are sums of money in unlike records, such as a price and a payment, which claims word alike."""
    is_apart = hit.unit.record.path != rival.unit.record.path
    return is_apart and all(key_terms(found.unit.key) & _MONEY for found in (hit, rival))


def _is_priced(mention: Mention[Value]) -> bool:
    return isinstance(mention.value, Number) and is_money(mention.value.measures)


def _has_measure(hit: Hit) -> bool:
    return isinstance(hit.value, Number) and bool(hit.value.measures)


def _words_near(hit: Hit) -> Terms:
    before, after = hit.around
    return terms(f"{before} ; {after}") | terms(hit.unit.key)
