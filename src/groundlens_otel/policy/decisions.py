"""The vocabulary of a decision: the question, who answers it, and the answer."""

import asyncio
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Protocol, TypedDict

from .errors import blocked_message, pending_message

Outcome = Literal["allow", "deny", "pending"]
Approval = Literal["approved", "rejected", "timeout", "unavailable"]

STRICTEST_FIRST: tuple[Outcome, ...] = ("deny", "pending", "allow")
TRIAGES = ("flagged", "unscored", "review", "trusted", "none")

_UNAPPROVED = {"rejected": "approval was refused", "timeout": "no approval came in time"}


class ApprovalRequest(TypedDict):
    """What an approver is given, and the value of the interrupt with which a run pauses."""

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

    def grounding(self) -> Mapping[str, Any]:
        """The fields of the variable `grounding`, less those that are not known."""


class LiveQuestion(Question, Protocol):
    call_id: str | None
    event_loop: asyncio.AbstractEventLoop | None  # free to run a coroutine while the decision is awaited

    def fingerprint(self) -> str: ...

    def generated(self) -> dict[str, Any]: ...

    def matches(self, fingerprint: str, generated: Mapping[str, Any]) -> bool: ...

    def shown(self) -> dict[str, Any]:
        """A copy of the arguments for other eyes, with secrets masked."""


class Decision(NamedTuple):
    outcome: Outcome
    rule: str
    reason: str  # quotes no argument
    outside_reason: str = ""  # an interceptor's or a gateway's words, which may
    approval: Approval | None = None

    @property
    def message(self) -> str:
        return self.outside_reason or self.reason

    def answered(self, tool: str, approval: Approval, outside_reason: str = "") -> "Decision":
        """What a pending decision becomes."""
        if approval == "approved":
            return Decision("allow", self.rule, f"Tool '{tool}' was approved.", outside_reason, approval)
        if approval == "unavailable":
            return Decision("deny", self.rule, self.reason, outside_reason or self.outside_reason, approval)
        return Decision(
            "deny", self.rule, blocked_message(tool, self.rule, _UNAPPROVED[approval]), outside_reason, approval
        )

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

    def decide(self, call: LiveQuestion) -> Decision:
        raise NotImplementedError

    def seek_approval(self, call: LiveQuestion, pending: Decision) -> Decision:
        """The approver's answer to a pending decision."""
        raise NotImplementedError


def default_reason(tool: str, outcome: Outcome, rule: str) -> str:
    if outcome == "allow":
        return f"Tool '{tool}' is allowed by policy rule '{rule}'."
    return blocked_message(tool, rule) if outcome == "deny" else pending_message(tool)


def denial(tool: str, rule: str, cause: str = "") -> Decision:
    return Decision("deny", rule, blocked_message(tool, rule, cause))
