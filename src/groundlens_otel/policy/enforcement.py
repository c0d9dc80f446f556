"""What follows from a ruling: its record, and a halt or a pause."""

import sys
from contextlib import nullcontext

from langchain_core.callbacks import BaseCallbackManager
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.errors import GraphInterrupt
from opentelemetry.trace import Span

from ..common.shield import Shield
from ..telemetry import attributes
from ..tracing import live
from ..tracing.handler import SpanHandler
from . import registry
from .decisions import Decision
from .errors import ToolExecutionBlockedError
from .rulings import Ruling

_HOW_TO_ASK = "There was no way to ask. Compile the graph with a checkpointer, or give the policy an approver."
_shield = Shield("Recording a policy decision")


def enforce(ruling: Ruling, in_tool_span: bool) -> None:
    """Record the ruling, and raise if it stops the graph."""
    call = ruling.call
    stop: Exception | None = None
    if ruling.pause is not None:
        stop = GraphInterrupt((ruling.pause,))
        if call.attempt is not None:
            call.attempt.pause(ruling.pause)
    elif ruling.decision is not None and ruling.stops:
        stop = blocked(call.tool, ruling.decision)
        if call.attempt is not None:
            call.attempt.halt(stop)
    elif ruling.is_recorded:
        return
    with nullcontext(live.tool_span()) if in_tool_span else live.unrun_tool_span(call.tool, call.call_id) as span:
        if not ruling.is_recorded:
            ruling.is_recorded = True
            _record(ruling, span)
        if stop is not None:
            raise stop


def blocked(tool: str, decision: Decision) -> ToolExecutionBlockedError:
    error = ToolExecutionBlockedError(decision.message, tool=tool, rule=decision.rule)
    if "langgraph_api" in sys.modules and f"'{decision.rule}'" not in error.reason:
        error.args = (f"{error.reason} (policy rule '{decision.rule}')",)  # the server's clients get only this text
    if decision.approval == "unavailable" and not decision.outside_reason:
        error.add_note(_HOW_TO_ASK)
    return error


def _record(ruling: Ruling, span: Span | None) -> None:
    decisions = [
        *((each, True, None) for each in ruling.observed()),
        *((each, False, None) for each in ruling.answered),
    ]
    last = [] if ruling.decision is None else [(ruling.decision, False, ruling.review)]
    for decision, observed, review in (*decisions, *last):
        with _shield:
            event = registry.audit().write(ruling.call, decision, observed, review, span)
            for other in _callback_spans():
                other.add_event(attributes.POLICY_EVENT, event)


def _callback_spans() -> list[Span]:
    """A GroundlensLangGraphCallback keeps spans of its own, and has none for the tool yet: these are the node's."""
    manager = (var_child_runnable_config.get() or {}).get("callbacks")
    if not isinstance(manager, BaseCallbackManager) or manager.parent_run_id is None:
        return []
    handlers = [handler for handler in manager.handlers if isinstance(handler, SpanHandler)]
    return [span for handler in handlers if (span := handler.span_around(manager.parent_run_id))]
