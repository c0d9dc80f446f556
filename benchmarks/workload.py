"""The graphs that the tracing benchmarks run. Peers' environments import this too."""

import asyncio

from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from opentelemetry.sdk.trace import SpanProcessor

from groundlens_otel.scripted import ScriptedChatModel

OPERATIONS = 21  # a graph, ten nodes, five model calls and five tool calls
WEATHER_CALL = [("get_weather", {"city": "Paris"})]


class Model(ScriptedChatModel):
    """Waits on the event loop, as a provider's client does, and not in a thread."""

    async_delay: float = 0.0

    async def _agenerate(self, messages, *args, **kwargs):
        await asyncio.sleep(self.async_delay)
        return self._generate(messages)


class Counter(SpanProcessor):
    """Takes the exporter's place, so that encoding and sending are left out."""

    def __init__(self):
        self.spans = 0
        self.kept = None

    def on_end(self, span):
        self.spans += 1
        if self.kept is not None:
            self.kept.append(span)


@tool
def get_weather(city: str) -> str:
    """The current weather in a city."""
    return f"{city}: 18 C and cloudy, wind 12 km/h from the west, humidity 64%."


def question(kibibytes=0):
    return {"messages": [HumanMessage("What is the weather in Paris?" + " and so on." * (kibibytes * 1024 // 11))]}


def alternating(model, is_async, nodes=10):
    """A chain of nodes that call the model and the tool in turn."""

    def think(state):
        return {"messages": [model.invoke(state["messages"])]}

    def act(state):
        return {"messages": [get_weather.invoke(state["messages"][-1].tool_calls[0])]}

    async def athink(state):
        return {"messages": [await model.ainvoke(state["messages"])]}

    async def aact(state):
        return {"messages": [await get_weather.ainvoke(state["messages"][-1].tool_calls[0])]}

    pair = (athink, aact) if is_async else (think, act)
    steps = [(f"step_{number}", pair[number % 2]) for number in range(nodes)]
    return StateGraph(MessagesState).add_sequence(steps).add_edge(START, "step_0").compile()
