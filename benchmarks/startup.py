"""What importing the package and calling `instrument()` adds to a process: `python -m benchmarks.startup`."""

import json
import statistics
import subprocess
import sys

PROGRAM = """
import json, time, psutil

def measured(source):
    seconds, memory = time.perf_counter(), psutil.Process().memory_info().rss
    exec(source)
    return time.perf_counter() - seconds, (psutil.Process().memory_info().rss - memory) / 1e6

print(json.dumps([
    *measured("import langgraph.graph, opentelemetry.sdk.trace"),
    *measured("from groundlens_otel import GroundlensInstrumentor; GroundlensInstrumentor().instrument()"),
]))
"""


def main():
    runs = [json.loads(subprocess.check_output([sys.executable, "-c", PROGRAM])) for _ in range(9)]
    base_seconds, base_memory, seconds, memory = map(statistics.median, zip(*runs, strict=True))
    print(f"LangGraph and the SDK: {base_seconds:.2f} s, {base_memory:.0f} MB")
    print(f"Ours on top: {seconds:.2f} s, {memory:.0f} MB ({seconds / base_seconds:.0%} of their time)")


if __name__ == "__main__":
    main()
