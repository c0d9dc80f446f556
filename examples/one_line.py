"""Trace and score a graph with one line, then read the result back from the exported spans."""

from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from groundlens_otel import GroundlensInstrumentor, load_traces, setup_tracing
from groundlens_otel.scripted import ScriptedChatModel

setup_tracing(service_name="weather-agent", file="spans.jsonl")  # not needed if you have a tracer provider
GroundlensInstrumentor().instrument(capture_content=True)


@tool
def get_weather(city: str) -> dict:
    """The current weather in a city."""
    return {"city": city, "temp_c": 4, "conditions": "rain"}


# Stands in for your model. It calls the tool, and then gets the temperature wrong.
model = ScriptedChatModel(script=[[("get_weather", {"city": "Oslo"})], "It is 24°C and raining in Oslo."])

builder = StateGraph(MessagesState)
builder.add_node("agent", lambda state: {"messages": [model.invoke(state["messages"])]})
builder.add_node("tools", ToolNode([get_weather]))
builder.add_edge(START, "agent").add_conditional_edges("agent", tools_condition).add_edge("tools", "agent")
builder.compile().invoke({"messages": ["What is the weather in Oslo?"]})

GroundlensInstrumentor().flush()
trace = load_traces("spans.jsonl")[-1]
print(trace.summary())
print(trace.steps[-1].score.explanation)
trace.to_html("report.html")
