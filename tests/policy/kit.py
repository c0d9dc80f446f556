"""Tools that note each run of their bodies, and graphs to call them from."""

import asyncio
from importlib.util import find_spec

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import StructuredTool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, create_react_agent

from groundlens_otel import attributes
from tests.support import ROOT

EXAMPLE_POLICY = ROOT / "tests" / "fixtures" / "policy-v1.yaml"
HELLO = {"messages": [("user", "hello")]}

needs_create_agent = pytest.mark.skipif(not find_spec("langchain.agents.factory"), reason="needs LangChain 1")


class Tools:
    """Each has a sync and an async body, so that both of LangChain's paths are taken."""

    def __init__(self):
        self.ran = []

        def get_weather(city: str = "Oslo"):
            return self.note("get_weather", city)

        def delete_files(path: str = "/data"):
            return self.note("delete_files", path)

        def send_email(to: str = "a@example.com"):
            return self.note("send_email", to)

        def refund(amount: int):
            return self.note("refund", amount)

        self.all = [both_ways(function) for function in (get_weather, delete_files, send_email, refund)]
        self.get_weather, self.delete_files, self.send_email, self.refund = self.all

    def note(self, *call):
        self.ran.append(call)
        return f"{call[0]} done"

    @property
    def names(self):
        return sorted(call[0] for call in self.ran)


def both_ways(function, **options):
    async def coroutine(*args, **kwargs):
        return function(*args, **kwargs)

    return StructuredTool.from_function(function, coroutine, description="A test's tool.", **options)


def asks_for(*calls):
    """A conversation whose last message asks for these `(name, arguments)` calls."""
    tool_calls = [{"name": name, "args": args, "id": f"call_{n}"} for n, (name, args) in enumerate(calls)]
    return {"messages": [("user", "hello"), AIMessage("", tool_calls=tool_calls)]}


def tool_graph(tools, checkpointer=None, **options):
    """START → tools → later, where `later` leaves its mark in `tools.ran`."""
    return then_later(ToolNode(tools.all, **options), tools, checkpointer)


def then_later(node, tools, checkpointer=None, **options):
    builder = StateGraph(MessagesState)
    builder.add_node("tools", node, **options)
    builder.add_node("later", lambda state: tools.ran.append(("later",)))
    return builder.add_edge(START, "tools").add_edge("tools", "later").compile(checkpointer=checkpointer)


def stream(graph, *args):
    return list(graph.stream(*args, stream_mode=["updates", "messages"]))


def astream(graph, *args):
    async def drain():
        return [chunk async for chunk in graph.astream(*args, stream_mode=["updates", "messages"])]

    return asyncio.run(drain())


def astream_events(graph, *args):
    async def drain():
        return [event async for event in graph.astream_events(*args)]

    return asyncio.run(drain())


def events(trace):
    found = [event for span in trace.spans() for event in span.events if event.name == attributes.POLICY_EVENT]
    return [dict(event.attributes) for event in sorted(found, key=lambda event: event.timestamp)]


def decisions(trace):
    """Each as "tool outcome", with the approval where there is one."""
    keys = (attributes.TOOL_NAME, attributes.POLICY_OUTCOME, attributes.POLICY_APPROVAL)
    return [" ".join(event[key] for key in keys if key in event) for event in events(trace)]


def question(result):
    (interrupt,) = result["__interrupt__"]
    return interrupt.value


def budget(most, outcome="deny"):
    """A rule for the `ruled` fixture."""
    spent = 'history.filter(c, c.tool == "refund").map(c, c.args.amount)'
    return "refund", f"sum({spent} + [args.amount]) > {most}", outcome


def refunds(*amounts):
    return [("refund", {"amount": amount}) for amount in amounts]


def prebuilt(chat, tools, **options):
    """An agent that makes a task of each call."""
    if not find_spec("langchain.agents.factory"):
        return create_react_agent(chat, tools, **options)
    from langchain.agents import create_agent

    return create_agent(chat, tools, **options)
