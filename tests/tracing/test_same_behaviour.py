"""Generated graphs give the same outputs, chunks, errors, checkpoints and copies with and without `instrument()`."""

import asyncio
import copy
import pickle
import random
from collections import Counter
from contextvars import ContextVar, copy_context

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.messages import BaseMessage
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import StructuredTool, Tool, ToolException
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_stream_writer
from langgraph.func import task
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Interrupt, RetryPolicy, interrupt
from opentelemetry import baggage, context

from tests.support import THREAD, Library, State, agent, chain, echo, model, says

tenant = ContextVar("tenant", default=None)


class Lazy(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        return map(Document, "ab")


def tool_of(function, **fields):
    return StructuredTool.from_function(function, name="tool", description="A tool.", **fields)


def fail(error):
    raise error


def flaky(tries):
    tries["flaky"] += 1
    return fail(ConnectionError("again")) if tries["flaky"] == 1 else "at last"


def called_task(tries):
    return task(lambda: model("from a task").invoke("q").content)().result()


# What a node may do. Each takes a counter of its own, and gives a value for the log.
ACTIONS = {
    "ask": lambda _: model("It is wrong.").invoke("q"),
    "ask many": lambda _: model("a").batch(["q", "r"], {"max_concurrency": 1}),
    "stream": lambda _: list(model("one two").stream("q")),
    "leave a stream": lambda _: next(model("one two").stream("q")),
    "agent": lambda _: agent(model([("echo", {"text": "x"})], "ok"), [echo], checkpointer=False).invoke(
        {"messages": ["q"]}
    ),
    "lazy tool": lambda _: list(tool_of(lambda: iter("ab")).invoke({})),
    "handled tool": lambda _: tool_of(lambda: fail(ToolException("no")), handle_tool_error=True).invoke({}),
    "wrong arguments": lambda _: echo.invoke({"other": 1}),
    "retrieve": lambda _: Library(texts=["a"]).invoke("q"),
    "retrieve lazily": lambda _: list(Lazy().invoke("q")),
    "embed": lambda _: [float(x) for x in DeterministicFakeEmbedding(size=2).embed_query("q")],
    "copy": lambda _: copy.deepcopy(Tool("outer", echo.run, "A tool.")).invoke("x"),
    "pickle": lambda _: pickle.loads(pickle.dumps(Library(texts=["a"]).invoke))("q"),
    "subgraph": lambda _: chain(inner=says("inside")).invoke({"log": []}),
    "task": called_task,
    "pause": lambda _: interrupt("Approve?"),
    "write": lambda _: get_stream_writer()("progress"),
    "context": lambda _: [baggage.get_baggage("chunk"), tenant.get()],
    "flaky": flaky,
    "fail": lambda _: fail(KeyError("gone")),
}


def comparable(value):
    """Without the ids, which are new on every run."""
    if isinstance(value, BaseMessage):
        return comparable(value.model_dump(exclude={"id"}))
    if isinstance(value, Interrupt):
        return value.value
    if isinstance(value, dict):
        return {key: comparable(item) for key, item in value.items() if "checkpoint" not in key}
    return [*map(comparable, value)] if isinstance(value, list | tuple) else value


def build(actions, branches):
    builder = StateGraph(State)
    for number, action in enumerate(actions):
        tries = Counter()
        builder.add_node(
            f"n{number}",
            lambda state, action=action, tries=tries: {"log": [repr(comparable(ACTIONS[action](tries)))]},
            retry_policy=RetryPolicy(initial_interval=0, jitter=False, max_attempts=2, retry_on=ConnectionError),
        )
        builder.add_edge(f"n{number - 1}" if number else START, f"n{number}")
    if branches:  # two nodes that do nothing, so that the order of events stays fixed
        builder.add_node("left", lambda state: None).add_node("right", lambda state: None)
        builder.add_edge(f"n{len(actions) - 1}", "left").add_edge(f"n{len(actions) - 1}", "right")
    return builder.compile(InMemorySaver())


class Listener(BaseCallbackHandler):
    run_inline = True

    def __init__(self):
        self.heard = Counter()

    def on_llm_new_token(self, token, **kwargs):
        self.heard[token] += 1

    def on_llm_error(self, error, **kwargs):
        self.heard[type(error)] += 1

    on_chain_error = on_tool_error = on_llm_error


def observe(actions, branches, mode, is_async, ending):
    graph, listener, seen = build(actions, branches), Listener(), []
    config = {**THREAD, "callbacks": [listener]}

    def took(chunk):
        """Returns whether to go on."""
        seen.append("a branch" if mode == "updates" and chunk.keys() & {"left", "right"} else comparable(chunk))
        if mode == "updates":  # in the other modes the graph runs on while the caller reads
            tenant.set(len(seen))
            context.attach(baggage.set_baggage("chunk", len(seen)))
        return ending is None or mode != "updates" or branches

    def read(state):
        if mode is None:
            return took(graph.invoke(state, config))
        for chunk in (chunks := graph.stream(state, config, stream_mode=mode)):
            if not took(chunk):
                chunks.throw(ending())
        return None

    async def aread(state):
        if mode is None:
            return took(await graph.ainvoke(state, config))
        async for chunk in (chunks := graph.astream(state, config, stream_mode=mode)):
            if not took(chunk):
                await chunks.athrow(ending())
        return None

    for state in ({"log": []}, Command(resume="yes"))[: 1 + ("pause" in actions)]:
        try:
            asyncio.run(aread(state)) if is_async else copy_context().run(read, state)
        except (Exception, GeneratorExit) as error:
            seen.append((type(error), str(error), type(error.__cause__)))
    return seen, listener.heard, [(saved.values, saved.next) for saved in graph.get_state_history(THREAD)]


@pytest.mark.parametrize("seed", range(100))
def test_instrumenting_changes_nothing(traced, seed):
    choose = random.Random(seed).choice
    plan = {
        "actions": [choose(list(ACTIONS)) for _ in range(choose([1, 3, 5]))],
        "branches": choose([False, True]),
        "mode": choose([None, "updates", "updates", "values", "messages", "custom"]),
        "is_async": choose([False, True]),
        "ending": choose([None, None, GeneratorExit, ValueError]),
    }
    expected = observe(**plan)
    t = traced(**choose([{}, {"capture_content": True}, {"capture_content": True, "redact": str.upper}]))
    assert observe(**plan) == expected, plan
    assert t.tree()[0].startswith("invoke_workflow")
