"""With the Collector down, the application runs as usual, and its exit is delayed by a bounded time."""

import signal
import statistics
import time

import pytest

from groundlens_otel.provider import EXPORT_AT_EXIT_SECONDS
from tests.stack.programs import Collector, run_agent

RUNS = 100
# For a loaded machine. An export that blocked a run, or an exit that waited for retries, would take 10 s or more.
SLACK_SECONDS = 4


def timed(collector, protocol):
    """The time that the runs took, and the time that the exit took."""
    port = collector.ports["OTLP_GRPC_PORT" if protocol == "grpc" else "OTLP_HTTP_PORT"]
    settings = {"OTEL_EXPORTER_OTLP_PROTOCOL": protocol, "OTEL_BSP_SCHEDULE_DELAY": 50, "GROUNDLENS_SCORER": "off"}
    printed = run_agent(f"http://127.0.0.1:{port}", "outage", RUNS, **settings)
    return printed["seconds"], time.time() - printed["exiting_at"]


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
def test_a_frozen_or_dead_collector_slows_only_the_exit(launch, backends, protocol):
    collector = launch(Collector, "local", **backends)
    usual_runs, usual_exit = timed(collector, protocol)
    assert (collector.folder / "spans.jsonl").stat().st_size

    for fault in (signal.SIGSTOP, signal.SIGKILL):
        collector.process.send_signal(fault)
        runs, exit_seconds = timed(collector, protocol)
        assert statistics.median(runs) < 3 * statistics.median(usual_runs) + 0.05
        assert max(runs) < max(usual_runs) + SLACK_SECONDS
        assert exit_seconds < usual_exit + EXPORT_AT_EXIT_SECONDS + SLACK_SECONDS
