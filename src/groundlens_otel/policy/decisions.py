"""The vocabulary of a decision: the question, who answers it, and the answer."""

import asyncio
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol, TypedDict

from ..common.reviews import Review
from ..telemetry import attributes
from .errors import blocked_message, pending_message

Outcome = Literal["allow", "deny", "pending"]
Approval = Literal["approved", "rejected", "timeout", "unavailable"]
Untrusted = re.Pattern[str] | None  # matches the tools whose results an outsider can write
Fields = Collection[str | None]  # those that a condition reads of a map; None stands for all

STRICTEST_FIRST: tuple[Outcome, ...] = ("deny", "pending", "allow")
TRIAGES = ("flagged", "unscored", "review", "trusted", "none")
GROUNDING_FIELDS = ("triage", "step_triage", "unsupported_args", "untrusted_args")
RECORDED_AS = {
    "triage": attributes.POLICY_TRIAGE,
    "step_triage": attributes.POLICY_STEP_TRIAGE,
    "unsupported_args": attributes.POLICY_UNSUPPORTED_ARGS,
    "untrusted_args": attributes.POLICY_UNTRUSTED_ARGS,
    "context": attributes.POLICY_CONTEXT,
    "metadata": attributes.POLICY_METADATA,
}
ABSENT = "(absent)"  # in a recorded map, the fields that were looked for and not found; null stands for all others

_UNAPPROVED = {"rejected": "approval was refused", "timeout": "no approval came in time"}


class ApprovalRequest(TypedDict):
    """What an approver is given, and part of the value of the interrupt with which a run pauses."""

    tool: str
    arguments: dict[str, Any]
    reason: str
    rule: str
    tool_call_id: str | None


class Question(Protocol):
    """A tool call, live or recorded. The methods may be slow, so a decider calls only those that it needs."""

    tool: str
    node: str
    agent_id: str

    def arguments(self) -> Mapping[str, Any] | None:
        """As JSON types. None if they do not fit the types in the tool's schema."""

    def run_variable(self, name: str, fields: Fields) -> Mapping[str, Any]:
        """`context` or `metadata`, with at least those of the fields that it has."""

    def history(self) -> Sequence[Mapping[str, Any]]: ...

    def grounding(self, untrusted: Untrusted) -> Mapping[str, Any]:
        """The fields of the variable `grounding`, less those that are not known."""


class LiveQuestion(Question, Protocol):
    call_id: str | None
    event_loop: asyncio.AbstractEventLoop | None  # free to run a coroutine while the decision is awaited

    def fingerprint(self) -> str: ...

    def generated(self) -> dict[str, Any]:
        """Input that would give the same values again for the defaults that a factory made."""

    def matches(self, fingerprint: str, generated: Mapping[str, Any]) -> bool:
        """Whether this is the call that had that fingerprint."""

    def attributes(self) -> dict[str, Any]: ...

    def content(self) -> dict[str, Any]: ...

    def shown(self) -> dict[str, Any]:
        """A copy of the arguments for other eyes, with secrets masked."""


class Decision(NamedTuple):
    outcome: Outcome
    rule: str
    reason: str  # quotes no argument
    outside_reason: str = ""  # an interceptor's, a gateway's or a reviewer's words, which may
    approval: Approval | None = None
    condition: str = ""
    held: tuple["Decision", ...] = ()  # one for each rule that holds the call, or that a reviewer's edit has answered

    @property
    def message(self) -> str:
        return self.outside_reason or self.reason

    def answered(self, tool: str, approval: Approval, outside_reason: str = "") -> "Decision":
        """What a pending decision becomes."""
        if approval == "unavailable":
            reason, outside_reason = self.reason, outside_reason or self.outside_reason
        elif approval == "approved":
            reason = f"Tool '{tool}' was approved."
        else:
            reason = blocked_message(tool, self.rule, _UNAPPROVED[approval])
        outcome: Outcome = "allow" if approval == "approved" else "deny"
        return Decision(outcome, self.rule, reason, outside_reason, approval, self.condition)

    def reviewed(self, tool: str, rule: str, review: Review) -> "Decision":
        """What it becomes by the answer of a person who was shown this rule."""
        shown = next((each for each in self.held if each.rule == rule), self)
        answer = shown.answered(tool, "approved" if review.kind in ("approve", "edit") else "rejected")
        if not review.message.strip():
            return answer
        return answer._replace(outside_reason=f"{answer.reason} The reviewer said: {review.message}")

    def given(self, answer: "Decision | None") -> "Decision":
        """What stands of this decision after an answer. An edit answers only the rules that held the call before it."""
        if answer is None or self.outcome == "deny":
            return self
        answered = {each.rule for each in answer.held}
        holding = (self.held or (self,)) if answered and self.outcome == "pending" else ()
        return next((each for each in holding if each.rule not in answered), answer)

    def request(self, call: LiveQuestion) -> ApprovalRequest:
        return ApprovalRequest(
            tool=call.tool, arguments=call.shown(), reason=self.message, rule=self.rule, tool_call_id=call.call_id
        )


class Decider:
    """Anything that the gate asks: a policy's rules, an interceptor, or a lockdown."""

    observes = False  # its decisions are recorded, and stop nothing
    replies = False  # its denials go back to the model, and do not halt the graph
    blocks = False  # `decide` may wait, so it must be kept off an event loop
    has_approver = False  # otherwise its pending calls pause the graph
    needs_grounding = False
    needs_history = False
    untrusted: Untrusted = None

    def decide(self, call: LiveQuestion) -> Decision:
        raise NotImplementedError

    def seek_approval(self, call: LiveQuestion, pending: Decision) -> object:
        """The approver's answer to a pending decision: a Decision, or whatever a person may resume a pause with."""
        raise NotImplementedError


def default_reason(tool: str, outcome: Outcome, rule: str) -> str:
    if outcome == "allow":
        return f"Tool '{tool}' is allowed by policy rule '{rule}'."
    return blocked_message(tool, rule) if outcome == "deny" else pending_message(tool)


def pending_by(tool: str, rule: str) -> Decision:
    return Decision("pending", rule or "approval", pending_message(tool))


def denial(tool: str, rule: str, cause: str = "") -> Decision:
    return Decision("deny", rule, blocked_message(tool, rule, cause))
