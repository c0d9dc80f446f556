"""The kinds of fault, and how each is put into words."""

from dataclasses import dataclass

from ..types import Finding
from .evidence import Document, Evidence
from .identity import naming_fields
from .matching import Hit
from .mentions import Mention, Statement, terms
from .records import Unit
from .values import Value
from .words import Span, key_words

_REDACTED = {
    "number": "A number is not in the evidence, and does not follow from it.",
    "unit": "A quantity has another unit or currency in the evidence.",
    "sign": "A quantity has the opposite sign or direction in the evidence.",
    "date": "A date or weekday is not in the evidence.",
    "time": "A time is not in the evidence.",
    "identifier": "An identifier is not in the evidence.",
    "url": "A URL is not in the evidence.",
    "address": "An e-mail or street address is not in the evidence.",
    "name": "A name is not in the evidence.",
    "record": "A value belongs to another record or field of the evidence.",
    "boolean": "A statement contradicts a true or false value in the evidence.",
    "null": "A statement rests on a field that has no value in the evidence.",
    "negation": "A statement says the opposite of the evidence.",
    "failed_tool": "Success is claimed after a tool failed.",
    "empty_result": "Something is reported as found after an empty result.",
    "argument": "A tool call's argument is not in the evidence.",
}
KINDS = tuple(_REDACTED)
_SOURCES = {"tool": "the tool result", "retrieval": "the retrieved text", "explicit": "the context"}
_LONGEST_QUOTE = 300


@dataclass(frozen=True, slots=True)
class Fault:
    """A finding that either flags the answer by itself (`decisive`) or is one signal among others."""

    finding: Finding
    claim: int | None  # its place among the answer's claims; None for a tool call's argument
    decisive: bool
    message: str
    contradicts: bool = True  # the evidence says otherwise, where it might only have been silent

    @property
    def redacted(self) -> str:
        """The message for when content capture is off."""
        return _REDACTED[self.finding.kind]


def fault(
    statement: Statement,
    span: Span,
    kind: str,
    message: str,
    nearest: Unit | str | None,
    *,
    decisive: bool = True,
    contradicts: bool = True,
) -> Fault:
    """A fault at a span of a claim."""
    (start, end), claim = span, statement.claim
    text = nearest.text if isinstance(nearest, Unit) else nearest
    finding = Finding(claim.start + start, claim.start + end, kind, claim.text[start:end], text and excerpt(text))
    return Fault(finding, statement.index, decisive, excerpt(message, 2 * _LONGEST_QUOTE), contradicts)


def says(evidence: Evidence, document: Document) -> str:
    return f"{_SOURCES.get(evidence.source_of(document), 'the prompt')} says"


def quote(evidence: Evidence, hit: Hit) -> str:
    written = hit.unit.value[hit.value.start : hit.value.end]
    return f"{says(evidence, hit.document)} {hit.unit.text if hit.unit.is_field or not written else written}"


def contrast(evidence: Evidence, mention: Mention[Value], rival: Hit) -> str:
    """For example: "$239" is not the economy price of HAT083; the tool result says 100"""
    unit, record = rival.unit, rival.unit.record
    if not unit.is_field:
        return f'"{mention.text}" differs from the evidence; {quote(evidence, rival)}'
    field, holder = key_words(unit.name), key_words(record.name)
    if holder.endswith("s") and holder != field and not record.is_list:
        field = f"{field} {holder.removesuffix('s')}"
    around = frozenset().union(*mention.scopes)
    names = (
        name for above in record.lineage()[:3] for name in naming_fields(rival.document, above) if name is not unit
    )
    owner = next((f" of {name.value}" for name in names if terms(name.value) & around), "")
    return f'"{mention.text}" is not the {field}{owner}; {says(evidence, rival.document)} {unit.value}'


def excerpt(text: str, limit: int = _LONGEST_QUOTE) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
