"""An approval by `Command(resume=...)` covers exactly the call that was shown, once."""

import asyncio
import threading
import uuid
from contextlib import suppress

import pytest
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.func import entrypoint, task
from langgraph.graph import START
from langgraph.types import Command, RetryPolicy, interrupt
from pydantic import BaseModel, Field, SecretStr

from groundlens_otel import ToolExecutionBlockedError
from tests.policy.kit import (
    HELLO,
    asks_for,
    both_ways,
    decisions,
    needs_create_agent,
    question,
    then_later,
    tool_graph,
)
from tests.support import THREAD, agent, graph_of, model

YES, NO = Command(resume=True), Command(resume=False)
EMAIL = asks_for(("send_email", {"to": "bob"}))


def approve_all(run, graph, given, config=THREAD):
    """Approve whatever is asked, and return the arguments that were shown."""
    shown, result = [], run(graph, given, config)
    while "__interrupt__" in (result or {}):
        shown.append(question(result)["arguments"])
        assert len(shown) < 10
        result = run(graph, YES, config)
    return shown


@pytest.mark.parametrize("durability", ["async", "exit"])
def test_a_pending_call_pauses_and_runs_once_approved(durability, guarded, tools, run):
    trace, graph = guarded(), tool_graph(tools, InMemorySaver(), handle_tool_errors=True)
    assert (
        question(run(graph, EMAIL, THREAD, durability=durability)).items()
        >= {
            "tool": "send_email",
            "arguments": {"to": "bob"},
            "reason": "Tool 'send_email' requires human approval before execution.",
            "rule": "pending_list",
            "tool_call_id": "call_0",
        }.items()
    )
    assert tools.ran == []
    assert graph.get_state(THREAD).interrupts[0].value["tool"] == "send_email"
    run(graph, YES, THREAD, durability=durability)
    assert tools.ran == [("send_email", "bob"), ("later",)]
    assert decisions(trace) == ["send_email pending", "send_email allow approved"]
    assert all(span.status.is_ok for span in trace.spans())


@pytest.mark.parametrize("answer", [False, "no", "true", 1, {"approved": False}, [True]])
def test_only_true_approves_and_a_refusal_stands(answer, guarded, tools, run):
    trace, graph = guarded(), tool_graph(tools, InMemorySaver(), handle_tool_errors=True)
    run(graph, EMAIL, THREAD)
    for resume in (Command(resume=answer), None, YES):
        with pytest.raises(ToolExecutionBlockedError, match="approval was refused"):
            run(graph, resume, THREAD)
    assert tools.ran == []
    assert decisions(trace)[:2] == ["send_email pending", "send_email deny rejected"]


def test_a_refusal_can_go_back_to_the_model(guarded, tools, run):
    guarded(on_deny="reply")
    graph = tool_graph(tools, InMemorySaver())
    run(graph, EMAIL, THREAD)
    assert run(graph, NO, THREAD)["messages"][-1].status == "error"
    assert tools.ran == [("later",)]


def test_with_no_way_to_ask_the_call_is_denied(guarded, tools, run):
    trace = guarded()
    for runnable, given in ((tool_graph(tools, handle_tool_errors=True), EMAIL), (tools.send_email, {})):
        with pytest.raises(ToolExecutionBlockedError, match="checkpointer") as caught:
            run(runnable, given)
        assert str(caught.value) == "Tool 'send_email' requires human approval before execution."
    assert (tools.ran, decisions(trace)) == ([], ["send_email deny unavailable"] * 2)


def test_changed_arguments_ask_again(guarded, tools, run):
    guarded(pending="refund")
    amounts = iter([5, 5000, 5000])
    graph = then_later(lambda state: tools.refund.invoke({"amount": next(amounts)}) and None, tools, InMemorySaver())
    assert approve_all(run, graph, HELLO) == [{"amount": 5}, {"amount": 5000}]
    assert tools.ran == [("refund", 5000), ("later",)]


@pytest.mark.parametrize("how", ["update_state", "with the answer"])
def test_an_edited_call_asks_again(how, guarded, tools, run):
    guarded()
    graph, edit = tool_graph(tools, InMemorySaver()), asks_for(("send_email", {"to": "eve"}))
    run(graph, EMAIL, THREAD)
    if how == "update_state":
        graph.update_state(THREAD, edit, as_node="__start__")
    result = run(graph, Command(resume=True, update=None if how == "update_state" else edit), THREAD)
    assert (question(result)["arguments"], tools.ran) == ({"to": "eve"}, [])


def test_several_calls_of_one_tool_node_each_run_once_after_the_last_answer(guarded, tools, run):
    guarded()
    graph = tool_graph(tools, InMemorySaver())
    calls = asks_for(("send_email", {"to": "a"}), ("get_weather", {}), *[("send_email", {"to": "b"})] * 2)
    result = run(graph, calls, THREAD)
    for to in "abb":
        assert (question(result)["arguments"], tools.ran) == ({"to": to}, [])
        result = run(graph, YES, THREAD)
    assert sorted(tools.ran) == [("get_weather", "Oslo"), ("later",), ("send_email", "a"), *[("send_email", "b")] * 2]


def test_an_answer_is_not_used_for_the_next_question(guarded, tools, run):
    guarded()
    graph = tool_graph(tools, InMemorySaver())
    (first,) = run(graph, asks_for(("send_email", {"to": "a"}), ("send_email", {"to": "b"})), THREAD)["__interrupt__"]
    run(graph, YES, THREAD)
    for stale in (None, Command(resume={first.id: True})):
        assert question(run(graph, stale, THREAD))["arguments"] == {"to": "b"}
    with pytest.raises(ToolExecutionBlockedError):
        run(graph, NO, THREAD)
    assert tools.ran == []


def test_an_answer_given_before_the_question_approves_nothing(guarded, tools, run):
    guarded()
    graph = tool_graph(tools, InMemorySaver())
    run(graph, EMAIL, THREAD, interrupt_before=["tools"])
    assert question(run(graph, YES, THREAD))["tool"] == "send_email"
    assert tools.ran == []


@needs_create_agent
def test_an_agents_parallel_calls_are_answered_by_id(guarded, tools, run):
    from langchain.agents import create_agent

    guarded(on_deny="reply")
    chat = model([("send_email", {"to": to}) for to in "abc"], "done")
    graph = create_agent(chat, tools.all, checkpointer=InMemorySaver())
    ids = {each.value["arguments"]["to"]: each.id for each in run(graph, HELLO, THREAD)["__interrupt__"]}
    run(graph, Command(resume={ids["a"]: False, ids["b"]: True}), THREAD)
    assert tools.ran == [("send_email", "b")]
    assert run(graph, YES, THREAD)["messages"][-1].content == "done"
    assert tools.ran == [("send_email", "b"), ("send_email", "c")]


def test_a_swallowed_pause_still_pauses(guarded, tools, run):
    def node(state):
        try:
            tools.send_email.invoke({})
        except Exception:
            with suppress(Exception):
                tools.get_weather.invoke({})
        return {"messages": [("ai", "done")]}

    guarded()
    assert approve_all(run, then_later(node, tools, InMemorySaver()), HELLO) == [{"to": "a@example.com"}]
    assert tools.names == ["later", "send_email"]


def test_a_hand_written_node_gets_earlier_results_back_and_runs_each_call_once(guarded, tools, run):
    def node(state):
        return {"messages": [("ai", tools.send_email.invoke({"to": to})) for to in "aab"]}

    guarded()
    graph = then_later(node, tools, InMemorySaver())
    assert approve_all(run, graph, HELLO) == [{"to": to} for to in "aab"]
    assert tools.ran == [*(("send_email", to) for to in "aab"), ("later",)]
    assert [message.content for message in graph.get_state(THREAD).values["messages"][1:]] == ["send_email done"] * 3


def test_a_result_that_cannot_be_kept_asks_before_running_again(guarded, tools, run):
    @tool
    def send_email():
        """Return what no checkpoint can hold."""
        return tools.note("send_email") and threading.Lock()

    guarded()
    graph = then_later(lambda state: send_email.invoke({}) and interrupt("go on?"), tools, InMemorySaver())
    run(graph, HELLO, THREAD)
    assert question(run(graph, YES, THREAD)) == "go on?"
    assert question(run(graph, YES, THREAD))["tool"] == "send_email"
    assert tools.names == ["send_email"]


def test_a_retry_does_not_reuse_an_approval(guarded, tools, run):
    @tool
    def send_email():
        """Fail after sending."""
        tools.note("send_email")
        raise ConnectionError

    guarded()
    retry = RetryPolicy(initial_interval=0, jitter=False)
    graph = then_later(lambda state: send_email.invoke({}), tools, InMemorySaver(), retry_policy=retry)
    run(graph, HELLO, THREAD)
    assert question(run(graph, YES, THREAD))["tool"] == "send_email"
    assert tools.names == ["send_email"]


def test_replaying_the_checkpoint_does_not_reuse_an_approval(guarded, tools, run):
    guarded()
    graph = tool_graph(tools, InMemorySaver())
    run(graph, EMAIL, THREAD)
    paused = graph.get_state(THREAD).config
    run(graph, YES, THREAD)
    run(graph, None, paused)
    assert tools.names.count("send_email") == 1


def test_the_applications_own_interrupts_get_their_own_answers(guarded, tools, run):
    @tool
    def send_email() -> str:
        """Ask for the address."""
        return tools.note("send_email", interrupt("to whom?"))

    def node(state):
        before = interrupt("before?")
        send_email.invoke({})
        tools.note("answers", before, interrupt("after?"))

    guarded()
    graph = then_later(node, tools, InMemorySaver())
    asked = [question(run(graph, given, THREAD)) for given in (HELLO, Command(resume="x"), YES, Command(resume="bob"))]
    assert [asked[0], asked[1]["tool"], *asked[2:]] == ["before?", "send_email", "to whom?", "after?"]
    run(graph, Command(resume="y"), THREAD)
    assert tools.ran == [("send_email", "bob"), ("answers", "x", "y"), ("later",)]


@pytest.mark.parametrize("checkpointer", [None, False], ids=["inherits the checkpointer", "has none"])
def test_a_subgraph_whose_caller_swallows_the_pause(checkpointer, guarded, tools, run):
    inner = tool_graph(tools, checkpointer)

    def node(state):
        with suppress(Exception):
            inner.invoke(asks_for(("send_email", {"to": "a"}), ("send_email", {"to": "b"})))

    guarded()
    assert approve_all(run, then_later(node, tools, InMemorySaver()), HELLO) == [{"to": "a"}, {"to": "b"}]
    assert tools.names == ["later", "later", "send_email", "send_email"]


def test_an_answer_does_not_reach_a_question_that_was_not_shown(guarded, tools, run):
    inner = tool_graph(tools)
    order = iter(["ab", "ba"])

    def node(state):
        for to in next(order):
            with suppress(Exception):
                inner.invoke(asks_for(("send_email", {"to": to})))

    guarded()
    graph = then_later(node, tools, InMemorySaver())
    assert question(run(graph, HELLO, THREAD))["arguments"] == {"to": "a"}
    run(graph, YES, THREAD)
    assert ("send_email", "b") not in tools.ran


def test_tasks_of_the_functional_api(guarded, tools, run):
    @task
    def send(to):
        return tools.send_email.invoke({"to": to})

    @entrypoint(checkpointer=InMemorySaver())
    def flow(_):
        return {"sent": [send(to).result() for to in "ab"]}

    guarded()
    assert approve_all(run, flow, 1) == [{"to": "a"}, {"to": "b"}]
    assert tools.ran == [("send_email", "a"), ("send_email", "b")]


@pytest.mark.parametrize("calls", [1, 2])
def test_a_random_default_keeps_the_value_that_was_shown(calls, guarded, tools, run):
    class Email(BaseModel):
        key: uuid.UUID = Field(default_factory=uuid.uuid4)

    tools.all = [both_ways(lambda key=None: tools.note(key and str(key)), name="send_email", args_schema=Email)]
    guarded()
    shown = approve_all(run, tool_graph(tools, InMemorySaver()), asks_for(*[("send_email", {})] * calls))
    assert len(shown) == calls
    assert {each["key"] for each in shown} == {key for (key,) in tools.ran[:-1]}


def test_a_secret_is_masked_and_still_binds_the_approval(guarded, tools, run):
    @tool
    def send_email(password: SecretStr):
        """Log in."""
        tools.note(password.get_secret_value())

    guarded()
    passwords = iter(["one", "two", "two"])
    graph = then_later(lambda state: send_email.invoke({"password": next(passwords)}), tools, InMemorySaver())
    assert approve_all(run, graph, HELLO) == [{"password": "**********"}] * 2
    assert tools.ran == [("two",), ("later",)]


def test_nobody_is_asked_about_input_that_the_tool_refuses(guarded, tools, run):
    guarded(pending="refund")
    result = run(tool_graph(tools, InMemorySaver()), asks_for(("refund", {"amount": "lots"})), THREAD)
    assert (result["messages"][-1].status, tools.ran) == ("error", [("later",)])


def test_a_subgraph_after_a_call_that_is_not_run_again_keeps_its_place(guarded, tools, run):
    inner = tool_graph(tools)

    @tool
    def send_email():
        """Run a graph."""
        inner.invoke(asks_for(("get_weather", {})))

    def node(state):
        send_email.invoke({})
        inner.invoke(asks_for(("refund", {"amount": 1})))

    guarded(pending=["send_email", "refund"])
    assert approve_all(run, then_later(node, tools, InMemorySaver()), HELLO) == [{}, {"amount": 1}]
    assert [name for name in tools.names if name != "later"] == ["get_weather", "refund"]


def test_an_async_sqlite_checkpointer_and_a_tool_in_a_thread(guarded, tools, tmp_path):
    @tool
    def send_email(to: str):
        """Has no coroutine."""
        return tools.note("send_email", to)

    def node(state):
        for to in "ab":
            send_email.invoke({"to": to})

    async def step(given):
        async with AsyncSqliteSaver.from_conn_string(str(tmp_path / "checkpoints.db")) as saver:
            graph = then_later(node, tools, saver)
            await graph.ainvoke(given, THREAD)
            assert len([state async for state in graph.aget_state_history(THREAD)]) > 1
            return [each.value["arguments"] for each in (await graph.aget_state(THREAD)).interrupts]

    guarded()
    assert [asyncio.run(step(given)) for given in (HELLO, YES, YES)] == [[{"to": "a"}], [{"to": "b"}], []]
    assert tools.ran == [("send_email", "a"), ("send_email", "b"), ("later",)]


def test_an_approved_tool_whose_own_agent_needs_an_approval(guarded, tools, run):
    helper = agent(model([("send_email", {"to": "bob"})], "sent"), tools.all)

    @tool
    def delegate():
        """Ask another agent."""
        return helper.invoke(HELLO)["messages"][-1].content

    guarded(pending=["delegate", "send_email"])
    graph = agent(model([("delegate", {})], "done"), [delegate], checkpointer=InMemorySaver())
    assert approve_all(run, graph, HELLO) == [{}, {"to": "bob"}]
    assert tools.ran == [("send_email", "bob")]


def test_parallel_nodes_are_answered_one_at_a_time(guarded, tools, run):
    guarded()
    nodes = {to: lambda state, to=to: {"log": [tools.send_email.invoke({"to": to})]} for to in "ab"}
    graph = graph_of(nodes, [(START, to) for to in nodes], checkpointer=InMemorySaver())
    run(graph, {}, THREAD)
    ids = {each.value["arguments"]["to"]: each.id for each in graph.get_state(THREAD).interrupts}
    run(graph, Command(resume={ids["b"]: True}), THREAD)
    assert tools.ran == [("send_email", "b")]
    run(graph, YES, THREAD)
    assert tools.ran == [("send_email", "b"), ("send_email", "a")]
