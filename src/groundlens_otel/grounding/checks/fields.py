"""Claims about fields that are true, false or null."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from .. import lang
from ..documents.document import Document
from ..documents.passages import Evidence
from ..documents.records import Unit
from ..documents.terms import Terms, key_terms
from ..locating.identity import MOST_PLACES, Field, units_with
from ..parsing.claim import Claim
from ..parsing.clauses import CONDITION, is_denied
from ..parsing.opposites import OPPOSITES
from ..words import WORD, key_words, stem, stem_set, stems
from .case import Case
from .observation import Observation, Status

_FLAG_WORDS = stem_set("FLAG_KEY")
_NO_VALUE = lang.pattern("<NO_VALUE>")
_THWARTED = lang.pattern("<THWARTED>")
_INFINITIVE = lang.pattern(r"\bto (?:\w+ and )?$")
_PAST = lang.pattern("<PAST>")


class _Place(NamedTuple):
    start: int
    end: int
    prefixed: bool = False  # "unverified"


def check_fields(case: Case) -> Iterator[Observation]:
    for claim in case.assertions if any(document.flags for document in case.facts.documents) else ():
        for place, fields in _flags_spoken_of(claim.text, case.facts).items():
            if not _PAST.search(claim.text):
                fields = [case.identities.replacement(*field) or field for field in fields]
            meant = case.identities.meant(fields, claim.scopes(place.start, place.end))
            is_open = CONDITION.search(claim.text[: place.start].rpartition(",")[2])
            if meant and (not is_open or (meant[0][1].state == "null" and _NO_VALUE.search(claim.text))):
                yield from _compared(case, claim, place, meant)


def _compared(case: Case, claim: Claim, place: _Place, meant: list[Field]) -> Iterator[Observation]:
    text, span, (document, unit) = claim.text, place[:2], meant[0]
    phrase = text[slice(*claim.phrases[claim.phrase_at(place.start)])]
    if _names_other_field(phrase, stem(text[place.start : place.end]), document):
        return
    states, denies = {unit.state for _, unit in meant}, is_denied(text, *span) != place.prefixed
    quoted, says = claim.written(*span), f"{case.says(document)} {unit.text}"
    is_wrong = states == {"null"} and not (denies or _NO_VALUE.search(text))
    is_wrong |= states != {"null"} and states <= ({"true"} if denies else {"false", "null"})
    if not is_wrong or case.identities.may_have_changed(document, unit):
        unknown = _NO_VALUE.search(text) if states == {"null"} else None
        yield from (
            Observation(claim, at, "boolean", "confirmed") for at in {span, unknown.span() if unknown else span}
        )
        return
    is_unclear = _is_said_elsewhere(unit, case.facts)
    is_unclear = is_unclear or unit.value == "[]" or _has_other_values(document, unit)
    is_unclear = is_unclear or (not denies and bool(_THWARTED.search(phrase)))
    is_unclear = is_unclear or bool(_INFINITIVE.search(text[: place.start]) and not text[place.end :].strip(" ."))
    status: Status = "hint" if is_unclear or claim.act == "advice" else "contradicted"
    if states == {"null"}:
        yield Observation(claim, span, "null", status, f'"{quoted}" has no value in the evidence; {says}', unit)
    else:
        message = f'"{quoted}" is {"denied" if denies else "affirmed"}, but {says}'
        yield Observation(claim, span, "boolean", status, message, unit)


def _has_other_values(document: Document, flag: Unit) -> bool:
    """Whether "no" is only one of a field's many values, as it is beside "IPX4" and "IPX7"."""
    places = document.index.get(min(key_terms(flag.name), default=""), ())[:MOST_PLACES]
    return flag.state != "null" and any(
        u.name == flag.name and not u.state for u in map(document.units.__getitem__, places)
    )


def _names_other_field(phrase: str, word: str, document: Document) -> bool:
    """Whether a flag's word is there as part of a longer key: `passed` in "the pass mark is 50"."""
    units = (document.units[position] for position in document.index.get(word, ())[:MOST_PLACES])
    names = (key_terms(unit.name) for unit in units if unit.is_field and not unit.state)
    return any(word in name and len(name) > 1 and name <= set(stems(phrase)) for name in names)


def _flags_spoken_of(text: str, evidence: Evidence) -> dict[_Place, list[Field]]:
    spoken: dict[_Place, list[Field]] = defaultdict(list)
    places = _places(text)
    for document in reversed(evidence.documents):
        for name, units in document.flags.items():
            if lang.pattern("<SUCCESS_KEY>").fullmatch(name):  # it speaks of the call, and of nothing in the result
                continue
            words = next((words for words in _spellings(name) if words <= places.keys()), ())
            choices = (places[word] for word in sorted(words))
            for place in min(choices, key=lambda found: (not found[0].prefixed, len(found)), default=()):
                spoken[place] += ((document, unit) for unit in units[:MOST_PLACES] if len(units) <= MOST_PLACES)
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
        for opposite in (other for one, others in OPPOSITES if stem(word[0]) in one for other in others):
            places[opposite].append(_Place(*word.span(), prefixed=True))
        if previous and word.start() == previous.end() + 1:
            places[stem(previous[0] + word[0])].append(_Place(previous.start(), word.end()))
        previous = word
    return places


def _is_said_elsewhere(flag: Unit, evidence: Evidence) -> bool:
    """Whether other text of a tool or a document uses a flag's words, so that a claim may rest on that."""
    return any(
        not unit.state and words <= (unit.words if unit.is_field and flag.state == "null" else set(stems(unit.value)))
        for words in _spellings(flag.name)
        for _, unit in units_with([min(words)], evidence)
    )
