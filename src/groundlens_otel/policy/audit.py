"""Writes a decision down: on the span, as a metric, and in the logs, which sampling cannot lose."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

from opentelemetry import _logs, trace
from opentelemetry._logs import SeverityNumber
from opentelemetry.trace import Span, StatusCode

from ..common.reviews import Review
from ..common.terminal import printable
from ..telemetry import attributes
from ..telemetry.content import Content, encodable
from ..telemetry.metrics import Metrics
from .conditions import without_texts
from .decisions import Decision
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
        self,
        decision: Decision,
        observed: bool,
        review: Review | None,
        about: Callable[[Content | None], Mapping[str, Any]],
        span: Span | None,
    ) -> Mapping[str, Any]:
        """`about` gives the call's attributes, with or without content. Returns the event, without content."""
        values = {
            **about(None),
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
        content, full = self._content, values
        if content.on_events or (content.on_spans and span is not None):
            texts = {
                attributes.POLICY_REASON: decision.outside_reason,
                attributes.POLICY_CONDITION: decision.condition,
                attributes.POLICY_REVIEW_MESSAGE: review and review.message,
            }
            full = {**values, **about(content), **{key: content.text(text).text for key, text in texts.items() if text}}
        self._emit(full if content.on_events else values)
        if self._metrics.enabled:
            self._metrics.decision(values)
        if span is not None:
            _annotate(span, full if content.on_spans else values, decision.outcome == "deny" and not observed)
        elif not self._has_tool_spans:
            trace.get_current_span().add_event(attributes.POLICY_EVENT, values)
        return values

    def _emit(self, values: Mapping[str, Any]) -> None:
        denied = values[attributes.POLICY_OUTCOME] == "deny"
        self._events.emit(
            event_name=attributes.POLICY_EVENT,
            body=values[attributes.POLICY_REASON],
            severity_number=SeverityNumber.WARN if denied else SeverityNumber.INFO,
            attributes=values,
        )


def _annotate(span: Span, values: Mapping[str, Any], blocked: bool) -> None:
    span.add_event(attributes.POLICY_EVENT, values)
    span.set_attributes({key: values[key] for key in _ON_THE_SPAN if key in values})
    if blocked:
        span.set_attribute(attributes.ERROR_TYPE, ToolExecutionBlockedError.__name__)
        span.set_status(StatusCode.ERROR, ToolExecutionBlockedError.__name__)


def _log(values: Mapping[str, Any]) -> None:
    """Python's logging works with no SDK at all. It never gets content."""
    outcome = values[attributes.POLICY_OUTCOME]
    level = logging.WARNING if outcome == "deny" else logging.INFO
    if logger.isEnabledFor(level):
        observed = " (observed only)" if values[attributes.POLICY_MODE] == "observe" else ""
        keys = (attributes.TOOL_NAME, attributes.POLICY_RULE, attributes.POLICY_REASON)
        tool, rule, reason = (printable(values[key]) for key in keys)
        logger.log(level, "%s%s %s [%s]: %s", outcome, observed, tool, rule, reason, extra=values)
