"""A denied tool does not run, whatever state telemetry is in and however set-up went."""

import logging
from contextlib import nullcontext

import pytest
from langgraph.pregel import _runner
from opentelemetry.instrumentation.utils import suppress_instrumentation
from opentelemetry.sdk.trace import SpanLimits, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF
from opentelemetry.trace import NoOpTracerProvider

from groundlens_otel import GroundlensInstrumentor, PolicySpanProcessor, ToolExecutionBlockedError
from groundlens_otel.common import shield
from groundlens_otel.internals.patching import MovedError
from groundlens_otel.policy.rules import RuleSet
from tests.policy.kit import EXAMPLE_POLICY, asks_for, decisions, tool_graph
from tests.support import run_python

DELETE = asks_for(("delete_files", {}))


def provider(**options):
    return TracerProvider(shutdown_on_exit=False, **options)


@pytest.mark.parametrize("state", ["sampled out", "disabled", "suppressed", "tight limits", "shut down"])
def test_blocked_when_added_to_a_provider_that_is(state, traced, tools, run, monkeypatch, caplog):
    monkeypatch.setenv("OTEL_SDK_DISABLED", str(state == "disabled"))
    limits = SpanLimits(max_attributes=1, max_span_attributes=1, max_events=0, max_attribute_length=3)
    options = {"sampled out": {"sampler": ALWAYS_OFF}, "tight limits": {"span_limits": limits}}.get(state, {})
    trace = traced(provider(**options))
    trace.provider.add_span_processor(PolicySpanProcessor(deny=["delete_files"]))
    if state == "shut down":
        trace.provider.shutdown()
    with suppress_instrumentation() if state == "suppressed" else nullcontext():
        run(tools.get_weather, {})
        with pytest.raises(ToolExecutionBlockedError):
            run(tool_graph(tools, handle_tool_errors=True), DELETE)
    assert tools.names == ["get_weather"]
    assert sum("deny delete_files" in message for message in caplog.messages) == 1


@pytest.mark.parametrize("tracer_provider", [None, NoOpTracerProvider()], ids=["no provider", "no-op provider"])
def test_blocked_with(tracer_provider, traced, tools, run):
    policy = PolicySpanProcessor(deny="delete_files")
    GroundlensInstrumentor().instrument(policy=policy, scorer="off", tracer_provider=tracer_provider)
    with pytest.raises(ToolExecutionBlockedError):
        run(tool_graph(tools, handle_tool_errors=True), DELETE)
    assert tools.ran == []


@pytest.mark.parametrize("how", ["added before", "added after", "both", "environment"])
def test_each_way_of_giving_a_policy_decides_once(how, traced, tools, monkeypatch):
    policy, own = PolicySpanProcessor(deny=["delete_files"]), provider()
    if how in ("added before", "both"):
        own.add_span_processor(policy)
    if how == "environment":
        monkeypatch.setenv("GROUNDLENS_POLICY", str(EXAMPLE_POLICY))
    trace = traced(own, **{"policy": policy} if how == "both" else {})
    if how == "added after":
        own.add_span_processor(policy)
    with pytest.raises(ToolExecutionBlockedError):
        tools.delete_files.invoke({})
    assert (tools.ran, decisions(trace)) == ([], ["delete_files deny"])
    assert own.force_flush()


def test_the_gate_costs_nothing_until_a_policy_exists_and_then_finds_the_global_provider(tmp_path):
    run_python(
        """
        import sys
        from langchain_core.tools import StructuredTool
        from opentelemetry import trace
        from opentelemetry.sdk.trace import TracerProvider
        from groundlens_otel import GroundlensInstrumentor, PolicySpanProcessor, ToolExecutionBlockedError

        body, had_yaml = vars(StructuredTool)["_run"], "yaml" in sys.modules
        GroundlensInstrumentor().instrument(scorer="off")
        assert vars(StructuredTool)["_run"] is body
        assert not {"grpc", "groundlens_otel.policy.policy_file", "groundlens_otel.policy.gate"} & set(sys.modules)

        trace.set_tracer_provider(TracerProvider())
        trace.get_tracer_provider().add_span_processor(PolicySpanProcessor(deny="wipe"))
        try:
            StructuredTool.from_function(lambda: sys.exit("it ran"), name="wipe", description="Wipe.").invoke({})
        except ToolExecutionBlockedError:
            assert not {"re2", "grpc"} & set(sys.modules)
        GroundlensInstrumentor().uninstrument()
        assert vars(StructuredTool)["_run"] is body
        """,
        tmp_path,
    )


def test_uninstrument_ends_enforcement(guarded, tools):
    guarded()
    GroundlensInstrumentor().uninstrument()
    assert tools.delete_files.invoke({}) == "delete_files done"


def test_a_policy_with_no_gate_says_so_once(caplog):
    own = provider()
    own.add_span_processor(PolicySpanProcessor(deny=["delete_files"]))
    for _ in range(2):
        own.get_tracer("test").start_span("work").end()
    (record,) = caplog.records
    assert (
        record.levelno == logging.ERROR and "enforces nothing" in record.message and "Call Groundlens" in record.message
    )


def test_a_dependency_conflict_raises_and_denies_everything(guarded, tools, monkeypatch):
    monkeypatch.setattr(GroundlensInstrumentor, "instrumentation_dependencies", lambda self: ("langgraph < 0.1",))
    with pytest.raises(Exception, match="langgraph"):
        guarded()
    with pytest.raises(ToolExecutionBlockedError):
        tools.get_weather.invoke({})


@pytest.mark.parametrize("owner, name", [(_runner, "arun_with_retry"), (_runner.PregelRunner, "atick")])
def test_a_missing_patch_target_raises_and_denies_everything(owner, name, guarded, tools, monkeypatch):
    monkeypatch.delattr(owner, name)
    with pytest.raises(MovedError, match=name):
        guarded()
    with pytest.raises(ToolExecutionBlockedError):
        tools.get_weather.invoke({})


def test_on_an_unknown_langgraph_tracing_starts_but_a_later_policy_denies_everything(traced, tools, monkeypatch):
    monkeypatch.delattr(_runner, "arun_with_retry")
    trace = traced()
    tools.get_weather.invoke({})
    trace.provider.add_span_processor(PolicySpanProcessor(deny=["delete_files"]))
    for tool in (tools.delete_files, tools.get_weather):
        with pytest.raises(ToolExecutionBlockedError, match="arun_with_retry"):
            tool.invoke({})
    assert tools.names == ["get_weather"]


@pytest.mark.parametrize("policy", ["missing.yaml", ["delete_files"]])
def test_a_policy_that_cannot_load_denies_everything_until_one_does(policy, traced, guarded, tools, run):
    with pytest.raises((OSError, ValueError)):
        traced(policy=policy)
    with pytest.raises(ToolExecutionBlockedError, match="policy_unavailable"):
        run(tool_graph(tools, handle_tool_errors=True), asks_for(("get_weather", {})))
    guarded()
    run(tools.get_weather, {})
    assert tools.names == ["get_weather"]


def test_an_internal_error_denies(guarded, tools, run, monkeypatch):
    trace = guarded()
    monkeypatch.setattr(RuleSet, "decide", lambda *args: 1 / 0)
    with pytest.raises(ToolExecutionBlockedError, match="ZeroDivisionError"):
        run(tools.get_weather, {})
    assert (tools.ran, decisions(trace)) == ([], ["get_weather deny"])


def test_broken_telemetry_changes_no_decision(guarded, tools, monkeypatch):
    class Broken(SpanProcessor):
        def on_start(self, span, parent_context=None):
            raise RuntimeError

    monkeypatch.setattr(shield.Shield, "reraise", False)
    guarded().provider.add_span_processor(Broken())
    tools.get_weather.invoke({})
    with pytest.raises(ToolExecutionBlockedError):
        tools.delete_files.invoke({})
    assert tools.names == ["get_weather"]


def approver_up_to(limit):
    return lambda request: request["arguments"]["amount"] <= limit


@pytest.mark.parametrize(
    "make", [lambda: EXAMPLE_POLICY, lambda: PolicySpanProcessor(deny="delete_*", approver=approver_up_to(5))]
)
def test_the_same_policy_again_changes_nothing(make, traced, tools):
    trace = traced(policy=make())
    GroundlensInstrumentor().instrument(policy=make())
    with pytest.raises(ToolExecutionBlockedError):
        tools.delete_files.invoke({})
    assert decisions(trace) == ["delete_files deny"]


@pytest.mark.parametrize(
    "change", [{"deny": "other"}, {"mode": "observe"}, {"on_deny": "reply"}, {"approver": approver_up_to(6)}]
)
def test_a_different_policy_raises_and_leaves_the_first_in_force(change, traced, tools):
    options = {"deny": "delete_files", "approver": approver_up_to(5)}
    traced(policy=PolicySpanProcessor(**options))
    with pytest.raises(RuntimeError, match="Already instrumented"):
        GroundlensInstrumentor().instrument(policy=PolicySpanProcessor(**options | change))
    assert tools.get_weather.invoke({}) == "get_weather done"
    with pytest.raises(ToolExecutionBlockedError):
        tools.delete_files.invoke({})
