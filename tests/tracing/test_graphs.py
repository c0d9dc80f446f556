"""Every way of running a graph gives the right tree."""

import asyncio
import gc
import threading

import pytest
from langchain_core.runnables import RunnableLambda
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.types import CachePolicy, Command, RetryPolicy, Send, interrupt

from tests.support import THREAD, State, agent, chain, echo, exported, graph_of, idle, model, run_python, says

GRAPH = "invoke_workflow LangGraph"
CHAT = "chat scripted"


def test_agent_loop(traced, run):
    t = traced()
    run(agent(model([("echo", {"text": "a"})], "done"), [echo], name="support"), {"messages": ["hi"]}, THREAD)
    assert t.tree() == [
        "invoke_workflow support",
        "  node agent",
        f"    {CHAT}",
        "  node agent",
        f"    {CHAT}",
        "  node tools",
        "    execute_tool echo",
    ]
    assert {span.attributes["gen_ai.conversation.id"] for span in t.spans()} == {"thread-1"}
    assert dict(t.one("node tools").attributes) == {
        "gen_ai.workflow.name": "support",
        "langgraph.node": "tools",
        "langgraph.step": 2,
        "langgraph.attempt": 1,
        "langgraph.after": ("agent",),
        "gen_ai.conversation.id": "thread-1",
    }


def test_create_agent_is_an_agent(traced):
    agents = pytest.importorskip("langchain.agents.factory")
    t = traced()
    agents.create_agent(model("hello"), [echo], name="guide").invoke({"messages": ["hi"]})
    assert t.one("invoke_agent guide").attributes["gen_ai.agent.name"] == "guide"


def test_wrappers_get_no_span(traced, run):
    t = traced()
    run(chain(only=RunnableLambda(lambda state: "hi") | model("a") | (lambda reply: {"log": [reply.content]})), {})
    assert t.tree() == [GRAPH, "  node only", f"    {CHAT}"]


@pytest.mark.parametrize("batch", [lambda g, i: g.batch(i), lambda g, i: asyncio.run(g.abatch(i))])
def test_batch_gives_a_trace_for_each_input(traced, batch):
    t = traced()
    batch(chain(only=says("a")), [{"log": []}] * 3)
    assert t.tree() == [GRAPH, "  node only", f"    {CHAT}"] * 3
    assert len({span.context.trace_id for span in t.spans()}) == 3


def test_subgraph(traced, run):
    t = traced()
    run(chain(outer=chain(inner=says("a"))), {"log": []})
    assert t.tree() == [GRAPH, "  node outer", f"    {GRAPH}", "      node inner", f"        {CHAT}"]
    assert t.one("chat").attributes["langgraph.node"] == "inner"


def test_functional_api(traced):
    t = traced()

    @task
    def ask():
        return model("a").invoke("q").content

    @entrypoint()
    def main(_):
        return [future.result() for future in (ask(), ask())]

    assert main.invoke(0) == ["a", "a"]
    assert t.tree() == [GRAPH, "  node main", *["    node ask", f"      {CHAT}"] * 2]


def test_send(traced, run):
    t = traced()
    builder = StateGraph(State).add_node("split", idle).add_node("shard", says("a")).add_edge(START, "split")
    builder.add_conditional_edges("split", lambda state: [Send("shard", {}) for _ in range(3)])
    run(builder.compile(), {"log": []})
    assert [span.attributes["langgraph.after"] for span in t.spans("node shard")] == [("split",)] * 3


def test_cached_node_has_a_span_and_no_children(traced, run):
    t = traced()
    graph = chain(cache=InMemoryCache(), slow=(says("a"), {"cache_policy": CachePolicy()}), last=idle)
    assert run(graph, {"log": []}) == run(graph, {"log": []})
    assert t.tree() == [GRAPH, "  node last", "  node slow", f"    {CHAT}", GRAPH, "  node last", "  node slow"]
    assert [span.attributes.get("langgraph.cached") for span in t.spans("node slow")] == [None, True]


def test_deferred_node_follows_both_branches(traced, run):
    t = traced()
    nodes = {"short": idle, "long_1": idle, "long_2": idle, "last": (idle, {"defer": True})}
    edges = [(START, "short"), (START, "long_1"), ("long_1", "long_2"), ("short", "last"), ("long_2", "last")]
    run(graph_of(nodes, edges), {"log": []})
    assert t.one("node last").attributes["langgraph.after"] == ("short", "long_2")


def test_recursion_limit_fails_the_graph_and_no_node(traced, run):
    t = traced()
    with pytest.raises(GraphRecursionError):
        run(graph_of({"again": idle}, [(START, "again"), ("again", "again")]), {"log": []}, {"recursion_limit": 3})
    assert t.tree() == [f"{GRAPH} !", *["  node again"] * 3]
    assert t.one(GRAPH).attributes["error.type"] == "GraphRecursionError"


def test_each_attempt_has_a_span(traced, run):
    t = traced()
    failures = [ConnectionError(), ConnectionError()]

    def flaky(state):
        if failures:
            raise failures.pop()
        return {}

    run(chain(flaky=(flaky, {"retry_policy": RetryPolicy(initial_interval=0, jitter=False)})), {"log": []})
    assert t.tree() == [GRAPH, "  node flaky !", "  node flaky !", "  node flaky"]
    assert [span.attributes["langgraph.attempt"] for span in t.spans("node")] == [1, 2, 3]


def test_node_time_out_is_an_error(traced):
    errors = pytest.importorskip("langgraph.errors")
    if not hasattr(errors, "NodeTimeoutError"):
        pytest.skip("this LangGraph has no node time-outs")
    t = traced()

    async def stall(state):
        await asyncio.sleep(60)

    with pytest.raises(errors.NodeTimeoutError):
        asyncio.run(chain(stall=(stall, {"timeout": 0.3})).ainvoke({"log": []}))
    assert t.tree() == [f"{GRAPH} !", "  node stall !"]


def test_cancellation_is_no_error(traced):
    t = traced()

    async def main():
        started = asyncio.Event()

        async def stall(state):
            started.set()
            await asyncio.sleep(60)

        running = asyncio.create_task(chain(stall=stall).ainvoke({"log": []}))
        await started.wait()
        running.cancel()
        await asyncio.wait([running])

    asyncio.run(main())
    assert t.tree() == [GRAPH, "  node stall"]
    assert {span.attributes["langgraph.stopped"] for span in t.spans()} == {"cancelled"}


def test_breakpoint_pauses_and_links(traced, run):
    t = traced()
    graph = graph_of(
        {"a": idle, "b": idle}, [(START, "a"), ("a", "b")], checkpointer=InMemorySaver(), interrupt_before=["b"]
    )
    run(graph, {"log": []}, THREAD)
    graph.update_state(THREAD, {"log": ["edited"]})
    run(graph, None, THREAD)
    paused, resumed = t.spans(GRAPH)
    assert paused.attributes["langgraph.stopped"] == "interrupt"
    assert [link.context.span_id for link in resumed.links] == [paused.context.span_id]


def test_a_new_turn_links_to_nothing(traced):
    t = traced()
    graph = chain(InMemorySaver(), only=idle)
    graph.invoke({"log": []}, THREAD)
    graph.invoke({"log": []}, THREAD)
    assert [span.links for span in t.spans(GRAPH)] == [(), ()]


def test_resume_in_a_new_process_links_to_the_pause(traced, tmp_path):
    from langgraph.checkpoint.sqlite import SqliteSaver

    script = """
        from langgraph.checkpoint.sqlite import SqliteSaver
        from langgraph.types import interrupt
        from groundlens_otel import GroundlensInstrumentor, setup_tracing
        from tests.support import THREAD, chain

        setup_tracing(file="spans.jsonl")
        GroundlensInstrumentor().instrument(scorer="off")
        with SqliteSaver.from_conn_string("threads.db") as saver:
            chain(saver, ask=lambda state: {"log": [interrupt("?")]}).invoke({"log": []}, THREAD)
    """
    run_python(script, tmp_path)
    assert len(exported(tmp_path / "spans.jsonl")) == 2
    t = traced()
    with SqliteSaver.from_conn_string(str(tmp_path / "threads.db")) as saver:
        chain(saver, ask=lambda state: {"log": [interrupt("?")]}).invoke(Command(resume="yes"), THREAD)
    (link,) = t.one(GRAPH).links
    assert f"{link.context.trace_id:032x}" in (tmp_path / "spans.jsonl").read_text()
    assert link.attributes["groundlens.link"] == "resumes"


def test_a_stream_that_is_never_read_makes_no_span(traced):
    t = traced()
    chain(only=idle).stream({"log": []})
    gc.collect()
    assert t.spans() == []


def test_a_stream_left_open_ends_at_shutdown(traced):
    t = traced()
    stream = chain(a=idle, b=idle).stream({"log": []}, stream_mode="updates")
    next(stream)
    t.provider.shutdown()
    assert t.tree() == [GRAPH, "  node a"]


def test_a_stream_left_open_when_the_event_loop_closes(traced, caplog):
    t = traced()
    kept = []

    async def main():
        kept.append(chain(a=idle, b=idle).astream({"log": []}, stream_mode="updates"))
        await anext(kept[0])

    asyncio.run(main())
    assert t.one(GRAPH).attributes["langgraph.stopped"] == "abandoned"
    assert not caplog.records


def test_a_plain_thread_that_is_given_the_config(traced):
    t = traced()

    def spawn(state, config):
        thread = threading.Thread(target=model("a").invoke, args=("q", config))
        thread.start()
        thread.join()

    chain(spawn=spawn).invoke({"log": []})
    assert t.tree() == [GRAPH, "  node spawn", f"    {CHAT}"]
