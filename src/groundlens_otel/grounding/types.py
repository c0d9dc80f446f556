"""What a scorer is given, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol, runtime_checkable

Triage = Literal["trusted", "review", "flagged"]
Source = Literal["explicit", "tool", "retrieval", "system", "user"]
EvidenceKind = Literal["explicit", "tool", "retrieval", "prompt", "none"]
UnscoredReason = Literal["overloaded", "shutdown", "model_unavailable", "too_large", "no_text", "error"]

REVIEW_BELOW = 0.6
WORST_FIRST: tuple[Triage, ...] = ("flagged", "review", "trusted")


@dataclass(frozen=True, slots=True)
class Passage:
    """One piece of evidence: a tool result, retrieved documents, a prompt message or explicit context."""

    text: str
    source: Source
    name: str = ""  # of the tool or retriever
    failed: bool = False  # the tool reported an error

    @property
    def from_prompt(self) -> bool:
        return self.source in ("system", "user")


@dataclass(frozen=True, slots=True)
class ToolCall:
    name: str
    arguments: Mapping[str, Any]
    id: str = ""


@dataclass(frozen=True, slots=True)
class Answer:
    """A model's reply, with the evidence that the model was shown, oldest first."""

    question: str
    response: str
    evidence: tuple[Passage, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()

    @property
    def context(self) -> str | None:
        """The explicit, tool and retrieved evidence as one text. Newest first, so that a cut keeps the latest."""
        texts = [passage.text for passage in reversed(self.evidence) if not passage.from_prompt]
        return "\n\n".join(texts) if texts else None


@dataclass(frozen=True, slots=True)
class Finding:
    """Words that the evidence does not support.

    The offsets count characters in the response or, for a tool call, in the value of its top-level `argument`.
    `text` and `evidence` are None in a finding rebuilt from a span that was recorded with content capture off.
    """

    start: int
    end: int
    kind: str
    text: str | None = None
    evidence: str | None = None
    tool: str | None = None
    argument: str | None = None


@dataclass(frozen=True, slots=True)
class GroundlensScore:
    """A verdict on one answer. `value` is on the method's own scale; `normalized` is 0 to 1, higher is better."""

    value: float
    normalized: float
    flagged: bool
    method: str
    explanation: str
    findings: tuple[Finding, ...] = ()
    redacted_explanation: str = ""  # quotes nothing; exported in place of `explanation` when content capture is off

    @property
    def triage(self) -> Triage:
        if self.flagged:
            return "flagged"
        return "review" if self.normalized < REVIEW_BELOW else "trusted"

    @property
    def rank(self) -> tuple[int, float]:
        """Sorts the worst verdict first."""
        return WORST_FIRST.index(self.triage), self.normalized


class UnscorableError(Exception):
    """Raised by a scorer that can give no verdict. The message quotes no content."""

    def __init__(self, reason: UnscoredReason, message: str = "") -> None:
        super().__init__(reason, message)
        self.reason = reason

    def __str__(self) -> str:
        return str(self.args[1] or self.reason)


@runtime_checkable
class Scorer(Protocol):
    """Anything with this method can be passed as `scorer=`. It may be called from several threads.

    A scorer may also have `load()`, which is called before the first answer. Time spent there is not held
    against the answers that are waiting.
    """

    def score(self, answer: Answer) -> GroundlensScore: ...
