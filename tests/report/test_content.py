"""What the report says and draws, without a browser."""

import itertools
import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.types import Command

from groundlens_otel import AgentTrace, Finding, PolicySpanProcessor, load_traces
from groundlens_otel.report import render_html
from groundlens_otel.report.marks import marked
from groundlens_otel.report.path import picture
from groundlens_otel.report.view import TraceView
from tests import support
from tests.rebuild import runs
from tests.rebuild.exports import FIXTURES


def words(html):
    return " ".join(re.sub(r"<(style|script)[ >].*?</\1>|<[^>]*>", "", html, flags=re.S).split())


def edges(trace):
    return {(earlier.name, box.name) for box in picture(TraceView(trace)).boxes for earlier in box.after}


def test_the_path_has_the_edges_that_were_taken():
    assert edges(runs.trace_of(runs.branches)) == {
        ("left_look", "left_say"),
        ("right_look", "right_say"),
        ("left_say", "both"),
        ("right_say", "both"),
    }


def test_tasks_follow_each_other_though_they_share_a_superstep():
    first, second = task(name="first")(lambda: 1), task(name="second")(lambda: 2)

    @entrypoint()
    def flow(_):
        return first().result() + second().result()

    assert edges(runs.trace_of(lambda: flow.invoke({}))) == {("flow", "first"), ("first", "second")}


def test_the_path_goes_through_a_subgraph():
    assert edges(runs.trace_of(runs.nested)) == {("research", "flaky"), ("flaky", "sum_up"), ("sum_up", "answer")}


@pytest.mark.parametrize(
    ("peer", "path"),
    [
        ("langsmith", ("fetch_docs", "compose")),
        ("openlit", ("fetch_docs", "compose")),
        ("otel-genai", ("retrieval", "chat scripted-1")),
    ],
)
def test_a_peers_path_follows_the_order_of_its_steps(peer, path):
    assert edges(load_traces(FIXTURES / "peers" / f"{peer}-rag.jsonl")[-1]) == {path}


@pytest.mark.parametrize(
    ("run", "notes", "taints"),
    [
        (runs.support, {"began here", "tainted", "find_order"}, 1),
        (runs.nested, {"2 attempts"}, 0),
        (runs.fan_out, {"2 runs"}, 0),
        (lambda: runs.tool_loop(*[[("refund", {"order": "B-12"})]] * 7, "Done."), {"refund", "tainted"}, 1),
    ],
)
def test_boxes_are_marked_and_do_not_overlap(run, notes, taints):
    drawn = picture(TraceView(runs.trace_of(run)))
    assert notes <= {line.text for box in drawn.boxes for line in box.lines} and len(drawn.taints) == taints
    for a, b in itertools.combinations(sorted(drawn.boxes, key=lambda box: (box.band, box.x, box.y)), 2):
        assert a.x + a.width < drawn.width <= 1180
        assert a.x + a.width < b.x or a.y + a.height < b.y


def test_without_content_the_report_has_the_verdicts_and_says_how_to_get_the_words():
    said = words(runs.trace_of(runs.support, capture_content=False).to_html())
    assert "trouble began at step 2, draft" in said and "Characters 46 to 48" in said
    assert "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY" in said and "euros" not in said
    assert "were not captured" not in runs.trace_of(runs.support).to_html()


def test_an_observed_denial_is_not_shown_as_a_block():
    said = words(AgentTrace.from_spans(runs.governed(mode="observe")).to_html())
    assert "would be blocked" in said and "nothing was blocked" in said and "Blocked tools0" in said


def test_a_run_is_paused_only_until_it_is_answered():
    chat = support.model([("refund", {"order": "A-77"})], "Done.")
    graph = support.agent(chat, [runs.refund], checkpointer=InMemorySaver())
    policy = PolicySpanProcessor(pending=["refund"])
    pause = runs.record(lambda: graph.invoke({"messages": [HumanMessage("A-77")]}, support.THREAD), policy=policy)
    resume = runs.record(lambda: graph.invoke(Command(resume=True), support.THREAD), policy=policy)
    assert TraceView(AgentTrace.from_spans(pause)).state == "paused"
    assert TraceView(AgentTrace.from_spans(pause + resume)).state == "trusted"


def failing():
    with suppress(ZeroDivisionError):
        support.chain(first=support.says("Fine."), divide=lambda _: 1 / 0).invoke({"log": []})


def test_a_failed_run_names_the_node_that_raised():
    assert "Failed at node divide ZeroDivisionError" in words(runs.trace_of(failing).to_html())


def test_the_index_has_the_worst_first():
    each = [support.chain(a=support.says(text)).invoke for text in ("Fine.", "It is probably fine.", "It is 7.")]
    traces = [runs.trace_of(lambda run=run: run({"log": []})) for run in each]
    page = render_html([runs.trace_of(runs.explicit, scorer="off"), *traces, runs.trace_of(failing)])
    assert re.findall(r'<li><span class="badge (\w+)', page) == [
        "flagged",
        "review",
        "failed",
        "trusted",
        "unscored",
    ]


@given(
    st.text(max_size=30), st.lists(st.tuples(st.integers(-3, 35), st.integers(-3, 35), st.none() | st.text(max_size=2)))
)
def test_marking_never_changes_the_text(text, places):
    findings = [Finding(start, end, "claim", quoted) for start, end, quoted in places]
    assert "".join(piece.text for piece in marked(text, enumerate(findings, 1))) == text


def test_the_shorter_of_two_findings_stands_out():
    findings = [Finding(0, 15, "claim", "It costs 15 now"), Finding(9, 11, "number", "15")]
    assert marked("It costs 15 now.", enumerate(findings, 1)) == [("It costs ", 1), ("15", 2), (" now", 1), (".", None)]


def test_a_redaction_that_moved_the_words_marks_nothing_rather_than_the_wrong_ones():
    trace = runs.trace_of(runs.support, redact=lambda text: text.replace("Refunds", "[topic removed]"))
    assert "[topic removed] are accepted" in trace.to_html() and "<mark " not in trace.to_html()
