import dataclasses
import json
import subprocess
import sys

import pytest
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from groundlens_otel import AgentTrace, PolicySpanProcessor
from groundlens_otel.grounding import UnscorableError
from tests import support
from tests.rebuild import runs
from tests.rebuild.exports import FIXTURES


def test_steps_are_the_scored_model_calls_in_order(spans):
    trace = AgentTrace.from_spans(reversed(spans))
    assert [(step.step_index, step.node_name, step.triage) for step in trace.steps] == [
        (0, "classify", "trusted"),
        (1, "draft", "flagged"),
        (2, "reply", "review"),
    ]
    assert (trace.total_steps, trace.trusted_steps, trace.review_steps, trace.flagged_steps) == (3, 1, 1, 1)
    assert (len(trace.spans), trace.trace_id) == (len(spans), f"{spans[0].context.trace_id:032x}")
    in_model = sum(span.end_time - span.start_time for span in spans if span.name.startswith("chat"))
    assert trace.total_duration_ms == pytest.approx(in_model / 1e6)


def test_a_step_has_its_texts_evidence_and_findings(spans):
    first, draft, _ = AgentTrace.from_spans(spans).steps
    assert (first.input_text, first.context) == ("Answer from the notes.\n\nCan I return it?", None)
    assert "Returns cost 5 euros." in draft.context and "€249" in draft.context
    (finding,) = draft.score.findings
    assert draft.output_text[finding.start : finding.end] == finding.text == "15"


def test_the_error_began_at_the_step_that_tainted_the_others(spans):
    trace = AgentTrace.from_spans(spans)
    assert trace.origin.node_name == "draft"
    assert [step.tainted_by for step in trace.steps] == [(), (), (1,)]
    assert runs.trace_of(lambda: runs.support(fee=5)).origin is None


def test_summary(spans):
    trace = AgentTrace.from_spans(spans)
    assert trace.summary().splitlines() == [
        f"Agent completed: 3 steps ({trace.total_duration_ms:.0f}ms)",
        "✓ 1 trusted  ⚠ 1 review  ✗ 1 flagged",
        "Flagged: draft (CLAIMS=0.180)",
        "Review: reply (CLAIMS=0.500)",
        "Final answer: review, from reply (CLAIMS=0.500)",
    ]


def test_with_capture_off_there_are_scores_and_no_text():
    trace = runs.trace_of(runs.support, capture_content=False)
    assert [(step.input_text, step.output_text, step.context) for step in trace.steps] == [("", "", None)] * 3
    assert [step.score.normalized for step in trace.steps] == [0.93, 0.18, 0.5]
    assert trace.steps[1].score.findings[0].text is None
    assert trace.steps[2].tainted_by == (1,)


def test_calls_that_could_not_be_scored_are_counted_and_are_no_steps():
    class Absent:
        def score(self, answer):
            raise UnscorableError("model_unavailable")

    trace = runs.trace_of(runs.support, scorer=Absent())
    assert (trace.total_steps, trace.unscored_calls) == (0, 3)
    assert trace.summary().endswith("Unscored: 3 (model_unavailable)")


def test_a_denial_is_in_the_decisions_and_the_summary():
    trace = AgentTrace.from_spans(runs.governed())
    assert [(d.tool, d.outcome, d.blocked, d.node_name) for d in trace.policy_decisions] == [
        ("find_order", "allow", False, "tools"),
        ("refund", "deny", True, "tools"),
    ]
    assert trace.summary().splitlines()[-3:-1] == [
        f"Blocked: refund ({trace.policy_decisions[1].rule})",
        "Allowed: find_order",
    ]


def test_a_denial_in_observe_mode_blocked_nothing():
    trace = AgentTrace.from_spans(runs.governed(mode="observe"))
    assert [(d.outcome, d.blocked) for d in trace.policy_decisions] == [("allow", False), ("deny", False)]
    assert "Observed, not blocked: refund" in trace.summary() and "Blocked" not in trace.summary()


@pytest.mark.parametrize("approve", [True, False])
def test_a_pause_and_its_answer_are_two_decisions(approve):
    def run():
        chat = support.model([("refund", {"order": "A-77"})], "Done.")
        graph = support.agent(chat, [runs.refund], checkpointer=InMemorySaver())
        graph.invoke({"messages": [HumanMessage("Refund A-77.")]}, support.THREAD)
        graph.invoke(Command(resume=approve), support.THREAD)

    pause, answer = runs.trace_of(run, policy=PolicySpanProcessor(pending=["refund"], on_deny="reply")).policy_decisions
    assert pause.waiting and not pause.blocked
    assert (answer.approval, answer.blocked) == (("approved", False) if approve else ("rejected", True))


def test_no_spans_make_an_empty_trace():
    trace = AgentTrace.from_spans([])
    assert trace.summary() == "Agent completed: 0 steps (0ms)\n✓ 0 trusted  ⚠ 0 review  ✗ 0 flagged"
    assert trace.to_dict()["steps"] == [] and "No spans" in trace.to_html()


def test_several_runs_make_one_trace_that_loads_back_as_one(spans, load):
    trace = AgentTrace.from_spans(spans + runs.record(runs.tool_loop))
    assert [step.step_index for step in trace.steps] == list(range(6))
    assert load(trace.to_json().encode()) == [trace]


def test_the_dict_has_the_members_names_and_only_json_types(spans):
    trace = AgentTrace.from_spans(spans)
    saved = trace.to_dict()
    assert json.loads(trace.to_json()) == saved
    assert saved.pop("version") == 1 and all(hasattr(trace, name) for name in saved)
    assert list(saved["steps"][0]) == [field.name for field in dataclasses.fields(trace.steps[0])]


def test_traces_differ_if_a_step_or_a_decision_does(spans):
    assert AgentTrace.from_spans(spans) == AgentTrace.from_spans(spans) != runs.trace_of(runs.support)
    governed = runs.governed()
    without_tools = [span for span in governed if not span.name.startswith("execute_tool")]
    assert AgentTrace.from_spans(governed) != AgentTrace.from_spans(without_tools)


def test_reading_and_reporting_import_no_langchain():
    script = (
        "import sys; from groundlens_otel import load_traces; load_traces(sys.argv[1])[0].to_html();"
        "assert not [name for name in sys.modules if name.startswith(('langchain', 'langgraph', 'numpy'))]"
    )
    subprocess.run([sys.executable, "-c", script, FIXTURES / "exports" / "spans-v1.jsonl"], check=True)
