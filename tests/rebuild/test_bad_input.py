import codecs
import gzip
import io
import json

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from groundlens_otel import AgentTrace, load_traces
from groundlens_otel.rebuild import framing
from groundlens_otel.rebuild.detection import read_stream
from groundlens_otel.rebuild.joining import join_traces
from groundlens_otel.rebuild.limits import SpanFileError
from groundlens_otel.rebuild.recorded import score_spans
from groundlens_otel.report import render_html, render_text
from tests.rebuild import runs
from tests.rebuild.exports import FIXTURES, FORMATS, json_lines, span

RESAVED = {
    "byte order mark": lambda data: codecs.BOM_UTF8 + data,
    "a mark on each line": lambda data: b"".join(codecs.BOM_UTF8 + line for line in data.splitlines(True)),
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "blank lines": lambda data: b"\n \n" + data.replace(b"\n", b"\n\n\t\n"),
    "no last newline": lambda data: data.rstrip(),
    "utf-16, as PowerShell redirects": lambda data: data.decode().encode("utf-16"),
}


def otlp(**fields):
    listed = [{"traceId": "ab" * 16, "spanId": "cd" * 8, **fields}]
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": listed}]}]}).encode()


def nested(depth):
    value = {"stringValue": "x"}
    for _ in range(depth):
        value = {"arrayValue": {"values": [value]}}
    return otlp(attributes=[{"key": "k", "value": value}])


@pytest.mark.parametrize("resave", RESAVED)
def test_how_a_file_was_saved_changes_nothing(resave, spans, load, caplog):
    assert load(RESAVED[resave](json_lines(spans))) == [AgentTrace.from_spans(spans)]
    assert not caplog.records


@pytest.mark.parametrize(
    "form", ["json lines", "console", "collector proto", "collector zstd", "zstd frames", "gzip members"]
)
@pytest.mark.parametrize("lost", [12, 100])
def test_a_last_record_cut_short_gives_a_warning_and_the_rest(form, lost, spans, load, caplog):
    (trace,) = load(FORMATS[form](spans)[:-lost])
    assert len(trace.spans) == len(spans) - 1
    assert [("spans.data" in message and "cut short" in message) for message in caplog.messages] == [True]


def test_a_line_may_be_cut_anywhere(load):
    line = otlp(spanId="ef" * 8, name="é\n", kind=-1.5e-7, flags=None, other=[True, False])
    for length in range(1, len(line)):
        assert len(load(otlp() + b"\n" + line[:length])[0].spans) == 1


def test_a_cut_inside_a_character(spans, load, caplog):
    (trace,) = load(json_lines(spans) + '{"resourceSpans": "☕'.encode()[:-1])
    assert len(trace.spans) == len(spans) and "line 12" in caplog.text


@pytest.mark.parametrize("form", ["json lines", "console", "tempo"])
def test_records_may_straddle_any_read(form, spans, load, monkeypatch):
    monkeypatch.setattr(framing, "_CHUNK", 97)
    assert load(FORMATS[form](spans)) == [AgentTrace.from_spans(spans)]


@pytest.mark.parametrize("joint", [b"\n", b"\r\n", b""], ids=["fresh line", "crlf", "joined"])
@pytest.mark.parametrize("later", [1, 2])
def test_a_line_torn_anywhere_costs_only_itself(joint, later, load, caplog):
    torn = otlp(spanId="ef" * 8, name='é\n"', kind=-1.5e-7, flags=None, other=[True, False])
    rest = b"".join(otlp(spanId=f"{number + 1:016x}") + b"\n" for number in range(later))
    for length in range(1, len(torn)):
        caplog.clear()
        assert len(load(otlp() + b"\n" + torn[:length] + joint + rest)[0].spans) == 1 + later
        assert ["line 2" in message for message in caplog.messages if "a torn record" in message] == [True]


def test_torn_lines_first_and_in_a_row(spans, load, caplog, monkeypatch):
    monkeypatch.setattr(framing, "_CHUNK", 97)
    assert load(b'{"resourceSpans":[\n{"re\n{\n' + json_lines(spans)) == [AgentTrace.from_spans(spans)]
    assert "3 torn records" in caplog.text


@pytest.mark.parametrize("damage", [b'{"resourceSpans": [}]', b"sourceSpans", b'{"level": "info"}'])
def test_a_damaged_line_in_the_middle_is_an_error_not_a_silent_loss(damage, spans, load):
    with pytest.raises(ValueError, match=r"spans\.data: line 4: "):
        load(json_lines(spans[:3]) + damage + b"\n" + json_lines(spans[3:]))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"name,score\na,1\n", "line 1: not JSON"),
        (b"<!doctype html><p>Sign in", "not JSON"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "neither UTF-8 text nor OTLP protobuf"),
        (b"\0" * 4096, "not a span export"),
        (b'{"name": "app", "version": "1.0"}', "it has the keys name, version"),
        (otlp() + b"\n" + otlp()[:-1] + b",}\n", "line 2: not valid JSON"),
        (b'{"observations": [{"rain": 3}], "spans": [{"start": 1}]}', "not a span export"),
        (b"[1, 2, 3]", "not a span export"),
        (b'{"resourceSpans": [{"scope', "cut short"),
        (b'{"data": null, "errors": [{"msg": "trace not found"}]}', "trace not found"),
        (b'{"version": 2, "steps": [], "spans": []}', "version 2; this release reads version 1"),
        (gzip.compress(b"{}")[:10] + b"\xff" * 60, "damaged compressed data"),
        (b"\n\x05\x12\x7f\x01", "not OTLP protobuf"),
        (otlp(spanId="not an id!"), "'not an id!' is not a span id"),
        (otlp(traceId=None), "wrong type"),
        (otlp(startTimeUnixNano="1e400"), "wrong type"),
        (otlp(startTimeUnixNano=-1), "-1 is not a time"),
        (b'{"resourceSpans": [{"scopeSpans": [{"spans": [{"name": "x"}]}]}]}', "a span lacks 'traceId'"),
        (b'{"a": ' + b"9" * 5000 + b"}", "too many digits"),
        (nested(65), "deeper than the limit of 64 levels"),
        (b"[" * 200_000, "deeper than the limit"),
        (b"\0\0\0\1\n" + b"\x7f\xff\xff\xff", "not OTLP protobuf"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"{}")))), "compressed more than 3 times"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_kind_of_file_gets_one_line_with_its_name_and_the_cause(data, cause, load):
    with pytest.raises(SpanFileError, match=r"spans\.data: ") as raised:
        load(data)
    assert cause in str(raised.value) and "\n" not in str(raised.value)


def test_nesting_within_the_limit_is_read_and_loads_back(load):
    (trace,) = load(nested(64))
    assert load(trace.to_json().encode())[0].spans == trace.spans


@pytest.mark.parametrize("compress", [gzip.compress, zstandard.compress])
@pytest.mark.parametrize(
    ("limit", "data", "cause"),
    [
        ("LARGEST_RECORD", b'{"a": "' + b"x" * 2**23, "a record is larger"),
        ("LARGEST_RECORD", b"[\n" + b"1,\n" * 2**21, "a record is larger"),
        ("LARGEST_RECORD", b"\n" * 2**23, "a record is larger"),
        ("LARGEST_RECORD", b"\0\x7f\0\0\n", "a record is larger"),
        ("LARGEST_DECOMPRESSED", (otlp(name="x" * 2**16) + b"\n") * 64, "when decompressed"),
    ],
    ids=["line", "document", "blank", "message", "file"],
)
def test_size_limits(compress, limit, data, cause, load, monkeypatch):
    monkeypatch.setattr(framing, limit, 2**20)
    with pytest.raises(SpanFileError, match=cause):
        load(compress(data))


def test_a_folder_skips_other_files_but_needs_one_export(spans, tmp_path, caplog):
    (tmp_path / "notes.txt").write_text("last night's run")
    with pytest.raises(ValueError, match="no span exports"):
        load_traces(tmp_path)
    (tmp_path / "spans.jsonl").write_bytes(json_lines(spans))
    (tmp_path / "report.html").write_text("<p>")
    assert load_traces(tmp_path) == [AgentTrace.from_spans(spans)]
    assert ["notes.txt" in message for message in caplog.messages] == [True]


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"gone\.jsonl: No such file"):
        load_traces(tmp_path / "gone.jsonl")


def use(records):
    """Everything that can be done with spans. Returns the page."""
    score_spans(records, runs.NumberScorer())
    trace = AgentTrace(records)
    json.loads(trace.to_json(), parse_constant=pytest.fail)
    assert all(line.rstrip("\n").isprintable() for line in render_text([trace]))
    return render_html([trace])


def test_cyclic_parents_are_shown_as_orphans():
    page = use([span(1, 2), span(2, 3), span(3, 1), span(4, 4), span(5, 3), span(6, 99)])
    assert page.count('<details class="span') == 6 and "3 orphan spans" in page


@pytest.mark.parametrize("values", [{}, {"langgraph.node": "n", "langgraph.step": 1}], ids=["spans", "nodes"])
def test_a_chain_ten_thousand_deep(values):
    chain = [span(n, n - 1, attributes=values) for n in range(1, 10_001)]
    assert use([*chain, span(10_001, 10_000, attributes={"gen_ai.operation.name": "chat"})]).count("<summary") == 10_001


SAMPLES = [path.read_bytes() for path in sorted(FIXTURES.glob("exports/*")) + sorted(FIXTURES.glob("peers/*-rag*"))]
ODD = [None, True, -1, 1e308, 10**30, "", "NaN", "[", "[{}]", '{"a"', "\ud800", [], [None], [[]], {}, {"values": [7]}]


def read_or_refuse(data):
    try:
        traces = join_traces(read_stream(io.BytesIO(data), "sample"))
    except SpanFileError as error:
        assert str(error).startswith("sample: ")
    else:
        assert all("<main" in use(records) for records in traces)


def with_odd_value(value, random):
    """One value replaced, at any depth, and within JSON that is held in a string too."""
    if isinstance(value, str) and value.startswith(('{"', "[{")) and random.random() < 0.9:
        return json.dumps(with_odd_value(json.loads(value), random))
    if not (isinstance(value, dict | list) and value) or random.random() < 0.03:
        return random.choice(ODD)
    keys = list(value) if isinstance(value, dict) else range(len(value))
    (key,) = random.choices(keys, [len(str(value[key])) for key in keys])
    value[key] = with_odd_value(value[key], random)
    return value


@given(st.sampled_from(range(len(SAMPLES))), st.randoms(use_true_random=True))
def test_fuzzed_bytes_are_read_or_refused(sample, random):
    data = bytearray(SAMPLES[sample])
    at = random.randrange(len(data))
    data[at : at + random.choice([0, 1, 40, len(data)])] = random.randbytes(random.choice([0, 1, 4]))
    read_or_refuse(bytes(data))


@given(st.sampled_from([n for n, data in enumerate(SAMPLES) if data[:1] in b"[{"]), st.randoms(use_true_random=True))
def test_fuzzed_values_are_read_or_refused(sample, random):
    documents = [record for _, record in framing.records(io.BytesIO(SAMPLES[sample]))]
    read_or_refuse(json.dumps(with_odd_value(documents, random)).encode())
