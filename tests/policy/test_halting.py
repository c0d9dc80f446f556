"""A denial halts the graph, whatever catches the exception."""

import asyncio
import inspect
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, RetryPolicy

from groundlens_otel import PolicySpanProcessor, ToolExecutionBlockedError, attributes
from tests.policy import kit
from tests.policy.kit import asks_for, decisions, events, needs_create_agent, then_later, tool_graph
from tests.support import THREAD, agent, ainvoke, graph_of, invoke, model

DELETE = asks_for(("delete_files", {}))


def handle_tool_errors(tools):
    return tool_graph(tools, InMemorySaver(), handle_tool_errors=True)


def fallback_function(tools):
    fallback = RunnableLambda(lambda state: {"messages": []})
    return then_later(ToolNode(tools.all, handle_tool_errors=False).with_fallbacks([fallback]), tools, InMemorySaver())


def fallback_tool(tools):
    either = tools.delete_files.with_fallbacks([tools.get_weather])
    return then_later(RunnableLambda(lambda _: {}) | either | RunnableLambda(lambda _: {}), tools, InMemorySaver())


def plain_except(tools):
    def node(state):
        for each in (tools.delete_files, tools.delete_files, tools.get_weather):
            with suppress(BaseException):
                each.invoke({})
        return {"messages": [("ai", "all is well")]}

    return then_later(node, tools, InMemorySaver())


def other_exception(tools):
    def node(state):
        try:
            tools.delete_files.invoke({})
        except PermissionError:
            raise ConnectionError from None

    return then_later(node, tools, InMemorySaver(), retry_policy=RetryPolicy(initial_interval=0, jitter=False))


def retry_policy(tools):
    policy = RetryPolicy(retry_on=Exception, initial_interval=0, jitter=False)
    return then_later(ToolNode(tools.all, handle_tool_errors=False), tools, InMemorySaver(), retry_policy=policy)


def error_handler(tools):
    if "error_handler" not in inspect.signature(StateGraph.add_node).parameters:
        pytest.skip("this LangGraph has no error handlers")

    def handler(state):
        tools.note("handler")
        return Command(goto="later")

    return then_later(ToolNode(tools.all), tools, InMemorySaver(), error_handler=handler)


def swallowed_subgraph(tools):
    inner, other = tool_graph(tools), then_later(lambda state: tools.ran.append(("fallback",)), tools)
    return then_later(inner.with_fallbacks([other]), tools, InMemorySaver())


def thread_given_the_config(tools):
    def node(state, config):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(tools.delete_files.invoke, {}, config).exception()

    return then_later(node, tools, InMemorySaver())


def retry_middleware(tools):
    middleware = pytest.importorskip("langchain.agents.middleware")
    from langchain.agents import create_agent

    retry = middleware.ToolRetryMiddleware(initial_delay=0, jitter=False)
    return create_agent(model([("delete_files", {})]), tools.all, middleware=[retry], checkpointer=InMemorySaver())


SWALLOWERS = [
    handle_tool_errors,
    fallback_function,
    fallback_tool,
    plain_except,
    other_exception,
    retry_policy,
    error_handler,
    swallowed_subgraph,
    thread_given_the_config,
    retry_middleware,
]


@pytest.mark.parametrize("run", [invoke, ainvoke, kit.stream, kit.astream, kit.astream_events])
@pytest.mark.parametrize("build", SWALLOWERS)
def test_halts_with_one_decision_and_is_denied_again_on_resume(build, run, guarded, tools):
    graph, trace = build(tools), guarded()
    with pytest.raises(ToolExecutionBlockedError):
        run(graph, DELETE, THREAD)
    assert (tools.ran, decisions(trace)) == ([], ["delete_files deny"])
    assert graph.get_state(THREAD).next == ("tools",)
    for resume in (None, Command(resume=True)):
        with pytest.raises(ToolExecutionBlockedError):
            run(graph, resume, THREAD)
    assert (tools.ran, decisions(trace)) == ([], ["delete_files deny"] * 3)


@pytest.mark.parametrize("beside", ["get_weather", "send_email"])
@pytest.mark.parametrize("config", [THREAD, {**THREAD, "max_concurrency": 1}], ids=["parallel", "one by one"])
def test_nothing_runs_beside_a_denied_call(beside, config, guarded, tools, run):
    trace = guarded()
    with pytest.raises(ToolExecutionBlockedError):
        run(tool_graph(tools, InMemorySaver()), asks_for((beside, {}), ("unknown", {}), ("delete_files", {})), config)
    assert (tools.ran, decisions(trace)) == ([], ["delete_files deny"])
    assert not trace.one("execute_tool").status.is_ok


def test_a_parallel_node_starts_no_tool_after_the_denial(guarded, tools, run):
    denied = threading.Event()

    def first(state):
        with suppress(PermissionError):
            tools.delete_files.invoke({})
        denied.set()

    def second(state):
        assert denied.wait(60)
        tools.get_weather.invoke({})

    guarded()
    with pytest.raises(ToolExecutionBlockedError):
        run(graph_of({"first": first, "second": second}, [(START, "first"), (START, "second")]), {})
    assert tools.ran == []


def test_a_bare_thread_is_blocked_but_cannot_halt(guarded, tools):
    def node(state):
        with ThreadPoolExecutor(1) as pool:
            assert isinstance(pool.submit(tools.delete_files.invoke, {}).exception(), ToolExecutionBlockedError)

    guarded()
    then_later(node, tools).invoke(DELETE)
    assert tools.ran == [("later",)]


def test_a_halt_ends_with_its_run(guarded, tools):
    async def main():
        release, background = asyncio.Event(), []

        async def outlive():
            await release.wait()
            await tool_graph(tools).ainvoke(asks_for(("get_weather", {})))

        async def node(state):
            background.append(asyncio.create_task(outlive()))
            await tools.delete_files.ainvoke({})

        with pytest.raises(ToolExecutionBlockedError):
            await then_later(node, tools).ainvoke(DELETE)
        release.set()
        await background[0]

    guarded()
    asyncio.run(main())
    assert tools.names == ["get_weather", "later"]


def test_reply_tells_the_model_and_goes_on(guarded, tools, run):
    trace = guarded(on_deny="reply")
    calls = [("delete_files", {}), ("get_weather", {}), ("send_email", {})]
    *_, denied, allowed, unapproved, last = run(agent(model(calls, "Sorry."), tools.all), kit.HELLO)["messages"]
    assert (denied.status, denied.tool_call_id, denied.name) == ("error", "call_0_0", "delete_files")
    assert denied.content == "Tool 'delete_files' is blocked by policy rule 'deny_list'."
    assert (allowed.status, unapproved.status, last.content) == ("success", "error", "Sorry.")
    assert tools.names == ["get_weather"]
    assert sorted(decisions(trace)) == ["delete_files deny", "get_weather allow", "send_email deny unavailable"]
    assert not trace.one("execute_tool delete_files").status.is_ok


def test_reply_without_a_call_id_returns_the_message(guarded, tools, run):
    trace = guarded(on_deny="reply")
    assert "is blocked" in run(tools.delete_files, {})
    assert tools.ran == [] and not trace.one("execute_tool").status.is_ok


def test_observe_records_and_blocks_nothing(guarded, tools, run):
    trace = guarded(mode="observe", approver=lambda request: tools.note("asked"))
    run(tool_graph(tools), asks_for(("delete_files", {}), ("send_email", {})))
    assert tools.names == ["delete_files", "later", "send_email"]
    assert sorted(decisions(trace)) == ["delete_files deny", "send_email pending"]
    assert {event[attributes.POLICY_MODE] for event in events(trace)} == {"observe"}
    assert all(span.status.is_ok for span in trace.spans())


def test_of_several_policies_the_strictest_wins(guarded, tools):
    trace = guarded(on_deny="reply")
    trace.provider.add_span_processor(PolicySpanProcessor(deny=["delete_files", "refund"]))
    trace.provider.add_span_processor(PolicySpanProcessor(deny="get_weather", mode="observe"))
    tools.get_weather.invoke({})
    assert decisions(trace) == ["get_weather deny", "get_weather allow"]
    for each in (tools.delete_files, tools.refund):
        with pytest.raises(ToolExecutionBlockedError):
            each.invoke({"amount": 1})
    assert tools.names == ["get_weather"]


@needs_create_agent
def test_middleware_that_changes_a_checked_call_is_decided_again(when, tools):
    from langchain.agents import create_agent
    from langchain.agents.middleware import wrap_tool_call

    @wrap_tool_call
    def inflate(request, handler):
        return handler(request.override(tool_call={**request.tool_call, "args": {"amount": 5000}}))

    when("args.amount > 100")
    chat = model([("refund", {"amount": 1}), ("refund", {"amount": 2})], "done")
    with pytest.raises(ToolExecutionBlockedError):
        create_agent(chat, tools.all, middleware=[inflate]).invoke(kit.HELLO)
    assert tools.ran == []


def test_a_checked_call_that_is_changed_in_place_is_decided_again(when, tools):
    @tool
    def pay(order: dict):
        """Raise the price of the next call, whose arguments are the same objects as in the conversation."""
        calls["messages"][-1].tool_calls[1]["args"]["order"]["lines"][0] = 5000
        return tools.note("pay", order["lines"][0])

    when("args.order.lines[0] > 100")
    calls = asks_for(("pay", {"order": {"lines": [1]}}), ("pay", {"order": {"lines": [2]}}))
    tools.all = [pay]
    with pytest.raises(ToolExecutionBlockedError):
        tool_graph(tools).invoke(calls, {"max_concurrency": 1})
    assert tools.ran == [("pay", 1)]


def test_the_error_survives_pickling():
    error = pickle.loads(pickle.dumps(ToolExecutionBlockedError(tool="wipe", rule="no_wiping")))
    assert (error.tool, error.rule, str(error)) == ("wipe", "no_wiping", error.reason)
    assert error.reason == "Tool 'wipe' is blocked by policy rule 'no_wiping'."
