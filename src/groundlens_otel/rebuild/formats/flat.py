"""A span as one flat object: the SDK's console output, Phoenix's and MLflow's APIs, and lists that programs dump."""

import json
from typing import Any

from ..spans import Event, Link, SpanRecord, Status, as_mapping, as_text
from .otlp_json import attributes_of, camel_cased
from .spellings import SPAN_DIGITS, TRACE_DIGITS, any_id, json_attributes, nanoseconds, time_of

_STATUSES: dict[str, Status] = {"OK": "ok", "1": "ok", "ERROR": "error", "2": "error"}
_MLFLOW_NAMES = {
    "mlflow.spanInputs": "input.value",
    "mlflow.spanOutputs": "output.value",
    "mlflow.llm.model": "llm.model_name",
}


class _FlatFields(dict[str, Any]):
    """An object's fields, whether they are spelled `span_id`, `spanId` or `context.span_id`."""

    def __init__(self, item: dict[str, Any]) -> None:
        fields = {**as_mapping(item.get("context") or item.get("spanContext")), **item}
        super().__init__((key.removeprefix("context.").replace("_", "").lower(), v) for key, v in fields.items())

    def first(self, *names: str) -> Any:
        return next((self[name] for name in names if self.get(name) not in (None, "")), None)

    def time(self, name: str) -> int:
        exact = self.first(f"{name}timeunixnano", f"{name}timens")
        return nanoseconds(exact) if exact else time_of(self.first(f"{name}time", "timestamp"))

    def ids(self) -> tuple[str, str]:
        return any_id(self["traceid"], TRACE_DIGITS), any_id(self["spanid"], SPAN_DIGITS)

    def attributes(self) -> dict[str, Any]:
        values = self.get("attributes")
        if isinstance(values, list):
            return attributes_of(camel_cased(values))
        return json_attributes(json.loads(values) if isinstance(values, str) else values)


def is_flat_span(item: dict[str, Any]) -> bool:
    """A line of a log may have the ids too, but it has no start."""
    fields = _FlatFields(item)
    return "traceid" in fields and "spanid" in fields and any(name.startswith("starttime") for name in fields)


def from_flat(item: dict[str, Any]) -> SpanRecord:
    span = _FlatFields(item)
    status = _FlatFields(span["status"] if isinstance(span.get("status"), dict) else {"code": span.get("status")})
    code = as_text(status.first("code", "statuscode") or span.get("statuscode")).upper()
    parent = span.first("parentspanid", "parentid")
    resource = span.get("resource") or {}
    values = span.attributes() | {key[11:]: value for key, value in item.items() if key.startswith("attributes.")}
    if "span_kind" in item and "status_code" in item:  # Phoenix takes it out of the attributes
        values.setdefault("openinference.span.kind", item["span_kind"])
    return SpanRecord(
        *span.ids(),
        parent_id=any_id(parent, SPAN_DIGITS) if parent and str(parent).strip("0x") else None,
        name=as_text(span.get("name")),
        start_ns=span.time("start"),
        end_ns=span.time("end") or span.time("start"),
        attributes=_from_mlflow(values) if "mlflow.traceRequestId" in values else json_attributes(values),
        status=_STATUSES.get(code.removeprefix("STATUS_CODE_").removeprefix("STATUSCODE."), "unset"),
        status_message=as_text(status.first("description", "message") or span.get("statusmessage")),
        events=tuple(
            Event(as_text(event.get("name") or event.get("eventname")), event.time(""), event.attributes())
            for event in map(_FlatFields, span.first("events", "spanevents") or ())
        ),
        links=tuple(Link(*link.ids(), link.attributes()) for link in map(_FlatFields, span.get("links") or ())),
        service=as_text(as_mapping(resource.get("attributes", resource)).get("service.name")),
    )


def _from_mlflow(values: dict[str, Any]) -> dict[str, Any]:
    if as_text(values["mlflow.traceRequestId"]).startswith('"'):  # in its files, each value is JSON text
        values = json_attributes({name: json.loads(text) for name, text in values.items()})
    usage = as_mapping(values.get("mlflow.chat.tokenUsage"))
    known = {
        **{ours: values.pop(theirs, None) for theirs, ours in _MLFLOW_NAMES.items()},
        "llm.token_count.prompt": usage.get("input_tokens"),
        "llm.token_count.completion": usage.get("output_tokens"),
    }
    return {name: value for name, value in known.items() if value is not None} | values
