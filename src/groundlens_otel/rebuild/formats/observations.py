"""Langfuse's observations, as its UI downloads them and its API lists them."""

import json
from contextlib import suppress
from typing import Any

from ...telemetry import attributes
from ..spans import SpanRecord, as_mapping, as_text
from .spellings import SPAN_DIGITS, TRACE_DIGITS, any_id, json_attributes, time_of


def is_observation(item: dict[str, Any]) -> bool:
    return item.keys() >= {"id", "traceId", "type", "startTime"}


def is_download(item: dict[str, Any]) -> bool:
    found = item.get("observations")
    return isinstance(found, list) and all(isinstance(each, dict) and "startTime" in each for each in found[:1])


def from_download(download: dict[str, Any]) -> list[SpanRecord]:
    """The trace's own fields lie beside its observations, or around them."""
    trace = as_mapping(download.get("trace")) or download
    shared = {"traceId": trace.get("id"), "sessionId": trace.get("sessionId"), "userId": trace.get("userId")}
    return [from_observation(shared | item) for item in download["observations"]]


def from_observation(item: dict[str, Any]) -> SpanRecord:
    metadata = dict(as_mapping(item.get("metadata")))
    original = as_mapping(metadata.pop("attributes", None))  # of a span that came by OTLP
    resource = as_mapping(metadata.pop("resourceAttributes", None))
    usage = as_mapping(item.get("usageDetails") or item.get("usage"))
    values = {
        "langfuse.observation.type": as_text(item["type"]).lower(),
        "input.value": _content(item.get("input")),
        "output.value": _content(item.get("output")),
        "metadata": metadata,
        "llm.model_name": item.get("model") or item.get("providedModelName"),
        "llm.token_count.prompt": item.get("inputUsage") or usage.get("input"),
        "llm.token_count.completion": item.get("outputUsage") or usage.get("output"),
        attributes.SESSION_ID: item.get("sessionId"),
        attributes.USER_ID: item.get("userId"),
    }
    parent, start = item.get("parentObservationId"), time_of(item["startTime"])
    return SpanRecord(
        any_id(item["traceId"], TRACE_DIGITS),
        any_id(item["id"], SPAN_DIGITS),
        any_id(parent, SPAN_DIGITS) if parent else None,
        as_text(item.get("name")),
        start,
        time_of(item.get("endTime")) or start,
        json_attributes({**{name: value for name, value in values.items() if value not in (None, "", {})}, **original}),
        "error" if item.get("level") == "ERROR" else "unset",
        as_text(item.get("statusMessage")),
        service=as_text(resource.get("service.name")),
    )


def _content(value: Any) -> str:
    """A download may hold plain text as a JSON string, quotes and all."""
    if isinstance(value, str) and value.startswith('"'):
        with suppress(ValueError):
            value = json.loads(value)
    return as_text(value)
