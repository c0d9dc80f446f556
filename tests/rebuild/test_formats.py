import gzip
import io
import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentelemetry.sdk.trace import TracerProvider

from groundlens_otel import AgentTrace, load_traces
from groundlens_otel.rebuild.detection import read_stream
from tests.rebuild import runs
from tests.rebuild.exports import FIXTURES, FORMATS, console, json_lines

EXPORTS = FIXTURES / "exports"


@pytest.fixture(scope="module")
def recorded():
    return [runs.record(runs.support), runs.record(runs.nested), runs.governed()]


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_gives_the_trace_from_memory(form, recorded, load):
    for spans in recorded:
        (trace,) = load(FORMATS[form](spans))
        assert trace == AgentTrace.from_spans(spans)
        assert trace.spans == AgentTrace.from_spans(spans).spans or form.startswith("console")
        assert len(trace.spans) == len(spans)


@pytest.mark.parametrize("path", sorted(EXPORTS.iterdir()), ids=lambda path: path.name)
def test_files_written_by_the_real_programs_agree(path):
    """Two runs, sent through the Collector (with metrics and logs, and some spans twice) and through Jaeger."""
    saved = json.loads((EXPORTS / "agent-trace-v1.json").read_text("utf-8"))
    traces = [trace.to_dict() for trace in load_traces(path)]
    assert [len(trace.pop("spans")) for trace in traces] == [len(trace.pop("spans")) for trace in saved]
    assert as_far_as(saved, traces) == saved
    assert [(trace["flagged_steps"], len(trace["policy_decisions"])) for trace in traces] == [(1, 0), (1, 2)]


def as_far_as(old, new):
    """`new` without the keys that `old` lacks, since a later release may add some."""
    if isinstance(old, dict):
        return {key: as_far_as(old[key], new[key]) for key in old}
    return [as_far_as(*pair) for pair in zip(old, new, strict=True)] if isinstance(old, list) else new


def test_a_trace_split_over_files_is_joined_and_duplicates_count_once(spans, tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "spans-2026-12-24T22-00-00.000.json.gz").write_bytes(gzip.compress(json_lines(spans[:7])))
    (tmp_path / "spans.json").write_bytes(FORMATS["protobuf"](spans[4:]))
    (trace,) = load_traces(tmp_path)
    assert trace == AgentTrace.from_spans(spans) and len(trace.spans) == len(spans)
    assert load_traces([tmp_path / "spans.json", tmp_path / "old"]) == [trace]


def test_of_two_copies_of_a_span_the_scored_one_is_kept(spans, load):
    scored = json_lines(spans)
    unscored = scored.replace(b'"groundlens.', b'"other.')
    assert load(unscored + scored) == load(scored + unscored) == [AgentTrace.from_spans(spans)]


def test_traces_come_by_start_time(recorded, load):
    assert load(b"".join(map(json_lines, reversed(recorded)))) == [AgentTrace.from_spans(spans) for spans in recorded]


def test_standard_input(spans, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(json_lines(spans)))))
    assert load_traces("-") == [AgentTrace.from_spans(spans)]


def test_console_output_may_be_mixed_with_what_the_program_printed(spans, load, caplog):
    printed = b"Starting\n" + console(spans[:3]) + b"[INFO] half way\n{'a': 1}\n" + console(spans[3:]) + b"Done\n"
    assert load(printed) == [AgentTrace.from_spans(spans)]
    assert "skipped 4 lines" in caplog.text


def test_jaeger_keeps_different_spans_that_share_an_id_and_pads_short_ids(load):
    def jaeger(name, **fields):
        return {"traceID": "ab", "spanID": "2", "operationName": name, "startTime": 5, "duration": 7, **fields}

    elsewhere = [{"refType": "CHILD_OF", "traceID": "ff", "spanID": "ff"}]
    failed = [
        {"key": "error", "type": "bool", "value": True},
        {"key": "n", "type": "int64", "value": "9007199254740993"},
    ]
    listed = [jaeger("client"), jaeger("client"), jaeger("server", references=elsewhere, tags=failed)]
    (trace,) = load(json.dumps({"traceID": "ab", "spans": listed}).encode())
    assert trace.trace_id == "0" * 30 + "ab"
    assert sorted((s.name, s.status, s.parent_id, s.duration_ms, s.attributes) for s in trace.spans) == [
        ("client", "unset", None, 0.007, {}),
        ("server", "error", "00000000000000ff", 0.007, {"n": 9007199254740993}),
    ]


def test_old_tempo_with_upper_case_ids_numeric_times_and_missing_fields(load):
    listed = [
        {"traceId": "AB" * 16, "spanId": "CD" * 8, "startTimeUnixNano": 1.5e18, "endTimeUnixNano": 1500000000002000000},
        {"traceId": "ab" * 16, "spanId": "ef" * 8, "parentSpanId": "", "events": [{}], "attributes": [{"key": "k"}]},
    ]
    (trace,) = load(json.dumps({"batches": [{"instrumentationLibrarySpans": [{"spans": listed}]}]}).encode())
    assert [(span.span_id, span.duration_ms) for span in trace.spans] == [("ef" * 8, 0), ("cd" * 8, 2)]


scalars = st.text() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats()


@given(st.dictionaries(st.text(min_size=1), scalars | st.lists(st.text(), min_size=1), max_size=6), st.text())
def test_any_attributes_survive_every_format(values, name):
    span = TracerProvider(shutdown_on_exit=False).get_tracer("test").start_span(name, attributes=values)
    span.end()
    (expected,) = AgentTrace.from_spans([span]).spans
    for write in FORMATS.values():
        (batch,) = read_stream(io.BytesIO(write([span])), "spans")
        assert [(read.name, read.attributes) for read in batch.spans] == [(name, expected.attributes)]
