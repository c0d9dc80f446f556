"""A run that is scored by `serve` gets the verdicts that it would get in its own process."""

from dataclasses import replace
from typing import TypedDict

import pytest
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from groundlens_otel import AgentTrace, GroundlensInstrumentor
from groundlens_otel.grounding import UnscorableError
from groundlens_otel.rebuild.formats.otlp_proto import from_request, from_span
from groundlens_otel.scripted import ScriptedChatModel
from groundlens_otel.serve.memory import MOST_SPANS_OF_A_TRACE, TraceMemory
from tests.serve.wire import EVIDENCE, FALSE, TRUE, chat, post, request, span

QUESTION = "What was the total of order 1042?"


@tool
def look_up(order: str) -> str:
    """Find an order."""
    return EVIDENCE


class Orders(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        return [Document(EVIDENCE)]


class Notes(TypedDict, total=False):
    documents: str
    draft: str


def tool_agent():
    model = ScriptedChatModel(script=[[("look_up", {"order": "1042"})], FALSE])
    graph = StateGraph(MessagesState)
    graph.add_node("agent", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([look_up]))
    graph.add_edge(START, "agent").add_conditional_edges("agent", tools_condition).add_edge("tools", "agent")
    graph.compile().invoke({"messages": [("user", QUESTION)]})


def retrieval_chain():
    """Documents are pasted into one prompt, and a flagged answer into the next."""

    def ask(reply, prompt):
        return ScriptedChatModel(script=[reply]).invoke([("system", prompt), ("user", QUESTION)]).content

    steps = [
        ("retrieve", lambda state: {"documents": Orders().invoke(QUESTION)[0].page_content}),
        ("answer", lambda state: {"draft": ask(FALSE, f"Use these documents:\n{state['documents']}")}),
        ("polish", lambda state: {"draft": ask("You paid $975.", f"{state['documents']}\nReword: {state['draft']}")}),
    ]
    StateGraph(Notes).add_sequence(steps).add_edge(START, "retrieve").compile().invoke({})


def explicit_context():
    ScriptedChatModel(script=[TRUE]).invoke(QUESTION, {"metadata": {"context": EVIDENCE}})


def spans_of(run, scorer):
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    GroundlensInstrumentor().instrument(tracer_provider=provider, scorer=scorer, scoring="inline", capture_content=True)
    try:
        run()
    finally:
        GroundlensInstrumentor().uninstrument()
    return exporter.get_finished_spans()


def verdicts(records):
    """What each span says of grounding, with span ids replaced by positions."""
    records = AgentTrace.from_spans(records).spans
    position = {record.span_id: index for index, record in enumerate(records)}
    rows = []
    for record in records:
        values = {name: value for name, value in record.attributes.items() if name.startswith("groundlens.")}
        values["follows"] = [position[earlier] for earlier in values.pop("groundlens.follows", ())]
        sources = [position[source] for source in values.pop("groundlens.tainted_by", ())]
        rows.append(
            (record.name, values, sources, [(position[link.span_id], link.attributes) for link in record.links])
        )
    return rows


@pytest.mark.parametrize("scorer", ["claims", "geometric"])
@pytest.mark.parametrize("batch_size", [1, 2, 100])
@pytest.mark.parametrize("run", [tool_agent, retrieval_chain, explicit_context])
def test_verdicts_taint_and_roll_ups_are_the_same_however_the_trace_is_split(start, sink, run, batch_size, scorer):
    expected = verdicts(from_request(encode_spans(spans_of(run, scorer))))
    replica, unscored = start(scorer), spans_of(run, "off")
    for first in range(0, len(unscored), batch_size):
        assert post(replica.http, encode_spans(unscored[first : first + batch_size])).status == 200

    assert verdicts(sink.spans()) == expected
    assert "groundlens.triage" in expected[0][1]
    if (run, scorer) == (retrieval_chain, "claims"):
        assert expected[-1][2], "the last answer should be tainted"


def test_a_trace_that_was_scored_in_its_process_is_not_changed(replica, sink):
    sent = encode_spans(spans_of(retrieval_chain, "geometric"))
    post(replica.http, sent)
    assert sink.requests() == [sent]


def test_a_call_that_its_process_had_no_time_for_is_scored(replica, sink):
    skipped = chat(FALSE)
    skipped.attributes.add(key="groundlens.unscored_reason").value.string_value = "overloaded"
    post(replica.http, request(skipped))
    (record,) = sink.spans()
    assert record.attributes["groundlens.triage"] == "flagged"
    assert "groundlens.unscored_reason" not in record.attributes


@pytest.mark.parametrize(("error", "reason"), [(UnscorableError("too_large"), "too_large"), (KeyError(), "error")])
def test_a_call_that_the_scorer_fails_on_is_forwarded_with_the_reason(start, sink, error, reason):
    class Failing:
        def score(self, answer):
            raise error

    assert post(start(Failing()).http, request(chat())).status == 200
    assert sink.spans()[0].attributes["groundlens.unscored_reason"] == reason


def test_memory_forgets_the_quietest_trace_first(monkeypatch):
    monkeypatch.setattr("groundlens_otel.serve.memory._MOST_TRACES", 2)
    memory = TraceMemory()
    first, second, third = (from_span(span("tool")) for _ in range(3))
    for record in (first, second, first, third):
        memory.remember([record])
    later = [replace(record, span_id="ff") for record in (first, second, third)]
    assert [len(memory.recall([record])) for record in later] == [2, 1, 2]


def test_memory_keeps_the_latest_spans_of_a_long_trace():
    memory = TraceMemory()
    records = [from_span(span("step", trace_id=b"t" * 16)) for _ in range(MOST_SPANS_OF_A_TRACE + 5)]
    memory.remember(records)
    assert memory.recall(records[-1:]) == records[5:]
