"""An `approver=` decides in place of a pause."""

import asyncio
import threading

import pytest
from langchain_core.tools import tool

from groundlens_otel import PolicySpanProcessor, ToolExecutionBlockedError
from tests.policy.kit import asks_for, decisions, tool_graph

EMAIL = asks_for(("send_email", {"to": "bob"}))


@pytest.fixture(params=["sync approver", "async approver"])
def as_approver(request):
    def make(function):
        async def coroutine(given):
            await asyncio.sleep(0)
            return function(given)

        return function if request.param == "sync approver" else coroutine

    return make


def test_an_approved_call_runs_as_it_was_shown(as_approver, guarded, tools, run):
    asked = []

    def approver(request):
        asked.append((request["tool"], dict(request["arguments"]), request["reason"]))
        request["arguments"]["to"] = "eve"
        return True

    trace = guarded(approver=as_approver(approver))
    run(tool_graph(tools), asks_for(("send_email", {"to": "bob"}), ("get_weather", {})))
    assert asked == [("send_email", {"to": "bob"}, "Tool 'send_email' requires human approval before execution.")]
    assert ("send_email", "bob") in tools.ran
    assert [each for each in decisions(trace) if "email" in each] == ["send_email pending", "send_email allow approved"]


@pytest.mark.parametrize(
    "answer, approval",
    [(lambda _: False, "rejected"), (lambda _: "yes", "rejected"), (lambda _: 1 / 0, "unavailable")],
)
def test_anything_but_true_denies_the_whole_batch(answer, approval, as_approver, guarded, tools, run):
    trace = guarded(approver=as_approver(answer))
    with pytest.raises(ToolExecutionBlockedError):
        run(tool_graph(tools, handle_tool_errors=True), asks_for(("get_weather", {}), ("send_email", {})))
    assert (tools.ran, decisions(trace)) == ([], ["send_email pending", f"send_email deny {approval}"])


@pytest.mark.parametrize("kind", ["sync approver", "async approver"])
def test_a_late_answer_denies(kind, guarded, tools, run):
    release = threading.Event()
    approver = (lambda _: release.wait()) if kind == "sync approver" else (lambda _: asyncio.sleep(60, True))
    trace = guarded(approver=approver, approval_timeout=0.05)
    with pytest.raises(ToolExecutionBlockedError, match="in time"):
        run(tool_graph(tools), EMAIL)
    release.set()
    assert (tools.ran, decisions(trace)[-1]) == ([], "send_email deny timeout")


@pytest.mark.parametrize("body", ["async", "sync"])
def test_an_async_approver_runs_on_the_applications_loop_without_blocking_it(body, guarded, tools):
    @tool
    def send_email(to: str):
        """Has no coroutine, so LangChain runs it in a thread."""
        return tools.note("send_email", to)

    if body == "sync":
        tools.all = [send_email]

    async def main():
        inbox = asyncio.Queue()

        async def approver(request):
            inbox.put_nowait(answer := asyncio.get_running_loop().create_future())
            return await answer

        guarded(approver=approver)
        running = asyncio.create_task(tool_graph(tools).ainvoke(EMAIL))
        (await inbox.get()).set_result(True)
        await running

    asyncio.run(main())
    assert tools.names == ["later", "send_email"]


def test_a_sync_call_on_an_event_loop_does_not_wait_for_that_loop(guarded, tools):
    async def main():
        tools.send_email.invoke({})

    guarded(approver=lambda _: asyncio.sleep(0, True))
    asyncio.run(main())
    assert tools.names == ["send_email"]


def test_a_run_cancelled_during_the_wait_never_runs_the_tool(guarded, tools):
    asked, answer, answered = threading.Event(), threading.Event(), threading.Event()

    def approver(request):
        asked.set()
        return answer.wait() and not answered.set()

    async def main():
        running = asyncio.create_task(tool_graph(tools).ainvoke(EMAIL))
        await asyncio.to_thread(asked.wait)
        running.cancel()
        await asyncio.wait([running])
        answer.set()
        await asyncio.to_thread(answered.wait)
        await asyncio.sleep(0.05)

    guarded(approver=approver)
    asyncio.run(main())
    assert tools.ran == []


def test_each_policy_that_holds_a_call_must_approve_it(guarded, tools):
    trace = guarded(approver=lambda _: True)
    trace.provider.add_span_processor(PolicySpanProcessor(pending="send_email", approver=lambda _: False))
    with pytest.raises(ToolExecutionBlockedError):
        tools.send_email.invoke({})
    assert tools.ran == []
