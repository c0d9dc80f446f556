"""Claims about fields that are true, false or null, or that hold a status such as "open"."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from .evidence import Document, Evidence
from .faults import Fault, fault, says
from .identity import Identities, Terms, key_terms
from .mentions import Statement
from .negation import CONDITION, OPPOSITES, is_negated
from .records import Unit
from .words import WORD, Span, key_words, stem, stem_set, stems

Field = tuple[Document, Unit]

_MOST_FIELDS = 200
# In `pets_allowed` it is "pets" that a claim will repeat.
_FLAG_WORDS = stem_set(
    """flag enabled allowed available included supported required requires needs offered offers accepts ok status
    friendly auto capable provided permitted active restaurants business good"""
)
_NO_VALUE = re.compile(
    r"\b(?:unknown|unclear|information|missing|pending|awaiting|waiting|yet|tbd|empty|blank|un\w+ed|0|zero|will)\b",
    re.I,
)
_THWARTED = re.compile(r"\b(?:blocked|refused|rejected|denied|declined|failed|silent|still needs?|awaiting)\b", re.I)
_STATE = re.compile(r"(?:\b(?:is|are|was|were|been|remains?|has|now|still|currently|got|as)|:) +(?=(\w+))")
# A claim with a word on the left cannot be true of a status on the right.
_RULED_OUT = [
    *OPPOSITES,
    *(pair[::-1] for pair in OPPOSITES),
    *(
        (stem_set(claimed), stem_set(status))
        for claimed, status in (
            (
                "cancelled canceled refunded",
                "shipped dispatched transit delivered processing scheduled booked active paid",
            ),
            ("delivered arrived", "shipped dispatched transit processing delayed cancelled canceled"),
            ("shipped dispatched", "processing pending preparing backordered cancelled canceled"),
            ("completed finished done", "running queued progress failed"),
            ("valid active", "expired"),
            ("expired", "valid active"),
            ("running", "stopped crashed terminated failed"),
        )
    ),
]
_OPPOSITE_FLAGS = {
    "failed": "passed",
    "passed": "failed",
    "offline": "online",
    "private": "public",
    "public": "private",
}
_STATUS_KEY = re.compile("status|state|result|outcome|conclusion|decision")


class _Place(NamedTuple):
    start: int
    end: int
    prefixed: bool = False  # "unverified"


def check_flags(statement: Statement, evidence: Evidence, identities: Identities) -> Iterator[Fault]:
    text = statement.text
    for (start, end, prefixed), fields in _flags_spoken_of(text, evidence).items():
        if CONDITION.search(text[:start].rpartition(",")[2]):
            continue
        meant = _meant(fields, statement.scopes(start, end), identities)
        states, (document, unit) = {unit.state for _, unit in meant}, meant[0]
        clause = text[slice(*statement.clauses[statement.clause_at(start)])]
        is_denied = is_negated(text, start, end) != prefixed
        if _names_other_field(clause, stem(text[start:end]), document):
            continue
        quoted = statement.claim.text[start:end]
        if states == {"null"}:
            if not (is_denied or _NO_VALUE.search(text) or _is_said_elsewhere(unit, evidence)):
                message = f'"{quoted}" has no value in the evidence; {says(evidence, document)} {unit.text}'
                yield fault(statement, (start, end), "null", message, unit, decisive=unit.value != "[]")
        elif states <= ({"true"} if is_denied else {"false", "null"}):
            message = (
                f'"{quoted}" is {"denied" if is_denied else "affirmed"}, but {says(evidence, document)} {unit.text}'
            )
            is_unclear = _is_said_elsewhere(unit, evidence) or (not is_denied and _THWARTED.search(clause))
            yield fault(statement, (start, end), "boolean", message, unit, decisive=not is_unclear)


def _names_other_field(clause: str, word: str, document: Document) -> bool:
    """Whether a flag's word is there as part of a longer key: `passed` in "the pass mark is 50"."""
    units = (document.units[position] for position in document.index.get(word, ())[:_MOST_FIELDS])
    names = (key_terms(unit.name) for unit in units if unit.is_field and not unit.state)
    return any(word in name and len(name) > 1 and name <= set(stems(clause)) for name in names)


def flag_spans(statement: Statement, evidence: Evidence) -> list[Span]:
    """Where in the answer a claim names a field that is true, false or null."""
    offset = statement.claim.start
    return [(offset + place.start, offset + place.end) for place in _flags_spoken_of(statement.text, evidence)]


def _flags_spoken_of(text: str, evidence: Evidence) -> dict[_Place, list[Field]]:
    spoken: dict[_Place, list[Field]] = defaultdict(list)
    places = _places(text) if any(document.flags for document in evidence.documents) else {}
    for document in reversed(evidence.documents):
        for name, units in document.flags.items():
            words = next((words for words in _spellings(name) if words <= places.keys()), ())
            choices = (places[word] for word in sorted(words))
            for place in min(choices, key=lambda found: (not found[0].prefixed, len(found)), default=()):
                spoken[place] += ((document, unit) for unit in units[:_MOST_FIELDS] if len(units) <= _MOST_FIELDS)
    return {place: fields for place, fields in spoken.items() if fields}


@lru_cache(maxsize=4096)
def _spellings(name: str) -> list[Terms]:
    """The sets of words by which a claim may name a flag. `WiFi` and `TakeOut` are one word each."""
    parts = [word for word in key_words(name).split() if stem(word) not in _FLAG_WORDS]
    joined = frozenset(stems("".join(parts)))
    apart = key_terms(name) - _FLAG_WORDS or key_terms(name)
    return [words for words in ([joined] if parts[-1:] in (["out"], ["off"]) else [joined, apart]) if words]


def _places(text: str) -> dict[str, list[_Place]]:
    """Where each stem stands. "Wi-Fi" and "take out" also stand as one word."""
    places: dict[str, list[_Place]] = defaultdict(list)
    previous = None
    for word in WORD.finditer(text):
        places[stem(word[0])].append(_Place(*word.span()))
        if prefix := re.match(r"(?:un|non|in|dis)(?=[a-z]{4})", word[0], re.I):
            places[stem(word[0][prefix.end() :])].append(_Place(*word.span(), prefixed=True))
        if opposite := _OPPOSITE_FLAGS.get(word[0].lower()):
            places[stem(opposite)].append(_Place(*word.span(), prefixed=True))
        if previous and word.start() == previous.end() + 1:
            places[stem(previous[0] + word[0])].append(_Place(previous.start(), word.end()))
        previous = word
    return places


def _meant(fields: Sequence[Field], scopes: Sequence[Terms], identities: Identities) -> list[Field]:
    """The fields of the records that a claim names best."""
    best = fields[0]
    for field in fields:
        if identities.preference(scopes, field, best) > 0:
            best = field
    return [field for field in fields if identities.preference(scopes, field, best) >= 0]


def _is_said_elsewhere(flag: Unit, evidence: Evidence) -> bool:
    """Whether other text of a tool or a document uses a flag's words, so that a claim may rest on that."""
    return any(
        not unit.state and words <= (unit.words if unit.is_field and flag.state == "null" else set(stems(unit.value)))
        for words in _spellings(flag.name)
        for document, unit in _units_with([min(words)], evidence)
        if evidence.source_of(document) != "user"
    )


def _units_with(words: Iterable[str], evidence: Evidence) -> list[Field]:
    return [
        (document, document.units[position])
        for word in sorted(words)
        for document in reversed(evidence.documents)
        for position in document.index.get(word, ())[:_MOST_FIELDS]
    ]


def check_status(statement: Statement, evidence: Evidence, identities: Identities) -> Iterator[Fault]:
    """A claim that a ticket is closed, where its status is "open"."""
    text = statement.text
    for found in _STATE.finditer(text):
        word, (start, end) = stem(found[1]), found.span(1)
        sides = [(one, other) for one, other in _RULED_OUT if word in one]
        if not sides or is_negated(text, start, end) or CONDITION.search(text[:start]):
            continue
        fields = [
            (document, unit)
            for document, unit in _units_with({word for side in sides for word in side[0] | side[1]}, evidence)
            if evidence.source_of(document) not in ("user", "system") and not unit.state
        ]
        if not fields or len(fields) >= _MOST_FIELDS:
            continue
        meant = _meant(fields, [scope - {word} for scope in statement.scopes(start, end)], identities)
        alike = frozenset().union(*(one for one, _ in sides))
        if all(unit.is_field and alike.isdisjoint(unit.words) for _, unit in meant):
            document, unit = meant[0]
            message = f'"{found[1]}" is the opposite of the evidence; {says(evidence, document)} {unit.text}'
            yield fault(statement, (start, end), "negation", message, unit, decisive=bool(_STATUS_KEY.search(unit.key)))
