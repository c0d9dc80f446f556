"""Model, tool and retriever spans follow the GenAI conventions."""

import asyncio
import gc
import json
from typing import Annotated

import pytest
from langchain_core.documents import Document
from langchain_core.language_models import FakeListLLM, FakeStreamingListLLM
from langchain_core.language_models.llms import LLM
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import GenerationChunk
from langchain_core.tools import InjectedToolArg, ToolException, tool
from opentelemetry import trace
from opentelemetry.trace import SpanKind
from pydantic import BaseModel

from groundlens_otel.scripted import ScriptedChatModel
from tests.support import Library, chain, echo, model


class Broken(ScriptedChatModel):
    def _reply(self, messages):
        raise ConnectionError("down")


async def collect(chunks):
    return [chunk async for chunk in chunks]


def test_chat_outside_a_graph(traced, run):
    t = traced(scorer="off", capture_content=True)
    usage = {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10, "input_token_details": {"cache_read": 2}}
    about = {"model_name": "scripted-2026", "finish_reason": "stop"}
    run(
        model(AIMessage("Hello", id="resp-1", usage_metadata=usage, response_metadata=about)),
        [("system", "Be brief"), "Hi"],
    )
    span = t.one("chat scripted")
    assert span.kind is SpanKind.CLIENT
    assert dict(span.attributes) == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "scriptedchatmodel",
        "gen_ai.request.model": "scripted",
        "gen_ai.response.model": "scripted-2026",
        "gen_ai.response.id": "resp-1",
        "gen_ai.response.finish_reasons": ("stop",),
        "gen_ai.usage.input_tokens": 7,
        "gen_ai.usage.output_tokens": 3,
        "gen_ai.usage.cache_read.input_tokens": 2,
        "gen_ai.input.messages": '[{"role":"system","parts":[{"type":"text","content":"Be brief"}]},'
        '{"role":"user","parts":[{"type":"text","content":"Hi"}]}]',
        "gen_ai.output.messages": '[{"role":"assistant","parts":[{"type":"text","content":"Hello"}],'
        '"finish_reason":"stop"}]',
        "groundlens.follows": (),
        "groundlens.role": "answer",
    }


def test_completion_model(traced, run):
    t = traced()
    run(FakeListLLM(responses=["Paris"]), "Capital?")
    assert t.one("text_completion").attributes["groundlens.triage"] == "trusted"
    assert t.scorer.answers["Paris"].question == "Capital?"


def test_completion_batch_has_a_span_for_each_prompt(traced):
    t = traced()
    FakeListLLM(responses=["a", "b"]).batch(["1", "2"])
    assert len(t.spans("text_completion")) == 2
    assert {response: answer.question for response, answer in t.scorer.answers.items()} == {"a": "1", "b": "2"}


class Typist(LLM):
    @property
    def _llm_type(self):
        return "typist"

    def _call(self, prompt, **kwargs):
        return "one two"

    def _stream(self, prompt, stop=None, run_manager=None, **kwargs):
        for word in ("one", " two"):
            run_manager.on_llm_new_token(word)
            yield GenerationChunk(text=word)


@pytest.mark.parametrize("read", [lambda m: list(m.stream("q")), lambda m: asyncio.run(collect(m.astream("q")))])
@pytest.mark.parametrize("streamer", [model("one two", delay=0.01), Typist()])
def test_streaming_gives_time_to_first_chunk(traced, read, streamer):
    t = traced()
    read(streamer)
    span = t.one("")
    assert 0 < span.attributes["gen_ai.response.time_to_first_chunk"] <= (span.end_time - span.start_time) / 1e9
    assert list(t.scorer.answers) == ["one two"]


@pytest.mark.parametrize("streamer", [model("a", disable_streaming=True), FakeStreamingListLLM(responses=["a"])])
def test_a_stream_that_falls_back_to_invoke_has_one_span(traced, streamer):
    t = traced()
    list(streamer.stream("q"))
    assert len(t.spans()) == 1


def test_a_graph_that_streams_messages_gives_time_to_first_chunk(traced):
    t = traced()
    list(
        chain(only=lambda state: {"log": [model("a b").invoke("q").content]}).stream(
            {"log": []}, stream_mode="messages"
        )
    )
    assert "gen_ai.response.time_to_first_chunk" in t.one("chat").attributes


@pytest.mark.filterwarnings("ignore:.*beta")
def test_the_event_stream_protocol(traced):
    if not hasattr(ScriptedChatModel, "stream_events"):
        pytest.skip("this LangChain has no event streams for models")
    t = traced()
    assert "".join(model("one two").stream_events("q", version="v3").text) == "one two"
    assert "gen_ai.response.time_to_first_chunk" in t.one("chat").attributes
    assert list(t.scorer.answers) == ["one two"]


def test_a_model_stream_is_current_only_inside(traced):
    t = traced()
    inside = []

    class Peeking(ScriptedChatModel):
        def _stream(self, *args, **kwargs):
            for chunk in super()._stream(*args, **kwargs):
                inside.append(trace.get_current_span())
                yield chunk

    for _ in Peeking(script=["a b c"]).stream("q"):
        assert trace.get_current_span() is trace.INVALID_SPAN
        if len(inside) == 2:
            break
    span = t.one("chat")
    assert [seen.get_span_context() for seen in inside] == [span.context] * 2
    assert span.attributes["langgraph.stopped"] == "abandoned"


def test_fallback_model(traced, run):
    t = traced()
    backed = Broken(script=[], model_name="first").with_fallbacks([model("a", model_name="second")])
    run(chain(only=lambda state: {"log": [backed.invoke("q").content]}), {"log": []})
    assert t.tree() == ["invoke_workflow LangGraph", "  node only", "    chat first !", "    chat second"]


def test_prompts_behind_a_failed_one_still_end(traced):
    t = traced()
    with pytest.raises(ConnectionError):
        Broken(script=[]).generate([[HumanMessage("a")], [HumanMessage("b")]])
    gc.collect()
    assert t.tree() == ["chat scripted !", "chat scripted"]


def test_structured_output(traced, run):
    class City(BaseModel):
        name: str

    t = traced()
    assert run(model([("City", {"name": "Oslo"})]).with_structured_output(City), "q") == City(name="Oslo")
    assert t.tree() == ["chat scripted"]
    assert t.scorer.answers[""].tool_calls[0].arguments == {"name": "Oslo"}


def test_media_and_reasoning_are_not_scored(traced):
    t = traced(capture_content=True)
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 100_000}}
    linked = {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}
    reply = AIMessage([{"type": "thinking", "thinking": "wrong turn"}, {"type": "text", "text": "A cat"}])
    model(reply).invoke([HumanMessage([{"type": "text", "text": "What is it?"}, picture, linked])])
    values = t.one("chat").attributes
    assert json.loads(values["gen_ai.input.messages"])[0]["parts"] == [
        {"type": "text", "content": "What is it?"},
        {"type": "blob", "modality": "image", "content": ""},
        {"type": "uri", "modality": "image", "uri": "https://example.com/a.png"},
    ]
    assert [part["type"] for part in json.loads(values["gen_ai.output.messages"])[0]["parts"]] == ["reasoning", "text"]
    assert t.scorer.answers["A cat"].question == "What is it?"


def test_tool(traced, run):
    t = traced(capture_content=True)
    run(echo, {"type": "tool_call", "name": "echo", "args": {"text": "a"}, "id": "call_1"})
    assert dict(t.one("execute_tool echo").attributes) == {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "echo",
        "gen_ai.tool.type": "function",
        "gen_ai.tool.call.id": "call_1",
        "gen_ai.tool.description": "Return the text.",
        "gen_ai.tool.call.arguments": '{"text":"a"}',
        "gen_ai.tool.call.result": "a",
        "groundlens.follows": (),
    }


def test_injected_arguments_are_not_exported(traced):
    @tool
    def pay(amount: int, key: Annotated[str, InjectedToolArg]) -> dict:
        """Pay."""
        return {"paid": amount}

    t = traced(capture_content=True)
    pay.invoke({"amount": 5, "key": "secret"})
    values = t.one("execute_tool").attributes
    assert (values["gen_ai.tool.call.arguments"], values["gen_ai.tool.call.result"]) == ('{"amount":5}', '{"paid": 5}')


def test_a_handled_error_without_a_call_id_is_still_an_error(traced, run):
    @tool
    def stock() -> str:
        """Stock."""
        raise ToolException("closed")

    stock.handle_tool_error = True
    t = traced()
    assert run(stock, {}) == "closed"
    assert t.one("execute_tool").attributes["error.type"] == "ToolException"


def test_retriever(traced, run):
    t = traced(capture_content=True)
    run(Library(texts=["alpha"]), "query")
    assert dict(t.one("retrieval Library").attributes) == {
        "gen_ai.operation.name": "retrieval",
        "gen_ai.data_source.id": "Library",
        "gen_ai.retrieval.query.text": "query",
        "gen_ai.retrieval.documents": '[{"id":"doc-0","score":0.0,"content":"alpha"}]',
        "groundlens.follows": (),
    }


@pytest.mark.parametrize("lazy", [False, True])
def test_documents_get_an_id_and_a_score_unless_they_are_lazy(traced, run, lazy):
    documents = [Document("a", metadata={"relevance_score": 0.5}), Document("b", metadata={"id": 7, "score": "high"})]

    class Ranked(Library):
        def _get_relevant_documents(self, query, *, run_manager):
            return iter(documents) if lazy else documents

    t = traced(capture_content=True)
    assert list(run(Ranked(texts=[]), "query")) == documents
    rows = json.loads(t.one("retrieval").attributes.get("gen_ai.retrieval.documents", "[]"))
    assert [(row["id"], row["score"]) for row in rows] == ([] if lazy else [("0", 0.5), ("7", 0.0)])
