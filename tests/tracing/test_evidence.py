"""A call's evidence is its causal past, and nothing else. The instrumentor and the callback agree."""

import asyncio
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send, interrupt

from groundlens_otel import GroundlensLangGraphCallback
from tests.support import THREAD, Library, State, WordScorer, agent, chain, echo, graph_of, idle, looks_up, model, says


@pytest.fixture(params=["instrumentor", "callback"])
def seen(request, traced):
    """A scorer, and the config under which a run reaches it."""
    scorer = WordScorer()
    if request.param == "callback":
        return scorer, {"callbacks": [GroundlensLangGraphCallback(scorer=scorer)]}
    traced(scorer=scorer, scoring="inline")
    return scorer, {}


def test_earlier_tools_and_retrievers(seen, run):
    scorer, config = seen
    fetch = lambda state: {"log": [Library(texts=["a", "b"]).invoke("q")[0].page_content]}  # noqa: E731
    run(
        chain(first=says("before"), fetch=fetch, look=looks_up("c"), wait=idle, last=says("after")), {"log": []}, config
    )
    assert scorer.evidence("before") == set()
    assert scorer.evidence("after") == {"a\n\nb", "c"}


@pytest.mark.parametrize("given", ["the facts", ["the facts"]])
def test_explicit_context_replaces_the_rest(seen, given):
    scorer, config = seen
    chain(look=looks_up("c"), last=says("a")).invoke({"log": []}, {**config, "metadata": {"context": given}})
    assert [(passage.text, passage.source) for passage in scorer.answers["a"].evidence] == [("the facts", "explicit")]


def test_context_key(traced):
    t = traced(context_key="sources")
    model("a").invoke("q", {"metadata": {"sources": ["x", "y"], "context": "other"}})
    assert t.one("chat").attributes["groundlens.evidence"] == "explicit"
    assert t.scorer.evidence("a") == {"x\n\ny"}


def test_a_tool_message_in_the_prompt_is_tool_evidence(traced):
    t = traced()
    model("a").invoke(["q", ToolMessage("stored result", tool_call_id="1")])
    assert t.one("chat").attributes["groundlens.evidence"] == "tool"


@st.composite
def dags(draw):
    """For each node, its predecessors."""
    size = draw(st.integers(2, 7))
    return [sorted(draw(st.sets(st.integers(0, node - 1), max_size=3))) if node else [] for node in range(size)]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(dags())
def test_evidence_is_exactly_the_ancestors(seen, run, dag):
    scorer, config = seen

    def node(number):
        return lambda state: says(f"answer {number}")(state) | looks_up(f"fact {number}")(state)

    edges = [([f"n{before}" for before in befores] or START, f"n{number}") for number, befores in enumerate(dag)]
    run(graph_of({f"n{number}": node(number) for number in range(len(dag))}, edges), {"log": []}, config)
    ancestors = []
    for number, befores in enumerate(dag):
        ancestors.append(set(befores).union(*(ancestors[before] for before in befores)))
        assert scorer.evidence(f"answer {number}") == {f"fact {before}" for before in ancestors[number]}


def test_a_half_filled_join_lends_nothing(seen):
    scorer, config = seen
    nodes = {"a": looks_up("from a"), "d": looks_up("from d"), "never": idle, "c": says("answer")}
    graph_of(nodes, [(START, "a"), (START, "d"), (["a", "never"], "c"), ("d", "c")]).invoke({"log": []}, config)
    assert scorer.evidence("answer") == {"from d"}


def test_chains_of_sends_stay_apart(seen, run):
    scorer, config = seen

    def look(name):
        return Command(goto=Send("speak", echo.invoke({"text": name})))

    builder = StateGraph(State).add_node("look", look).add_node("speak", lambda name: says(f"about {name}")(None))
    builder.add_node("merge", says("all")).add_edge("speak", "merge")
    builder.add_conditional_edges(START, lambda state: [Send("look", name) for name in "xyz"])
    run(builder.compile(), {"log": []}, config)
    assert [scorer.evidence(f"about {name}") for name in "xyz"] == [{"x"}, {"y"}, {"z"}]
    assert scorer.evidence("all") == {"x", "y", "z"}


def test_evidence_enters_and_leaves_a_subgraph(seen, run):
    scorer, config = seen
    inner = chain(speak=says("inner"), look=looks_up("inside"))
    run(chain(look=looks_up("outside"), nested=inner, speak=says("outer")), {"log": []}, config)
    assert (scorer.evidence("inner"), scorer.evidence("outer")) == ({"outside"}, {"outside", "inside"})


def test_evidence_survives_a_pause_but_not_into_the_next_run(seen, run):
    scorer, config = seen
    graph = chain(InMemorySaver(), look=looks_up("kept"), ask=lambda state: {"log": [interrupt("?")]}, speak=says("a"))
    run(graph, {"log": []}, config | THREAD)
    run(graph, Command(resume="yes"), config | THREAD)
    run(chain(speak=says("b")), {"log": []}, config | THREAD)
    assert (scorer.evidence("a"), scorer.evidence("b")) == ({"kept"}, set())


def test_a_task_lends_its_evidence_only_with_its_result(traced):
    t = traced(scoring="inline")

    @task
    def research(name):
        echo.invoke({"text": name})
        return model(f"about {name}").invoke("q")

    @entrypoint()
    def main(_):
        first = research("x")
        time.sleep(0.1)
        second = research("y")
        first.result(), second.result()
        research("z").result()

    main.invoke(0)
    assert [t.scorer.evidence(f"about {name}") for name in "xyz"] == [{"x"}, {"y"}, {"x", "y", "z"}]


def test_async_tasks(seen):
    scorer, config = seen

    @task
    async def research(name):
        await echo.ainvoke({"text": name})
        return await model(f"about {name}").ainvoke("q")

    @entrypoint()
    async def main(_):
        await asyncio.gather(research("x"), research("y"))
        await research("z")

    asyncio.run(main.ainvoke(0, config))
    assert [scorer.evidence(f"about {name}") for name in "xyz"] == [{"x"}, {"y"}, {"x", "y", "z"}]


def test_tools_called_together_do_not_see_each_other(traced):
    @tool
    def delegate() -> str:
        """Ask another model."""
        time.sleep(0.1)
        return model("delegated").invoke("q").content

    t = traced(scoring="inline")
    agent(model([("echo", {"text": "x"}), ("delegate", {})], "done"), [echo, delegate]).invoke({"messages": ["hi"]})
    assert t.scorer.evidence("delegated") == set()


def test_a_models_output_is_no_evidence_and_taints_whoever_is_given_it(traced, run):
    t = traced()
    claim = "The wrong price is 239 dollars."
    paste = lambda state: says("later", f"Rewrite this: {state['log'][-1]}")(state)  # noqa: E731
    run(chain(first=says(claim), second=paste, third=says("apart")), {"log": []})
    first, second, third = t.spans("chat")
    assert all("239" not in passage.text for passage in t.scorer.answers["later"].evidence)
    assert second.attributes["groundlens.tainted_by"] == (f"{first.context.span_id:016x}",)
    assert [link.context[:2] for link in second.links] == [first.context[:2]]
    assert "groundlens.tainted_by" not in third.attributes


def test_a_model_that_repeats_its_evidence_does_not_use_it_up(traced):
    t = traced(scoring="inline")
    fact = "Refunds take thirty days."
    chain(first=says(fact, fact), second=says("again", fact)).invoke({"log": []})
    assert [passage.text for passage in t.scorer.answers["again"].evidence] == [fact]


def test_taint_reaches_later_turns_of_the_same_conversation_only(traced):
    t = traced()
    graph = agent(model("That is wrong, I fear.", "Next answer."), [echo], checkpointer=InMemorySaver())
    graph.invoke({"messages": ["one"]}, THREAD)
    graph.invoke({"messages": ["two"]}, THREAD)
    graph.invoke({"messages": [AIMessage("That is wrong, I fear."), "two"]}, {"configurable": {"thread_id": "other"}})
    assert ["groundlens.tainted_by" in span.attributes for span in t.spans("chat")] == [False, True, False]
