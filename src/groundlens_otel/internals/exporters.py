"""Splits the OTLP exporters' batches by size. The SDK counts only spans, and a receiver drops an oversized request."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExportResult

from .patching import Layer, Undo, wrap_all

MOST_BYTES = 3 * 1024 * 1024  # an estimate, so well under gRPC's usual 4 MiB
_BYTES_PER_FIELD = 64
_EXPORTERS = [f"opentelemetry.exporter.otlp.proto.{protocol}.trace_exporter" for protocol in ("grpc", "http")]


def split_large_batches() -> Undo:
    """For the exporters that the application has imported."""
    return wrap_all(
        {f"{name}:OTLPSpanExporter.export": _export for name in _EXPORTERS if name in sys.modules}, Layer.TRACING
    )


def _export(wrapped: Callable[..., SpanExportResult], _: Any, args: Any, kwargs: Any) -> SpanExportResult:
    results = [wrapped(part) for part in parts(args[0] if args else kwargs["spans"])]
    return SpanExportResult.FAILURE if SpanExportResult.FAILURE in results else SpanExportResult.SUCCESS


def parts(spans: Sequence[ReadableSpan]) -> Iterator[list[ReadableSpan]]:
    """The spans in order, in lists that each fit one request."""
    part: list[ReadableSpan] = []
    total = 0
    for span in spans:
        size = _size(span)
        if part and total + size > MOST_BYTES:
            yield part
            part, total = [], 0
        part.append(span)
        total += size
    yield part


def _size(span: ReadableSpan) -> int:
    groups = [span.attributes, *(event.attributes for event in span.events)]
    values = [value for group in groups if group for value in group.values()]
    texts = (value for value in values if isinstance(value, str))
    text_bytes = sum(len(text) if text.isascii() else len(text.encode("utf-8", "replace")) for text in texts)
    return text_bytes + _BYTES_PER_FIELD * (len(values) + len(span.links) + 2)
