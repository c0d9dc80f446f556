"""collector-config/production.yaml"""

import json

import pytest

from tests.serve.wire import eventually, post, request, span
from tests.stack.agent import ANSWER, SECRET
from tests.stack.programs import Jaeger, run_agent

FLAGGED = {"groundlens.triage": "flagged"}
SAMPLER = "processor_tail_sampling_"


def send(collector, *spans, service="shop"):
    assert post(collector.port, request(*spans, service=service)).status == 200


def names(jaeger, member):
    return sorted(found["operationName"] for found in jaeger.spans(member.trace_id.hex()))


def test_flagged_denied_and_failed_traces_are_kept_whole_and_the_rest_sampled(production, jaeger):
    collector = production(SAMPLE_PERCENT=25, DECISION_WAIT="2s")
    roots = [span("run") for _ in range(30)]
    marks = [FLAGGED, {"groundlens.policy.outcome": "deny"}, None] * 10
    children = [span("step", mark, parent=root) for root, mark in zip(roots, marks, strict=True)]
    for failed in children[2::3]:
        failed.status.code = failed.status.STATUS_CODE_ERROR
    plain = {"groundlens.triage": "trusted", "groundlens.policy.outcome": "allow"}
    send(collector, *(span("run", plain) for _ in range(400)), service="plain")
    send(collector, *roots, *children)

    eventually(lambda: all(names(jaeger, root) == ["run", "step"] for root in roots), "every marked trace")
    dropped = eventually(lambda: collector.metric(f"{SAMPLER}global_count", 'sampled="false"'), "the other decisions")
    eventually(
        lambda: len(jaeger.search("plain")) + collector.metric(f"{SAMPLER}global_count", 'sampled="false"') == 400,
        "the sampled traces",
    )
    assert dropped and 50 < len(jaeger.search("plain")) < 150


def test_a_trace_whose_score_comes_late_is_kept_whole(production, jaeger):
    collector = production(SAMPLE_PERCENT=0)
    root = span("run")
    send(collector, span("tool", parent=root), root)
    eventually(lambda: collector.metric(f"{SAMPLER}sampling_traces_on_memory") == 1, "the trace to wait for a decision")
    assert names(jaeger, root) == []

    send(collector, span("chat", FLAGGED, parent=root))
    eventually(lambda: names(jaeger, root) == ["chat", "run", "tool"], "the whole trace")


def test_a_score_that_comes_even_after_the_wait_keeps_the_trace_from_there_on(production, jaeger):
    collector = production(SAMPLE_PERCENT=0, DECISION_WAIT="1s")
    root = span("run")
    send(collector, span("early", parent=root))
    eventually(lambda: collector.metric(f"{SAMPLER}global_count", 'sampled="false"'), "the trace to be dropped")

    send(collector, span("chat", FLAGGED, parent=root))
    send(collector, root)
    eventually(lambda: names(jaeger, root) == ["chat", "run"], "the flagged span and what followed it")


def test_a_crash_loses_waiting_traces_but_not_kept_ones(production, launch):
    jaeger = launch(Jaeger)
    jaeger.kill()
    collector = production(SAMPLE_PERCENT=0, JAEGER_ENDPOINT=jaeger.endpoint)
    kept, waiting = span("kept", FLAGGED), span("waiting")
    send(collector, kept, waiting)
    eventually(lambda: "Exporting failed" in collector.log.read_text(), "the kept trace to be queued")

    collector.kill()
    jaeger.start()
    send(collector.start(), span("chat", FLAGGED, parent=waiting))
    eventually(lambda: (names(jaeger, kept), names(jaeger, waiting)) == (["kept"], ["chat"]), "the queue to drain")


@pytest.mark.parametrize("strip", ["true", "false"])
def test_content_is_stripped_on_request_and_verdicts_stay(production, jaeger, strip):
    collector, service = production(STRIP_CONTENT=strip), f"strip-{strip}"
    run_agent(collector.url, service, capture="SPAN_AND_EVENT")

    def whole_trace():
        spans = [found for trace in jaeger.search(service) for found in trace["spans"]]
        return any(not found["references"] for found in spans) and spans

    spans = eventually(whole_trace, "the trace")
    events = (collector.folder / "events.jsonl").read_text()
    assert "gen_ai.evaluation.result" in events
    assert (SECRET in json.dumps(spans)) == (SECRET in events) == (strip == "false")
    (findings,) = [json.loads(tag["value"]) for s in spans for tag in s["tags"] if tag["key"] == "groundlens.findings"]
    assert any("975" in ANSWER[finding["start"] : finding["end"]] for finding in findings)
    assert all(("text" in finding) == (strip == "false") for finding in findings)
