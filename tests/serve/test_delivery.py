"""A replica acknowledges only what it has forwarded."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from tests.serve.wire import FALSE, call, chat, eventually, http, post, request, span


@pytest.fixture
def background(sink):
    with ThreadPoolExecutor() as pool:
        yield pool.submit
        sink.open.set()


def assert_told_to_retry(replica):
    reply = post(replica.http, request(span("refused")))
    assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
    with pytest.raises(grpc.RpcError) as refusal:
        call(replica.grpc, request(span("refused")))
    assert refusal.value.code() == grpc.StatusCode.UNAVAILABLE
    (detail,) = Status.FromString(dict(refusal.value.trailing_metadata())["grpc-status-details-bin"]).details
    assert RetryInfo.FromString(detail.value).retry_delay.seconds == 1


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


@pytest.mark.parametrize("status", [302, 401, 404, 429, 500, 503])
def test_a_failing_or_misconfigured_endpoint_leaves_the_data_with_the_sender(replica, sink, status, caplog):
    sink.status = status
    assert_told_to_retry(replica)
    assert caplog.messages == [f"Could not forward to /v1/traces: the endpoint answered {status}"]


def test_an_endpoint_that_is_down_is_retryable(replica, sink):
    sink.close()
    assert_told_to_retry(replica)


def test_a_web_page_is_not_taken_for_a_receiver(replica, sink):
    sink.content_type = "text/html"
    assert_told_to_retry(replica)


@pytest.mark.parametrize("status", [400, 413])
def test_data_that_the_endpoint_rejects_is_not_retried(replica, sink, status):
    sink.status = status
    assert post(replica.http, request(span("a"))).status == status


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
