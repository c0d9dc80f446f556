"""The Python SDK's spans, as objects."""

from typing import TYPE_CHECKING

from ..spans import Event, Link, SpanRecord, Status, as_text
from .spellings import json_attributes

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import ReadableSpan

_STATUSES: dict[str, Status] = {"OK": "ok", "ERROR": "error"}


def from_sdk(span: "ReadableSpan") -> SpanRecord:
    if span.context is None:
        raise ValueError(f"The span {span.name!r} has no context")
    return SpanRecord(
        trace_id=f"{span.context.trace_id:032x}",
        span_id=f"{span.context.span_id:016x}",
        parent_id=f"{span.parent.span_id:016x}" if span.parent else None,
        name=span.name,
        start_ns=span.start_time or 0,
        end_ns=span.end_time or span.start_time or 0,
        attributes=json_attributes(span.attributes),
        status=_STATUSES.get(span.status.status_code.name, "unset"),
        status_message=span.status.description or "",
        events=tuple(Event(event.name, event.timestamp, json_attributes(event.attributes)) for event in span.events),
        links=tuple(
            Link(f"{link.context.trace_id:032x}", f"{link.context.span_id:016x}", json_attributes(link.attributes))
            for link in span.links
        ),
        service=as_text(span.resource.attributes.get("service.name")),
        dropped_attributes=span.dropped_attributes,
    )
