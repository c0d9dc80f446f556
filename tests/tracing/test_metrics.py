"""Metrics are recorded in the process, whether or not the run is sampled."""

import pytest
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF

from groundlens_otel.telemetry.metrics import MOST_VALUES
from tests.support import agent, chain, echo, model, says


@pytest.fixture
def meters():
    reader = InMemoryMetricReader()
    provider = MeterProvider([reader], shutdown_on_exit=False)

    def read():
        (resource,) = reader.get_metrics_data().resource_metrics
        return {metric.name: metric.data.data_points for scope in resource.scope_metrics for metric in scope.metrics}

    return provider, read


def test_a_run_is_measured(traced, meters):
    provider, read = meters
    t = traced(meter_provider=provider)
    list(agent(model([("echo", {"text": "x"})], "wrong"), [echo]).stream({"messages": ["hi"]}, stream_mode="messages"))
    model("").invoke("q")
    flagged = t.spans("chat")[1]
    points = read()
    assert {
        name: sum(getattr(point, "count", None) or point.value for point in found) for name, found in points.items()
    } == {
        "gen_ai.client.operation.duration": 3,
        "gen_ai.client.operation.time_to_first_chunk": 2,
        "gen_ai.client.token.usage": 6,
        "gen_ai.execute_tool.duration": 1,
        "gen_ai.invoke_workflow.duration": 1,
        "groundlens.answer.score": 2,
        "groundlens.answers": 2,
        "groundlens.unscored": 1,
        "groundlens.scoring.lag": 2,
        "groundlens.scoring.queue.depth": 0,
    }
    assert dict(points["groundlens.answers"][-1].attributes) == {
        "langgraph.node": "agent",
        "gen_ai.request.model": "scripted",
        "groundlens.role": "working",
        "groundlens.method": "words",
        "groundlens.triage": "flagged",
    }
    (scores,) = points["groundlens.answer.score"]
    assert {exemplar.value: exemplar.span_id for exemplar in scores.exemplars}[0.1] == flagged.context.span_id


def test_sampling_does_not_skew_durations_or_tokens(traced, meters):
    provider, read = meters
    traced(TracerProvider(ALWAYS_OFF), meter_provider=provider)
    chain(only=says("a")).invoke({"log": []})
    assert set(read()) == {
        "gen_ai.client.operation.duration",
        "gen_ai.client.token.usage",
        "gen_ai.invoke_workflow.duration",
    }


def test_cardinality_is_bounded(traced, meters):
    provider, read = meters
    traced(scorer="off", meter_provider=provider)
    for number in range(MOST_VALUES + 50):
        model("a", model_name=f"tuned-{number}").invoke("q")
    counts = {
        point.attributes["gen_ai.request.model"]: point.count for point in read()["gen_ai.client.operation.duration"]
    }
    assert (len(counts), counts["_OTHER"]) == (MOST_VALUES + 1, 50)
