"""One run of the demo against collector-config/local.yaml fills Jaeger and every panel."""

import json
import math
import re
import subprocess
import time
from collections import Counter

import pytest
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from groundlens_otel import AgentTrace, GroundlensInstrumentor, load_traces
from groundlens_otel.demo import build_agent, build_policy, request
from tests.dashboards.boards import BOARDS, STEP, expand, targets
from tests.serve.wire import eventually
from tests.stack.programs import COMMAND, Collector, environment

SERVICE = "groundlens-demo"
QUERIES = targets("prometheus")
NOT_IN_THE_DEMO = ("Final answers flagged", "Let through unscored", "Requests to the judge")
SEARCHES = targets("jaeger")


@pytest.fixture(scope="module")
def demo(launch_for_module, backends, jaeger, prometheus, tmp_path_factory):
    """The traces, as the demo's own process recorded them."""
    collector, out = launch_for_module(Collector, "local", **backends), tmp_path_factory.mktemp("demo")
    command = [*COMMAND, "demo", f"--endpoint={collector.url}", f"--out={out}"]
    result = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=240)
    assert result.returncode == 0, result.stderr
    traces = load_traces(out / "spans.jsonl")
    eventually(lambda: all(len(jaeger.spans(t.trace_id)) == len(t.spans) for t in traces), "every span in Jaeger")
    answers = sum(trace.total_steps for trace in traces)
    eventually(lambda: prometheus.value("groundlens_answers_total") == answers, "every answer in Prometheus")
    return traces


def last_hour():
    end = math.ceil(time.time() / STEP) * STEP
    return {"start": end - 3600, "end": end}


def values(prometheus, target, **variables):
    query = expand(target["expr"], **variables)
    if target["instant"]:
        points = [series["value"] for series in prometheus.api("query", query=query)["result"]]
    else:
        result = prometheus.api("query_range", query=query, step=STEP, **last_hour())["result"]
        points = [point for series in result for point in series["values"]]
    return [float(value) for _, value in points if math.isfinite(float(value))]


def test_jaeger_finds_the_flagged_traces_with_their_policy_events(demo, jaeger):
    found = jaeger.search(SERVICE, {"groundlens.triage": "flagged"})
    flagged = [trace for trace in demo if trace.flagged_steps]
    assert {trace["traceID"].zfill(32) for trace in found} == {trace.trace_id for trace in flagged}

    events = [event for trace in found for span in trace["spans"] for event in span["logs"]]
    outcomes = Counter(
        f["value"] for event in events for f in event["fields"] if f["key"] == "groundlens.policy.outcome"
    )
    assert outcomes == Counter(decision.outcome for trace in flagged for decision in trace.policy_decisions)
    assert outcomes["deny"]


@pytest.mark.parametrize("capture", [True, False])
def test_reports_from_jaeger_and_from_the_collectors_file_equal_the_one_from_memory(launch, backends, jaeger, capture):
    collector, memory = launch(Collector, "local", **backends), InMemorySpanExporter()
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(memory))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{collector.url}/v1/traces")))
    GroundlensInstrumentor().instrument(tracer_provider=provider, capture_content=capture, policy=build_policy(True))
    try:
        build_agent().invoke(request())
    finally:
        GroundlensInstrumentor().uninstrument()
        provider.shutdown()
    trace = AgentTrace.from_spans(memory.get_finished_spans())
    expected = json.loads(trace.to_json())
    assert expected["flagged_steps"] and expected["policy_decisions"]

    file = collector.folder / "spans.jsonl"
    eventually(lambda: all(span.span_id in file.read_text() for span in trace.spans), "the Collector's file")
    eventually(lambda: len(jaeger.spans(trace.trace_id)) == len(trace.spans), "every span in Jaeger")
    for source in (file, f"http://127.0.0.1:{jaeger.port}/trace/{trace.trace_id}"):
        (report,) = json.loads(subprocess.check_output([*COMMAND, "report", source, "--format=json"], timeout=120))
        assert (report["steps"], report["policy_decisions"]) == (expected["steps"], expected["policy_decisions"])


@pytest.mark.parametrize("name", QUERIES)
def test_every_query_of_every_panel_returns_data(demo, prometheus, name):
    target = QUERIES[name]
    found = values(prometheus, target)
    if any(title in name for title in NOT_IN_THE_DEMO):
        assert not any(found)
        return
    assert found
    assert found == pytest.approx(values(prometheus, target, service=SERVICE))
    assert not values(prometheus, target, service="another")
    # The queue is empty again by the time that the demo exports its metrics.
    assert max(found) > 0 or "queue_depth" in target["expr"]


@pytest.mark.parametrize("name", [name for name, target in QUERIES.items() if target.get("exemplar")])
def test_exemplars_lead_to_traces(demo, prometheus, name):
    found = prometheus.api("query_exemplars", query=expand(QUERIES[name]["expr"]), **last_hour())
    trace_ids = {exemplar["labels"]["trace_id"] for series in found for exemplar in series["exemplars"]}
    assert trace_ids
    assert trace_ids <= {trace.trace_id for trace in demo}


@pytest.mark.parametrize("name", SEARCHES)
def test_every_trace_table_has_rows(demo, jaeger, name):
    target = SEARCHES[name]
    tags = dict(pair.split("=") for pair in target["tags"].split())
    assert jaeger.search(expand(target["service"], service=SERVICE), tags, target["limit"])


def test_the_panels_count_exactly(demo, prometheus):
    def shown(panel, **variables):
        return sum(values(prometheus, QUERIES[f"{panel}: A"], **variables))

    steps = [step for trace in demo for step in trace.steps]
    flagged = [step for step in steps if step.triage == "flagged"]
    denials = [decision for trace in demo for decision in trace.policy_decisions if decision.outcome == "deny"]
    assert shown("grounding.json: Scored answers") == shown("grounding.json: Answers by triage") == len(steps)
    assert shown("grounding.json: Flag rate") == pytest.approx(len(flagged) / len(steps))
    assert shown("health.json: Unscored calls by reason") == sum(trace.unscored_calls for trace in demo)
    assert shown("grounding.json: Final answers") == shown("grounding.json: Runs with a flagged step") == 1
    guard = ("Caught by a guard", "Repaired by a retry", "Replaced by a fallback")
    assert [shown(f"grounding.json: {title}") for title in guard] == [2, 1, 1]
    for node, count in Counter(step.node_name for step in flagged).items():
        assert shown("grounding.json: Flagged answers", node=node) == count
    for node, count in Counter(decision.node_name for decision in denials).items():
        assert shown("policy.json: Denials by tool and rule", node=node) == count


def test_the_variables_offer_the_service_and_its_nodes(demo, prometheus):
    def options(variable):
        series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        return set(prometheus.api(f"label/{label}/values", **{"match[]": expand(series)}))

    service, node = BOARDS["grounding.json"]["templating"]["list"]
    assert options(service) == {SERVICE}
    assert options(node) >= {step.node_name for trace in demo for step in trace.steps}


def test_the_demos_denial_raises_an_alert(demo, prometheus):
    def alerts():
        return [alert["labels"]["alertname"] for alert in prometheus.api("alerts")["alerts"]]

    eventually(lambda: "GroundlensToolDenied" in alerts(), "the alert")
