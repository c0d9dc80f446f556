"""Replays recorded conversations through an instrumented agent, to get span files like those of a real service."""

import gzip
import json
from collections import defaultdict, deque

from langchain_core.messages import convert_to_messages
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from groundlens_otel.scripted import ScriptedChatModel


def conversations(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def replay(messages, thread, model="gpt-4o", metadata=None):
    """Runs each turn that was answered, as one trace of the thread, and yields after each."""
    messages = convert_to_messages([{**message, "content": message.get("content") or ""} for message in messages])
    replies = [message for message in messages if message.type == "ai"]
    read = 0
    for message in messages:
        size = len(str(message.content)) // 4 + 10
        if message.type == "ai":
            message.usage_metadata = {"input_tokens": read, "output_tokens": size, "total_tokens": read + size}
            message.response_metadata = {"model_name": model}
        read += size
    graph = _agent(ScriptedChatModel(script=[*replies, "Goodbye."], model_name=model), _tools(messages, replies))
    config = {"configurable": {"thread_id": thread}, "metadata": metadata or {}, "recursion_limit": 500}
    waiting = []
    for message in messages:
        if message.type in ("system", "human"):
            waiting.append(message)
        elif waiting:
            graph.invoke({"messages": waiting}, config)
            waiting = []
            yield


def _tools(messages, replies):
    """Tools that give their recorded results, in order."""
    names = (call["name"] for reply in replies for call in reply.tool_calls)
    results = defaultdict(deque)
    for name, result in zip(names, (message for message in messages if message.type == "tool"), strict=False):
        results[name].append(result.content)
    schema = {"type": "object", "properties": {}}
    return [
        StructuredTool(name=name, description=name, args_schema=schema, func=lambda _left=left, **_: _left.popleft())
        for name, left in results.items()
    ]


def _agent(model, tools):
    graph = StateGraph(MessagesState)
    graph.add_node("agent", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode(tools))
    graph.add_edge(START, "agent").add_conditional_edges("agent", tools_condition).add_edge("tools", "agent")
    return graph.compile(name="support", checkpointer=InMemorySaver())
