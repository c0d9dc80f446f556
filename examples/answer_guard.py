"""A wrong fare is caught and repaired before it is streamed. The model is scripted, so no key is needed."""

from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from groundlens_otel import AnswerGuard
from groundlens_otel.testing import ScriptedChatModel, capture


@tool
def get_fare(flight: str) -> dict:
    """Look up the fare of a flight, in dollars."""
    return {"flight": flight, "fare": 100}


script = [[("get_fare", {"flight": "NX214"})], "The fare of NX214 is $239.", "The fare of NX214 is $100."]
guard = AnswerGuard(timeout=300)  # the first run downloads the scorer's model
model = guard.wrap(ScriptedChatModel(script=script)).bind_tools([get_fare])

builder = StateGraph(MessagesState)
builder.add_node("agent", lambda state: {"messages": [model.invoke(state["messages"])]})
builder.add_node("tools", ToolNode([get_fare]))
builder.add_edge(START, "agent").add_conditional_edges("agent", tools_condition).add_edge("tools", "agent")
graph = builder.compile()

with capture() as run:  # an application calls GroundlensInstrumentor().instrument() instead
    for chunk, where in graph.stream({"messages": [("user", "What does NX214 cost?")]}, stream_mode="messages"):
        if where["langgraph_node"] == "agent" and chunk.content:
            print("The customer sees:", chunk.content)

for step in run.traces[0].steps:
    if step.rejected:
        print("Held back:", step.output_text, "Because:", step.score.explanation)
run.assert_grounded()
