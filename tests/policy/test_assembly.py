"""The Agent Assembly style API, with no instrumentor unless a test starts one."""

import asyncio
import json
import uuid
from contextlib import suppress
from types import SimpleNamespace

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from opentelemetry.sdk.trace import TracerProvider

from groundlens_otel import ToolExecutionBlockedError, attributes
from groundlens_otel.assembly import AssemblyCallbackHandler, LangGraphAdapter, LocalPolicyEngine, init_assembly
from tests.policy.kit import HELLO, asks_for, decisions, events, then_later, tool_graph
from tests.support import THREAD


@pytest.fixture
def hooks():
    with init_assembly(agent_id="agent-7", mode="sdk-only"):
        yield LangGraphAdapter().register_hooks


class Answers:
    def __init__(self, answer, approval=None):
        self.asked, self._answer = [], answer
        if approval is not None:
            self.wait_for_tool_approval = lambda serialized, input_str, run_id=None, **options: approval

    def check_tool_start(self, serialized, input_str, run_id=None, **options):
        self.asked.append((serialized["name"], input_str))
        return self._answer() if callable(self._answer) else self._answer


def test_the_local_engines_defaults():
    answers = [
        LocalPolicyEngine().check_tool_start({"name": name}, "")
        for name in ("delete_files", "write_file", "send_email", "x")
    ]
    assert [answer["status"] for answer in answers] == ["deny", "deny", "pending", "allow"]
    assert answers[0]["reason"] == "Tool 'delete_files' is blocked by policy rule 'deny_destructive_operations'."
    assert answers[2]["reason"] == "Tool 'send_email' requires human approval before execution."


@pytest.mark.parametrize("wrap", [lambda engine: engine, AssemblyCallbackHandler], ids=["interceptor", "handler"])
@pytest.mark.parametrize(
    "name, rule", [("delete_files", "deny_destructive_operations"), ("send_email", "require_approval")]
)
def test_hooks_gate_real_tools_and_halt(wrap, name, rule, hooks, tools, run):
    hooks(wrap(LocalPolicyEngine()))
    with pytest.raises(ToolExecutionBlockedError) as caught:
        run(
            tool_graph(tools, InMemorySaver(), handle_tool_errors=True),
            asks_for(("get_weather", {}), (name, {})),
            THREAD,
        )
    assert (caught.value.tool, caught.value.rule, tools.ran) == (name, rule, [])
    assert run(tools.get_weather, {}) == "get_weather done"


def test_hooks_last_until_they_are_unregistered_or_the_context_ends(tools):
    first, second = LangGraphAdapter(), LangGraphAdapter()
    with init_assembly(agent_id="agent-7", mode="sdk-only") as context:
        assert context.client.agent_id == "agent-7"
        tools.delete_files.invoke({})
        first.register_hooks(LocalPolicyEngine())
        first.register_hooks(LocalPolicyEngine(deny="get_*"))
        second.register_hooks(LocalPolicyEngine())
        first.unregister_hooks()
        tools.get_weather.invoke({})
        with pytest.raises(ToolExecutionBlockedError):
            tools.delete_files.invoke({})
    tools.delete_files.invoke({})
    second.unregister_hooks()
    assert tools.names == ["delete_files", "delete_files", "get_weather"]


@pytest.mark.parametrize(
    "interceptor, runs",
    [
        (Answers("allow"), True),
        (Answers({"status": "allow"}), True),
        (Answers(lambda: asyncio.sleep(0, "allow")), True),
        (Answers("pending", approval="allow"), True),
        (Answers({"status": "pending"}, approval={"status": "allow"}), True),
        *((Answers(answer), False) for answer in ("deny", "pending", "ALLOW", "redact", True, None, {}, ["allow"])),
        *((Answers("pending", approval), False) for approval in ("deny", "pending", True)),
        (Answers(lambda: 1 / 0), False),
    ],
)
@pytest.mark.parametrize("way", ["hooks", "callback"])
def test_only_a_clear_allow_runs_the_tool(interceptor, runs, way, hooks, tools, run):
    handler = AssemblyCallbackHandler(interceptor=interceptor)
    if way == "hooks":
        hooks(handler)
    with suppress(ToolExecutionBlockedError):
        run(tools.get_weather, {}, {"callbacks": [handler] if way == "callback" else []})
    assert tools.names == ["get_weather"] * runs


def test_an_approval_that_takes_too_long_denies(hooks, tools, run):
    interceptor = Answers("pending")
    interceptor.wait_for_tool_approval = lambda **call: asyncio.sleep(60, "allow")
    hooks(AssemblyCallbackHandler(interceptor, approval_timeout=0.05))
    with pytest.raises(ToolExecutionBlockedError, match="in time"):
        run(tools.get_weather, {})
    assert tools.ran == []


def test_hooks_and_the_same_callback_ask_once_about_the_real_values(hooks, tools, run):
    interceptor = Answers("allow")
    hooks(interceptor)
    calls = asks_for(("refund", {"amount": "5"}), ("get_weather", {}))
    run(tool_graph(tools), calls, {"callbacks": [AssemblyCallbackHandler(interceptor)]})
    asked = {name: json.loads(text) for name, text in interceptor.asked}
    assert len(interceptor.asked) == 2 and asked == {"refund": {"amount": 5}, "get_weather": {"city": "Oslo"}}


@pytest.mark.parametrize("instrumented", [True, False])
def test_a_call_announced_by_hand_halts_the_graph(instrumented, hooks, traced, tools, run):
    handler = AssemblyCallbackHandler(interceptor=LocalPolicyEngine())

    def node(state):
        for name in ("get_weather", "delete_files", "get_weather"):
            with suppress(ToolExecutionBlockedError):
                handler.on_tool_start(serialized={"name": name}, input_str="/data", run_id=uuid.uuid4())
                tools.note(name)

    trace = instrumented and traced()
    hooks(handler)
    with pytest.raises(ToolExecutionBlockedError):
        run(then_later(node, tools), HELLO)
    assert tools.names == ["get_weather"]
    if instrumented:
        assert decisions(trace) == ["get_weather allow", "delete_files deny"]
        assert [span.status.is_ok for span in trace.spans("execute_tool")] == [True, False]
        assert events(trace)[0][attributes.POLICY_AGENT_ID] == "agent-7"


def test_a_callbacks_decision_is_on_the_tools_own_span(traced, tools, run):
    trace = traced()
    run(tool_graph(tools), asks_for(("get_weather", {})), {"callbacks": [AssemblyCallbackHandler(LocalPolicyEngine())]})
    assert trace.one("execute_tool").attributes[attributes.POLICY_OUTCOME] == "allow"


def test_with_no_instrumentor_the_event_goes_on_the_current_span(hooks, tools):
    hooks(LocalPolicyEngine())
    with TracerProvider(shutdown_on_exit=False).get_tracer("app").start_as_current_span("request") as span:
        tools.get_weather.invoke({})
    assert [event.name for event in span.events] == [attributes.POLICY_EVENT]


def test_the_agent_id_reaches_conditions(when, tools):
    when('agent_id == "intern"')
    with init_assembly(mode="sdk-only"):
        LangGraphAdapter().set_process_agent_id("intern")
        with pytest.raises(ToolExecutionBlockedError):
            tools.get_weather.invoke({})
    assert tools.get_weather.invoke({}) == "get_weather done"


def test_wrong_arguments_are_refused():
    with pytest.raises(ValueError, match="check_tool_start"):
        LangGraphAdapter().register_hooks(SimpleNamespace())
    with pytest.raises(ValueError, match="did you mean 'sdk-only'"):
        init_assembly(mode="sdk_only")
    with pytest.raises(ToolExecutionBlockedError, match="names no tool"):
        AssemblyCallbackHandler(Answers("allow")).on_tool_start({}, "")
