"""What a span says of the error that ended it."""

from typing import Any

from ..rebuild import SpanRecord
from ..rebuild.spans import as_text
from ..telemetry import attributes


def error_text(span: SpanRecord) -> str:
    raised = _raised(span)
    kind = span.text(attributes.ERROR_TYPE) or as_text(raised.get("exception.type"))
    message = max(span.status_message, as_text(raised.get("exception.message")), key=len)
    return message if kind in message else f"{kind}: {message}" if message else kind


def stack_trace(span: SpanRecord) -> str:
    return as_text(_raised(span).get("exception.stacktrace"))


def _raised(span: SpanRecord) -> dict[str, Any]:
    return next((event.attributes for event in reversed(span.events) if event.name == "exception"), {})
