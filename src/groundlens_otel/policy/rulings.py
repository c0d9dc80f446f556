"""What all the deciders together say of one call, and what follows from it."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import TypeVar

from langchain_core.callbacks import BaseCallbackManager
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.errors import GraphInterrupt
from langgraph.types import Interrupt
from opentelemetry.trace import Span

from ..common.shield import Shield
from ..telemetry import attributes
from ..tracing import live
from ..tracing.handler import SpanHandler
from . import registry
from .approvals import Ledger, Ticket
from .decisions import STRICTEST_FIRST, Decider, Decision, denial
from .errors import InvalidInputError, NotScoredYetError, ToolExecutionBlockedError
from .questions import LiveCall
from .waiting import Waits

T = TypeVar("T")

_HOW_TO_ASK = "There was no way to ask. Compile the graph with a checkpointer, or give the policy an approver."
_shield = Shield("Recording a policy decision")


class Ruling:
    def __init__(self, call: LiveCall, deciders: Sequence[Decider]) -> None:
        self.call, self.deciders = call, deciders
        self.decision: Decision | None = None  # the strictest that is enforced
        self.approval: tuple[Ledger, Ticket] | None = None
        self._pause: Interrupt | None = None
        self._replies = False
        self._pending: list[tuple[Decider, Decision]] = []
        self._unrecorded: list[tuple[Decision, bool]] = []  # observed, or answered; `decision` follows them
        self.is_recorded = False
        self.rests_on_arguments = False

    def weigh(self) -> Waits[None]:
        """Raises InvalidInputError if a decider needs arguments that the tool refuses, unless another denies anyway."""
        call, is_invalid = self.call, False
        for decider in self.deciders:
            decide = partial(decider.decide, call)
            try:
                self._add(decider, (yield decide) if decider.blocks else (yield from _once_scored(decide)))
            except InvalidInputError:
                is_invalid = True
            except Exception as error:
                self._add(decider, _failure(call, error))
        if is_invalid and not self.is_denied:
            raise InvalidInputError
        self.rests_on_arguments = call.was_read

    @property
    def is_denied(self) -> bool:
        return self.decision is not None and self.decision.outcome == "deny"

    @property
    def stops(self) -> bool:
        """Whether the graph halts or pauses here."""
        return self._pause is not None or (self.is_denied and not self._replies)

    def covers(self, call: LiveCall) -> bool:
        """Whether a call at a later gate is the one that was ruled on."""
        own = self.call
        if call.call_id and own.call_id and call.call_id != own.call_id:
            return False
        return not self.rests_on_arguments or call.matches(own.fingerprint(), own.generated())

    def pass_to(self, call: LiveCall) -> None:
        call.take_over(self.call)
        self.call = call

    def settle(self) -> Waits[None]:
        """Get every approval that the call needs, until one is refused or needs a pause."""
        while self._pending and not self.is_denied and self._pause is None:
            decider, pending = self._pending[0]
            answer = yield from self._seek_approval(decider, pending)
            del self._pending[0]
            self.decision, self._replies, self.rests_on_arguments = answer, decider.replies, True

    def enforce(self, in_tool_span: bool) -> None:
        """Record the ruling, and raise if it stops the graph."""
        stop, attempt = self._stop(), self.call.attempt
        if attempt is not None and isinstance(stop, ToolExecutionBlockedError):
            attempt.halt(stop)
        elif attempt is not None and self._pause is not None:
            attempt.pause(self._pause)
        if self.is_recorded and stop is None:
            return
        with self._span(in_tool_span) as span:
            self._record(span)
            if stop is not None:
                raise stop

    def error(self) -> ToolExecutionBlockedError:
        decision = self.decision or denial(self.call.tool, "policy_error")
        error = ToolExecutionBlockedError(decision.message, tool=self.call.tool, rule=decision.rule)
        if decision.approval == "unavailable" and not decision.outside_reason:
            error.add_note(_HOW_TO_ASK)
        return error

    def _add(self, decider: Decider, decision: Decision) -> None:
        if decider.observes:
            self._unrecorded.append((decision, True))
            return
        if decision.outcome == "pending":
            self._pending.append((decider, decision))
        current = self.decision
        if current is None or _rank(decision, decider.replies) < _rank(current, self._replies):
            self.decision, self._replies = decision, decider.replies

    def _seek_approval(self, decider: Decider, pending: Decision) -> Waits[Decision]:
        call = self.call
        try:
            call.shown()  # nobody is asked about input that the tool refuses
            if not decider.has_approver:
                return (yield from self._answer_across_pause(pending))
            answer: Decision = yield partial(decider.seek_approval, call, pending)
        except InvalidInputError:
            raise
        except TimeoutError:
            answer = pending.answered(call.tool, "timeout")
        except Exception as error:
            answer = _failure(call, error, pending.rule)._replace(approval="unavailable")
        self._unrecorded.append((pending, False))
        return answer

    def _answer_across_pause(self, pending: Decision) -> Waits[Decision]:
        call = self.call
        ledger = None if call.attempt is None else call.attempt.ledger()
        if ledger is None:
            return pending.answered(call.tool, "unavailable")
        ticket = self.approval[1] if self.approval else ledger.claim(call)  # one answer serves every policy
        if ticket is None:
            # The process that resumes may hold none of the scores that a later rule will ask for.
            needs_triage = any(decider.needs_grounding for decider in self.deciders)
            triage = (yield from _once_scored(call.grounding))["triage"] if needs_triage else None
            self._pause, is_ours = ledger.ask(call, pending.request(call), triage)
            self.is_recorded = not is_ours
            return pending
        self.approval = (ledger, ticket)
        return pending.answered(call.tool, "approved" if ticket.approved else "rejected")

    def _stop(self) -> Exception | None:
        if self._pause is not None:
            return GraphInterrupt((self._pause,))
        return self.error() if self.stops else None

    def _span(self, in_tool_span: bool) -> AbstractContextManager[Span | None]:
        return (
            nullcontext(live.tool_span()) if in_tool_span else live.unrun_tool_span(self.call.tool, self.call.call_id)
        )

    def _record(self, span: Span | None) -> None:
        if self.is_recorded:
            return
        self.is_recorded = True
        if self.decision is not None:
            self._unrecorded.append((self.decision, False))
        for decision, observed in self._unrecorded:
            with _shield:
                event = registry.audit().write(decision, observed, self.call.attributes, self.call.recorded, span)
                for other in _callback_spans():
                    other.add_event(attributes.POLICY_EVENT, event)


def _once_scored(function: Callable[[], T]) -> Waits[T]:
    while True:
        try:
            return function()
        except NotScoredYetError as error:
            yield error.scores


def _callback_spans() -> list[Span]:
    """A GroundlensLangGraphCallback keeps spans of its own, and has none for the tool yet: these are the node's."""
    manager = (var_child_runnable_config.get() or {}).get("callbacks")
    if not isinstance(manager, BaseCallbackManager) or manager.parent_run_id is None:
        return []
    handlers = [handler for handler in manager.handlers if isinstance(handler, SpanHandler)]
    return [span for handler in handlers if (span := handler.span_around(manager.parent_run_id))]


def _rank(decision: Decision, replies: bool) -> tuple[int, bool]:
    return STRICTEST_FIRST.index(decision.outcome), replies


def _failure(call: LiveCall, error: Exception, rule: str = "policy_error") -> Decision:
    """The exception's message may quote an argument, so only the application gets it."""
    decision = denial(call.tool, rule, f"the decision failed with {type(error).__name__}")
    return decision._replace(outside_reason=f"{decision.reason[:-1]} ({error}).")
