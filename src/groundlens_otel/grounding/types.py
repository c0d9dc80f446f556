"""What a scorer is given, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, runtime_checkable

Triage = Literal["trusted", "review", "flagged"]
Source = Literal["explicit", "tool", "retrieval", "system", "user", "model"]
Role = Literal["answer", "working"]
FindingStatus = Literal["contradicted", "invented", "unverified"]
EvidenceKind = Literal["explicit", "tool", "retrieval", "prompt", "none"]
UnscoredReason = Literal["overloaded", "shutdown", "model_unavailable", "too_large", "no_text", "skipped", "error"]

REVIEW_BELOW = 0.6
WORST_FIRST: tuple[Triage, ...] = ("flagged", "review", "trusted")


@dataclass(frozen=True, slots=True)
class Passage:
    """One piece of evidence: a tool result, retrieved documents, a prompt message or explicit context.

    The source `model` is what a model wrote earlier and the evidence bore out. It supports a claim, and never
    contradicts one.
    """

    text: str
    source: Source
    name: str = ""  # of the tool or retriever
    failed: bool = False  # the tool reported an error, or was blocked or rejected
    # Of the call that gave this result, as it ran. They show what the agent did, not what is true.
    arguments: Mapping[str, Any] | None = field(default=None, hash=False)

    @property
    def from_prompt(self) -> bool:
        return self.source in ("system", "user")


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A call that a model asks for."""

    name: str
    arguments: Mapping[str, Any]
    id: str = ""
    answer_arguments: tuple[str, ...] = ()  # those that hold an answer, such as the body of an e-mail
    schema: Mapping[str, Any] | None = None  # the JSON Schema of the arguments, where it is known


@dataclass(frozen=True, slots=True)
class Answer:
    """A model's reply, with the evidence that the model was shown, oldest first.

    `role` is `answer` if the response, or one of a call's `answer_arguments`, is meant for a person. A `working` step
    may guess, infer and propose. `node` is the graph's node in which the model was called.
    """

    question: str
    response: str
    evidence: tuple[Passage, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    node: str = ""
    role: Role = "answer"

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
    `status` says whether the words are contradicted, very likely invented, or could only not be verified.
    """

    start: int
    end: int
    kind: str
    text: str | None = None
    evidence: str | None = None
    tool: str | None = None
    argument: str | None = None
    status: FindingStatus = "invented"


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
    judge_failure: str = ""  # why the judge, if it was asked, gave no verdict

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
