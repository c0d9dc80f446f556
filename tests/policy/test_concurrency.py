"""Concurrent runs share no latch, approval or decision, and a pause holds no memory."""

import asyncio
import gc
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from groundlens_otel import ToolExecutionBlockedError
from tests.policy.kit import asks_for, decisions, question, tool_graph

RUNS = 200


def outcomes(graph, inputs, in_threads):
    configs = [{"configurable": {"thread_id": str(n)}} for n in range(RUNS)]
    if in_threads:
        start = threading.Barrier(RUNS)
        with ThreadPoolExecutor(RUNS) as pool:
            futures = [
                pool.submit(lambda n: (start.wait(), graph.invoke(inputs[n], configs[n]))[1], n) for n in range(RUNS)
            ]
        return [future.exception() or future.result() for future in futures]

    async def main():
        return await asyncio.gather(*map(graph.ainvoke, inputs, configs), return_exceptions=True)

    return asyncio.run(main())


@pytest.mark.parametrize("in_threads", [True, False], ids=["threads", "asyncio"])
def test_runs_with_the_same_calls_and_ids_get_their_own_outcomes(in_threads, guarded, tools):
    trace, graph = guarded(), tool_graph(tools, InMemorySaver(), handle_tool_errors=True)
    kinds = ["get_weather", "delete_files", "send_email", "send_email"] * (RUNS // 4)
    first = outcomes(
        graph, [asks_for((kind, {}), ("refund", {"amount": n})) for n, kind in enumerate(kinds)], in_threads
    )
    assert [isinstance(each, ToolExecutionBlockedError) for each in first] == [kind == "delete_files" for kind in kinds]
    assert all(question(each)["tool"] == "send_email" for each in first[2::4] + first[3::4])
    second = outcomes(graph, [Command(resume=n % 4 != 3) for n in range(RUNS)], in_threads)
    assert [isinstance(each, ToolExecutionBlockedError) for each in second] == [n % 2 == 1 for n in range(RUNS)]
    assert sorted(call[1] for call in tools.ran if call[0] == "refund") == list(range(0, RUNS, 2))
    assert Counter(decisions(trace)) == {
        "get_weather allow": 50,
        "delete_files deny": 100,
        "refund allow": 100,
        "send_email pending": 100,
        "send_email allow approved": 50,
        "send_email deny rejected": 50,
    }


@pytest.mark.parametrize("in_threads", [True, False], ids=["threads", "asyncio"])
def test_all_runs_can_wait_for_an_approver_at_once(in_threads, guarded, tools):
    everyone = threading.Barrier(RUNS, timeout=120)

    def approver(request):
        everyone.wait()
        return request["arguments"]["amount"] % 2 == 0

    guarded(pending="refund", approver=approver)
    outcomes(tool_graph(tools), [asks_for(("refund", {"amount": n})) for n in range(RUNS)], in_threads)
    assert sorted(call[1] for call in tools.ran if call[0] == "refund") == list(range(0, RUNS, 2))


def test_a_pause_that_is_never_resumed_leaves_nothing_behind(guarded, tools, run):
    def held():
        gc.collect()
        modules = (getattr(type(each), "__module__", None) for each in gc.get_objects())
        return sum(
            isinstance(name, str) and name.startswith(("groundlens_otel.policy", "groundlens_otel.internals"))
            for name in modules
        )

    guarded()
    graph, counts = tool_graph(tools, InMemorySaver()), []
    for threads in (range(2), range(2, 22)):
        for n in threads:
            run(graph, asks_for(("send_email", {"to": str(n)})), {"configurable": {"thread_id": str(n)}})
        counts.append(held())
    assert counts[1] <= counts[0]
