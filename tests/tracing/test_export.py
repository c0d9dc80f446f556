"""`setup_tracing()` and the real exporters, against receivers on loopback."""

import socket

import pytest
from opentelemetry.exporter.otlp.json.file.trace_exporter import FileSpanExporter
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from groundlens_otel import AgentTrace, load_traces, setup_tracing
from tests.support import agent, echo, exported, model, otlp_receiver, run_python

SCRIPT = """
    from groundlens_otel import GroundlensInstrumentor, setup_tracing
    from tests.support import WordScorer, chain, says

    setup_tracing({})
    GroundlensInstrumentor().instrument(scorer=WordScorer(0.2))
    chain(speak=says("a")).invoke({{"log": []}})
"""


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
@pytest.mark.parametrize("through", ["keywords", "environment"])
def test_otlp(tmp_path, protocol, through):
    with otlp_receiver(protocol) as (endpoint, spans, paths):
        if through == "keywords":
            run_python(SCRIPT.format(f"endpoint={endpoint!r}, protocol={protocol!r}"), tmp_path)
        else:
            run_python(
                SCRIPT.format(""), tmp_path, OTEL_EXPORTER_OTLP_ENDPOINT=endpoint, OTEL_EXPORTER_OTLP_PROTOCOL=protocol
            )
    assert [any(item.key == "groundlens.score" for item in span.attributes) for span in spans] == [True] * 3
    assert protocol == "grpc" or paths == {"/v1/traces", "/v1/metrics", "/v1/logs"}


def test_a_traces_url_gets_traces_alone(tmp_path):
    with otlp_receiver("http") as (endpoint, spans, paths):
        run_python(SCRIPT.format(f"'shop', endpoint='{endpoint}/v1/traces', file='new/spans.jsonl'"), tmp_path)
    assert (len(spans), paths) == (3, {"/v1/traces"})
    assert len(exported(tmp_path / "new/spans.jsonl")) == 3
    assert '"shop"' in (tmp_path / "new/spans.jsonl").read_text()


def test_an_endpoint_that_never_answers_spares_the_file(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        run_python(SCRIPT.format(f"endpoint='127.0.0.1:{silent.getsockname()[1]}', file='spans.jsonl'"), tmp_path)
    assert len(exported(tmp_path / "spans.jsonl")) == 3


@pytest.mark.parametrize(
    "options", [{"endpoint": "ftp://127.0.0.1"}, {"endpoint": "http://127.0.0.1:1", "protocol": "smoke"}]
)
def test_a_wrong_endpoint_or_protocol_raises(options):
    with pytest.raises(ValueError, match=list(options)[-1]):
        setup_tracing(**options)


@pytest.mark.parametrize("capture", [False, True])
def test_a_trace_from_a_file_equals_the_one_from_memory(traced, tmp_path, capture):
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(FileSpanExporter(tmp_path / "spans.jsonl")))
    t = traced(provider, scorer="claims", capture_content=capture)
    agent(model([("echo", {"text": "The fare is $100."})], "The fare is $239."), [echo]).invoke({"messages": ["Fare?"]})
    in_memory = AgentTrace.from_spans(t.spans())
    provider.shutdown()
    assert load_traces(tmp_path / "spans.jsonl") == [in_memory]
    assert in_memory.flagged_steps == 1


def test_a_full_batch_of_long_prompts_fits_through_grpc(traced):
    with otlp_receiver("grpc") as (endpoint, spans, _):
        provider = TracerProvider(shutdown_on_exit=False)
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(endpoint), schedule_delay_millis=60_000))
        traced(provider, scorer="off", capture_content=True)
        for _ in range(512):
            model("a").invoke("é" * 20_000)
        provider.shutdown()
    assert len(spans) == 512
