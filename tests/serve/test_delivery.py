"""A replica acknowledges only what it has forwarded."""

import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import grpc
import pytest
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from groundlens_otel.backends.directory import backend_named
from tests.rebuild.runs import NumberScorer
from tests.serve.wire import FALSE, Sink, call, chat, eventually, http, post, request, span


@pytest.fixture
def background(sink):
    with ThreadPoolExecutor() as pool:
        yield pool.submit
        sink.open.set()


def assert_told_to_retry(replica, seconds=1):
    reply = post(replica.http, request(span("refused")))
    assert (reply.status, reply.headers["Retry-After"]) == (503, str(seconds))
    with pytest.raises(grpc.RpcError) as refusal:
        call(replica.grpc, request(span("refused")))
    assert refusal.value.code() == grpc.StatusCode.UNAVAILABLE
    (detail,) = Status.FromString(dict(refusal.value.trailing_metadata())["grpc-status-details-bin"]).details
    assert RetryInfo.FromString(detail.value).retry_delay.seconds == seconds


def test_overload_is_retryable_and_what_was_taken_is_delivered(start, sink, background):
    replica = start(most_pending=2)
    sink.open.clear()
    taken = [background(post, replica.http, request(span("a"))), background(call, replica.grpc, request(span("b")))]
    eventually(lambda: len(sink.headers) == 2, "both requests to reach the endpoint")

    assert_told_to_retry(replica)
    assert http(replica.http, "/health").status == 200
    assert not any(sending.done() for sending in taken)

    sink.open.set()
    assert (taken[0].result().status, taken[1].result()) == (200, b"")
    assert sorted(record.name for record in sink.spans()) == ["a", "b"]
    assert post(replica.http, request(span("c"))).status == 200


@pytest.mark.parametrize("status", [302, 429, 502, 503, 504])
def test_a_busy_or_absent_endpoint_leaves_the_data_with_the_sender(replica, sink, status, caplog):
    sink.status = status
    assert_told_to_retry(replica)
    (warning,) = caplog.messages
    assert f"to /v1/traces: The endpoint at {sink.url} answered with HTTP {status}" in warning


def test_the_wait_that_the_endpoint_asks_for_reaches_the_sender(replica, sink):
    sink.status, sink.reply_headers = 429, {"Retry-After": "60"}
    assert_told_to_retry(replica, seconds=60)


def test_an_endpoint_that_is_down_is_retryable(replica, sink):
    sink.close()
    assert_told_to_retry(replica)


def test_a_web_page_is_not_taken_for_a_receiver(replica, sink):
    sink.content_type, sink.body = "text/html", b"<p>Sign in"
    assert_told_to_retry(replica)


@pytest.mark.parametrize(
    ("status", "code"),
    [
        (400, "INVALID_ARGUMENT"),
        (401, "UNAUTHENTICATED"),
        (403, "PERMISSION_DENIED"),
        (404, "UNIMPLEMENTED"),
        (413, "RESOURCE_EXHAUSTED"),
        (422, "INVALID_ARGUMENT"),
        (500, "INTERNAL"),
    ],
)
def test_a_refusal_is_passed_on_with_its_words_and_not_retried(replica, sink, status, code, caplog):
    sink.status, sink.body = status, Status(message="span 7 is bad").SerializeToString()
    reply = post(replica.http, request(span("a")))
    assert (reply.status, reply.headers["Retry-After"]) == (status, None)
    assert Status.FromString(reply.body).message.endswith(": span 7 is bad")
    with pytest.raises(grpc.RpcError) as refusal:
        call(replica.grpc, request(span("a")))
    assert refusal.value.code().name == code and "span 7 is bad" in refusal.value.details()
    assert len(caplog.messages) == 1 and "span 7" not in caplog.text


@pytest.mark.parametrize("status", [404, 405])
def test_an_endpoint_for_traces_alone_fails_no_log_export(replica, sink, status, caplog):
    sink.status = status
    replies = [post(replica.http, b"", "/v1/logs") for _ in range(2)]
    assert [reply.status for reply in replies] == [200, 200] and b"dropped" in replies[0].body
    assert len(caplog.messages) == 1


def test_the_proxy_variables_apply(start, sink, monkeypatch):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        behind = f"http://127.0.0.1:{held.getsockname()[1]}"
        monkeypatch.setenv("http_proxy", sink.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert post(start(endpoint=behind).http, request(span("a"))).status == 200
    assert len(sink.bodies(f"{behind}/v1/traces")) == 1


def test_the_certificate_variables_apply(start, tmp_path, monkeypatch):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    new = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*new.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    tls.load_cert_chain(certificate, key)
    tls.verify_mode = ssl.CERT_REQUIRED
    with closing(Sink(tls)) as secure:
        assert b"certificate verify failed" in post(start(endpoint=secure.url).http, request(span("a"))).body
        for name, path in {"CERTIFICATE": certificate, "CLIENT_CERTIFICATE": certificate, "CLIENT_KEY": key}.items():
            monkeypatch.setenv(f"OTEL_EXPORTER_OTLP_{name}", str(path))
        assert post(start(endpoint=secure.url).http, request(span("a"))).status == 200


def test_a_partial_success_reaches_the_sender(replica, sink):
    sink.body = ExportTraceServiceResponse(partial_success={"rejected_spans": 1}).SerializeToString()
    assert post(replica.http, request(span("a"))).body == call(replica.grpc, request(span("a"))) == sink.body


def test_stopping_finishes_what_was_taken(replica, sink, background):
    sink.open.clear()
    taken = background(call, replica.grpc, request(span("a")))
    eventually(lambda: sink.headers, "the request to reach the endpoint")
    replica.stop(wait=False)
    eventually(lambda: http(replica.http, "/health").status == 503, "the health route to fail")

    assert_told_to_retry(replica)
    sink.open.set()
    assert taken.result() == b""
    assert [record.name for record in sink.spans()] == ["a"]


def test_metrics_count_each_forwarded_answer_once_under_its_own_service(replica, sink):
    flagged = chat(FALSE)
    sink.status = 503
    post(replica.http, request(flagged, chat()))
    sink.status = 200
    for _ in range(2):
        post(replica.http, request(flagged))
    post(replica.http, request(span("chat", {"gen_ai.operation.name": "chat"}), service="billing"))
    replica.stop()

    ((service, labels, answers),) = sink.points("groundlens.answers")
    assert (service, answers.as_int) == ("shop", 1)
    assert labels == {
        "langgraph.node": "answer",
        "groundlens.role": "answer",
        "gen_ai.request.model": "scripted",
        "groundlens.method": "claims",
        "groundlens.triage": "flagged",
    }
    ((_, _, scores),) = sink.points("groundlens.answer.score")
    assert [exemplar.trace_id for exemplar in scores.exemplars] == [flagged.trace_id]
    ((service, labels, _),) = sink.points("groundlens.unscored")
    assert (service, labels) == ("billing", {"groundlens.unscored_reason": "no_text"})
    assert [point.as_int for _, _, point in sink.points("groundlens.scoring.queue.depth")] == [0, 0]


def test_the_number_of_services_in_metrics_is_bounded(replica, sink):
    many = request()
    for number in range(150):
        many.MergeFrom(request(span("chat", {"gen_ai.operation.name": "chat"}), service=f"service-{number}"))
    post(replica.http, many)
    replica.stop()
    counts = {service: point.as_int for service, _, point in sink.points("groundlens.unscored")}
    assert (len(counts), counts["_OTHER"]) == (101, 50)


def test_a_run_s_final_answer_is_counted_once_though_it_has_a_subgraph(replica, sink):
    outer = span("run", {"gen_ai.operation.name": "invoke_workflow", "gen_ai.workflow.name": "shop"})
    node = span("node", {"langgraph.node": "ask"}, parent=outer)
    inner = span("run", {"gen_ai.operation.name": "invoke_agent"}, parent=node)
    post(replica.http, request(chat(FALSE, parent=inner), inner, node, outer))
    replica.stop()
    ((_, labels, point),) = sink.points("groundlens.final_answers")
    assert (labels, point.as_int) == ({"gen_ai.workflow.name": "shop", "groundlens.final.triage": "flagged"}, 1)


def test_a_batch_that_is_sent_again_is_scored_once_and_its_score_sent_once(start, sink):
    scorer, batch = NumberScorer(), request(chat(FALSE))
    replica = start(scorer, backend=backend_named("phoenix", sink.url))
    sink.status = 503
    assert [post(replica.http, batch).status for _ in range(2)] == [503, 503]
    sink.status = 200
    assert [post(replica.http, batch).status, post(replica.http, batch).status] == [200, 200]
    assert post(replica.http, b"", "/v1/logs").status == 200
    replica.stop()
    assert len(scorer.answers) == 1
    assert [path for path, _ in sink.accepted].count("/v1/span_annotations?sync=false") == 1 == len(sink.accepted) - 2
    assert [(each.text("groundlens.triage"), each.text("openinference.span.kind")) for each in sink.spans()] == [
        ("flagged", "LLM")
    ] * 2
