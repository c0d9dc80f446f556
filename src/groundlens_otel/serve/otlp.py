"""The protocol's messages, their two encodings, and the ways to refuse a request."""

import base64
import gzip
import io
import json
import zlib
from dataclasses import dataclass
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message
from grpc import StatusCode
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2

from ..backends.backend import PROTOBUF as PROTOBUF
from ..rebuild.formats.spellings import SPAN_DIGITS, TRACE_DIGITS, hex_id

JSON = "application/json"
RETRY_SECONDS = 1

_GRPC_STATUSES = {
    401: StatusCode.UNAUTHENTICATED,
    403: StatusCode.PERMISSION_DENIED,
    404: StatusCode.UNIMPLEMENTED,
    413: StatusCode.RESOURCE_EXHAUSTED,
    503: StatusCode.UNAVAILABLE,
}
_ID_DIGITS = {
    **dict.fromkeys(("traceId", "trace_id"), TRACE_DIGITS),
    **dict.fromkeys(("spanId", "span_id", "parentSpanId", "parent_span_id"), SPAN_DIGITS),
}


@dataclass(frozen=True)
class Signal:
    path: str
    service: str
    request: type[Message]
    response: type[Message]


TRACES = Signal(
    "/v1/traces",
    "opentelemetry.proto.collector.trace.v1.TraceService",
    trace_service_pb2.ExportTraceServiceRequest,
    trace_service_pb2.ExportTraceServiceResponse,
)
METRICS = Signal(
    "/v1/metrics",
    "opentelemetry.proto.collector.metrics.v1.MetricsService",
    metrics_service_pb2.ExportMetricsServiceRequest,
    metrics_service_pb2.ExportMetricsServiceResponse,
)
LOGS = Signal(
    "/v1/logs",
    "opentelemetry.proto.collector.logs.v1.LogsService",
    logs_service_pb2.ExportLogsServiceRequest,
    logs_service_pb2.ExportLogsServiceResponse,
)
SIGNALS = (TRACES, METRICS, LOGS)


class RefusedError(Exception):
    """A request that is not acknowledged, with the status that OTLP gives it on each transport."""

    def __init__(self, message: str, http_status: int = 400) -> None:
        super().__init__(message)
        self.http_status = http_status
        usual = StatusCode.INVALID_ARGUMENT if http_status < 500 else StatusCode.INTERNAL
        self.grpc_status = _GRPC_STATUSES.get(http_status, usual)


class UnavailableError(RefusedError):
    """The only refusal that a sender retries."""

    def __init__(self, message: str, retry_seconds: int = RETRY_SECONDS) -> None:
        super().__init__(message, 503)
        self.retry_seconds = retry_seconds


@dataclass(frozen=True)
class Body:
    """A request as it came over the wire."""

    data: bytes
    content_type: str = PROTOBUF
    gzipped: bool = False

    def decode(self, signal: Signal, most_bytes: int) -> Message:
        request = signal.request()
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(self.data)).read(most_bytes + 1) if self.gzipped else self.data
            if len(data) > most_bytes:
                raise too_large(most_bytes)
            if self.content_type == PROTOBUF:
                request.ParseFromString(data)
            else:
                _parse_json(data, request)
        except (OSError, EOFError, zlib.error) as error:
            raise RefusedError(f"The body is not valid gzip: {error}") from None
        except (DecodeError, json_format.Error, ValueError, TypeError, RecursionError) as error:
            raise RefusedError(f"The body is not an {request.DESCRIPTOR.name}: {str(error)[:200]}") from None
        return request


def too_large(most_bytes: int) -> RefusedError:
    return RefusedError(f"The request is over the limit of {most_bytes} bytes. Send smaller batches.", 413)


def encode(message: Message, content_type: str) -> bytes:
    if content_type == JSON:
        return json_format.MessageToJson(message, indent=None).encode()
    return message.SerializeToString()


def _parse_json(data: bytes, request: Message) -> None:
    document = json.loads(data, object_hook=_with_base64_ids)
    if not isinstance(document, dict):
        raise ValueError("it is not a JSON object")
    json_format.ParseDict(document, request, ignore_unknown_fields=True)


def _with_base64_ids(fields: dict[str, Any]) -> dict[str, Any]:
    """OTLP writes ids in hex, which protobuf's JSON parser would misread as base64."""
    for name in fields.keys() & _ID_DIGITS.keys():
        if fields[name] and isinstance(fields[name], str):
            fields[name] = base64.b64encode(bytes.fromhex(hex_id(fields[name], _ID_DIGITS[name]))).decode()
    return fields
