"""Writes a decision down: on the span, as a metric, and in the logs, which sampling cannot lose."""

import logging
import time
from collections.abc import Mapping
from typing import Any

from opentelemetry import _logs, trace
from opentelemetry._logs import SeverityNumber
from opentelemetry.trace import Span, StatusCode

from ..common.reviews import Review
from ..common.terminal import printable
from ..telemetry import attributes
from ..telemetry.content import Content, encodable
from ..telemetry.metrics import Metrics
from ..tracing.operation import current
from .conditions import without_texts
from .decisions import Decision, LiveQuestion
from .errors import ToolExecutionBlockedError

logger = logging.getLogger("groundlens_otel.policy")

_ON_THE_SPAN = (
    attributes.POLICY_OUTCOME,
    attributes.POLICY_RULE,
    attributes.POLICY_REASON,
    attributes.POLICY_MODE,
    attributes.POLICY_APPROVAL,
)


class Audit:
    def __init__(self, metrics: Metrics, content: Content, logger_provider: Any, has_tool_spans: bool = True) -> None:
        self._metrics, self._content, self._has_tool_spans = metrics, content, has_tool_spans
        self._events = _logs.get_logger(attributes.SCOPE, logger_provider=logger_provider)

    def write(
        self, call: LiveQuestion, decision: Decision, observed: bool, review: Review | None, span: Span | None
    ) -> Mapping[str, Any]:
        """`span` is the tool's, and is the one in progress here. Returns the event, without content."""
        values = {
            **call.attributes(),
            attributes.POLICY_OUTCOME: decision.outcome,
            attributes.POLICY_RULE: encodable(decision.rule),
            attributes.POLICY_REASON: encodable(decision.reason),
            attributes.POLICY_MODE: "observe" if observed else "enforce",
        }
        if decision.approval:
            values[attributes.POLICY_APPROVAL] = decision.approval
        if decision.condition:
            values[attributes.POLICY_CONDITION] = encodable(without_texts(decision.condition))
        if review is not None and review.reviewer:
            values[attributes.POLICY_REVIEWER] = encodable(review.reviewer)
        _log(values)
        if self._metrics.enabled:
            self._metrics.decision(values)
        if span is None and not self._has_tool_spans:
            trace.get_current_span().add_event(attributes.POLICY_EVENT, values)
        if span is not None and decision.outcome == "deny" and not observed:
            span.set_attribute(attributes.ERROR_TYPE, ToolExecutionBlockedError.__name__)
            span.set_status(StatusCode.ERROR, ToolExecutionBlockedError.__name__)
        on_events, on_span = self._content.on_events, self._content.on_spans and span is not None
        if not on_events:
            self._emit(values)
        if span is not None and not on_span:
            _annotate(span, values)
        if on_events or on_span:
            self._write_with_content(values, call.content() | _texts(decision, review), span)
        return values

    def _write_with_content(self, values: Mapping[str, Any], raw: Mapping[str, Any], span: Span | None) -> None:
        """Redaction may be slow, so on an event loop this is put off, and the tool's span stays open for it."""

        def job(content: Content) -> None:
            full = {**values, **{key: _encoded(value, content) for key, value in raw.items()}}
            if content.on_events:
                with trace.use_span(around):
                    self._emit(full)
            if content.on_spans and span is not None:
                _annotate(span, full, now)

        now, around, operation = time.time_ns(), trace.get_current_span(), current()
        (operation.write if operation is not None and operation.span is span else self._content.soon)(job)

    def _emit(self, values: Mapping[str, Any]) -> None:
        denied = values[attributes.POLICY_OUTCOME] == "deny"
        self._events.emit(
            event_name=attributes.POLICY_EVENT,
            body=values[attributes.POLICY_REASON],
            severity_number=SeverityNumber.WARN if denied else SeverityNumber.INFO,
            attributes=values,
        )


def _texts(decision: Decision, review: Review | None) -> dict[str, str]:
    texts = {
        attributes.POLICY_REASON: decision.outside_reason,
        attributes.POLICY_CONDITION: decision.condition,
        attributes.POLICY_REVIEW_MESSAGE: "" if review is None else review.message,
    }
    return {key: text for key, text in texts.items() if text}


def _encoded(value: object, content: Content) -> object:
    if isinstance(value, list):
        return [content.text(name).text for name in value]
    return (content.text(value) if isinstance(value, str) else content.json(value)).text


def _annotate(span: Span, values: Mapping[str, Any], timestamp: int | None = None) -> None:
    span.add_event(attributes.POLICY_EVENT, values, timestamp)
    span.set_attributes({key: values[key] for key in _ON_THE_SPAN if key in values})


def _log(values: Mapping[str, Any]) -> None:
    """Python's logging works with no SDK at all. It never gets content."""
    outcome = values[attributes.POLICY_OUTCOME]
    level = logging.WARNING if outcome == "deny" else logging.INFO
    if logger.isEnabledFor(level):
        observed = " (observed only)" if values[attributes.POLICY_MODE] == "observe" else ""
        keys = (attributes.TOOL_NAME, attributes.POLICY_RULE, attributes.POLICY_REASON)
        tool, rule, reason = (printable(values[key]) for key in keys)
        if values.get(attributes.POLICY_APPROVAL) == "unavailable":
            reason += " Nobody could be asked: that takes a checkpointer, or an approver that answers."
        logger.log(level, "%s%s %s [%s]: %s", outcome, observed, tool, rule, reason, extra=values)
