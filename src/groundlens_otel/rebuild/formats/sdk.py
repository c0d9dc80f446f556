"""The Python SDK's spans: as objects, and as its console exporter prints them."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

from ..spans import Event, Link, SpanRecord, Status, as_text
from .values import SPAN_DIGITS, TRACE_DIGITS, hex_id, json_attributes, nanoseconds, parent_id

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import ReadableSpan

_STATUSES: dict[str, Status] = {"OK": "ok", "ERROR": "error"}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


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


def from_console(span: dict[str, Any]) -> SpanRecord:
    status = span.get("status") or {}
    resource = span.get("resource") or {}
    return SpanRecord(
        *_ids(span),
        parent_id=parent_id(span.get("parent_id")),
        name=as_text(span.get("name")),
        start_ns=_time(span.get("start_time")),
        end_ns=_time(span.get("end_time") or span.get("start_time")),
        attributes=json_attributes(span.get("attributes")),
        status=_STATUSES.get(status.get("status_code", ""), "unset"),
        status_message=as_text(status.get("description")),
        events=tuple(
            Event(as_text(event.get("name")), _time(event.get("timestamp")), json_attributes(event.get("attributes")))
            for event in span.get("events") or ()
        ),
        links=tuple(Link(*_ids(link), json_attributes(link.get("attributes"))) for link in span.get("links") or ()),
        service=as_text(resource.get("attributes", resource).get("service.name")),
    )


def _ids(item: dict[str, Any]) -> tuple[str, str]:
    return hex_id(item["context"]["trace_id"], TRACE_DIGITS), hex_id(item["context"]["span_id"], SPAN_DIGITS)


def _time(text: str | None) -> int:
    if not text:
        return 0
    moment = datetime.fromisoformat(text)
    return nanoseconds((moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1) * 1000)
