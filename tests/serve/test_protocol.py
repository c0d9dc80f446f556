"""What goes in comes out, in every encoding, and bad requests get OTLP's statuses."""

import gzip
import json
import socket

import grpc
import pytest
from google.protobuf.json_format import MessageToDict
from google.rpc.status_pb2 import Status
from hypothesis import given
from hypothesis import strategies as st
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

from groundlens_otel.serve import otlp
from tests.serve.wire import FALSE, PROTOBUF, call, chat, http, post, request, span

JSON = "application/json"
LIMIT = 2**20


def as_json(message):
    document = MessageToDict(message, use_integers_for_enums=True)
    (original,) = message.resource_spans[0].scope_spans[0].spans
    (written,) = document["resourceSpans"][0]["scopeSpans"][0]["spans"]
    written.update(traceId=original.trace_id.hex().upper(), spanId=original.span_id.hex(), parentSpanId="", later=1)
    return json.dumps(document).encode()


SENDERS = {
    "protobuf": lambda replica, sent: post(replica.http, sent),
    "protobuf, gzip": lambda replica, sent: post(
        replica.http, gzip.compress(sent.SerializeToString()), encoding="GZIP"
    ),
    "json": lambda replica, sent: post(replica.http, as_json(sent), content_type=f"{JSON}; charset=utf-8"),
    "json, gzip": lambda replica, sent: post(
        replica.http, gzip.compress(as_json(sent)), content_type=JSON, encoding="gzip"
    ),
    "grpc": lambda replica, sent: call(replica.grpc, sent),
    "grpc, gzip": lambda replica, sent: call(replica.grpc, sent, compression=grpc.Compression.Gzip),
}


@pytest.mark.parametrize("sender", SENDERS)
def test_a_model_call_is_scored_and_forwarded(replica, sink, sender):
    sent = chat(FALSE)
    SENDERS[sender](replica, request(sent))
    (record,) = sink.spans()
    assert record.key == (sent.trace_id.hex(), sent.span_id.hex())
    assert record.end_ns == sent.end_time_unix_nano
    assert record.attributes["groundlens.triage"] == "flagged"
    assert record.attributes["groundlens.flagged"] is True


def test_the_response_has_the_encoding_of_the_request(replica):
    for body, content_type, expected in [(b"{}", JSON, b"{}"), (b"", PROTOBUF, b"")]:
        reply = post(replica.http, body, content_type=content_type)
        assert (reply.status, reply.headers["Content-Type"], reply.body) == (200, content_type, expected)


def test_all_else_in_the_request_is_kept(replica, sink):
    answer = chat()
    answer.trace_state, answer.flags, answer.dropped_events_count = "vendor=1", 257, 3
    answer.attributes.add(key="nested").value.kvlist_value.values.add(key="raw").value.bytes_value = b"\xff"
    answer.events.add(name="first token", time_unix_nano=5)
    answer.links.add(trace_id=b"t" * 16, span_id=b"s" * 8)
    answer.MergeFromString(b"\xf8\x7f\x01")  # a field from a later version of the protocol
    scored = chat(FALSE)
    scored.attributes.add(key="groundlens.score").value.double_value = 1.0
    without_ids = chat()
    without_ids.ClearField("span_id")
    sent = request(answer, scored, span("GET /"), without_ids)
    sent.resource_spans[0].schema_url = "https://example.org/schema"
    sent.resource_spans.add().scope_spans.add().scope.name = "empty"

    post(replica.http, sent)

    (received,) = sink.requests()
    added = received.resource_spans[0].scope_spans[0].spans[0].attributes
    assert "groundlens.score" in [pair.key for pair in added]
    del added[len(answer.attributes) :]
    assert received.SerializeToString() == sent.SerializeToString()


def test_metrics_and_logs_pass_through(replica, sink):
    metrics, logs = ExportMetricsServiceRequest(), ExportLogsServiceRequest()
    metrics.resource_metrics.add().scope_metrics.add().metrics.add(name="requests")
    logs.resource_logs.add().scope_logs.add().log_records.add(event_name="started")
    post(replica.http, metrics, "/v1/metrics")
    call(replica.grpc, logs, "logs.v1.LogsService")
    assert sink.accepted == [("/v1/metrics", metrics.SerializeToString()), ("/v1/logs", logs.SerializeToString())]


BAD = {
    "not protobuf": (400, {"body": b"\xff\xff\xff"}),
    "cut protobuf": (400, {"body": request(chat()).SerializeToString()[:-9]}),
    "not gzip": (400, {"body": b"plain", "encoding": "gzip"}),
    "cut gzip": (400, {"body": gzip.compress(request(chat()).SerializeToString())[:-4], "encoding": "gzip"}),
    "not json": (400, {"body": b"{", "content_type": JSON}),
    "json list": (400, {"body": b"[]", "content_type": JSON}),
    "json of another shape": (400, {"body": b'{"resourceSpans": 1}', "content_type": JSON}),
    "deep json": (400, {"body": b"[" * 100_000, "content_type": JSON}),
    "bad id": (400, {"body": b'{"resourceSpans":[{"scopeSpans":[{"spans":[{"spanId":"?"}]}]}]}', "content_type": JSON}),
    "too large": (413, {"body": bytes(8 * LIMIT)}),
    "too large, chunked": (413, {"body": [bytes(LIMIT), bytes(LIMIT)]}),
    "too large once decompressed": (413, {"body": gzip.compress(bytes(20 * LIMIT)), "encoding": "gzip"}),
    "other type": (415, {"body": b"x", "content_type": "text/plain"}),
    "other encoding": (415, {"body": b"x", "encoding": "br"}),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_http_request_gets_its_status_and_the_service_goes_on(replica, sink, case):
    status, arguments = BAD[case]
    reply = post(replica.http, **arguments)
    in_json = arguments.get("content_type") == JSON
    assert reply.status == status
    assert reply.headers["Content-Type"] == (JSON if in_json else PROTOBUF)
    assert json.loads(reply.body)["message"] if in_json else Status.FromString(reply.body).message
    assert "Retry-After" not in reply.headers
    assert post(replica.http, request(span("next"))).status == 200
    assert [record.name for record in sink.spans()] == ["next"]


@pytest.mark.parametrize("compression", [None, grpc.Compression.Gzip])
@pytest.mark.parametrize(
    ("body", "code"),
    [(b"\xff\xff\xff", grpc.StatusCode.INVALID_ARGUMENT), (bytes(2 * LIMIT), grpc.StatusCode.RESOURCE_EXHAUSTED)],
    ids=["malformed", "too large"],
)
def test_a_bad_grpc_request_gets_its_status_and_the_service_goes_on(start, sink, body, code, compression):
    replica = start(most_pending=2)
    for _ in range(3):
        with pytest.raises(grpc.RpcError) as refusal:
            call(replica.grpc, body, compression=compression)
        assert refusal.value.code() == code
    call(replica.grpc, request(span("next")))
    assert [record.name for record in sink.spans()] == ["next"]


def test_other_routes_and_methods(replica):
    assert [http(replica.http, path).status for path in ("/health", "/v1/traces", "/")] == [200, 405, 404]


def test_a_body_that_stalls_gives_up_its_place(start, monkeypatch):
    monkeypatch.setattr("groundlens_otel.serve.relay.READ_SECONDS", 0.2)
    replica = start(most_pending=1)
    with socket.create_connection(("127.0.0.1", replica.http), timeout=60) as sender:
        sender.sendall(
            f"POST /v1/traces HTTP/1.1\r\nHost: a\r\nContent-Type: {JSON}\r\nContent-Length: 9\r\n\r\n".encode()
        )
        assert sender.recv(12) == b"HTTP/1.1 503"
        monkeypatch.undo()
        assert post(replica.http, b"").status == 200


NAMES = ["resourceSpans", "scopeSpans", "spans", "attributes", "value", "intValue", "doubleValue", "bytesValue", "kind"]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from([*NAMES, "spanId"]), inner, max_size=3),
)


@given(VALUES, st.integers(0, 5))
def test_any_json_is_read_or_refused(value, depth):
    for name in reversed(NAMES[:depth]):
        value = {name: value if name == "value" else [value]}
    try:
        decoded = otlp.Body(json.dumps(value).encode(), JSON).decode(otlp.TRACES, LIMIT)
    except otlp.RefusedError as refusal:
        assert refusal.http_status == 400
    else:
        assert isinstance(value, dict)
        assert otlp.TRACES.request.FromString(decoded.SerializeToString()).ByteSize() == decoded.ByteSize()
