"""What the agent itself did is evidence, as it really ran."""

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from groundlens_otel import attributes
from groundlens_otel.history import answer_from_messages
from tests.history.kit import LOOKUP, FigureScorer, create_agent, get_order
from tests.support import THREAD, chain, echo, model, says


def refund(amount: int) -> str:
    """Refund."""
    return "Done."


def results(recording):
    evidence = recording.scorer.answers[-1].evidence
    return [(each.name, each.arguments, each.failed) for each in evidence if each.source == "tool"]


def test_a_result_comes_with_its_call(recording):
    script = [("refund", {"amount": 5}), ("refund", {"amount": 6})], [("refund", {"amount": "many"})], "Done."
    create_agent(model(*script), [refund]).invoke({"messages": ["Go."]})
    assert results(recording) == [
        ("refund", {"amount": 5}, False),
        ("refund", {"amount": 6}, False),
        ("refund", {"amount": "many"}, True),
    ]


def test_also_where_a_node_makes_the_call(recording):
    chain(look=lambda _: echo.invoke({"text": "x"}) and None, speak=says("Done.")).invoke({"log": []})
    assert results(recording) == [("echo", {"text": "x"}, False)]


@pytest.mark.parametrize(
    ("decision", "expected"),
    [
        ({"type": "edit", "edited_action": {"name": "refund", "args": {"amount": 50}}}, ({"amount": 50}, False)),
        ({"type": "reject"}, ({"amount": 500}, True)),
    ],
)
def test_a_reviewers_decision_counts_in_later_turns_too(recording, decision, expected):
    review = pytest.importorskip("langchain.agents.middleware").HumanInTheLoopMiddleware({"refund": True})
    chat = model([("refund", {"amount": 500})], "Done.")
    graph = create_agent(chat, [refund], middleware=[review], checkpointer=InMemorySaver())
    graph.invoke({"messages": ["Go."]}, THREAD)
    for given in (Command(resume={"decisions": [decision]}), {"messages": ["How much was it?"]}):
        graph.invoke(given, THREAD)
        assert {repr(result) for result in results(recording)} == {repr(("refund", *expected))}


def test_results_that_were_trimmed_from_the_prompt_stay_in_order(recording):
    def speak(state):
        echo.invoke({"text": "open"})
        later = echo.invoke({"type": "tool_call", "name": "echo", "args": {"text": "paid"}, "id": "2"})
        model("It is paid.").invoke([HumanMessage("Well?"), later])

    chain(speak=speak).invoke({"log": []})
    assert recording.scorer.evidence("tool") == "open\npaid"


def test_an_answer_can_be_made_from_plain_messages():
    call = {"id": "1", "type": "function", "function": {"name": "run_sql", "arguments": '{"query": "SELECT 1"}'}}
    messages = [
        {"role": "user", "content": "How many?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "[(1,)]"},
        {"role": "assistant", "content": "<think>Two?</think>One."},
    ]
    answer = answer_from_messages(messages)
    assert (answer.question, answer.response.strip(), answer.role) == ("How many?", "One.", "answer")
    assert (answer.evidence[-1].name, answer.evidence[-1].arguments) == ("run_sql", {"query": "SELECT 1"})


def test_with_capture_off_a_finding_has_only_declared_names(traced):
    def send_email(body: str) -> str:
        """Send an e-mail."""
        return "Sent."

    t = traced(scorer=FigureScorer())
    body = "Your refund comes to 500 euros."
    calls = [("send_email", {"body": body, "zoe_text": body}), ("mail_zoe", {"body": body})]
    create_agent(model(LOOKUP, calls, "Done."), [get_order, send_email]).invoke({"messages": ["Go."]})
    findings = t.spans("chat")[1].attributes[attributes.FINDINGS]
    assert '"tool":"send_email","argument":"body"' in findings and findings.count("(undeclared)") == 3
    assert "zoe" not in str([dict(span.attributes) for span in t.spans("chat")]).lower()


def test_a_guards_feedback_is_never_evidence(recording):
    feedback = HumanMessage("35 is wrong.", additional_kwargs={"lc_source": "groundlens_guard"})
    model("", "", "It is 35.").invoke(
        ["Fee?", ToolMessage("20", tool_call_id="1"), AIMessage("35"), AIMessage(""), feedback]
    )
    assert (recording.scorer.answers[-1].question, recording.scorer.evidence()) == ("Fee?", "Fee?\n20")
