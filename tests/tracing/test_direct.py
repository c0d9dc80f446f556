"""A node that calls the OpenAI or Anthropic SDK itself is scored on the span of that SDK's instrumentor."""

import asyncio
import json

import pytest
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader

from groundlens_otel import AgentTrace
from tests.standins import stand_in
from tests.support import chain, looks_up, run_python, says

openai, anthropic = pytest.importorskip("openai"), pytest.importorskip("anthropic")
official_openai = pytest.importorskip("opentelemetry.instrumentation.genai.openai").OpenAIInstrumentor
official_anthropic = pytest.importorskip("opentelemetry.instrumentation.genai.anthropic").AnthropicInstrumentor

ASKED = [{"role": "user", "content": "When?"}]
CHAT = {"model": "gpt-4.1", "messages": [{"role": "system", "content": "Be brief."}, *ASKED]}
RESPONSE = {"model": "gpt-4.1", "instructions": "Be brief.", "input": ASKED}
MESSAGE = {"model": "claude", "system": "Be brief.", "messages": ASKED, "max_tokens": 9}


def stream_messages(server):
    with anthropic.Anthropic(**server.address()).messages.stream(**MESSAGE) as stream:
        return stream.get_final_message()


def gpt(server, client=openai.OpenAI):
    return client(**server.address("/v1"))


CALLS = {
    "chat": lambda server: gpt(server).chat.completions.create(**CHAT),
    "chat stream": lambda server: list(gpt(server).chat.completions.create(**CHAT, stream=True)),
    "chat async": lambda server: asyncio.run(gpt(server, openai.AsyncOpenAI).chat.completions.create(**CHAT)),
    "responses": lambda server: gpt(server).responses.create(**RESPONSE),
    "responses stream": lambda server: list(gpt(server).responses.create(**RESPONSE, stream=True)),
    "messages": lambda server: anthropic.Anthropic(**server.address()).messages.create(**MESSAGE),
    "messages stream": stream_messages,
    "messages async": lambda s: asyncio.run(anthropic.AsyncAnthropic(**s.address()).messages.create(**MESSAGE)),
}


@pytest.fixture
def official(monkeypatch):
    def start(t, capture="SPAN_ONLY", **providers):
        monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", capture)
        for instrumentor in (official_openai, official_anthropic):
            instrumentor().instrument(tracer_provider=t.provider, **providers)
        return t

    yield start
    for instrumentor in (official_openai, official_anthropic):
        instrumentor().uninstrument()


def asks(call, server):
    return lambda state: CALLS[call](server) and None


@pytest.mark.parametrize("call", CALLS)
def test_it_is_scored_like_any_other(traced, official, caplog, call):
    t = official(traced())
    with stand_in("It is wrong.") as server:
        repeat = says("Later.", [("user", "When?"), ("assistant", "It is wrong."), ("user", "Sure?")])
        chain(look=looks_up("On Monday."), ask=asks(call, server), repeat=repeat).invoke({"log": []})
    theirs, later = t.spans("chat")
    answer = t.scorer.answers["It is wrong."]
    assert theirs.instrumentation_scope.name.startswith("opentelemetry.")
    assert (answer.question, t.scorer.evidence("It is wrong.")) == ("When?", {"On Monday."})
    assert "Be brief." in [passage.text for passage in answer.evidence]
    assert [span.attributes["groundlens.triage"] for span in (theirs, t.one("node ask"))] == ["flagged"] * 2
    assert later.attributes["groundlens.tainted_by"] == (f"{theirs.context.span_id:016x}",)
    assert (theirs.attributes["langgraph.node"], caplog.messages) == ("ask", [])
    assert [step.node_name for step in AgentTrace.from_spans(t.spans()).steps] == ["ask", "repeat"]


def test_its_tool_calls_are_read_and_its_content_and_metrics_stay_its_own(traced, official):
    reader = InMemoryMetricReader()
    meters = MeterProvider([reader])
    t = official(traced(capture_content=True, meter_provider=meters), meter_provider=meters)
    with stand_in([("refund", {"order": "A-17"})]) as server:
        chain(ask=asks("messages", server)).invoke({"log": []})
    values = t.one("chat").attributes
    assert t.scorer.answers[""].tool_calls[0].arguments == {"order": "A-17"}
    assert [message["role"] for message in json.loads(values["gen_ai.input.messages"])] == ["user"]
    scopes = reader.get_metrics_data().resource_metrics[0].scope_metrics
    names = [metric.name for scope in scopes for metric in scope.metrics]
    assert (names.count("gen_ai.client.token.usage"), names.count("groundlens.answers")) == (1, 1)


WAYS = {
    "invoke": lambda chat: chat.invoke("When?"),
    "stream": lambda chat: list(chat.stream("When?")),
    "async": lambda chat: asyncio.run(chat.ainvoke("When?")),
    "events": lambda chat: "".join(chat.stream_events("When?", version="v3").text),
}


@pytest.mark.filterwarnings("ignore:.*beta")
@pytest.mark.parametrize("way", WAYS)
def test_a_langchain_model_is_scored_once(traced, official, caplog, way):
    t = official(traced())
    with stand_in() as server:
        if way == "events" and not hasattr(server.openai(), "stream_events"):
            pytest.skip("this LangChain has no event streams for models")
        chain(ask=lambda state: WAYS[way](server.openai()) and None).invoke({"log": []})
    assert ["groundlens.triage" in span.attributes for span in t.spans("chat")] == [True, False]
    assert not caplog.messages


def test_one_warning_if_the_span_has_no_content(traced, official, caplog):
    t = official(traced(), capture="NO_CONTENT")
    with stand_in() as server:
        chain(one=asks("chat", server), two=asks("messages", server)).invoke({"log": []})
    assert (len(t.spans("chat")), t.scorer.answers, caplog.text.count("lacks the messages")) == (2, {}, 1)


def test_one_warning_with_no_instrumentor_for_an_sdk_that_is_imported_later(tmp_path):
    script = """
        import sys
        from tests.standins import stand_in
        from tests.support import Traced, chain

        Traced()
        assert "openai" not in sys.modules

        def ask(state):
            import openai
            openai.OpenAI(**server.address("/v1")).chat.completions.create(model="gpt-4.1", messages=[])

        with stand_in() as server:
            chain(one=ask, two=ask).invoke({"log": []})
    """
    assert run_python(script, tmp_path).stderr.count("turn on opentelemetry-instrumentation-genai-openai") == 1
