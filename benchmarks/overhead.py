"""CPU and bytes that tracing adds, beside other instrumentors: `python -m benchmarks.overhead`.

Each peer is installed in an environment of its own, with our versions of LangGraph and LangChain. Every arm is a
process, and the arms take turns in shuffled order, so that a noisy machine disturbs them alike. An arm's cost is the
median, over the rounds, of its CPU time less that of an untraced process in the same environment.
"""

import argparse
import asyncio
import gc
import json
import logging
import os
import random
import statistics
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider, sampling

from .workload import OPERATIONS, WEATHER_CALL, Counter, Model, alternating, question

ROOT = Path(__file__).parent.parent
STARTS = 5
OURS = "groundlens_otel:GroundlensInstrumentor"
PEERS = {
    "official": (
        "opentelemetry-instrumentation-genai-langchain>=1.3b0",
        "opentelemetry.instrumentation.genai.langchain:LangChainInstrumentor",
    ),
    "OpenInference": (
        "openinference-instrumentation-langchain",
        "openinference.instrumentation.langchain:LangChainInstrumentor",
    ),
    "Traceloop": (
        "opentelemetry-instrumentation-langchain",
        "opentelemetry.instrumentation.langchain:LangchainInstrumentor",
    ),
    "LangSmith": ("langsmith[otel]", "benchmarks.peers:LangSmith"),
    "OpenLIT": ("openlit", "benchmarks.peers:OpenLIT"),
}
VARIABLES = {
    "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "src")]),
    "GROUNDLENS_SCORER": "off",
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "SPAN_ONLY",
}


def serve(arm, is_async):
    """One arm: report its spans and bytes, then time a batch for each line of input."""
    logging.disable(logging.CRITICAL)
    counter, provider = Counter(), TracerProvider(sampling.DEFAULT_OFF if arm == "unsampled" else None)
    provider.add_span_processor(counter)
    trace.set_tracer_provider(provider)
    instrumentor = None if arm in ("plain", "bare") else resolve_name(OURS if arm == "unsampled" else arm)()
    if instrumentor is not None:
        instrumentor.instrument(tracer_provider=provider)
    flush = getattr(instrumentor, "flush", lambda: None)  # what a background thread does counts too
    graph, loop = alternating(Model(script=[WEATHER_CALL]), is_async), asyncio.new_event_loop()
    tracer = provider.get_tracer("bare")

    def run(state):
        loop.run_until_complete(graph.ainvoke(state)) if is_async else graph.invoke(state)
        for _ in range(OPERATIONS if arm == "bare" else 0):
            with tracer.start_as_current_span("operation"):
                pass

    for _ in range(10):
        run(question())
    flush()
    counter.kept = []
    run(question(kibibytes=100))
    flush()
    print(json.dumps([len(counter.kept), encode_spans(counter.kept).ByteSize()]), flush=True)
    counter.kept = None
    gc.collect()
    gc.freeze()
    for line in sys.stdin:
        began = time.process_time()
        for _ in range(int(line)):
            run(question())
        flush()
        print((time.process_time() - began) / int(line) / OPERATIONS * 1e6, flush=True)


def environment_for(name, requirement, cache):
    python = cache / name / "bin/python"
    same = [f"{package}=={version(package)}" for package in ("langgraph", "langchain", "langchain-core")]
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--allow-existing", "--python", sys.executable, cache / name], check=True)
    others = ["opentelemetry-sdk", "opentelemetry-exporter-otlp-proto-common", "opentelemetry-instrumentation>=0.60b0"]
    subprocess.run([*uv, "pip", "install", "--python", python, requirement, *same, *others], check=True)
    return python


def measure(arms, is_async, rounds):
    """`arms` maps a name to an interpreter and what to run in it. Two like processes can differ by 3%, so each arm
    is started several times."""
    results = [measure_once(arms, is_async, max(rounds // STARTS, 1)) for _ in range(STARTS)]
    return {name: (statistics.median(each[name][0] for each in results), *results[0][name][1:]) for name in arms}


def measure_once(arms, is_async, rounds):
    wanted = {*arms.values(), *((python, "plain") for python, _ in arms.values())}
    workers, sizes = {}, {}
    for python, arm in wanted:
        command = [python, "-m", "benchmarks.overhead", "--serve", arm, *["--async"] * is_async]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        workers[python, arm] = worker = subprocess.Popen(command, env=os.environ | VARIABLES, **pipes)
        sizes[python, arm] = json.loads(worker.stdout.readline())
    times, order = {key: [] for key in workers}, random.Random(0)
    for _ in range(rounds):
        for key in order.sample(list(workers), len(workers)):
            workers[key].stdin.write("8\n")
            times[key].append(float(workers[key].stdout.readline()))
    for worker in workers.values():
        worker.communicate()
    return {
        name: (statistics.median(a - b for a, b in zip(times[key], times[key[0], "plain"], strict=True)), *sizes[key])
        for name, key in arms.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/groundlens-otel/peers")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    parser.add_argument("--async", dest="is_async", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        return serve(options.serve, options.is_async)

    arms = {"a bare span": (sys.executable, "bare"), "ours": (sys.executable, OURS)}
    arms["ours, unsampled"] = (sys.executable, "unsampled")
    for name in dict.fromkeys(["official", *options.peers]):
        arms[name] = (environment_for(name, PEERS[name][0], options.cache), PEERS[name][1])
    for is_async in (False, True):
        results = measure(arms, is_async, options.rounds)
        print(
            f"\n{'async' if is_async else 'sync':18}  µs/op  x official  x bare span  spans  KiB for a 100 KiB message"
        )
        for name, (cost, spans, size) in results.items():
            ratios = f"{cost / results['official'][0]:10.2f}  {cost / results['a bare span'][0]:11.2f}"
            print(f"{name:18}  {cost:5.0f}  {ratios}  {spans:5}  {size / 1024:5.0f}")
    return None


if __name__ == "__main__":
    main()
