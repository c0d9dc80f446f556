"""Score a graph with the callback, and act on each step's triage. No provider or exporter is needed."""

from typing import TypedDict

from langgraph.graph import START, StateGraph

from groundlens_otel import GroundlensLangGraphCallback
from groundlens_otel.scripted import ScriptedChatModel

POLICY = "Refunds are accepted within 30 days of purchase. Sale items cannot be returned."


class State(TypedDict, total=False):
    question: str
    answer: str


def answers_with(text):
    model = ScriptedChatModel(script=[text])  # stands in for your model
    return lambda state: {"answer": model.invoke(state["question"], {"metadata": {"context": POLICY}}).content}


builder = StateGraph(State)
builder.add_node("draft", answers_with("Refunds are accepted within 30 days of purchase."))
builder.add_node("embellish", answers_with("Refunds are accepted within 90 days, for a fee of 15 euros."))
builder.add_edge(START, "draft").add_edge("draft", "embellish")

callback = GroundlensLangGraphCallback(scorer="claims")  # its default is "geometric"
builder.compile().invoke({"question": "What is the refund policy?"}, {"callbacks": [callback]})

for step in callback.get_trace().steps:
    if step.triage == "flagged":
        print(f"Hold {step.node_name}: {step.score.explanation}")
    elif step.triage == "review":
        print(f"Queue {step.node_name} for a person to read")
    else:
        print(f"Pass {step.node_name}")
