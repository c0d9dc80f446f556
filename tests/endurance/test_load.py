"""Many runs, at once and one after another."""

import asyncio
import gc
import threading
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.messages import AIMessage
from opentelemetry.sdk.trace import SpanProcessor
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter

from groundlens_otel import PolicySpanProcessor, ToolExecutionBlockedError
from groundlens_otel.common.recent import Recent
from tests.endurance.workload import MixedRuns
from tests.support import WordScorer, chain, echo, model, says

RUNS = 200


class Tally(SpanProcessor):
    def __init__(self):
        self.open = set()

    def on_start(self, span, parent_context=None):
        self.open.add(span.context.span_id)

    def on_end(self, span):
        self.open.remove(span.context.span_id)


def test_nothing_accumulates(traced, monkeypatch):
    monkeypatch.setattr(Recent.__init__, "__defaults__", (lambda value: 0, 10))  # small enough to fill
    monkeypatch.setattr("groundlens_otel.tracing.lookup._slots", Recent())
    t, runs, tally = traced(capture_content=True), MixedRuns(), Tally()
    t.provider.add_span_processor(tally)

    def held_after(numbers):
        for number in numbers:
            runs.run(number)
        gc.collect()
        assert t.spans()
        t.exporter.clear()
        gc.collect()
        modules = (str(type(item).__module__) for item in gc.get_objects())
        return sum(module.startswith(("groundlens_otel.", "opentelemetry.")) for module in modules)

    warm = held_after(range(120))
    assert held_after(range(120, 480)) < warm + 100  # one object kept for each run would be 360
    runs.close()
    t.spans()
    assert not tally.open


@pytest.mark.parametrize("mode", ["threads", "asyncio"])
def test_concurrent_runs_stay_apart(traced, tmp_path, mode):
    policy = tmp_path / "policy.yaml"
    policy.write_text(
        "version: 1\nrules:\n"
        "  - {name: no_invention, tools: [echo], when: 'grounding.triage == \"flagged\"', outcome: deny}\n"
    )
    t = traced(policy=PolicySpanProcessor.from_file(policy), capture_content=True, queue_max_age=200)
    everyone = threading.Barrier(RUNS, timeout=200) if mode == "threads" else asyncio.Barrier(RUNS)

    def answer(number):
        return f"{'wrong' if number % 2 else 'right'} {number}"

    def look(state):
        echo.invoke(f"fact {state['log'][0]}")
        everyone.wait()

    async def alook(state):
        await echo.ainvoke(f"fact {state['log'][0]}")
        await everyone.wait()

    graph = chain(
        look=look if mode == "threads" else alook,
        speak=lambda state: says(answer(state["log"][0]))(state),
        act=lambda state: {"log": [echo.invoke("acted")]},
    )
    inputs = [{"log": [number]} for number in range(RUNS)]
    configs = [{"configurable": {"thread_id": number}} for number in range(RUNS)]
    if mode == "threads":
        with ThreadPoolExecutor(RUNS) as pool:
            futures = [pool.submit(graph.invoke, *call) for call in zip(inputs, configs, strict=True)]
        results = [future.exception() for future in futures]
    else:
        results = asyncio.run(graph.abatch(inputs, configs, return_exceptions=True))

    assert [isinstance(result, ToolExecutionBlockedError) for result in results] == [n % 2 == 1 for n in range(RUNS)]
    traces = defaultdict(list)
    for span in t.spans():
        traces[span.context.trace_id].append(span)
    assert len(traces) == RUNS
    for spans in traces.values():
        (number,) = {int(span.attributes["gen_ai.conversation.id"]) for span in spans}
        outcomes = [span.attributes["groundlens.policy.outcome"] for span in spans if span.name == "execute_tool echo"]
        assert (len(spans), outcomes) == (7, ["allow", "deny" if number % 2 else "allow"])
        assert t.scorer.evidence(answer(number)) == {f"fact {number}"}


def test_far_more_than_the_scorer_can_take(traced):
    t = traced(scorer=WordScorer(0.1), queue_size=10)
    chain(speak=says("a")).batch([{"log": []}] * 300, {"max_concurrency": 4})
    outcomes = Counter(
        span.attributes.get("groundlens.triage") or span.attributes["groundlens.unscored_reason"]
        for span in t.spans("chat")
    )
    assert (len(t.spans()), set(outcomes)) == (900, {"trusted", "overloaded"})


@pytest.mark.parametrize("fault", ["raises", "hangs"])
def test_a_broken_exporter_does_not_reach_the_agent(traced, fault):
    release, called = threading.Event(), threading.Event()

    class Broken(SpanExporter):
        def export(self, spans):
            called.set()
            if fault == "hangs":
                release.wait()
            raise ConnectionError

    t = traced()
    t.provider.add_span_processor(BatchSpanProcessor(Broken(), schedule_delay_millis=1))
    model("a").invoke("q")
    assert called.wait(60)
    assert [reply.content for reply in model(AIMessage("b")).batch(["q"] * 20)] == ["b"] * 20
    release.set()
    assert len(t.spans()) == 21
    t.provider.shutdown()
