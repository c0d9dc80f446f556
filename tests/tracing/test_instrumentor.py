"""The instrumentor behaves as a standard one."""

import sys
from pathlib import Path

import pytest
import wrapt
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool
from langgraph.pregel import Pregel, _loop, _runner
from opentelemetry import context, propagate
from opentelemetry.instrumentation.instrumentor import BaseInstrumentor
from opentelemetry.instrumentation.utils import suppress_instrumentation
from opentelemetry.sdk.trace import SpanLimits, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.sampling import TraceIdRatioBased

from groundlens_otel import GroundlensInstrumentor
from groundlens_otel.common import shield
from groundlens_otel.internals import loop
from groundlens_otel.internals.sdk import processors_of
from groundlens_otel.settings import Settings
from tests.support import agent, chain, echo, looks_up, model, otlp_receiver, run_python, says

COMPILED_EARLIER = chain(look=looks_up("x"), speak=says("a"))


def test_uninstrument_restores_everything(traced):
    owners = (Pregel, BaseTool, BaseChatModel, _runner, _loop.PregelLoop)
    before = [dict(vars(owner)) for owner in owners]
    t = traced()
    COMPILED_EARLIER.invoke({"log": []})
    GroundlensInstrumentor().uninstrument()
    assert len(t.exporter.get_finished_spans()) == 5
    COMPILED_EARLIER.invoke({"log": []})
    assert len(t.exporter.get_finished_spans()) == 5
    assert all(
        vars(owner)[name] is value for owner, old in zip(owners, before, strict=True) for name, value in old.items()
    )
    assert len(processors_of(t.provider)) == 1


def test_uninstrument_keeps_a_later_wrapper(traced):
    original, calls = vars(BaseTool)["run"], []
    traced()
    wrapt.wrap_function_wrapper(BaseTool, "run", lambda call, _, args, kwargs: calls.append(1) or call(*args, **kwargs))
    try:
        GroundlensInstrumentor().uninstrument()
        t = traced()
        echo.invoke("a")
        assert (calls, len(t.spans())) == ([1], 1)
        GroundlensInstrumentor().uninstrument()
    finally:
        BaseTool.run = original


def test_suppression(traced, run):
    t = traced()
    with suppress_instrumentation():
        run(COMPILED_EARLIER, {"log": []})
    assert (t.spans(), t.scorer.answers) == ([], {})


def test_a_suppressed_tool_is_still_evidence(traced):
    def quietly(state):
        with suppress_instrumentation():
            return looks_up("x")(state)

    t = traced()
    chain(look=quietly, speak=says("a")).invoke({"log": []})
    assert (t.spans("execute_tool"), t.scorer.evidence("a")) == ([], {"x"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scorer": "best"}, "scorer .* claims, nli, geometric, off"),
        ({"scorer": object()}, r"score\(answer\)"),
        ({"scoring": "later"}, "scoring .* background, inline"),
        ({"capture_content": "sometimes"}, "capture_content .* SPAN_ONLY"),
        ({"max_content_length": 0}, "max_content_length .* at least 64"),
        ({"queue_size": 1.5}, "queue_size .* whole number"),
        ({"queue_max_age": "nan"}, "queue_max_age"),
        ({"context_key": 3}, "context_key"),
        ({"redact": "no.such:function"}, "redact"),
        ({"groundlens_model": ""}, "groundlens_model"),
        ({"scoer": "off"}, "'scoer'.* scorer, scoring"),
    ],
)
def test_a_wrong_option_raises(traced, options, message):
    with pytest.raises(ValueError, match=message):
        traced(**options)
    assert not GroundlensInstrumentor().is_instrumented_by_opentelemetry


def test_options_come_from_the_environment_and_keywords_win(monkeypatch):
    variables = {
        "SCORER": " Geometric ",
        "QUEUE_SIZE": "7",
        "REDACT": "os.path:basename",
        "SCORING": "",
        "CONTEXT_KEY": "a, b",
    }
    for name, value in variables.items():
        monkeypatch.setenv(f"GROUNDLENS_{name}", value)
    settings = Settings.resolve({"queue_size": 9})
    assert (settings.scorer, settings.queue_size, settings.scoring) == ("geometric", 9, "background")
    assert (settings.redact("a/b"), settings.context_key) == ("b", ("a", "b"))


@pytest.mark.parametrize("peer_first", [True, False])
def test_one_warning_beside_another_instrumentor(traced, caplog, peer_first):
    class LangChainInstrumentor(BaseInstrumentor):
        def instrumentation_dependencies(self):
            return []

        def _uninstrument(self):
            pass

    steps = [LangChainInstrumentor().instrument, traced]
    for step in steps if peer_first else reversed(steps):
        step()
    COMPILED_EARLIER.batch([{"log": []}] * 2)
    LangChainInstrumentor().uninstrument()
    assert caplog.text.count("LangChainInstrumentor is active too") == 1


def test_an_internal_error_is_logged_once_and_the_graph_goes_on(traced, monkeypatch, caplog, run):
    class Failing(TracerProvider):
        def get_tracer(self, *args, **kwargs):
            tracer = super().get_tracer(*args, **kwargs)
            tracer.start_span = lambda *args, **kwargs: 1 / 0
            return tracer

    monkeypatch.setattr(shield.Shield, "reraise", False)
    traced(Failing())
    result = run(agent(model([("echo", {"text": "x"})], "done"), [echo]), {"messages": ["hi"]})
    assert result["messages"][-1].content == "done"
    assert len(caplog.records) == 1


def test_tracing_falls_back_when_a_private_name_has_moved(traced, monkeypatch, caplog, run):
    monkeypatch.setattr(loop, "_LOOP", "langgraph.pregel._loop:Renamed")
    t = traced()
    run(COMPILED_EARLIER, {"log": []})
    assert t.tree() == [
        "invoke_workflow LangGraph",
        "  node look",
        "    execute_tool echo",
        "  node speak",
        "    chat scripted",
    ]
    assert t.scorer.evidence("a") == {"x"}
    assert caplog.text.count("falls back") == 1


def test_opentelemetry_instrument(tmp_path):
    script = """
        from tests.support import chain, says
        chain(speak=says("Paris.")).invoke({"log": []})
    """
    with otlp_receiver("http") as (endpoint, spans, _):
        run_python(
            script,
            tmp_path,
            Path(sys.executable).with_name("opentelemetry-instrument"),
            OTEL_EXPORTER_OTLP_ENDPOINT=endpoint,
            OTEL_EXPORTER_OTLP_PROTOCOL="http/protobuf",
            GROUNDLENS_SCORER="geometric",
        )
    methods = {
        span.name: item.value.string_value
        for span in spans
        for item in span.attributes
        if item.key == "groundlens.method"
    }
    assert methods == {"invoke_workflow LangGraph": "dgi", "node speak": "dgi", "chat scripted": "dgi"}


def test_instrument_loads_nothing_heavy(tmp_path):
    script = """
        import sys
        import langgraph.graph
        before = set(sys.modules)
        from groundlens_otel import GroundlensInstrumentor
        GroundlensInstrumentor().instrument()
        heavy = {"numpy", "onnxruntime", "tokenizers", "huggingface_hub", "torch", "cel", "grpc", "jinja2", "aiohttp"}
        print(sorted(heavy & (set(sys.modules) - before)))
    """
    assert run_python(script, tmp_path).stdout == "[]\n"


@pytest.mark.parametrize("custom_sampler", [False, True])
def test_samplers_and_processors_see_attributes_at_the_start(traced, custom_sampler):
    seen = []

    class Watching(SpanProcessor):
        def on_start(self, span, parent_context=None):
            seen.append(span.attributes["gen_ai.tool.name"])

    class Sampler(TraceIdRatioBased):
        def should_sample(self, context, trace_id, name, kind=None, attributes=None, *others):
            seen.append(attributes["gen_ai.tool.name"])
            return super().should_sample(context, trace_id, name, kind, attributes, *others)

    t = traced(TracerProvider(Sampler(1) if custom_sampler else None))
    t.provider.add_span_processor(Watching())
    echo.invoke("a")
    assert seen == ["echo"] * (1 + custom_sampler)


def test_the_sdks_limit_on_attributes_holds(traced):
    t = traced(TracerProvider(span_limits=SpanLimits(max_span_attributes=3)), capture_content=True)
    echo.invoke("a")
    assert (len(t.one("").attributes), t.one("").dropped_attributes) == (3, 4)


@pytest.mark.parametrize(("flags", "state", "count"), [("01", "", 5), ("01", "vendor=1", 5), ("00", "", 0)])
def test_the_callers_decision_and_trace_state_are_kept(traced, flags, state, count):
    t = traced()
    token = context.attach(propagate.extract({"traceparent": f"00-{'1' * 32}-{'2' * 16}-{flags}", "tracestate": state}))
    COMPILED_EARLIER.invoke({"log": []})
    context.detach(token)
    assert [span.context.trace_state.to_header() for span in t.spans()] == [state] * count
