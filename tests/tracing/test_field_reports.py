"""Symptoms that people have reported of other LangGraph tracers."""

import asyncio

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from opentelemetry import context, trace

from tests.support import THREAD, State, agent, chain, echo, idle, model, says

GRAPH = "invoke_workflow LangGraph"


@pytest.fixture(autouse=True)
def _nothing_is_logged(caplog):
    """Detach errors and missing callbacks show up only in the log."""
    yield
    assert [record.getMessage() for record in caplog.get_records("call")] == []


def test_a_span_opened_in_a_tool_is_its_child(traced, run):
    t = traced()

    @tool
    def fetch() -> str:
        """Fetch."""
        trace.get_current_span().set_attribute("cost", 3)
        with t.provider.get_tracer("app").start_as_current_span("GET"):
            return "ok"

    run(agent(model([("fetch", {})], "done"), [fetch]), {"messages": ["hi"]})
    assert t.tree()[-3:] == ["  node tools", "    execute_tool fetch", "      GET"]
    assert t.one("execute_tool").attributes["cost"] == 3


def test_a_span_opened_in_an_async_node_is_its_child(traced):
    t = traced()

    async def load(state):
        await asyncio.sleep(0)
        with t.provider.get_tracer("app").start_as_current_span("query"):
            await asyncio.sleep(0)

    asyncio.run(chain(load=load).ainvoke({"log": []}))
    assert t.tree() == [GRAPH, "  node load", "    query"]


def test_the_callers_span_is_the_parent_and_stays_current(traced, run):
    t = traced()
    with t.provider.get_tracer("app").start_as_current_span("request") as request:
        run(chain(only=idle), {"log": []})
        assert trace.get_current_span() is request
    assert t.tree() == ["request", f"  {GRAPH}", "    node only"]


def test_a_pause_is_no_error_and_the_resumed_run_links_to_it(traced, run):
    t = traced()
    graph = chain(InMemorySaver(), ask=lambda state: {"log": [interrupt("Approve?")]})
    run(graph, {"log": []}, THREAD)
    run(graph, Command(resume="yes"), THREAD)
    assert t.tree() == [GRAPH, "  node ask"] * 2
    assert [event.name for span in t.spans() for event in span.events] == ["langgraph.interrupt"]
    paused, resumed = t.spans(GRAPH)
    assert [link.context for link in resumed.links] == [paused.context]


def test_a_pause_in_a_tool_is_no_error(traced, run):
    @tool
    def refund() -> str:
        """Refund."""
        return interrupt("Approve?")

    t = traced()
    run(agent(model([("refund", {})]), [refund], checkpointer=InMemorySaver()), {"messages": ["hi"]}, THREAD)
    assert all(span.status.is_ok for span in t.spans())
    assert t.one("execute_tool").attributes["langgraph.stopped"] == "interrupt"


@pytest.mark.parametrize("from_tool", [False, True])
def test_a_hand_off_is_no_error(traced, run, from_tool):
    @tool
    def transfer() -> Command:
        """Transfer."""
        return Command(graph=Command.PARENT, goto="billing")

    inner = agent(model([("transfer", {})]), [transfer]) if from_tool else chain(go=lambda state: transfer.func())
    builder = StateGraph(State).add_node("triage", lambda state: inner.invoke({"messages": ["hi"], "log": []}))
    t = traced()
    run(builder.add_node("billing", idle).add_edge(START, "triage").compile(), {"log": []})
    assert all(span.status.is_ok for span in t.spans())
    assert t.one("node billing").attributes["langgraph.after"] == ("triage",)


def test_leaving_a_stream_early_is_no_error_and_leaves_no_span_current(traced):
    t = traced()

    async def main():
        before = context.get_current()
        async for _ in chain(a=idle, b=idle).astream({"log": []}, stream_mode="updates"):
            assert context.get_current() == before
            break
        await asyncio.sleep(0.05)
        assert context.get_current() == before

    asyncio.run(main())
    assert t.tree() == [GRAPH, "  node a"]


def test_an_async_run_is_one_trace(traced):
    t = traced()

    async def main():
        return [chunk async for chunk in chain(a=says("x"), b=says("y")).astream({"log": []}, stream_mode="messages")]

    asyncio.run(main())
    assert t.tree() == [GRAPH, "  node a", "    chat scripted", "  node b", "    chat scripted"]


def test_an_unnamed_subgraph_has_a_span(traced):
    t = traced()
    chain(outer=chain(inner=idle)).invoke({"log": []})
    assert len(t.spans(GRAPH)) == 2


def test_a_failure_that_the_tool_handles_is_an_error_of_the_tool_alone(traced, run):
    @tool
    def stock() -> str:
        """Stock."""
        raise ToolException("closed")

    stock.handle_tool_error = True
    t = traced()
    run(agent(model([("stock", {})], "Sorry"), [stock]), {"messages": ["hi"]})
    assert [span.name for span in t.spans() if not span.status.is_ok] == ["execute_tool stock"]
    assert [passage.failed for passage in t.scorer.answers["Sorry"].evidence if passage.source == "tool"] == [True]


def test_a_long_chat_keeps_its_token_counts(traced):
    t = traced(capture_content=True)
    model("a").invoke([*[HumanMessage("q"), AIMessage("a")] * 50, HumanMessage("q")])
    span = t.one("chat")
    assert span.dropped_attributes == 0
    assert span.attributes["gen_ai.usage.input_tokens"] > 0


def test_every_tool_result_is_evidence(traced, run):
    t = traced()
    chat = model([("echo", {"text": "one"}), ("echo", {"text": "two"})], [("echo", {"text": "three"})], "done")
    run(agent(chat, [echo]), {"messages": ["hi"]})
    t.spans()
    assert t.scorer.evidence("done") == {"one", "two", "three"}
