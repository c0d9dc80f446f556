"""OTLP as protobuf."""

from collections.abc import Iterable
from typing import Any

from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from ..limits import NotSpansError
from ..spans import Event, Link, SpanRecord, Status, as_text
from .spellings import json_value

_STATUSES: dict[int, Status] = {1: "ok", 2: "error"}


def from_request(request: ExportTraceServiceRequest) -> list[SpanRecord]:
    """A record for each span, in the request's order."""
    records: list[SpanRecord] = []
    for group in request.resource_spans:
        service = as_text(_attributes(group.resource.attributes).get("service.name"))
        records.extend(from_span(span, service) for scope in group.scope_spans for span in scope.spans)
    return records


def from_bytes(data: bytes) -> list[SpanRecord]:
    """The spans of a serialized request. Metrics and logs, which a Collector may write to the same file, have none."""
    request = ExportTraceServiceRequest()
    if _parses(request, data):
        records = from_request(request)
        # A message does not say which signal it is, and the wrong one may parse.
        if all(len(record.trace_id) == 32 and len(record.span_id) == 16 and record.start_ns for record in records):
            return records
    if _parses(MetricsData(), data) or _parses(LogsData(), data):
        return []
    raise NotSpansError("binary data that is not OTLP protobuf, or is cut short")


def from_span(span: Span, service: str = "") -> SpanRecord:
    return SpanRecord(
        trace_id=span.trace_id.hex(),
        span_id=span.span_id.hex(),
        parent_id=span.parent_span_id.hex() if any(span.parent_span_id) else None,
        name=span.name,
        start_ns=span.start_time_unix_nano,
        end_ns=span.end_time_unix_nano,
        attributes=_attributes(span.attributes),
        status=_STATUSES.get(span.status.code, "unset"),
        status_message=span.status.message,
        events=tuple(Event(event.name, event.time_unix_nano, _attributes(event.attributes)) for event in span.events),
        links=tuple(Link(link.trace_id.hex(), link.span_id.hex(), _attributes(link.attributes)) for link in span.links),
        service=service,
        dropped_attributes=span.dropped_attributes_count,
    )


def _parses(message: Message, data: bytes) -> bool:
    try:
        message.ParseFromString(data)
    except DecodeError:
        return False
    return True


def _attributes(pairs: Iterable[KeyValue]) -> dict[str, Any]:
    return {pair.key: _value(pair.value) for pair in pairs}


def _value(value: AnyValue) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [_value(item) for item in value.array_value.values]
    if kind == "kvlist_value":
        return _attributes(value.kvlist_value.values)
    return json_value(getattr(value, kind)) if kind else None
