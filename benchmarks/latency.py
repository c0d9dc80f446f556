"""What an agent feels of background scoring: `python -m benchmarks.latency`.

The agent makes two model calls of 200 ms and one tool call. Blocks of ten traced and ten untraced runs alternate in one
process. Within a block, each run starts while the last answer of the run before it is still being scored.
"""

import argparse
import asyncio
import gc
import statistics
import time

from opentelemetry.sdk.trace import TracerProvider

from groundlens_otel import GroundlensInstrumentor

from .workload import WEATHER_CALL, Counter, Model, alternating, question

BLOCK = 10
TICK = 0.001


def agent(number):
    """Each answer is new, so that no cache helps."""
    answer = (
        f"It is 18 C and cloudy in Paris. The wind is 12 km/h from the west, and the humidity is 64%. "
        f"That is all that report {number} says about today, so a light coat should be enough for a walk."
    )
    return alternating(Model(script=[WEATHER_CALL, answer], async_delay=0.2), is_async=True, nodes=3)


async def timed(graphs):
    """The seconds of each run, and the longest that the event loop was kept from a 1 ms timer."""
    seconds, stalls = [], [0.0]

    async def watch():
        while True:
            began = time.perf_counter()
            await asyncio.sleep(TICK)
            stalls.append(time.perf_counter() - began - TICK)

    watching = asyncio.create_task(watch())
    for graph in graphs:
        began = time.perf_counter()
        await graph.ainvoke(question())
        seconds.append(time.perf_counter() - began)
    watching.cancel()
    return seconds, max(stalls)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=200)
    blocks = [[agent(block * BLOCK + n) for n in range(BLOCK)] for block in range(parser.parse_args().runs // BLOCK)]
    provider = TracerProvider()
    provider.add_span_processor(counter := Counter())
    counter.kept = []
    asyncio.run(timed(blocks[0][:1]))
    gc.collect()
    gc.freeze()  # a full collection of LangChain's objects stalls the loop with or without us
    plain, traced = [], []
    for graphs in blocks:
        plain.append(asyncio.run(timed(graphs)))
        GroundlensInstrumentor().instrument(tracer_provider=provider, capture_content=True)
        traced.append(asyncio.run(timed(graphs)))
        GroundlensInstrumentor().uninstrument()

    calls = [span for span in counter.kept if span.name.startswith("chat")]
    print(f"{sum('groundlens.score' in span.attributes for span in calls)} of {len(calls)} answers were scored")
    before, after = (
        statistics.quantiles([run for seconds, _ in arm for run in seconds], n=100, method="inclusive")
        for arm in (plain, traced)
    )
    for name, index in (("median", 49), ("99th percentile", 98)):
        print(f"{name}: {before[index] * 1000:.1f} ms untraced, {after[index] / before[index] - 1:+.1%} traced")
    print(
        f"longest stall: {max(stall for _, stall in plain) * 1000:.1f} ms untraced, "
        f"{traced[0][1] * 1000:.1f} ms while the model loads, "
        f"{max(stall for _, stall in traced[1:]) * 1000:.1f} ms after"
    )


if __name__ == "__main__":
    main()
