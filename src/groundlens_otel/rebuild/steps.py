"""The verdicts and the policy decisions that spans record."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, get_args

from ..grounding.types import Finding, FindingStatus, GroundlensScore, Role, Triage
from ..telemetry import attributes
from . import dialects
from .spans import SpanRecord, as_list, as_strings, as_text


@dataclass
class AgentStep:
    """A scored model call. With content capture off its texts are empty and `context` is None.

    `tainted_by` holds the `step_index` of each earlier flagged step whose text this one was given.
    """

    node_name: str
    step_index: int
    input_text: str
    output_text: str
    context: str | None
    score: GroundlensScore
    triage: Triage
    method: str
    duration_ms: float
    tainted_by: tuple[int, ...] = ()
    span_id: str = field(default="", compare=False)
    role: Role = "answer"
    rejected: bool = False  # an answer guard kept it from its reader


@dataclass(frozen=True, slots=True)
class PolicyDecision:
    """What policy said of a tool call. `approval` is how a request for one ended, if it did."""

    tool: str
    outcome: str
    rule: str
    reason: str
    mode: str = "enforce"
    approval: str | None = None
    node_name: str = ""
    unsupported_args: tuple[str, ...] = ()
    span_id: str = field(default="", compare=False)
    untrusted_args: tuple[str, ...] = ()
    reviewer: str = ""
    edited: tuple[str, ...] = ()  # the arguments that the reviewer changed

    @property
    def blocked(self) -> bool:
        """Whether the call was refused. In observe mode a denial is only recorded, and the tool runs."""
        refused = self.outcome == "deny" or self.approval not in (None, "approved")
        return refused and self.mode != "observe"

    @property
    def waiting(self) -> bool:
        """Whether the run paused for a person's approval."""
        return self.outcome == "pending" and self.approval is None and self.mode != "observe"

    @property
    def only_observed(self) -> bool:
        """Whether enforcing the policy would have stopped a call that ran."""
        return self.mode == "observe" and self.outcome != "allow"


@dataclass(frozen=True, slots=True)
class GuardDecision:
    """What an answer guard, or its reviewer, did about an answer. `triage` may also be `unscored`."""

    action: str
    triage: str
    node_name: str = ""
    span_id: str = field(default="", compare=False)


def unanswered(decisions: Iterable[PolicyDecision]) -> list[PolicyDecision]:
    """The requests for approval that no later decision on the same tool settles."""
    waiting: dict[str, list[PolicyDecision]] = defaultdict(list)
    for decision in decisions:
        if decision.waiting:
            waiting[decision.tool].append(decision)
        elif decision.approval is not None:
            del waiting[decision.tool][:1]
    return [decision for each in waiting.values() for decision in each]


def is_step(span: SpanRecord) -> bool:
    """Nodes and graphs have a score too, taken from the calls beneath them."""
    if attributes.SCORE not in span.attributes or not is_model_call(span):
        return False
    return span.number(attributes.SCORE) is not None or span.flag(attributes.FLAGGED)


def is_model_call(span: SpanRecord) -> bool:
    return attributes.RAW_SCORE in span.attributes or dialects.stated_role(span) == "model"


def role_of(span: SpanRecord) -> Role:
    """A call whose span gives no role counts as an answer, unless it had nothing to score."""
    unsaid = "working" if span.text(attributes.UNSCORED_REASON) == "no_text" else "answer"
    return "answer" if (span.text(attributes.ROLE) or unsaid) == "answer" else "working"


def score_of(span: SpanRecord) -> GroundlensScore:
    normalized = span.number(attributes.SCORE) or 0.0
    raw = span.number(attributes.RAW_SCORE)
    return GroundlensScore(
        value=normalized if raw is None else raw,
        normalized=normalized,
        flagged=span.flag(attributes.FLAGGED) or span.text(attributes.TRIAGE) == "flagged",
        method=span.text(attributes.METHOD),
        explanation=span.text(attributes.EXPLANATION),
        findings=tuple(_findings(span)),
        judge_failure=span.text(attributes.JUDGE_FAILURE),
    )


def decisions_of(span: SpanRecord) -> list[PolicyDecision]:
    """From the span's events or, where a pipeline has dropped those, from its attributes."""
    records = [event.attributes for event in span.events if event.name == attributes.POLICY_EVENT]
    if not records and attributes.POLICY_OUTCOME in span.attributes:
        records = [span.attributes]
    return [
        PolicyDecision(
            tool=as_text(record.get(attributes.TOOL_NAME)) or dialects.call_name(span),
            outcome=as_text(record.get(attributes.POLICY_OUTCOME)),
            rule=as_text(record.get(attributes.POLICY_RULE)),
            reason=as_text(record.get(attributes.POLICY_REASON)),
            mode=as_text(record.get(attributes.POLICY_MODE)) or "enforce",
            approval=as_text(record.get(attributes.POLICY_APPROVAL)) or None,
            node_name=as_text(record.get(attributes.NODE)) or dialects.node_name(span),
            unsupported_args=tuple(as_strings(record.get(attributes.POLICY_UNSUPPORTED_ARGS))),
            untrusted_args=tuple(as_strings(record.get(attributes.POLICY_UNTRUSTED_ARGS))),
            reviewer=as_text(record.get(attributes.POLICY_REVIEWER)),
            edited=tuple(as_strings(record.get(attributes.POLICY_EDITED))),
            span_id=span.span_id,
        )
        for record in records
    ]


def guard_decisions_of(span: SpanRecord) -> Iterator[GuardDecision]:
    for event in span.events:
        if event.name == attributes.GUARD_EVENT:
            action, triage = (
                as_text(event.attributes.get(key)) for key in (attributes.GUARD_ACTION, attributes.TRIAGE)
            )
            yield GuardDecision(action, triage, span.text(attributes.NODE), span.span_id)


def _findings(span: SpanRecord) -> Iterator[Finding]:
    for row in as_list(span.attributes.get(attributes.FINDINGS)):
        if isinstance(row, dict) and isinstance(row.get("start"), int) and isinstance(row.get("end"), int):
            keys = [key for key in ("text", "evidence", "tool", "argument") if row.get(key) is not None]
            optional: dict[str, Any] = {key: as_text(row[key]) for key in keys}
            if row.get("status") in get_args(FindingStatus):
                optional["status"] = row["status"]
            yield Finding(row["start"], row["end"], as_text(row.get("kind")), **optional)
