"""How our cost grows over a conversation of 200 turns: `python -m benchmarks.conversation`.

A turn is a question, a tool call and an answer, all within one graph run, so that the causal past grows as the prompt
does. The cost is the CPU time of all threads, scoring included, less that of the same turn untraced.
"""

import statistics
import time

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import END, START, StateGraph
from opentelemetry.sdk.trace import TracerProvider

from groundlens_otel import GroundlensInstrumentor

from .workload import Counter, Model, get_weather

TURNS = 200
WINDOWS = (range(15, 25), range(45, 55), range(95, 105), range(190, 200))


def converse():
    """The CPU seconds and the prompt's length at each turn."""
    messages, seconds, lengths = [], [], []

    def turn(state):
        began, city = time.process_time(), f"Town {len(seconds) + 100}"
        call = {"name": "get_weather", "args": {"city": city}, "id": city, "type": "tool_call"}
        messages.append(HumanMessage(f"And what is the weather like in {city} today?"))
        messages.append(Model(script=[AIMessage("", tool_calls=[call])]).invoke(messages))
        messages.append(get_weather.invoke(call))
        messages.append(Model(script=[f"It is 18 C and cloudy in {city}, with a west wind."]).invoke(messages))
        GroundlensInstrumentor().flush()
        seconds.append(time.process_time() - began)
        lengths.append(sum(len(message.content) for message in messages))

    builder = StateGraph(dict).add_node(turn).add_edge(START, "turn")
    builder.add_conditional_edges("turn", lambda state: "turn" if len(seconds) < TURNS else END)
    builder.compile().invoke({}, {"recursion_limit": TURNS + 5})
    return seconds, lengths


def main():
    provider = TracerProvider()
    provider.add_span_processor(Counter())
    plain, lengths = converse()
    for scorer in ("off", "claims"):
        GroundlensInstrumentor().instrument(tracer_provider=provider, scorer=scorer, capture_content=True)
        traced, _ = converse()
        GroundlensInstrumentor().uninstrument()
        costs = [statistics.median(traced[turn] - plain[turn] for turn in window) for window in WINDOWS]
        print(f"scorer={scorer}")
        for window, cost in zip(WINDOWS, costs, strict=True):
            growth = f"prompt x{lengths[window[5]] / lengths[WINDOWS[0][5]]:.1f}, cost x{cost / costs[0]:.1f}"
            print(f"  turn {window[5]:3}: {cost * 1000:6.2f} ms  ({growth})")


if __name__ == "__main__":
    main()
