"""The spans inside AgentTrace JSON. Everything else in it follows from them."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from ..limits import SpanFileError
from ..spans import Event, Link, SpanRecord, Status, as_text
from .spellings import SPAN_DIGITS, TRACE_DIGITS, hex_id, json_attributes, nanoseconds, parent_id

VERSION = 1

_STATUSES: dict[str, Status] = {"ok": "ok", "error": "error"}


def to_saved(span: SpanRecord) -> dict[str, Any]:
    saved = {field.name: getattr(span, field.name) for field in fields(span)}
    saved["attributes"] = dict(span.attributes)
    saved["events"] = [event._asdict() for event in span.events]
    saved["links"] = [link._asdict() for link in span.links]
    return saved


def from_saved(trace: dict[str, Any]) -> Iterator[SpanRecord]:
    if (version := trace.get("version")) != VERSION:
        raise SpanFileError(f"AgentTrace JSON of version {repr(version)[:20]}; this release reads version {VERSION}")
    for span in trace["spans"]:
        yield SpanRecord(
            *_ids(span),
            parent_id=parent_id(span["parent_id"]),
            name=as_text(span["name"]),
            start_ns=nanoseconds(span["start_ns"]),
            end_ns=nanoseconds(span["end_ns"]),
            attributes=json_attributes(span["attributes"]),
            status=_STATUSES.get(span["status"], "unset"),
            status_message=as_text(span["status_message"]),
            events=tuple(
                Event(as_text(event["name"]), nanoseconds(event["time_ns"]), json_attributes(event["attributes"]))
                for event in span["events"]
            ),
            links=tuple(Link(*_ids(link), json_attributes(link["attributes"])) for link in span["links"]),
            service=as_text(span["service"]),
            dropped_attributes=int(span["dropped_attributes"]),
        )


def _ids(item: dict[str, Any]) -> tuple[str, str]:
    return hex_id(item["trace_id"], TRACE_DIGITS), hex_id(item["span_id"], SPAN_DIGITS)
