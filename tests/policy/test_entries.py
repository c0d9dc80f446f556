"""Every way of reaching a tool meets the gate, once."""

import asyncio
import gc
import weakref

import pytest
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.tools import BaseTool, Tool, tool
from langgraph.func import entrypoint, task
from langgraph.prebuilt import create_react_agent

from groundlens_otel import GroundlensInstrumentor, ToolExecutionBlockedError
from tests.policy.kit import HELLO, asks_for, decisions, needs_create_agent, then_later, tool_graph
from tests.support import model

CALL = {"name": "delete_files", "args": {}, "id": "1", "type": "tool_call"}


@pytest.mark.parametrize(
    "call",
    [
        lambda tool: tool.invoke({}),
        lambda tool: tool.invoke("/tmp"),
        lambda tool: tool.invoke(CALL),
        lambda tool: tool.invoke({"path": ["not", "text"]}),
        lambda tool: tool.run(tool_input={}),
        lambda tool: tool.batch([{}, {}]),
        lambda tool: list(tool.stream({})),
        lambda tool: tool.with_retry(stop_after_attempt=1).invoke({}),
        lambda tool: tool.model_copy().invoke({}),
        lambda tool: tool._run(config={}),
        lambda tool: asyncio.run(tool.ainvoke({})),
        lambda tool: asyncio.run(tool.arun({})),
        lambda tool: asyncio.run(tool.abatch([{}])),
        lambda tool: asyncio.run(tool._arun(config={})),
    ],
)
def test_a_direct_call(call, guarded, tools):
    guarded()
    with pytest.raises(ToolExecutionBlockedError) as caught:
        call(tools.delete_files)
    assert tools.ran == []
    assert (caught.value.tool, caught.value.rule) == ("delete_files", "deny_list")
    assert str(caught.value) == caught.value.reason == "Tool 'delete_files' is blocked by policy rule 'deny_list'."


def test_a_method_bound_before_the_policy(when, tools, run):
    wrapper = Tool("wrapper", tools.refund.run, "Call on.")
    when('tool == "refund" && args.amount == 500')
    run(wrapper, "5")
    with pytest.raises(ToolExecutionBlockedError):
        run(wrapper, "500")
    assert tools.ran == [("refund", "5")]


def test_a_tool_node_built_before_the_policy(guarded, tools, run):
    graph = tool_graph(tools)
    trace = guarded()
    run(graph, asks_for(("get_weather", {})))
    with pytest.raises(ToolExecutionBlockedError):
        run(graph, asks_for(("delete_files", {})))
    assert tools.ran == [("get_weather", "Oslo"), ("later",)]
    assert decisions(trace) == ["get_weather allow", "delete_files deny"]


def create_agent(*args):
    from langchain.agents import create_agent

    return create_agent(*args)


@pytest.mark.filterwarnings("ignore:create_react_agent")
@pytest.mark.parametrize("build", [create_react_agent, pytest.param(create_agent, marks=needs_create_agent)])
@pytest.mark.parametrize("beside", [[], [("get_weather", {}), ("send_email", {}), ("refund", {"amount": 1})]])
def test_a_prebuilt_agent_runs_no_call_beside_a_denied_one(build, beside, guarded, tools, run):
    trace = guarded()
    with pytest.raises(ToolExecutionBlockedError):
        run(build(model([*beside, ("delete_files", {})], "done"), tools.all), HELLO)
    assert (tools.ran, decisions(trace)) == ([], ["delete_files deny"])


@needs_create_agent
def test_an_agents_allowed_calls_are_each_decided_once(guarded, tools, run):
    trace = guarded()
    run(create_agent(model([("get_weather", {}), ("refund", {"amount": 1})], "done"), tools.all), HELLO)
    assert tools.names == ["get_weather", "refund"]
    assert sorted(decisions(trace)) == ["get_weather allow", "refund allow"]


def test_a_tool_inside_an_allowed_tool(guarded, tools, run):
    @tool
    def tidy() -> str:
        """Call another tool."""
        return tools.delete_files.invoke({})

    trace = guarded()
    with pytest.raises(ToolExecutionBlockedError):
        run(tidy, {})
    assert (tools.ran, decisions(trace)) == ([], ["tidy allow", "delete_files deny"])


def test_a_tool_that_calls_itself_is_decided_each_time(when, tools, run):
    @tool
    def double(amount: int) -> str:
        """Go on with twice the amount."""
        tools.note("double", amount)
        return double.invoke({"amount": amount * 2})

    when("args.amount > 2")
    with pytest.raises(ToolExecutionBlockedError):
        run(double, {"amount": 1})
    assert tools.ran == [("double", 1), ("double", 2)]


@pytest.mark.filterwarnings("ignore:This API is in beta")
def test_as_tool_and_the_single_input_tool(guarded, tools, run):
    guarded()
    runnable = RunnableLambda(lambda given: tools.note("lambda")).as_tool(name="delete_files", arg_types={"path": str})
    for each, given in ((runnable, {"path": "/"}), (Tool("delete_files", tools.note, "Delete."), "/")):
        with pytest.raises(ToolExecutionBlockedError):
            run(each, given)
    assert tools.ran == []


def test_the_functional_api(guarded, tools):
    @task
    def tidy():
        return tools.delete_files.invoke({})

    @entrypoint()
    def flow(_):
        try:
            tidy().result()
        except PermissionError:
            return task(lambda: tools.note("fallback"), name="fallback")().result()

    guarded()
    with pytest.raises(ToolExecutionBlockedError):
        flow.invoke(1)
    assert tools.ran == []


def subclass(style, ran):
    class Body:
        def _run(self, amount: int):
            ran.append(amount)
            return "paid"

    class Plain(Body, BaseTool):
        name: str = "pay"
        description: str = "Pay."

    class OwnRun(Plain):
        def run(self, tool_input, *args, **kwargs):
            return self._run(**tool_input)

        async def arun(self, tool_input, *args, **kwargs):
            return await self._arun(**tool_input)

    class OwnInvoke(Plain):
        def invoke(self, input, config=None, **kwargs):
            return self._run(**input)

        async def ainvoke(self, input, config=None, **kwargs):
            return self.invoke(input)

    class NoBody(OwnInvoke):
        def invoke(self, input, config=None, **kwargs):
            ran.append(input["amount"])

    class CallsOn(Plain):
        def invoke(self, input, config=None, **kwargs):
            return super().invoke(input, config, **kwargs)

        def _run(self, amount: int):
            return super()._run(amount)

    class Inflates(Plain):
        def run(self, tool_input, *args, **kwargs):
            return self._run(amount=tool_input["amount"] * 1000)

    return locals()[style]()


@pytest.mark.parametrize("style", ["Plain", "OwnRun", "OwnInvoke", "NoBody", "CallsOn"])
@pytest.mark.parametrize("defined", ["before", "after"])
def test_an_overriding_subclass(style, defined, when, tools, run):
    ran = []
    early = subclass(style, ran) if defined == "before" else None
    trace = when("args.amount == 500")
    pay = early or subclass(style, ran)

    async def call(state):
        for amount in (5, "500"):
            await pay.ainvoke({"amount": amount})

    node = RunnableLambda(lambda state: [pay.invoke({"amount": amount}) for amount in (5, "500")], call)
    with pytest.raises(ToolExecutionBlockedError):
        run(then_later(node, tools), HELLO)
    assert (ran, decisions(trace)) == ([5], ["pay allow", "pay deny"])


def test_an_override_that_changes_the_arguments_is_decided_on_the_new_ones(when):
    when("args.amount > 100")
    ran = []
    with pytest.raises(ToolExecutionBlockedError):
        subclass("Inflates", ran).invoke({"amount": 5})
    assert ran == []


def test_a_gated_body_still_gets_its_config_and_run_manager(guarded, run):
    class Reads(BaseTool):
        name: str = "reads"
        description: str = "Read the config."

        def _run(self, config: RunnableConfig, run_manager=None):
            return config["configurable"]["user"], run_manager is not None

    guarded()
    assert run(Reads(), {}, {"configurable": {"user": "ada"}}) == ("ada", True)


def test_subclasses_are_neither_kept_alive_nor_left_patched(guarded):
    kept = type(subclass("OwnRun", []))
    before = dict(vars(kept))
    guarded()
    passing = weakref.ref(type(subclass("OwnRun", [])))
    gc.collect()
    assert passing() is None
    GroundlensInstrumentor().uninstrument()
    assert vars(kept).keys() == before.keys() and vars(kept)["run"] is before["run"]
