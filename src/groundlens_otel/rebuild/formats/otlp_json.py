"""OTLP as JSON, which is also what Tempo and Jaeger's v3 API return. Most bytes come through here: keep it fast."""

from collections.abc import Iterator
from typing import Any

from ..limits import DEEPEST_VALUE, TOO_DEEP, SpanFileError
from ..spans import Event, Link, SpanRecord, Status, Wanted, as_text
from .spellings import SPAN_DIGITS, TRACE_DIGITS, hex_id, json_value, nanoseconds, parent_id

_STATUSES: dict[object, Status] = {1: "ok", "STATUS_CODE_OK": "ok", 2: "error", "STATUS_CODE_ERROR": "error"}


def from_resource_spans(groups: list[dict[str, Any]] | None, only: Wanted = None) -> Iterator[SpanRecord]:
    for group in groups or ():
        service = ""
        for pair in (group.get("resource") or {}).get("attributes") or ():
            if pair.get("key") == "service.name":
                service = as_text(_value(pair.get("value"), 1))
        for scope in group.get("scopeSpans") or group.get("instrumentationLibrarySpans") or ():
            for span in scope.get("spans") or ():
                yield _record(span, service, only)


def camel_cased(value: Any) -> Any:
    """A document written with protobuf's own field names (`resource_spans`), in OTLP's."""
    if isinstance(value, list):
        return [camel_cased(item) for item in value]
    if isinstance(value, dict):
        return {key[:1] + key.title().replace("_", "")[1:]: camel_cased(item) for key, item in value.items()}
    return value


def _record(span: dict[str, Any], service: str, only: Wanted) -> SpanRecord:
    get = span.get
    pairs = get("attributes")
    if pairs and only:
        pairs = [pair for pair in pairs if pair.get("key") in only]
    record = SpanRecord(
        hex_id(span["traceId"], TRACE_DIGITS),
        hex_id(span["spanId"], SPAN_DIGITS),
        parent_id(get("parentSpanId")),
        as_text(get("name")),
        nanoseconds(get("startTimeUnixNano")),
        nanoseconds(get("endTimeUnixNano")),
        attributes_of(pairs),
    )
    record.service = service
    if status := get("status"):
        record.status = _STATUSES.get(status.get("code"), "unset")
        record.status_message = as_text(status.get("message"))
    if events := get("events"):
        record.events = tuple(map(_event, events))
    if links := get("links"):
        record.links = tuple(_link(link) for link in links if link.get("traceId") and link.get("spanId"))
    if dropped := get("droppedAttributesCount"):
        record.dropped_attributes = int(dropped)
    return record


def _event(event: dict[str, Any]) -> Event:
    time = nanoseconds(event.get("timeUnixNano"))
    return Event(as_text(event.get("name")), time, attributes_of(event.get("attributes")))


def _link(link: dict[str, Any]) -> Link:
    attributes = attributes_of(link.get("attributes"))
    return Link(hex_id(link["traceId"], TRACE_DIGITS), hex_id(link["spanId"], SPAN_DIGITS), attributes)


def attributes_of(pairs: list[dict[str, Any]] | None, depth: int = 1) -> dict[str, Any]:
    attributes = {}
    for pair in pairs or ():
        value = pair.get("value")
        text = value.get("stringValue") if value else None
        attributes[str(pair.get("key", ""))] = text if type(text) is str else _value(value, depth)
    return attributes


def _value(value: dict[str, Any] | None, depth: int) -> Any:
    if not value:
        return None
    if (item := value.get("intValue")) is not None:
        return int(item)
    if (item := value.get("doubleValue")) is not None:
        return json_value(float(item))
    if (item := value.get("boolValue")) is not None:
        return item in (True, "true")
    if (item := value.get("stringValue", value.get("bytesValue"))) is not None:
        return as_text(item)
    if depth > DEEPEST_VALUE:
        raise SpanFileError(TOO_DEEP)
    if (item := value.get("arrayValue")) is not None:
        return [_value(element, depth + 1) for element in item.get("values") or ()]
    if (item := value.get("kvlistValue")) is not None:
        return attributes_of(item.get("values"), depth + 1)
    return None
