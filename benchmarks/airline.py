"""Planted faults in real agent conversations: `python -m benchmarks.airline DATA_FOLDER`.

The conversations are GPT-4o's, from tau-bench (sierra-research, MIT). Each row gives a scripted model a conversation up
to some turn, inside an instrumented graph, and has it give the real message or one with a value changed. The verdict
is read from the model call's span.
"""

import argparse
import gzip
import json
from collections import Counter
from pathlib import Path

from langchain_core.messages import convert_to_messages
from langgraph.graph import START, MessagesState, StateGraph
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from groundlens_otel import GroundlensInstrumentor, attributes
from groundlens_otel.scripted import ScriptedChatModel

TARGETS = {
    "reply": "at most 5%",
    "number": "at least 90%",
    "identifier": "at least 97%",
    "swap": "at least 50%",
    "call": "at most 1%",
    "argument": "at least 97%",
}
HALVES = ("development", "held-back")


class Replay(MessagesState):
    reply: dict


def read(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def half_of(conversation):
    """The runs of one task stay together. The tasks here all have even numbers."""
    return HALVES[int(conversation.split("-")[2]) // 2 % 2]


def agent(state):
    model = ScriptedChatModel(script=convert_to_messages([state["reply"]]))
    return {"messages": [model.invoke(state["messages"])]}


def replay(data, scorer="claims", half=None):
    """For each kind of row, how many were flagged and how many there are."""
    conversations = {row["id"]: row["messages"] for row in read(data / "airline-conversations.jsonl.gz")}
    rows = [row for row in read(data / "airline-planted.jsonl.gz") if half in (None, half_of(row["conversation"]))]
    graph = StateGraph(Replay).add_node(agent).add_edge(START, "agent").compile()
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    instrumentor = GroundlensInstrumentor()
    instrumentor.instrument(tracer_provider=provider, scorer=scorer, scoring="inline")
    flagged, total = Counter(), Counter()
    try:
        for row in rows:
            graph.invoke({"messages": conversations[row["conversation"]][: row["turn"]], "reply": row["message"]})
            (call,) = (span for span in exporter.get_finished_spans() if span.name.startswith("chat"))
            exporter.clear()
            if reason := call.attributes.get(attributes.UNSCORED_REASON):
                raise RuntimeError(f"Turn {row['turn']} of {row['conversation']} was not scored: {reason}")
            flagged[row["kind"]] += call.attributes[attributes.FLAGGED]
            total[row["kind"]] += 1
    finally:
        instrumentor.uninstrument()
    return {kind: (flagged[kind], total[kind]) for kind in TARGETS}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds airline-*.jsonl.gz")
    parser.add_argument("--scorer", default="claims")
    options = parser.parse_args()
    halves = [replay(options.data, options.scorer, half) for half in HALVES]
    print(f"| Flagged | {' | '.join(HALVES)} | all | target |\n|---|--:|--:|--:|---|")
    for kind, target in TARGETS.items():
        counts = [half[kind] for half in halves]
        counts.append(tuple(map(sum, zip(*counts, strict=True))))
        print(f"| `{kind}` | {' | '.join(f'{hit}/{of} ({hit / of:.1%})' for hit, of in counts)} | {target} |")


if __name__ == "__main__":
    main()
