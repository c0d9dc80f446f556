"""The JSON that Jaeger's UI downloads."""

from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from ..spans import Event, Link, SpanRecord, Status, as_text
from .spellings import SPAN_DIGITS, TRACE_DIGITS, hex_id, json_value, nanoseconds, parent_id


def from_trace(trace: dict[str, Any]) -> Iterator[SpanRecord]:
    processes = trace.get("processes") or {}
    names: dict[str, str] = {}
    for span in trace["spans"] or ():
        record = _record(span, span.get("process") or processes.get(span.get("processID")) or {})
        if names.setdefault(record.span_id, record.name) != record.name:
            # Jaeger stores different spans under one id, as Zipkin clients send them. Its UI renumbers them too.
            record.span_id = sha256(ascii((record.span_id, record.name)).encode()).hexdigest()[:SPAN_DIGITS]
        yield record


def _record(span: dict[str, Any], process: dict[str, Any]) -> SpanRecord:
    trace_id = hex_id(span["traceID"], TRACE_DIGITS)
    parent = parent_id(span.get("parentSpanID"))
    links = []
    for reference in span.get("references") or ():
        link = Link(hex_id(reference["traceID"], TRACE_DIGITS), hex_id(reference["spanID"], SPAN_DIGITS), {})
        if reference.get("refType") == "CHILD_OF" and parent in (None, link.span_id):
            parent = link.span_id
        else:
            links.append(link)

    tags = _tags(span.get("tags"))
    code = tags.pop("otel.status_code", None)
    failed = tags.pop("error", None) in (True, "true") or code == "ERROR"
    status: Status = "error" if failed else "ok" if code == "OK" else "unset"
    message = as_text(tags.pop("otel.status_description", None))
    start = _time(span.get("startTime"))
    return SpanRecord(
        trace_id=trace_id,
        span_id=hex_id(span["spanID"], SPAN_DIGITS),
        parent_id=parent,
        name=as_text(span.get("operationName")),
        start_ns=start,
        end_ns=nanoseconds(start + _time(span.get("duration"))),
        attributes=tags,
        status=status,
        status_message=message,
        events=tuple(map(_event, span.get("logs") or ())),
        links=tuple(links),
        service=as_text(process.get("serviceName")),
    )


def _event(log: dict[str, Any]) -> Event:
    fields = _tags(log.get("fields"))
    return Event(as_text(fields.pop("event", None)), _time(log.get("timestamp")), fields)


def _time(microseconds: Any) -> int:
    return nanoseconds(nanoseconds(microseconds) * 1000)


def _tags(tags: list[dict[str, Any]] | None) -> dict[str, Any]:
    return {str(tag["key"]): _tag_value(tag.get("type"), tag.get("value")) for tag in tags or ()}


def _tag_value(kind: str | None, value: Any) -> Any:
    if kind == "int64":  # a string where JavaScript would round it
        return int(value)
    return json_value(float(value) if kind == "float64" else value, 1)
