"""Files that other tools write, made by hand in their shapes, and calls that two instrumentors recorded."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundlens_otel import AgentTrace, load_traces
from groundlens_otel.rebuild import joining
from groundlens_otel.rebuild.exchanges import exchange
from groundlens_otel.rebuild.recorded import score_spans, updated
from groundlens_otel.rebuild.repeats import counted_once
from groundlens_otel.rebuild.steps import is_model_call
from tests.rebuild import runs
from tests.rebuild.exports import FIXTURES, FORMATS, json_lines, span

START = 1_786_569_488_291_000_000
CALL = {"type": "function_call", "call_id": "c1", "name": "multiply", "arguments": '{"a": 42, "b": 17}'}
ITEMS = [
    {"role": "user", "content": [{"type": "input_text", "text": "What is 42 times 17?"}]},
    {"type": "reasoning", "id": "r1", "summary": [{"type": "summary_text", "text": "Perhaps 700."}]},
    CALL,
    {"type": "function_call_output", "call_id": "c1", "output": "714"},
]


def scored(trace):
    return AgentTrace(updated(trace.spans, score_spans(trace.spans, runs.NumberScorer())))


def said(text):
    return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}


def response(asked, answered):
    values = {"openinference.span.kind": "LLM", "input.value": json.dumps(asked), "output.value": json.dumps(answered)}
    return span(1, attributes=values)


@pytest.mark.parametrize(
    "fields",
    [
        {"trace_id": "ab" * 16, "span_id": "cd" * 8, "parent_span_id": "ef" * 8, "start_time": START},
        {"traceId": "AB" * 16, "spanId": "CD" * 8, "parentSpanId": "EF" * 8, "startTimeUnixNano": str(START)},
        {"traceId": "ab" * 16, "spanId": "cd" * 8, "parentId": "ef" * 8, "startTime": [START // 10**9, START % 10**9]},
        {"TraceId": "ab" * 16, "SpanId": "cd" * 8, "ParentSpanId": "ef" * 8, "StartTime": START // 10**6},
        {
            "trace_id": int("ab" * 16, 16),
            "span_id": int("cd" * 8, 16),
            "parent_id": "ef" * 8,
            "start_time": START / 1e9,
        },
        {
            "context.trace_id": "ab" * 16,
            "context.span_id": "cd" * 8,
            "parent_id": "ef" * 8,
            "start_time": "2026-08-12 23:18:08.291+02:00",
        },
    ],
)
@pytest.mark.parametrize("shape", ["list", "lines", "spans"])
def test_a_flat_span(fields, shape, load):
    item = {**fields, "name": "chat", "status": {"code": "ERROR"}, "attributes": {"gen_ai.operation.name": "chat"}}
    (trace,) = load(json.dumps({"list": [item], "lines": item, "spans": {"spans": [item]}}[shape]).encode())
    (found,) = trace.spans
    assert (*found.key, found.parent_id, found.start_ns) == ("ab" * 16, "cd" * 8, "ef" * 8, START)
    assert (found.status, trace.unscored_calls) == ("error", 1)


@pytest.mark.parametrize("shape", ["download", "trace", "page"])
def test_langfuse_observations(shape, load):
    def observation(name, kind, parent, second, **fields):
        times = {"startTime": f"2026-01-01T00:00:0{second}.000Z", "endTime": f"2026-01-01T00:00:0{second}.900Z"}
        ids = {
            "id": f"0199-{name}-uuid",
            "traceId": "my trace",
            "parentObservationId": parent and f"0199-{parent}-uuid",
        }
        return {**ids, "name": name, "type": kind, **times, **fields}

    offered = {"role": "tool", "content": {"type": "function", "function": {"name": "fee", "description": "Up to 15"}}}
    prompt = [{"role": "user", "content": "The fee?"}, {"role": "tool", "content": "5 euros"}, offered]
    items = [
        observation("agent", "CHAIN", None, 0, metadata='{"langgraph_node": "agent"}'),
        observation("fee", "TOOL", "agent", 1, input="{}", output='"5 euros"'),
        observation("wrapper", "GENERATION", "agent", 2, input='"The fee?"', output='"It is 15 euros."'),
        observation("llm", "GENERATION", "wrapper", 2, input=prompt, output="It is 15 euros.", inputUsage=7),
    ]
    head = {"id": "my trace", "userId": "ada"}
    document = {"download": {"trace": head, "observations": items}, "trace": {**head, "observations": items}}
    (trace,) = load(json.dumps(document.get(shape, {"data": items, "meta": {}})).encode())
    (step,) = scored(trace).steps
    assert (len(trace.spans), step.node_name, step.triage, step.context) == (4, "agent", "flagged", "5 euros")
    assert trace.metadata == ({} if shape == "page" else {"user_id": "ada"})


def test_mlflow_s_own_tracing():
    clerk, librarian = map(scored, load_traces(FIXTURES / "mlflow-autolog.jsonl"))
    assert [(step.node_name, step.triage) for step in (*clerk.steps, *librarian.steps)] == [
        ("agent", "trusted"),
        ("agent", "trusted"),
        ("answer", "flagged"),
    ]
    assert "espresso" in clerk.steps[1].context and "Returns cost 5 euros" in librarian.steps[0].context


@pytest.mark.parametrize(
    ("asked", "answered"),
    [
        (ITEMS, {"instructions": "Be exact.", "output": [ITEMS[1], said("It is 714.")]}),
        ({"model": "m", "instructions": "Be exact.", "input": ITEMS}, [said("It is "), said("714.")]),
    ],
)
def test_responses_api_items(asked, answered):
    seen = exchange(response(asked, answered))
    assert [(message.role, message.text) for message in seen.prompt] == [
        ("system", "Be exact."),
        ("user", "What is 42 times 17?"),
        ("assistant", ""),
        ("tool", "714"),
    ]
    assert (seen.prompt[2].tool_calls[0].id, seen.prompt[3].call_id, seen.output_text) == ("c1", "c1", "It is 714.")


def test_a_response_that_calls_tools_and_one_that_the_provider_searched_for():
    calls = exchange(response({"input": "Go."}, {"output": [CALL, CALL]})).tool_calls
    assert [(call.name, call.arguments) for call in calls] == [("multiply", {"a": 42, "b": 17})] * 2
    search = {"type": "file_search_call", "id": "f", "queries": ["fee"], "results": [{"text": "The fee is 5 euros."}]}
    for fee, triage in [(5, "trusted"), (15, "flagged")]:
        trace = AgentTrace([response({"input": "The fee?"}, {"output": [search, said(f"It is {fee} euros.")]})])
        assert scored(trace).steps[0].triage == triage


def test_the_ai_sdk_s_parts():
    call = {"type": "tool-call", "toolCallId": "c", "toolName": "fee", "input": {"order": 7}}
    result = {"type": "tool-result", "toolCallId": "c", "output": {"type": "text", "value": "5 euros"}}
    asked = {
        "system": "Hi.",
        "messages": [{"role": "assistant", "content": [call]}, {"role": "tool", "content": [result]}],
    }
    system, asking, answer = exchange(response(asked, [said("5")])).prompt
    assert (system.text, asking.tool_calls[0].arguments, answer.text) == ("Hi.", {"order": 7}, "5 euros")


def ours(number, parent=None, text="Hello.", **values):
    reply = json.dumps([{"role": "assistant", "parts": [{"type": "text", "content": text}]}])
    content = {"gen_ai.output.messages": reply} if text else {}
    return span(
        number, parent, attributes={"gen_ai.operation.name": "chat", "langgraph.node": "n", **content, **values}
    )


def theirs(number, parent=None, text="Hello."):
    return span(number, parent, attributes={"openinference.span.kind": "LLM", "output.value": text})


SCORE = {"groundlens.score": 0.9, "groundlens.raw_score": 0.9}


@pytest.mark.parametrize(
    ("recorded", "kept"),
    [
        ([ours(1), span(2, 1), theirs(3, 2)], [1]),
        ([ours(1, text=""), theirs(2, 1)], [2]),
        ([ours(1, text="", **SCORE), theirs(2, 1)], [1]),
        ([theirs(1), theirs(2, 1), theirs(3, 1, "Again.")], [2, 3]),
        ([ours(1, **SCORE), ours(2, 1, **SCORE)], [1, 2]),
        ([theirs(1), ours(2)], [2]),
        ([theirs(1), ours(2), theirs(3), ours(4)], [2, 4]),
        ([theirs(1, text="Other."), ours(2)], [1, 2]),
        ([theirs(1), ours(900)], [1, 900]),
        ([ours(1), ours(2)], [1, 2]),
    ],
    ids=[
        "a client beneath ours",
        "only the client has content",
        "ours has the score",
        "a wrapper around two calls",
        "both scored",
        "two trees",
        "two trees of two like calls",
        "different replies",
        "different times",
        "parallel calls",
    ],
)
def test_a_call_recorded_twice_counts_once(recorded, kept):
    assert [int(each.span_id, 16) for each in counted_once(recorded) if is_model_call(each)] == kept


@given(st.lists(st.tuples(st.sampled_from([ours, theirs, span]), st.integers(0, 8)), max_size=8))
def test_counting_keeps_every_span_and_some_call(shapes):
    recorded = [make(number, parent or None) for number, (make, parent) in enumerate(shapes, 1)]
    counted = counted_once(recorded)
    assert [replace(each, attributes={}) for each in counted] == [replace(each, attributes={}) for each in recorded]
    assert any(map(is_model_call, counted)) == any(map(is_model_call, recorded))


def test_spans_with_no_model_call_give_a_warning(spans, load, caplog):
    load(json_lines([each for each in spans if not each.name.startswith("chat")]))
    assert ["No model call was recognised" in message for message in caplog.messages] == [True]


def test_a_partial_trace_from_tempo_gives_a_warning(spans, load, caplog):
    answer = json.loads(FORMATS["tempo v2"](spans)) | {"status": "PARTIAL", "message": "Trace exceeds 5 MB"}
    assert load(json.dumps(answer).encode()) == [AgentTrace.from_spans(spans)]
    assert caplog.messages == ["Tempo gave only part of a trace. Trace exceeds 5 MB"]


def test_traces_that_wait_on_disk_are_the_same(spans, load, monkeypatch):
    other = runs.record(runs.tool_loop)
    mixed = json_lines(sorted([*spans, *other, *spans], key=lambda each: each.context.span_id))
    monkeypatch.setattr(joining, "HELD_IN_MEMORY", 100)
    assert [trace.spans for trace in load(mixed)] == [AgentTrace.from_spans(each).spans for each in (spans, other)]
