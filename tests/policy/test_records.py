"""Each decision is a span event, span attributes, a metric and a log record."""

import asyncio
import logging
import threading

import pytest
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF

from groundlens_otel import (
    AgentTrace,
    GroundlensLangGraphCallback,
    PolicySpanProcessor,
    ToolExecutionBlockedError,
    attributes,
)
from groundlens_otel.assembly import LangGraphAdapter, LocalPolicyEngine, init_assembly
from tests.policy.kit import EXAMPLE_POLICY, HELLO, asks_for, events, tool_graph
from tests.support import agent, model

SECRET = "s3cr3t-value"


class Telemetry:
    def __init__(self):
        self._logs, self._metrics = InMemoryLogRecordExporter(), InMemoryMetricReader()
        logger_provider = LoggerProvider(shutdown_on_exit=False)
        logger_provider.add_log_record_processor(SimpleLogRecordProcessor(self._logs))
        meter_provider = MeterProvider([self._metrics], shutdown_on_exit=False)
        self.options = {"logger_provider": logger_provider, "meter_provider": meter_provider}

    def logs(self):
        return [each.log_record for each in self._logs.get_finished_logs()]

    def counts(self):
        (resource,) = self._metrics.get_metrics_data().resource_metrics
        (metric,) = [
            m for scope in resource.scope_metrics for m in scope.metrics if m.name == attributes.DECISIONS_METRIC
        ]
        return {
            (p.attributes[attributes.TOOL_NAME], p.attributes[attributes.POLICY_OUTCOME]): p.value
            for p in metric.data.data_points
        }


@pytest.fixture
def telemetry():
    return Telemetry()


def allow_then_deny(tools):
    tool_graph(tools).invoke(asks_for(("get_weather", {"city": SECRET})))
    with pytest.raises(ToolExecutionBlockedError):
        tool_graph(tools).invoke(asks_for(("delete_files", {"path": SECRET})))


def test_the_span_its_event_and_the_trace(traced, tools, telemetry):
    trace = traced(policy=PolicySpanProcessor.from_file(EXAMPLE_POLICY, agent_id="support"), **telemetry.options)
    allow_then_deny(tools)
    allowed, denied = trace.spans("execute_tool")
    expected = {
        "groundlens.policy.outcome": "deny",
        "groundlens.policy.rule": "deny_destructive_operations",
        "groundlens.policy.reason": "Tool 'delete_files' is blocked by policy rule 'deny_destructive_operations'.",
        "groundlens.policy.mode": "enforce",
        "gen_ai.tool.name": "delete_files",
        "gen_ai.tool.call.id": "call_0",
        "langgraph.node": "tools",
    }
    assert expected.items() <= dict(denied.attributes).items()
    assert (
        events(trace)[1] == dict(telemetry.logs()[1].attributes) == {**expected, attributes.POLICY_AGENT_ID: "support"}
    )
    assert telemetry.logs()[1].span_id == denied.context.span_id
    assert (allowed.status.is_ok, denied.status.is_ok) == (True, False)
    rebuilt = AgentTrace.from_spans(trace.spans())
    assert [(each.tool, each.outcome) for each in rebuilt.policy_decisions] == [
        ("get_weather", "allow"),
        ("delete_files", "deny"),
    ]
    assert "delete_files" in rebuilt.summary()


@pytest.mark.parametrize("instrumented", [True, False])
def test_the_callbacks_trace_has_the_decisions_too(instrumented, traced, tools, run):
    callback = GroundlensLangGraphCallback(scorer="off")
    with init_assembly(mode="sdk-only"), pytest.raises(ToolExecutionBlockedError):
        traced(policy=EXAMPLE_POLICY) if instrumented else LangGraphAdapter().register_hooks(LocalPolicyEngine())
        run(agent(model([("get_weather", {})], [("delete_files", {})]), tools.all), HELLO, {"callbacks": [callback]})
    found = [(each.tool, each.outcome, each.node_name) for each in callback.get_trace().policy_decisions]
    assert found == [("get_weather", "allow", "tools"), ("delete_files", "deny", "tools")]


def test_sampling_loses_neither_the_logs_nor_the_metric(traced, tools, telemetry, caplog):
    caplog.set_level(logging.INFO, "groundlens_otel.policy")
    trace = traced(TracerProvider(ALWAYS_OFF, shutdown_on_exit=False), policy=EXAMPLE_POLICY, **telemetry.options)
    allow_then_deny(tools)
    assert trace.spans() == []
    assert telemetry.counts() == {("get_weather", "allow"): 1, ("delete_files", "deny"): 1}
    assert [record.event_name for record in telemetry.logs()] == [attributes.POLICY_EVENT] * 2
    assert [record.levelname for record in caplog.records] == ["INFO", "WARNING"]


@pytest.mark.parametrize("capture", ["NO_CONTENT", "SPAN_ONLY", "EVENT_ONLY", "SPAN_AND_EVENT"])
def test_arguments_appear_only_where_capture_is_on(capture, guarded, tools, telemetry):
    trace = guarded({"capture_content": capture, **telemetry.options})
    allow_then_deny(tools)
    on_spans = [event.get(attributes.TOOL_ARGUMENTS) for event in events(trace)]
    in_logs = [record.attributes.get(attributes.TOOL_ARGUMENTS) for record in telemetry.logs()]
    shown = [f'{{"city":"{SECRET}"}}', f'{{"path":"{SECRET}"}}']
    assert on_spans == (shown if "SPAN" in capture else [None, None])
    assert in_logs == (shown if "EVENT" in capture else [None, None])


class Quoting:
    def check_tool_start(self, serialized, input_str, **options):
        return {"status": "deny", "reason": f"not with {input_str}"}


class Raising:
    def check_tool_start(self, serialized, input_str, **options):
        raise ValueError(input_str)


@pytest.mark.parametrize(
    "judge", ["int(args.city) > 1", "args[args.city] == 1", '"a".matches(args.city + "(")', Quoting(), Raising()]
)
def test_with_capture_off_no_reason_quotes_an_argument(judge, when, traced, tools, telemetry, caplog):
    adapter = LangGraphAdapter()
    if isinstance(judge, str):
        trace = when(judge, **telemetry.options)
    else:
        trace = traced(**telemetry.options)
        adapter.register_hooks(judge)
    try:
        with pytest.raises(ToolExecutionBlockedError) as caught:
            tool_graph(tools).invoke(asks_for(("get_weather", {"city": SECRET})))
    finally:
        adapter.unregister_hooks()
    logs = [(record.body, dict(record.attributes)) for record in telemetry.logs()]
    exported = [*(span.to_json() for span in trace.spans()), logs, [vars(record) for record in caplog.records]]
    assert logs and caplog.records and SECRET not in repr(exported)
    assert (SECRET in caught.value.reason) == (not isinstance(judge, str))


def test_captured_arguments_and_reasons_are_redacted(traced, tools):
    trace = traced(capture_content=True, redact=lambda text: text.replace(SECRET, "***"))
    adapter = LangGraphAdapter()
    adapter.register_hooks(Quoting())
    with pytest.raises(ToolExecutionBlockedError):
        tools.get_weather.invoke({"city": SECRET})
    adapter.unregister_hooks()
    (event,) = events(trace)
    assert (event[attributes.POLICY_REASON], event[attributes.TOOL_ARGUMENTS]) == (
        'not with {"city": "***"}',
        '{"city":"***"}',
    )


def test_a_tools_name_cannot_forge_a_log_line(guarded, tools, caplog):
    guarded(default="deny")
    with pytest.raises(ToolExecutionBlockedError):
        tools.get_weather.model_copy(update={"name": "a\nallow b\x1b[2J\ud800"}).invoke({})
    assert caplog.messages[0].isprintable()


def test_an_async_call_does_not_wait_for_the_redaction_of_its_record(ruled, tools):
    ran = threading.Event()

    def redact(text):
        threads.add(threading.current_thread())
        ran.wait(60)
        return text.replace(SECRET, "[redacted]")

    async def main():
        await tools.get_weather.ainvoke({"city": SECRET})
        ran.set()

    threads, trace = set(), ruled({"capture_content": True, "redact": redact}, none=("none", "true", "deny"))
    asyncio.run(main())
    (event,) = events(trace)
    assert threading.main_thread() not in threads and SECRET not in event[attributes.TOOL_ARGUMENTS]
