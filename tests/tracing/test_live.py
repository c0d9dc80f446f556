"""What a policy is told of the model calls that led to a tool call."""

import pytest
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import CachePolicy, Command, interrupt

from groundlens_otel import GroundlensInstrumentor, PolicySpanProcessor
from tests.support import THREAD, chain, graph_of, idle, model, says

CALL = {"type": "tool_call", "name": "act", "args": {}, "id": "call_1"}


@tool
def act() -> str:
    """Act."""
    return "done"


def acts(state):
    act.invoke(CALL)


@pytest.fixture
def triages(traced, tmp_path):
    """Start tracing under a policy that only reads the triage. The result lists what it read."""
    path = tmp_path / "policy.yaml"
    path.write_text("version: 1\nrules: [{name: a, tools: [act], when: 'size(grounding.triage) == 0', outcome: deny}]")

    def start():
        t = traced(policy=PolicySpanProcessor.from_file(path))
        events = lambda: (event for span in t.spans("execute_tool") for event in span.events)  # noqa: E731
        return lambda: [event.attributes["groundlens.policy.grounding.triage"] for event in events()]

    return start


def test_a_parallel_branch_does_not_count(triages, run):
    read = triages()
    nodes = {"bad": says("wrong"), "good": says("fine"), "act": acts}
    run(graph_of(nodes, [(START, "bad"), (START, "good"), ("good", "act")]), {"log": []})
    assert read() == ["trusted"]


def test_a_reply_from_a_subgraph_or_a_task_counts(triages):
    read = triages()
    speak = task(lambda: model("wrong").invoke("q"))

    @entrypoint()
    def main(_):
        speak().result()
        acts(None)

    main.invoke(0)
    chain(both=lambda state: acts(chain(speak=says("wrong")).invoke({"log": []}))).invoke({"log": []})
    assert read() == ["flagged", "flagged"]


def test_a_task_that_finished_before_a_pause_counts_after_it(triages):
    read = triages()
    speak = task(lambda: model("wrong").invoke("q").content)

    @entrypoint(InMemorySaver())
    def main(_):
        said = speak()
        said.exception()
        interrupt("?")
        acts(said.result())

    main.invoke(0, THREAD)
    main.invoke(Command(resume=True), THREAD)
    assert read() == ["flagged"]


def test_a_cached_answer_is_unscored_but_a_cached_lookup_is_nothing(triages):
    read = triages()
    for node in (says("fine"), idle):
        graph = chain(cache=InMemoryCache(), first=(node, {"cache_policy": CachePolicy()}), act=acts)
        graph.invoke({"log": []})
        graph.invoke({"log": []})
    assert read() == ["trusted", "unscored", "none", "none"]


def test_a_pause_that_this_process_did_not_see_is_unscored(triages):
    graph = chain(InMemorySaver(), speak=says("wrong"), ask=lambda state: {"log": [interrupt("?")]}, act=acts)
    triages()
    graph.invoke({"log": []}, THREAD)
    GroundlensInstrumentor().uninstrument()
    read = triages()
    graph.invoke(Command(resume="yes"), THREAD)
    assert read() == ["unscored"]


def test_the_users_next_message_begins_a_new_turn(triages):
    read = triages()
    chat = model("wrong", "fine")
    builder = StateGraph(MessagesState).add_node("act", acts).add_edge(START, "speak").add_edge("speak", "act")
    builder.add_node("speak", lambda state: {"messages": [chat.invoke(state["messages"])]})
    builder.add_node("listen", lambda state: {"messages": [HumanMessage(interrupt("?"))]})
    graph = builder.add_edge("act", "listen").add_edge("listen", "speak").compile(InMemorySaver())
    graph.invoke({"messages": ["one"]}, THREAD)
    graph.invoke(Command(resume="two"), THREAD)
    assert read() == ["flagged", "trusted"]


def test_outside_a_graph_a_call_is_judged_by_the_reply_that_asked_for_it(triages):
    read = triages()
    act.invoke(model([("act", {})]).invoke("q").tool_calls[0])
    act.invoke(CALL)
    act.invoke({})
    assert read() == ["trusted", "unscored", "none"]
