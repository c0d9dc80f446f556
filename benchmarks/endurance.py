"""Resident memory over many runs: `python -m benchmarks.endurance`.

In equal shares the runs finish, fail, pause and never resume, are abandoned as a sync or an async stream, or are
cancelled. Content capture and the default scorer are on.
"""

import argparse
import gc

import psutil
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider

from groundlens_otel import GroundlensInstrumentor
from tests.endurance.workload import MixedRuns


class Balance(SpanProcessor):
    def __init__(self):
        self.open, self.ended = set(), 0

    def on_start(self, span, parent_context=None):
        self.open.add(span.context.span_id)

    def on_end(self, span):
        self.open.remove(span.context.span_id)
        self.ended += 1


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=50_000)
    total = parser.parse_args().runs
    provider = TracerProvider()
    provider.add_span_processor(balance := Balance())
    GroundlensInstrumentor().instrument(tracer_provider=provider, capture_content=True)
    runs = MixedRuns()
    for number in range(1, total + 1):
        runs.run(number)
        if number % max(total // 10, 1) == 0:
            gc.collect()
            print(f"{number:7} runs  {psutil.Process().memory_info().rss / 1e6:6.1f} MB", flush=True)
    runs.close()
    GroundlensInstrumentor().flush()
    print(f"{balance.ended} spans ended, {len(balance.open)} left open")


if __name__ == "__main__":
    main()
