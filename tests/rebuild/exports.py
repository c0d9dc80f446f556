"""Spans as each tool writes them, and a way to run the command."""

import gzip
import io
import json
import sys
from pathlib import Path
from typing import NamedTuple

import zstandard
from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.json.file.trace_exporter import FileSpanExporter
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace.export import ConsoleSpanExporter

from groundlens_otel import AgentTrace
from groundlens_otel.cli import main
from groundlens_otel.rebuild import SpanRecord

FIXTURES = Path(__file__).parent.parent / "fixtures"


def json_lines(spans):
    """A line for each span, by the official file exporter."""
    stream = io.StringIO()
    exporter = FileSpanExporter(stream=stream)
    for span in spans:
        exporter.export([span])
    return stream.getvalue().encode()


def console(spans):
    stream = io.StringIO()
    ConsoleSpanExporter(out=stream).export(spans)
    return stream.getvalue().encode()


def proto(spans):
    return encode_spans(spans).SerializeToString()


def framed(messages):
    return b"".join(len(message).to_bytes(4, "big") + message for message in messages)


def _generic(spans, **options):
    """Protobuf's own JSON, with base64 ids and enum names."""
    return MessageToDict(encode_spans(spans), **options)


def _dumps(value):
    return json.dumps(value, indent=1).encode()


FORMATS = {
    "json lines": json_lines,
    "array of requests": lambda spans: b"[" + b",".join(json_lines(spans).splitlines()) + b"]",
    "base64 ids": lambda spans: _dumps(_generic(spans)),
    "snake case": lambda spans: _dumps(_generic(spans, preserving_proto_field_name=True)),
    "tempo": lambda spans: _dumps({"batches": _generic(spans)["resourceSpans"]}),
    "tempo v2": lambda spans: _dumps({"trace": _generic(spans), "metrics": {}}),
    "protobuf": proto,
    "gzip of protobuf": lambda spans: gzip.compress(proto(spans)),
    "collector proto": lambda spans: framed(proto([span]) for span in spans),
    "collector zstd": lambda spans: framed(zstandard.compress(json_lines([span])) for span in spans),
    "zstd frames": lambda spans: b"".join(zstandard.compress(json_lines([span])) for span in spans),
    "gzip members": lambda spans: b"".join(gzip.compress(json_lines([span])) for span in spans),
    "console": console,
    "console array": lambda spans: _dumps([json.loads(span.to_json()) for span in spans]),
    "agent trace": lambda spans: AgentTrace.from_spans(spans).to_json().encode(),
}


def span(number, parent=None, name="span", trace=1, **fields):
    """A record made by hand, for shapes that no instrumentor writes."""
    fields = {"start_ns": 10**18 + number * 1000, "end_ns": 10**18 + number * 1000 + 500_000, **fields}
    return SpanRecord(f"{trace:032x}", f"{number:016x}", parent and f"{parent:016x}", name, **fields)


class Ran(NamedTuple):
    status: int
    out: str
    err: str


def run_command(monkeypatch, capsys, *arguments, stdin=b""):
    monkeypatch.setattr(sys, "argv", ["groundlens-otel", *map(str, arguments)])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
    try:
        main()
    except SystemExit as ending:
        return Ran(ending.code or 0, *capsys.readouterr())
    raise AssertionError("the command did not exit")
