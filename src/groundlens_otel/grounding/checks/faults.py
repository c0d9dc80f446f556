"""The kinds of fault, and how each is put into words."""

from dataclasses import dataclass

from ..types import Finding
from .evidence import Document, Evidence
from .mentions import Statement
from .records import Unit
from .words import Span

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
    quote = nearest.text if isinstance(nearest, Unit) else nearest
    finding = Finding(claim.start + start, claim.start + end, kind, claim.text[start:end], quote and excerpt(quote))
    return Fault(finding, statement.index, decisive, excerpt(message, 2 * _LONGEST_QUOTE), contradicts)


def says(evidence: Evidence, document: Document) -> str:
    source = evidence.passages[evidence.documents.index(document)].source
    return f"{_SOURCES.get(source, 'the prompt')} says"


def excerpt(text: str, limit: int = _LONGEST_QUOTE) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
