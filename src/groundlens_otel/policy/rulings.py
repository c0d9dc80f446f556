"""What all the judges together say of one call, and what follows from it."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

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
from .calls import Call
from .decisions import STRICTEST_FIRST, Decision, Judge, denial
from .errors import InvalidInputError, ToolExecutionBlockedError

_HOW_TO_ASK = "There was no way to ask. Compile the graph with a checkpointer, or give the policy an approver."
_shield = Shield("Recording a policy decision")


class Ruling:
    """Raises InvalidInputError if a judge needs arguments that the tool refuses, unless another denies anyway."""

    def __init__(self, call: Call, judges: Sequence[Judge]) -> None:
        self.call, self.judges = call, judges
        self.decision: Decision | None = None  # the strictest that is enforced
        self.approval: tuple[Ledger, Ticket] | None = None
        self._pause: Interrupt | None = None
        self._replies = False
        self._pending: list[tuple[Judge, Decision]] = []
        self._unrecorded: list[tuple[Decision, bool]] = []  # observed, or answered; `decision` follows them
        self._is_recorded = False
        is_invalid = False
        for judge in judges:
            try:
                self._weigh(judge, judge.decide(call))
            except InvalidInputError:
                is_invalid = True
            except Exception as error:
                self._weigh(judge, _failure(call, error))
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

    def settle(self) -> None:
        """Get every approval that the call needs, until one is refused or needs a pause."""
        while self._pending and not self.is_denied and self._pause is None:
            judge, pending = self._pending[0]
            answer = self._seek_approval(judge, pending)
            del self._pending[0]
            self.decision, self._replies, self.rests_on_arguments = answer, judge.replies, True

    def enforce(self, in_tool_span: bool) -> None:
        """Record the ruling, and raise if it stops the graph."""
        stop, attempt = self._stop(), self.call.attempt
        if attempt is not None and isinstance(stop, ToolExecutionBlockedError):
            attempt.halt(stop)
        elif attempt is not None and self._pause is not None:
            attempt.pause(self._pause)
        if self._is_recorded and stop is None:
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

    def skip_record(self) -> None:
        self._is_recorded = True

    def _weigh(self, judge: Judge, decision: Decision) -> None:
        if judge.observes:
            self._unrecorded.append((decision, True))
            return
        if decision.outcome == "pending":
            self._pending.append((judge, decision))
        current = self.decision
        if current is None or _rank(decision, judge.replies) < _rank(current, self._replies):
            self.decision, self._replies = decision, judge.replies

    def _seek_approval(self, judge: Judge, pending: Decision) -> Decision:
        call = self.call
        try:
            call.shown()  # nobody is asked about input that the tool refuses
            answer = judge.seek_approval(call, pending)
            if answer is None:
                return self._answer_across_pause(pending)
        except InvalidInputError:
            raise
        except TimeoutError:
            answer = pending.answered(call.tool, "timeout")
        except Exception as error:
            answer = _failure(call, error, pending.rule)._replace(approval="unavailable")
        self._unrecorded.append((pending, False))
        return answer

    def _answer_across_pause(self, pending: Decision) -> Decision:
        call = self.call
        ledger = None if call.attempt is None else call.attempt.ledger()
        if ledger is None:
            return pending.answered(call.tool, "unavailable")
        ticket = self.approval[1] if self.approval else ledger.claim(call)  # one answer serves every policy
        if ticket is None:
            # The process that resumes may hold none of the scores that a later rule will ask for.
            needs_triage = any(judge.needs_grounding for judge in self.judges)
            triage = call.grounding()["triage"] if needs_triage else None
            self._pause, is_ours = ledger.ask(call, pending.request(call), triage)
            self._is_recorded = not is_ours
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
        if self._is_recorded:
            return
        self._is_recorded = True
        if self.decision is not None:
            self._unrecorded.append((self.decision, False))
        for decision, observed in self._unrecorded:
            with _shield:
                event = registry.records().write(decision, observed, self.call.attributes(), self.call.recorded, span)
                for other in _callback_spans():
                    other.add_event(attributes.POLICY_EVENT, event)


def _callback_spans() -> list[Span]:
    """A GroundlensLangGraphCallback keeps spans of its own, and has none for the tool yet: these are the node's."""
    manager = (var_child_runnable_config.get() or {}).get("callbacks")
    if not isinstance(manager, BaseCallbackManager) or manager.parent_run_id is None:
        return []
    handlers = [handler for handler in manager.handlers if isinstance(handler, SpanHandler)]
    return [span for handler in handlers if (span := handler.span_around(manager.parent_run_id))]


def _rank(decision: Decision, replies: bool) -> tuple[int, bool]:
    return STRICTEST_FIRST.index(decision.outcome), replies


def _failure(call: Call, error: Exception, rule: str = "policy_error") -> Decision:
    """The exception's message may quote an argument, so only the application gets it."""
    decision = denial(call.tool, rule, f"the decision failed with {type(error).__name__}")
    return decision._replace(outside_reason=f"{decision.reason[:-1]} ({error}).")
