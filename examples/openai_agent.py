"""Trace an agent that calls OpenAI. Needs `pip install langchain langchain-openai` and OPENAI_API_KEY."""

from langchain.agents import create_agent
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

from groundlens_otel import GroundlensInstrumentor, load_traces, setup_tracing

setup_tracing(service_name="order-agent", file="spans.jsonl")
GroundlensInstrumentor().instrument()


@tool
def get_order(number: str) -> dict:
    """Look up an order by its number."""
    return {"order": number, "status": "packed", "ships_on": "2026-11-03"}


agent = create_agent(ChatOpenAI(model="gpt-4.1-mini"), [get_order], name="orders")
print(agent.invoke({"messages": ["When does order A-5512 ship?"]})["messages"][-1].content)

GroundlensInstrumentor().flush()
print(load_traces("spans.jsonl")[-1].summary())
