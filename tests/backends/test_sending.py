"""What each back end is sent, and what happens when it does not take it."""

import json
import socket
import threading
import time

import pytest
from opentelemetry.sdk.trace import ReadableSpan

from groundlens_otel import setup_tracing
from groundlens_otel.backends import outbox, span_processor
from groundlens_otel.backends.connection import ServerError
from groundlens_otel.backends.directory import BACKENDS
from groundlens_otel.backends.span_processor import BackendSpanProcessor
from tests.backends import shop
from tests.rebuild import runs
from tests.support import otlp_receiver, run_python, until

each_backend = pytest.mark.parametrize("backend", BACKENDS)
APPLICATION = """
    import os, sys
    from groundlens_otel import GroundlensInstrumentor, setup_tracing
    from tests.backends import shop
    from tests.support import WordScorer

    provider = setup_tracing(backend="phoenix")
    GroundlensInstrumentor().instrument(scorer=WordScorer())
    shop.both()
"""


def scores_expected(backend):
    return 6 if backend == "langfuse" else 3


@pytest.mark.parametrize(
    ("backend", "name", "kinds"),
    [
        ("phoenix", "openinference.span.kind", ["CHAIN", "CHAIN", "LLM", "TOOL", "RETRIEVER"]),
        ("mlflow", "mlflow.spanType", ["CHAIN", "CHAIN", None, "TOOL", "RETRIEVER"]),
        ("langfuse", "langfuse.observation.type", ["chain", "chain", "generation", "tool", "retriever"]),
        ("langsmith", "langsmith.span.kind", ["chain", "chain", "llm", "tool", "retriever"]),
    ],
)
def test_kinds(backend, name, kinds, spans, standin):
    assert shop.deliver(spans, backend, endpoint=standin.url)
    found = {(span.name.split()[0], span.attributes.get(name)) for span in standin.spans()}
    assert found == set(zip(["invoke_workflow", "node", "chat", "execute_tool", "retrieval"], kinds, strict=True))


@pytest.mark.parametrize("backend", ["phoenix", "langfuse"])
def test_cache_writes_get_their_other_name(backend, spans, standin):
    shop.deliver(spans, backend, endpoint=standin.url)
    assert 100 in [span.attributes.get("gen_ai.usage.cache_creation.input_tokens") for span in standin.spans()]


@each_backend
def test_each_verdict_is_sent_once_with_its_label_and_explanation(backend, spans, standin):
    shop.deliver([*spans, *spans], backend, endpoint=standin.url)
    assert len(standin.scores()) == scores_expected(backend)
    flagged = [json.dumps(score) for score in standin.scores() if "flagged" in json.dumps(score)]
    assert len(flagged) == scores_expected(backend) // 3
    assert all("groundedness" in score and "1 unsupported." in score for score in flagged)


@each_backend
def test_with_capture_off_nothing_is_quoted(backend, standin):
    shop.deliver(runs.record(shop.both, scorer="claims", capture_content=False), backend, endpoint=standin.url)
    sent = b"".join(asked.body for asked in standin.asked)
    assert len(standin.scores()) == scores_expected(backend) and b"flagged" in sent
    assert not [text for text in (b"euros", b"A-77", b"March", b"espresso", b"a return") if text in sent]


def test_a_rejected_attempt_keeps_its_own_verdict(spans, standin):
    (call,) = [span for span in spans if span.attributes.get("groundlens.flagged")]
    values = {**call.attributes, "groundlens.guard.rejected": True}
    shop.deliver([ReadableSpan(call.name, call.context, attributes=values)], "phoenix", endpoint=standin.url)
    (score,) = standin.scores()
    assert (score["result"]["label"], score["metadata"]["rejected"]) == ("flagged", "true")


@each_backend
def test_a_score_that_overtakes_its_span_is_tried_again_in_silence(backend, spans, standin, caplog):
    def answer(asked):
        return 404 if asked.is_score and standin.asked.count(asked) < 3 else 200

    standin.answer = answer
    assert shop.deliver(spans, backend, endpoint=standin.url, scores_only=True)
    assert (len(standin.scores()), standin.spans(), caplog.messages) == (scores_expected(backend), [], [])


@each_backend
@pytest.mark.parametrize("status", [401, 403])
def test_a_refused_key_gives_one_warning(backend, status, spans, standin, caplog):
    standin.answer = lambda asked: (status, {"detail": "It said 15 euros"})
    processor = BackendSpanProcessor(backend, endpoint=standin.url.replace("//", "//me:secret@"))
    for span in spans:
        processor.on_end(span)
        processor.force_flush()
    processor.shutdown()
    (warning,) = caplog.messages
    assert f"at {standin.url} refused the key with HTTP {status}" in warning
    assert "euros" not in warning and "secret" not in warning


def test_what_met_an_outage_arrives_after_it(spans, standin, caplog):
    standin.answer = lambda asked: 503
    processor = BackendSpanProcessor("mlflow", endpoint=standin.url)
    for span in spans:
        processor.on_end(span)
    assert not processor.force_flush()
    standin.answer = lambda asked: 200
    until(lambda: len(standin.scores()) == 3)
    processor.shutdown()
    assert len(standin.spans()) == len(spans) and ["HTTP 503" in text for text in caplog.messages] == [True]


def test_a_silent_back_end_holds_up_neither_a_flush_nor_the_exit(spans, monkeypatch, caplog):
    monkeypatch.setattr(outbox, "SILENT_SECONDS", 0.2)
    monkeypatch.setattr(span_processor, "EXIT_SECONDS", 3600)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert not shop.deliver(spans, "phoenix", endpoint=f"127.0.0.1:{silent.getsockname()[1]}")
    assert ["is missing some spans" in text for text in caplog.messages] == [True]


def test_memory_is_bounded(caplog):
    gate, sent = threading.Event(), []
    box = outbox.Outbox("It", "scores", most_bytes=1000, threads=1)
    for _ in range(100):
        box.put(lambda: sent.append(gate.wait()), 100)
    gate.set()
    box.close(time.monotonic() + 60)
    assert len(sent) == 10 and len(caplog.messages) == 1


def test_a_score_whose_span_never_comes_is_given_up(monkeypatch, caplog):
    def send():
        raise ServerError("It answered with HTTP 404", 404)

    monkeypatch.setattr(outbox, "KEEP_SECONDS", 0.1)
    box = outbox.Outbox("It", "scores", 1000, threads=1, retried=(404,))
    box.put(send, 1)
    assert box.flush(time.monotonic() + 60) and "HTTP 404" in caplog.text
    box.close(0)


def test_an_application_whose_back_end_is_down(tmp_path):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        done = run_python(APPLICATION, tmp_path, PHOENIX_COLLECTOR_ENDPOINT=f"http://127.0.0.1:{held.getsockname()[1]}")
    (warning,) = done.stderr.splitlines()
    assert "cannot be reached: Connection refused" in warning


def test_an_application_that_forks_and_also_has_a_collector(standin, tmp_path):
    fork = """
    provider.force_flush()
    if os.fork():
        os.wait()
    else:
        shop.librarian()
    """
    with otlp_receiver("http") as (collector, copies, paths):
        variables = {"PHOENIX_COLLECTOR_ENDPOINT": standin.url, "OTEL_EXPORTER_OTLP_ENDPOINT": collector}
        run_python(APPLICATION + fork, tmp_path, **variables)
    assert (len(standin.spans()), len(standin.scores()), len(copies)) == (17, 4, 17) and "/v1/metrics" in paths
    assert all(asked.is_spans or asked.is_score for asked in standin.asked)


@pytest.mark.parametrize(
    ("backend", "variables", "headers"),
    [
        (
            "phoenix",
            "PHOENIX_COLLECTOR_ENDPOINT={}/v1/traces PHOENIX_API_KEY=k PHOENIX_PROJECT=p PHOENIX_CLIENT_HEADERS=a=b",
            {"authorization": "Bearer k", "x-project-name": "p", "a": "b"},
        ),
        (
            "mlflow",
            "MLFLOW_TRACKING_URI={}/ MLFLOW_TRACKING_TOKEN=k MLFLOW_EXPERIMENT_ID=7",
            {"authorization": "Bearer k", "x-mlflow-experiment-id": "7"},
        ),
        (
            "mlflow",
            "MLFLOW_TRACKING_URI={} MLFLOW_TRACKING_USERNAME=me MLFLOW_TRACKING_PASSWORD=secret",
            {"authorization": "Basic bWU6c2VjcmV0", "x-mlflow-experiment-id": "0"},
        ),
    ],
)
def test_the_usual_variables(backend, variables, headers, spans, standin, monkeypatch):
    for setting in variables.format(standin.url).split():
        monkeypatch.setenv(*setting.split("=", 1))
    shop.deliver(spans, backend)
    assert standin.asked[0].path == "/v1/traces" and standin.asked[0].headers.items() >= headers.items()
    assert standin.asked[-1].is_score and standin.asked[-1].headers["authorization"] == headers["authorization"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"backend": "fenix"}, "one of phoenix, mlflow, langfuse, langsmith"),
        ({"backend": "langfuse"}, "needs LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY"),
        ({"backend": "langsmith"}, "needs LANGSMITH_API_KEY"),
        ({"backend": "mlflow", "endpoint": "sqlite:///mlflow.db"}, "must be an http or https URL"),
        ({"backend": "mlflow", "endpoint": "databricks"}, "must be an http or https URL"),
        ({"project": "shop"}, "needs backend"),
    ],
)
def test_a_wrong_setting_raises(options, cause):
    with pytest.raises(ValueError, match=cause):
        setup_tracing(**options)
