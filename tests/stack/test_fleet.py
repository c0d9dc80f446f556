"""gateway.yaml in front of `serve` replicas."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException

import pytest

from tests.serve.wire import FALSE, chat, eventually, post, request, span
from tests.stack.programs import Collector, Serve, run_agent

MOST_REQUESTS = 3000


def gateway_to(launch, replicas, collector_url):
    addresses = json.dumps([replica.address for replica in replicas])
    return launch(Collector, "gateway", "gateway-fixed-replicas", SERVE_REPLICAS=addresses, COLLECTOR_URL=collector_url)


class Load:
    """Sends small traces until it is stopped, and notes the spans that were acknowledged."""

    def __init__(self, port):
        self.acknowledged = set()
        self.stopped = threading.Event()
        self._port = port

    def run(self):
        for _ in range(MOST_REQUESTS):
            roots = [span("run") for _ in range(3)]
            spans = [*(chat(FALSE, parent=root) for root in roots), *roots]
            with suppress(OSError, HTTPException):
                if post(self._port, request(*spans)).status == 200:
                    self.acknowledged.update(sent.span_id.hex() for sent in spans)
            if self.stopped.wait(0.1):
                return

    def wait_for_more(self):
        goal = len(self.acknowledged) + 60
        eventually(lambda: len(self.acknowledged) >= goal, "more spans to be acknowledged")


@pytest.mark.parametrize(("end_gateway", "replica_returns"), [("kill", False), ("stop", True)])
def test_no_acknowledged_span_is_lost_with_a_replica_and_the_gateway(launch, sink, end_gateway, replica_returns):
    doomed, survivor = (launch(Serve, sink.url, "--max-pending=2") for _ in range(2))
    gateway = gateway_to(launch, [doomed, survivor], sink.url)
    load = Load(gateway.port)
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(load.run)
        try:
            load.wait_for_more()
            eventually(sink.spans, "the first spans")
            # With the sink shut, both replicas fill up with requests that they cannot finish.
            sink.open.clear()
            sink.status = 503
            load.wait_for_more()
            doomed.kill()
            sink.open.set()
            load.wait_for_more()
            getattr(gateway, end_gateway)()
            assert load.acknowledged - {record.span_id for record in sink.spans()}, "nothing was at stake"

            sink.status = 200
            if not replica_returns:  # as DNS would say
                gateway.settings["SERVE_REPLICAS"] = json.dumps([survivor.address])
            gateway.start()
            load.wait_for_more()
        finally:
            load.stopped.set()
    sending.result()
    if replica_returns:
        doomed.start()

    eventually(lambda: load.acknowledged <= {record.span_id for record in sink.spans()}, "every acknowledged span")
    assert {record.text("groundlens.triage") for record in sink.spans() if record.name != "run"} == {"flagged"}


def test_a_batch_too_large_for_a_replica_is_split(launch, sink):
    gateway = gateway_to(launch, [launch(Serve, sink.url, "--max-request-mib=4")], sink.url)
    assert post(gateway.port, request(*(span("tool", {"result": "x" * 60_000}) for _ in range(400)))).status == 200
    eventually(lambda: len(sink.spans()) == 400, "every span")


def test_an_application_with_no_model_is_scored_sampled_and_counted(launch, production, jaeger, prometheus):
    collector = production(SAMPLE_PERCENT=0)
    replica = launch(Serve, collector.url)
    found_by_dns = {"SERVE_HOST": "127.0.0.1", "SERVE_PORT": replica.ports["GRPC"]}
    gateway = launch(Collector, "gateway", COLLECTOR_URL=collector.url, **found_by_dns)

    run_agent(gateway.url, "light", runs=3, capture="SPAN_ONLY", GROUNDLENS_SCORER="off")

    eventually(lambda: len(jaeger.search("light", {"groundlens.triage": "flagged"})) == 3, "the flagged traces")
    flagged = 'groundlens_answers_total{service_name="light", langgraph_node="agent", groundlens_triage="flagged"}'
    calls = 'gen_ai_client_operation_duration_seconds_count{service_name="light", gen_ai_operation_name="chat"}'
    eventually(lambda: (prometheus.value(flagged), prometheus.value(calls)) == (3, 6), "the metrics of both sources")
