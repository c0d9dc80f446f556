"""Tells which format each record of a stream is in, and reads its spans."""

import logging
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from ..common.terminal import printable
from .formats import flat, jaeger, observations, otlp_json, saved
from .framing import Readable, Record, Unreadable, records
from .limits import TOO_DEEP, NotSpansError, SpanFileError
from .spans import SpanRecord, Wanted, as_text

logger = logging.getLogger("groundlens_otel")

_OTHER_SIGNALS = {"resourceMetrics", "resourceLogs", "resourceProfiles", "resource_metrics", "resource_logs"}
_MOST_LINES_BEFORE_A_SPAN = 10_000


class SpanGroup(NamedTuple):
    """The spans of one record. Those of a `saved` AgentTrace belong together, whatever their trace ids."""

    spans: list[SpanRecord]
    format: Literal["export", "console", "saved"] = "export"


def read_stream(stream: Readable, name: str, only: Wanted = None) -> Iterator[SpanGroup]:
    return read_records(records(stream), name, only)


def read_records(found: Iterable[Record], name: str, only: Wanted = None) -> Iterator[SpanGroup]:
    try:
        yield from _batches(found, name, only)
    except SpanFileError as error:
        raise type(error)(f"{name}: {error}") from None


def _batches(found: Iterable[Record], name: str, only: Wanted) -> Iterator[SpanGroup]:
    formats: set[str] = set()
    cut = first_stray = ""
    strays = cuts = 0
    for place, record in found:
        if isinstance(record, Unreadable) and record.cut:
            cuts += 1
            cut = cut or f"{place}: {record.cause}"
        elif isinstance(record, Unreadable) or (batches := _read_record(record, place, bool(formats), only)) is None:
            strays += 1
            first_stray = first_stray or f"{place}: {_cause(record)}"
        else:
            formats.update(batch.format for batch in batches)
            yield from batches
        # Only console output shares its file with whatever else the program printed.
        if strays and formats and "console" not in formats:
            raise SpanFileError(first_stray)
        if strays > _MOST_LINES_BEFORE_A_SPAN and not formats:
            break
    if not formats and (problem := first_stray or cut):
        raise NotSpansError(f"not a span export: {problem}")
    if strays:
        logger.warning("%s", printable(f"{name}: skipped {strays} lines that are not spans, from {first_stray}"))
    if cut:
        torn = f"{cuts} torn records" if cuts > 1 else "a torn record"
        logger.warning("%s", printable(f"{name}: skipped {torn} and read the rest ({cut})"))


def _cause(record: Any) -> str:
    if isinstance(record, Unreadable):
        return record.cause
    keys = f" (it has the keys {', '.join(key[:30] for key in list(record)[:4])})" if isinstance(record, dict) else ""
    return f"JSON that is not spans in any format that is known here{keys}"


def _read_record(record: Any, place: str, among_spans: bool, only: Wanted) -> list[SpanGroup] | None:
    """None if the record is in no format that holds spans."""
    try:
        if isinstance(record, bytes):
            from .formats.otlp_proto import from_bytes  # protobuf takes longer to import than a small file to read

            return [SpanGroup(from_bytes(record))]
        return _read_json(record, only)
    except SpanFileError as error:
        raise (SpanFileError if among_spans else type(error))(f"{place}: {error}") from None
    except RecursionError:
        raise SpanFileError(f"{place}: {TOO_DEEP}") from None
    except KeyError as error:
        raise SpanFileError(f"{place}: a span lacks {error}") from None
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise SpanFileError(f"{place}: a span has a value of the wrong type ({str(error)[:100]})") from None


def _read_json(value: Any, only: Wanted = None) -> list[SpanGroup] | None:
    if isinstance(value, list):
        return _read_each(value)
    if not isinstance(value, dict):
        return None
    if "resourceSpans" in value or "batches" in value:
        return _export(otlp_json.from_resource_spans(value.get("resourceSpans") or value.get("batches"), only))
    if "resource_spans" in value:
        return _read_json(otlp_json.camel_cased(value))
    if "spans" in value and "traceID" in value:
        return _export(jaeger.from_trace(value))
    if "spans" in value and "steps" in value:
        return [SpanGroup(list(saved.from_saved(value)), "saved")]
    if flat.is_flat_span(value):
        return [SpanGroup([flat.from_flat(value)], "console" if "context" in value else "export")]
    if observations.is_observation(value):
        return _export([observations.from_observation(value)])
    if observations.is_download(value):
        return _export(observations.from_download(value))
    if value.get("status") == "PARTIAL":
        logger.warning("%s", printable(f"Tempo gave only part of a trace. {as_text(value.get('message'))[:200]}"))
    if "data" in value and not value["data"] and value.get("errors"):
        raise NotSpansError(f"an error from Jaeger: {as_text(value['errors'])[:200]}")
    for envelope in ("result", "trace", "data", "spans"):  # Jaeger v3, Tempo v2, Jaeger's UI, MLflow
        if envelope in value:
            return _read_json(value[envelope])
    return _export(()) if not value or not _OTHER_SIGNALS.isdisjoint(value) else None


def _read_each(values: list[Any]) -> list[SpanGroup] | None:
    batches: list[SpanGroup] = []
    for number, value in enumerate(values, 1):
        if (found := _read_json(value)) is not None:
            batches += found
        elif batches:
            raise SpanFileError(f"item {number} of the array is {_cause(value)}")
        else:
            return None
    return batches


def _export(spans: Iterable[SpanRecord]) -> list[SpanGroup]:
    return [SpanGroup(list(spans))]
