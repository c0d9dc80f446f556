"""The callback gives an AgentTrace with no instrumentor and no provider."""

import logging
from uuid import uuid4

import pytest
from langchain_core.outputs import Generation, LLMResult
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.pregel._loop import PregelLoop
from langgraph.types import interrupt
from opentelemetry.instrumentation.utils import suppress_instrumentation

from groundlens_otel import AgentTrace, GroundlensLangGraphCallback
from tests.support import THREAD, WordScorer, agent, chain, echo, looks_up, model, says

LOGGER = "groundlens.integrations.langgraph.callback"
FACT = "Refunds are accepted within 30 days."


def test_steps(run):
    callback = GroundlensLangGraphCallback()
    graph = chain(guess=says("Why?", "Why?"), look=looks_up(FACT), answer=says(FACT, "Refunds?"))
    run(graph, {"log": []}, {"callbacks": [callback]})
    trace = callback.get_trace()
    assert [
        (s.step_index, s.node_name, s.input_text, s.output_text, s.context, s.method, s.triage) for s in trace.steps
    ] == [
        (0, "guess", "Why?", "Why?", None, "dgi", "flagged"),
        (1, "answer", "Refunds?", FACT, FACT, "sgi", "trusted"),
    ]
    assert "Flagged: guess (DGI=0.000)" in trace.summary()


def test_runs_accumulate_until_reset():
    callback = GroundlensLangGraphCallback(scorer=WordScorer())
    chain(only=says("a")).batch([{"log": []}] * 3, {"callbacks": [callback]})
    assert [step.step_index for step in callback.get_trace().steps] == [0, 1, 2]
    callback.reset()
    assert callback.get_trace().total_steps == 0


def test_text_is_kept_whole_whatever_the_telemetry_settings(monkeypatch):
    for name, value in {
        "SDK_DISABLED": "true",
        "TRACES_SAMPLER": "always_off",
        "ATTRIBUTE_VALUE_LENGTH_LIMIT": "9",
    }.items():
        monkeypatch.setenv(f"OTEL_{name}", value)
    callback = GroundlensLangGraphCallback(scorer=WordScorer())
    with suppress_instrumentation():
        model("a").invoke("x" * 200_000, {"callbacks": [callback]})
    assert len(callback.get_trace().steps[0].input_text) == 200_000


def test_beside_the_instrumentor_both_see_the_same_run_once(traced, run):
    t = traced(capture_content=True)
    callback = GroundlensLangGraphCallback(scorer=WordScorer())
    run(agent(model([("echo", {"text": FACT})], "wrong"), [echo]), {"messages": ["hi"]}, {"callbacks": [callback]})
    theirs, ours = AgentTrace.from_spans(t.spans()), callback.get_trace()
    assert sorted(span.name for span in ours.spans) == sorted(span.name for span in theirs.spans)
    assert len(t.spans()) == 7
    summary = lambda trace: [(s.node_name, s.input_text, s.output_text, s.context, s.score) for s in trace.steps]  # noqa: E731
    assert summary(ours) == summary(theirs)


def test_outside_a_graph_the_chain_names_the_step():
    callback = GroundlensLangGraphCallback(scorer=WordScorer())
    inner = RunnableLambda(lambda text: echo.invoke(text)) | model("a")
    RunnableLambda(inner.invoke, name="fact_check").invoke(FACT, {"callbacks": [callback]})
    assert [(step.node_name, step.context) for step in callback.get_trace().steps] == [("fact_check", FACT)]


def test_events_sent_by_hand():
    callback, outer, call = GroundlensLangGraphCallback(context_key="facts", scorer=WordScorer()), uuid4(), uuid4()
    callback.on_chain_start({"name": "draft"}, {}, run_id=outer)
    callback.on_llm_start({}, ["q"], run_id=call, parent_run_id=outer, metadata={"facts": FACT})
    callback.on_llm_end(LLMResult(generations=[[Generation(text="a")]]), run_id=call)
    callback.on_llm_end(LLMResult(generations=[]), run_id=uuid4())
    callback.on_chain_end({}, run_id=outer)
    assert [(step.node_name, step.context) for step in callback.get_trace().steps] == [("draft", FACT)]


def test_logging(caplog):
    caplog.set_level(logging.DEBUG, LOGGER)
    graph = chain(good=says("fine"), bad=says("wrong"), broken=lambda state: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        graph.invoke({"log": []}, {"callbacks": [GroundlensLangGraphCallback(scorer=WordScorer())]})
    first = {}
    for record in caplog.records:
        first.setdefault(record.levelname, record.getMessage())
    assert {record.name for record in caplog.records} == {LOGGER}
    assert ("good" in first["INFO"], "bad" in first["WARNING"], "broken" in first["ERROR"]) == (True, True, True)
    assert "started" in first["DEBUG"]


def test_a_pause_logs_no_error_and_leaves_nothing_patched(caplog):
    before = vars(PregelLoop)["after_tick"]
    graph = chain(InMemorySaver(), ask=lambda state: interrupt("?"))
    graph.invoke({"log": []}, THREAD | {"callbacks": [GroundlensLangGraphCallback()]})
    assert not caplog.records
    assert vars(PregelLoop)["after_tick"] is before
