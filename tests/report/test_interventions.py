"""What the report and the gates make of an answer guard, a rule and a reviewer."""

import json

import pytest
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from groundlens_otel import AgentTrace, AnswerGuard, PolicySpanProcessor
from groundlens_otel.report import render_html, render_text
from tests import support
from tests.rebuild import runs
from tests.rebuild.exports import json_lines
from tests.report import shop
from tests.report.test_content import words

ASKED = {"messages": [HumanMessage("What is the fee on A-77?")]}


@pytest.fixture(scope="module")
def guarded():
    """One answer is repaired at the second attempt, and one is replaced after it."""

    def run():
        for thread, script in (("mended", ["It is 15.", "There is none."]), ("lost", ["It is 15.", "It is 16."])):
            model = AnswerGuard(fallback="I cannot say.").wrap(support.model(*script))
            support.agent(model, [runs.refund]).invoke(ASKED, {"configurable": {"thread_id": thread}})

    return runs.record(run)


def test_the_page_shows_what_was_caught_repaired_and_replaced(tab, guarded):
    tab.show(render_html(shop.traces_of(guarded)))
    tab.shows(".overview .guard", "Guard: 1 answer repaired, 1 answer replaced by the fallback.")
    tab.shows(".filters button", "All 2", "Flagged 0", "Review 0", "Trusted 1", "Unscored 1", "Guarded 2")
    tab.says(".call.rejected", "The guard kept this from its reader, and asked the model again.")
    tab.says(".reader .final", "Final answer: trusted step 2")
    tab.type("n")
    tab.shows(".reader h2", "Guarded: no scored answer reached the reader")
    tab.click(".pager a")
    tab.shows(".chat :is(.answer, .note)", "Guard: 1 answer replaced by the fallback.")


def test_a_rejected_attempt_is_in_no_rate_but_its_tokens_are_counted(command, guarded, tmp_path):
    (tmp_path / "spans").write_bytes(json_lines(guarded))
    for options in ([], ["--final"], ["--node", "agent"]):
        ran = command("check", "spans", "--max-flag-rate", 0, *options)
        assert ran.status == 0 and "Trusted: 1  Review: 0  Flagged: 0" in ran.out and "not counted: 3" in ran.out
    agent = json.loads(command("compare", "spans", "spans", "--format=json").out)["releases"][0]["nodes"]["agent"]
    assert (agent["flagged"], agent["steps"], agent["calls"]) == (0, 1, 4)
    text = "".join(render_text(shop.traces_of(guarded)))
    assert "2 traces, 1 step:" in text and "✗ 0 flagged" in text and "1 answer repaired" in text


def policy_of(tmp_path, outcome):
    rule = {"name": "not_a77", "tools": ["refund"], "when": 'args.order == "A-77"', "outcome": outcome}
    (tmp_path / "policy.yaml").write_text(json.dumps({"version": 1, "on_deny": "reply", "rules": [rule]}))
    return PolicySpanProcessor.from_file(tmp_path / "policy.yaml")


def clerk():
    chat = support.model([("refund", {"order": "A-77"})], "Done.")
    return support.agent(chat, [runs.refund], checkpointer=InMemorySaver())


def test_a_blocked_call_gives_the_rules_condition(tmp_path):
    trace = runs.trace_of(lambda: clerk().invoke(ASKED, support.THREAD), policy=policy_of(tmp_path, "deny"))
    said = words(trace.to_html())
    assert "Rule not_a77 applies when args.order == &#34;A-77&#34;" in said and "A-77 from the user" in said


@pytest.mark.parametrize(
    ("decision", "shown"),
    [
        ({"type": "edit", "edited_action": {"name": "refund", "args": {"order": "A-78"}}}, "edited the arguments: {"),
        ({"type": "reject", "message": "Too <late>."}, "The reviewer's reason: Too &lt;late&gt;."),
    ],
)
def test_a_reviewers_decision_is_shown(tmp_path, decision, shown):
    def run():
        graph.invoke(ASKED, support.THREAD)
        graph.invoke(Command(resume={"decisions": [decision], "reviewer": "desk-4"}), support.THREAD)

    graph = clerk()
    said = words(AgentTrace.from_spans(runs.record(run, policy=policy_of(tmp_path, "pending"))).to_html())
    assert "Reviewed by desk-4" in said and shown in said
