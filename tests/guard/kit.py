"""A fare, a scorer that knows a wrong one, and the kinds of agent that a guard stands in."""

import asyncio
import re
import threading

import pytest
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.config import get_stream_writer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic import BaseModel, Field

from groundlens_otel import AgentTrace, Finding, GroundlensScore
from groundlens_otel.testing import ScriptedChatModel

LOOK_UP = [("fare", {"flight": "NX214"})]
WRONG, STILL_WRONG, RIGHT = "The fare is $239 today.", "The fare is $377 today.", "The fare is $100 today."
FALLBACK = "I could not verify that."
ASK = {"messages": [("user", "What does NX214 cost?")]}


@tool
def fare(flight: str) -> str:
    """Look up a fare."""
    return f"The fare of {flight} is $100."


class Quote(BaseModel):
    """The fare, for the customer."""

    answer: str


class FareScorer:
    """Flags an amount that the evidence lacks, and doubts "perhaps"."""

    def __init__(self):
        self.asked = []
        self.gate = threading.Event()
        self.gate.set()

    def score(self, answer):
        self.asked.append(answer)
        assert self.gate.wait(60)
        evidence = " ".join(passage.text for passage in answer.evidence)
        texts = [(answer.response, None, None)]
        texts += [(str(value), call.name, name) for call in answer.tool_calls for name, value in call.arguments.items()]
        source = next((passage.text for passage in answer.evidence if passage.source == "tool"), None)
        findings = tuple(
            Finding(*amount.span(), "number", amount[0], source, tool, argument, "contradicted")
            for text, tool, argument in texts
            for amount in re.finditer(r"\$\d+(\.\d+)?", text)
            if amount[0] not in evidence
        )
        value = 0.1 if findings else 0.5 if "perhaps" in answer.response else 0.9
        return GroundlensScore(value, value, bool(findings), "fares", f"Checked {answer.response}", findings)


class Turns(ScriptedChatModel):
    """Takes the next step at each call, whatever the prompt, as a real model may. It keeps its prompts."""

    prompts: list = Field(default_factory=list, repr=False)

    def _reply(self, messages):
        self.prompts.append(messages)
        step = self.script[min(len(self.prompts), len(self.script)) - 1]
        return ScriptedChatModel(script=[step])._reply(messages)


def turns(*script, **fields):
    return Turns(script=list(script), **fields)


def _looping(node, tools, options):
    builder = StateGraph(MessagesState).add_node("model", node).add_node("tools", ToolNode(tools))
    builder.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    return builder.compile(**options)


def invoking(guard, model, tools=(fare,), **options):
    chat = guard.wrap(model).bind_tools(tools)

    async def anode(state):
        return {"messages": [await chat.ainvoke(state["messages"])]}

    return _looping(RunnableLambda(lambda state: {"messages": [chat.invoke(state["messages"])]}, anode), tools, options)


def streaming(guard, model, tools=(fare,), **options):
    """Its node hands each chunk to the `custom` stream."""
    chat = guard.wrap(model.bind_tools(tools))

    def passed_on(chunk):
        get_stream_writer()(chunk.content)
        return chunk

    def node(state):
        first, *rest = map(passed_on, chat.stream(state["messages"]))
        return {"messages": [sum(rest, first)]}

    async def anode(state):
        first, *rest = [passed_on(chunk) async for chunk in chat.astream(state["messages"])]
        return {"messages": [sum(rest, first)]}

    return _looping(RunnableLambda(node, anode), tools, options)


def with_middleware(guard, model, tools=(fare,), before=(), after=(), **options):
    pytest.importorskip("langchain", minversion="1")
    from langchain.agents import create_agent

    return create_agent(model, tools, middleware=[*before, guard.middleware(), *after], **options)


def deep(guard, model, tools=(fare,), **options):
    return pytest.importorskip("deepagents").create_deep_agent(model, tools, middleware=[guard.middleware()], **options)


def nested(guard, model, **options):
    builder = StateGraph(MessagesState).add_node("inner", invoking(guard, model)).add_edge(START, "inner")
    return builder.compile(**options)


AGENTS = [invoking, streaming, with_middleware, nested]


def collect(stream):
    async def drain():
        return [each async for each in stream]

    return asyncio.run(drain()) if hasattr(stream, "__aiter__") else list(stream)


def heard(graph, request=ASK, config=None, method="stream"):
    """The model's chunks in the `messages` stream."""
    items = collect(getattr(graph, method)(request, config, stream_mode="messages", subgraphs=True))
    return [message for _, (message, _) in items if message.type != "tool"]


def said(messages):
    return "".join(
        m.content if isinstance(m.content, str) else "".join(b.get("text", "") for b in m.content) for m in messages
    )


def leaks(value, amount="239"):
    """As an amount, since the digits alone may turn up in an id."""
    return f"${amount}" in repr(value)


def trace_of(recording):
    return AgentTrace.from_spans(recording.spans())


def actions(recording):
    return [decision.action for decision in trace_of(recording).guard_decisions]
