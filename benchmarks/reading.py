"""How fast span exports are read.

    python -m benchmarks.reading [--spans 100000] [--no-large]

`check` is compared with a script that only parses each line: whole processes, in turns, best CPU time of five.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from groundlens_otel import GroundlensInstrumentor, setup_tracing
from groundlens_otel.scripted import ScriptedChatModel

COMMAND = [sys.executable, "-c", "from groundlens_otel.cli import main; main()"]
BARE = [sys.executable, "-c", "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"]
ONE_AT_A_TIME = (
    "import sys; from groundlens_otel.cli.reading import stored_traces\n"
    "with stored_traces(sys.argv[1:]) as traces: sum(map(len, traces))"
)


@tool
def find_order(order: str) -> str:
    """Look up an order."""
    return json.dumps({"order": order, "item": "espresso machine", "price": 249, "delivered": "2026-03-03"})


def record_runs(path):
    """Two real runs, one right and one wrong, as the real exporter writes them."""
    provider = setup_tracing(service_name="benchmark", file=path)
    instrumentor = GroundlensInstrumentor()
    instrumentor.instrument(capture_content=True, scoring="inline")
    for price in (249, 319):
        model = ScriptedChatModel(script=[[("find_order", {"order": "A-77"})], f"Order A-77 cost {price} euros."])
        graph = StateGraph(MessagesState).add_node("tools", ToolNode([find_order]))
        graph.add_node("agent", lambda state, model=model: {"messages": [model.invoke(state["messages"])]})
        graph.add_edge(START, "agent").add_conditional_edges("agent", tools_condition).add_edge("tools", "agent")
        graph.compile().invoke({"messages": [HumanMessage("What did order A-77 cost?")]})
    instrumentor.uninstrument()
    provider.force_flush()
    groups = [json.loads(line)["resourceSpans"][0] for line in path.read_text("utf-8").splitlines()]
    return groups[0], [span for group in groups for scope in group["scopeSpans"] for span in scope["spans"]]


def write_copies(path, group, spans, count, per_line):
    """The runs again and again, under new trace ids."""
    copies = ({**span, "traceId": f"{n:08x}{span['traceId'][8:]}"} for n in itertools.count() for span in spans)
    copies = itertools.islice(copies, count)
    with path.open("w", encoding="utf-8") as file:
        while batch := list(itertools.islice(copies, per_line)):
            line = {"resourceSpans": [{**group, "scopeSpans": [{**group["scopeSpans"][0], "spans": batch}]}]}
            file.write(json.dumps(line, separators=(",", ":")) + "\n")


def measure(command):
    """CPU seconds, and the peak MB."""
    # A small process starts the command, whose peak would otherwise include all that this one holds.
    runner = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN); print(used.ru_utime + used.ru_stime, used.ru_maxrss)"
    )
    seconds, peak = map(float, subprocess.check_output([sys.executable, "-c", runner, *map(str, command)]).split())
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--spans", type=int, default=100_000)
    parser.add_argument("--no-large", action="store_true", help="skip the file of ten times the size")
    options = parser.parse_args()
    print(f"Python {sys.version.split()[0]}, {os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as folder:
        group, spans = record_runs(Path(folder, "runs.jsonl"))
        file = Path(folder, "spans.jsonl")
        check = [*COMMAND, "check", file, "--max-flagged", 10**9]
        for per_line in (1, 512):
            write_copies(file, group, spans, options.spans, per_line)
            rounds = [(measure([*BARE, file]), measure(check)) for _ in range(5)]
            (bare, _), (seconds, peak) = map(min, zip(*rounds, strict=True))
            print(f"{options.spans:,} spans, {per_line} a line, {file.stat().st_size / 1e6:.0f} MB:")
            print(f"  json.loads {bare:.2f} s, check {seconds:.2f} s: {seconds / bare:.2f} times; peak {peak:.0f} MB")
        if not options.no_large:
            write_copies(file, group, spans, 10 * options.spans, per_line)
            large, peak = measure(check)
            print(f"{10 * options.spans:,} spans: check {large:.1f} s, {large / seconds:.1f} times; peak {peak:.0f} MB")
        write_copies(file, group, spans, options.spans, per_line)
        seconds, peak = measure([sys.executable, "-c", ONE_AT_A_TIME, file])
        print(f"{options.spans:,} spans as whole traces, one at a time: {seconds:.1f} s; peak {peak:.0f} MB")


if __name__ == "__main__":
    main()
