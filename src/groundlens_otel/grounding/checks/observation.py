"""What a check says of some words of an answer."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..documents.records import Unit
from ..parsing.claim import Claim
from ..types import Finding, FindingStatus
from ..words import Span

# `contradicted` and `invented` flag the answer, and `unverified` asks for review. A `hint` only informs the weighing.
Status = FindingStatus | Literal["confirmed", "hint"]

# The kinds of finding, each in words that quote nothing.
KINDS = {
    "number": "A number is not in the evidence, and was not seen to follow from it.",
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
    "roles": "Two things have changed places in a statement.",
    "modality": "A statement is more or less binding, or certain, than the evidence.",
    "silence": "The evidence is said not to mention something that it does.",
    "citation": "A citation points at the wrong source, or at none.",
    "failed_tool": "Success is claimed after a tool failed.",
    "empty_result": "Something is reported as found after an empty result.",
    "action": "An action is reported that no tool call shows.",
    "argument": "A tool call's argument is not in the evidence.",
    "unsupported": "A statement is not supported by the evidence.",
    "unchecked": "A statement could not be compared with the evidence.",
}
_LONGEST_QUOTE = 300


class Argument(NamedTuple):
    tool: str
    name: str
    text: str  # its value: a string as it is, anything else as JSON


@dataclass(frozen=True, slots=True)
class Observation:
    """`span` counts in the text of `subject`. `message` may quote the answer and the evidence.

    The weighing knows a hint by its kind and `cause`, and sees its `strength`, from 0 to 1.
    """

    subject: Claim | Argument
    span: Span
    kind: str
    status: Status
    message: str = ""
    evidence: Unit | str | None = None
    cause: str = ""
    strength: float = 1.0

    @property
    def flags(self) -> bool:
        return self.status in ("contradicted", "invented")

    @property
    def redacted(self) -> str:
        """The message for when content capture is off."""
        return KINDS.get(self.kind, "A check of the application's own found a fault.")

    @property
    def finding(self) -> Finding:
        subject, (start, end) = self.subject, self.span
        nearest = self.evidence.text if isinstance(self.evidence, Unit) else self.evidence
        status: FindingStatus = "unverified" if self.status in ("confirmed", "hint") else self.status
        if isinstance(subject, Claim):
            start, end = subject.draft.locate(subject.start + start, subject.start + end)
            text, tool, argument = subject.draft.original, subject.draft.tool, subject.draft.argument
        else:
            tool, argument, text = subject
        return Finding(start, end, self.kind, text[start:end], nearest and excerpt(nearest), tool, argument, status)


def excerpt(text: str, limit: int = _LONGEST_QUOTE) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
