"""An application for the stack tests: `python -m tests.stack.agent ENDPOINT SERVICE RUNS`.

Every piece of content in its runs contains SECRET. It prints how long each run took, then the time of its exit.
"""

import contextlib
import json
import sys
import time

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import interrupt

from groundlens_otel import GroundlensInstrumentor, PolicySpanProcessor, setup_tracing
from groundlens_otel.scripted import ScriptedChatModel

SECRET = "Zanzibar"
ANSWER = f'The total for "{SECRET}" \\ was $975.'


class Orders(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        return [Document(f'The total for "{SECRET}" was $250.')]


@tool(description=f"Finds orders of {SECRET}.")
def look_up(customer: str) -> str:
    return Orders().invoke(customer)[0].page_content


@tool(description="Always fails.")
def audit(customer: str) -> str:
    raise LookupError(customer)


def finish(state):
    with contextlib.suppress(LookupError):
        audit.invoke({"customer": SECRET})
    interrupt(f"Send this to {SECRET}?")


def build():
    model = ScriptedChatModel(script=[[("look_up", {"customer": SECRET})], ANSWER])
    graph = StateGraph(MessagesState)
    graph.add_node("agent", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([look_up])).add_node(finish)
    graph.add_conditional_edges("agent", tools_condition, {"tools": "tools", "__end__": "finish"})
    return graph.add_edge(START, "agent").add_edge("tools", "agent").compile(InMemorySaver())


if __name__ == "__main__":
    endpoint, service, runs = sys.argv[1:]
    setup_tracing(service_name=service, endpoint=endpoint)
    GroundlensInstrumentor().instrument(policy=PolicySpanProcessor(deny=["delete_*"]))
    app, seconds = build(), []
    for number in range(int(runs)):
        started = time.perf_counter()
        app.invoke({"messages": [("user", f"What did {SECRET} pay?")]}, {"configurable": {"thread_id": str(number)}})
        seconds.append(time.perf_counter() - started)
    print(json.dumps({"seconds": seconds, "exiting_at": time.time()}), flush=True)
