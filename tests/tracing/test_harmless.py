"""The application behaves the same with and without `instrument()`."""

import asyncio
import copy
import inspect
import pickle
import weakref
from contextlib import suppress
from contextvars import copy_context

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import BaseTool, Tool
from opentelemetry import baggage, context, trace

from groundlens_otel import GroundlensInstrumentor
from groundlens_otel.internals import loop
from groundlens_otel.internals.patching import MovedError, require
from groundlens_otel.scripted import ScriptedChatModel
from tests.support import Library, chain, idle, model


class Search(BaseTool):
    name: str = "search"
    description: str = "Search."

    def _run(self, query: str):
        return query


@pytest.fixture
def guarded(traced, tmp_path):
    """Call it to start tracing with a policy, which patches more."""
    (tmp_path / "policy.yaml").write_text("version: 1\nrules:\n  - {name: never, tools: [forbidden], outcome: deny}\n")
    return lambda: traced(policy=tmp_path / "policy.yaml")


def methods():
    tool, library, chat, graph = Search(), Library(texts=["a"]), model("a"), chain(only=idle)
    return [
        *(tool.run, tool.arun, tool._run, BaseTool.run),
        *(library.invoke, library.ainvoke, chat.stream, chat.astream),
        *(graph.invoke, graph.ainvoke, graph.stream, graph.astream),
    ]


def test_a_patched_method_looks_as_it_did(guarded):
    checks = [inspect.ismethod, inspect.isfunction, inspect.iscoroutinefunction, inspect.isgeneratorfunction]
    checks += [inspect.isasyncgenfunction, inspect.signature, inspect.getsource, inspect.getdoc]

    def looks():
        return [(method.__qualname__, [check(method) for check in checks]) for method in methods()]

    before = looks()
    guarded()
    assert looks() == before
    tool = Search()
    assert tool.run == tool.run == weakref.WeakMethod(tool.run)()
    assert BaseTool.run(self=tool, tool_input="q") == "q"


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_copy_of_a_patched_method_works_and_is_traced(guarded, clone):
    t = guarded()
    assert clone(Tool("outer", Search().run, "Search.")).invoke("q") == "q"
    assert clone(RunnableLambda(Library(texts=["a"]).invoke)).invoke("q")[0].page_content == "a"
    assert "".join(chunk.content for chunk in clone(model("a").stream)("q")) == "a"
    assert clone(Search()._run)("q") == "q"
    assert clone(BaseTool.run) is BaseTool.run
    assert t.tree() == ["chat scripted", "execute_tool outer", "  execute_tool search", "retrieval Library"]


def test_a_denied_tool_stays_denied_in_a_copy(guarded):
    guarded()
    with pytest.raises(Exception, match="never"):
        copy.deepcopy(Search(name="forbidden").run)("q")


def test_cloudpickle_can_send_a_class_with_patched_methods(guarded):
    cloudpickle = pytest.importorskip("cloudpickle")
    guarded()

    class Local(Search):
        def _run(self, query: str):
            return query * 2

    sent = cloudpickle.dumps(Local().run)
    GroundlensInstrumentor().uninstrument()
    assert pickle.loads(sent)("q") == "qq"


def drain(runnable, state, between, is_async):
    """Read a stream, calling `between` after its first chunk. An exception that this returns is thrown in."""

    def read():
        chunks = runnable.stream(state)
        first = next(chunks)
        return [first, *([chunks.throw(error)] if (error := between()) else []), *chunks]

    async def aread():
        chunks = runnable.astream(state)
        first = await anext(chunks)
        return [first, *([await chunks.athrow(error)] if (error := between()) else []), *[c async for c in chunks]]

    return asyncio.run(aread()) if is_async else copy_context().run(read)


@pytest.mark.parametrize("is_async", [False, True])
def test_baggage_set_between_chunks_reaches_later_nodes(traced, is_async):
    def tenant(state):
        return {"log": [baggage.get_baggage("tenant")]}

    def between():
        context.attach(baggage.set_baggage("tenant", "acme"))

    t = traced()
    chunks = drain(chain(a=tenant, b=tenant), {"log": []}, between, is_async)
    assert chunks == [{"a": {"log": [None]}}, {"b": {"log": ["acme"]}}]
    assert t.tree() == ["invoke_workflow LangGraph", "  node a", "  node b"]


def test_a_span_that_a_model_holds_across_chunks_stays_current_inside(traced):
    t = traced()

    class Nested(ScriptedChatModel):
        def _stream(self, *args, **kwargs):
            with t.provider.get_tracer("app").start_as_current_span("request"):
                for _ in range(2):
                    yield ChatGenerationChunk(message=AIMessageChunk(trace.get_current_span().name))

    assert "".join(chunk.content for chunk in Nested(script=[]).stream("q")) == "requestrequest"
    assert trace.get_current_span() is trace.INVALID_SPAN


@pytest.mark.parametrize("is_async", [False, True])
def test_an_error_thrown_into_a_stream_reaches_it(traced, is_async):
    heard = []

    class Handler(BaseCallbackHandler):
        def on_llm_error(self, error, **kwargs):
            heard.append(type(error))

    t = traced()
    with suppress(KeyError):
        drain(model("a b c", callbacks=[Handler()]), "q", KeyError, is_async)
    assert heard == [KeyError]
    assert t.one("chat").attributes["error.type"] == "KeyError"


def test_private_attributes_are_checked_at_set_up(traced, monkeypatch, caplog):
    assert require("queue:Queue", "mutex", "put")
    with pytest.raises(MovedError, match="has no latch"):
        require("queue:Queue", "mutex", "latch")
    monkeypatch.setattr(loop, "_FIELDS", "renamed")
    t = traced()
    chain(only=idle).invoke({"log": []})
    assert "has no renamed" in caplog.text
    assert t.tree() == ["invoke_workflow LangGraph", "  node only"]
