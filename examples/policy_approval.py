"""A large refund pauses the graph until a person approves it. The model is scripted, so no key is needed."""

from pathlib import Path

from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command

from groundlens_otel import GroundlensInstrumentor
from groundlens_otel.scripted import ScriptedChatModel

GroundlensInstrumentor().instrument(policy=Path(__file__).with_name("policy.yaml"))


@tool
def refund(order: str, amount: float) -> str:
    """Refund an order."""
    print(f"Refunding {amount:.2f} on {order}")
    return f"Refunded {amount:.2f} on {order}."


model = ScriptedChatModel(script=[[("refund", {"order": "A-5512", "amount": 240})], "I refunded 240.00 on A-5512."])
builder = StateGraph(MessagesState)
builder.add_node("agent", lambda state: {"messages": [model.invoke(state["messages"])]})
builder.add_node("tools", ToolNode([refund]))
builder.add_edge(START, "agent").add_conditional_edges("agent", tools_condition).add_edge("tools", "agent")
graph = builder.compile(checkpointer=InMemorySaver())

thread = {"configurable": {"thread_id": "ticket-1"}}
result = graph.invoke({"messages": [("user", "Order A-5512 arrived broken. Please refund the 240 I paid.")]}, thread)
request = result["__interrupt__"][0].value
print(f"Paused by {request['rule']}: {request['tool']} {request['arguments']}")

result = graph.invoke(Command(resume=True), thread)  # False would deny it
print(result["messages"][-1].content)
