"""START → research → report → END, offline. The first tool is allowed; the second is blocked, and the graph halts."""

from typing import TypedDict

from langchain_core.tools import tool
from langgraph.graph import END, START, StateGraph

from groundlens_otel import ToolExecutionBlockedError
from groundlens_otel.assembly import AssemblyCallbackHandler, LangGraphAdapter, LocalPolicyEngine, init_assembly


@tool
def get_weather(city: str) -> str:
    """Look up the weather in a city."""
    return f"12 °C and raining in {city}"


@tool
def delete_files(path: str) -> str:
    """Delete everything under a path."""
    return f"Deleted {path}"


class State(TypedDict, total=False):
    notes: str


def research(state):
    weather = get_weather.invoke({"city": "Oslo"})
    print(f"research: get_weather allowed: {weather}")
    return {"notes": weather}


def report(state):
    print(f"report: {delete_files.invoke({'path': '/var/reports'})}")


builder = StateGraph(State).add_node(research).add_node(report)
graph = builder.add_edge(START, "research").add_edge("research", "report").add_edge("report", END).compile()

with init_assembly(agent_id="research-agent", mode="sdk-only") as context:
    engine = LocalPolicyEngine()
    print(f"Rules for {context.client.agent_id}:\n{engine}\n")
    LangGraphAdapter().register_hooks(AssemblyCallbackHandler(interceptor=engine))
    try:
        graph.invoke({})
    except ToolExecutionBlockedError as error:
        print(f"report: {error.tool} blocked by '{error.rule}'")
        print("The graph halted before END.")
