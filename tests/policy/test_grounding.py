"""Rules on grounding, which wait for the scores of the model calls that led to a tool call."""

import asyncio
import json
import threading

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import StructuredTool, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF, ALWAYS_ON

from groundlens_otel import PolicySpanProcessor, ToolExecutionBlockedError, attributes
from groundlens_otel.policy import questions
from tests.policy.kit import EXAMPLE_POLICY, HELLO, decisions, events, question
from tests.support import THREAD, WordScorer, agent, chain, model, run_python, says


def refunds(text, amount=5):
    return AIMessage(text, tool_calls=[{"name": "refund", "args": {"amount": amount}, "id": f"call_{amount}"}])


@pytest.mark.parametrize("sampler", [ALWAYS_ON, ALWAYS_OFF], ids=["sampled", "unsampled"])
def test_a_flagged_answer_in_an_earlier_node_stops_the_call(sampler, traced, tools, run):
    def pay(state):
        tools.refund.invoke({"amount": 5})

    traced(TracerProvider(sampler, shutdown_on_exit=False), policy=EXAMPLE_POLICY, scorer=WordScorer(0.02))
    run(chain(think=says("right"), pay=pay), {})
    with pytest.raises(ToolExecutionBlockedError, match="no_action_on_invention"):
        run(chain(think=says("wrong"), rethink=says("right"), pay=pay), {})
    assert tools.ran == [("refund", 5)]


@pytest.mark.parametrize("fault", ["fails", "hangs"])
def test_a_score_that_cannot_be_had_is_unscored(fault, traced, tools, run, monkeypatch):
    scorer = WordScorer()
    if fault == "fails":
        scorer.score = lambda answer: 1 / 0
    else:
        scorer.gate.clear()
        monkeypatch.setattr(questions, "GROUNDING_SECONDS", 0.05)
    monkeypatch.setattr("groundlens_otel.common.shield.Shield.reraise", False)
    trace = traced(policy=EXAMPLE_POLICY, scorer=scorer)
    with pytest.raises(ToolExecutionBlockedError, match="no_action_on_invention"):
        run(agent(model(refunds("right"), "done"), tools.all), HELLO)
    scorer.gate.set()
    assert tools.ran == []
    assert events(trace)[0][attributes.POLICY_TRIAGE] == "unscored"


def test_other_rules_wait_for_no_score(traced, tools, run):
    trace = traced(policy=EXAMPLE_POLICY)
    trace.scorer.gate.clear()
    with pytest.raises(ToolExecutionBlockedError, match="deny_destructive_operations"):
        run(agent(model([("get_weather", {})], [("delete_files", {})]), tools.all), HELLO)
    assert (tools.names, trace.scorer.answers) == (["get_weather"], {})
    trace.scorer.gate.set()
    assert not any(attributes.POLICY_TRIAGE in event for event in events(trace))


def test_a_rule_on_grounding_is_refused_without_a_scorer(traced, tools):
    with pytest.raises(ValueError, match='scorer is "off"'):
        traced(policy=EXAMPLE_POLICY, scorer="off")
    with pytest.raises(ToolExecutionBlockedError):
        tools.get_weather.invoke({})


def test_one_added_later_without_a_scorer_sees_unscored(traced, tools):
    traced(scorer="off").provider.add_span_processor(PolicySpanProcessor.from_file(EXAMPLE_POLICY))
    with pytest.raises(ToolExecutionBlockedError, match="no_action_on_invention"):
        agent(model(refunds("right")), tools.all).invoke(HELLO)


def test_a_new_user_turn_starts_clean(traced, tools, run):
    traced(policy=EXAMPLE_POLICY)
    graph = agent(model("wrong", refunds("right"), "done"), tools.all, checkpointer=InMemorySaver())
    run(graph, HELLO, THREAD)
    run(graph, HELLO, THREAD)
    assert tools.ran == [("refund", 5)]


def test_the_example_policy_across_a_pause(traced, tools, run):
    trace = traced(policy=EXAMPLE_POLICY)
    graph = agent(model(refunds("right", 500), refunds("wrong")), tools.all, checkpointer=InMemorySaver())
    assert question(run(graph, HELLO, THREAD))["rule"] == "large_refunds"
    with pytest.raises(ToolExecutionBlockedError, match="no_action_on_invention"):
        run(graph, Command(resume=True), THREAD)
    assert tools.ran == [("refund", 500)]
    assert decisions(trace) == ["refund pending", "refund allow approved", "refund deny"]


@pytest.mark.parametrize(
    "arguments, unsupported",
    [
        ({"order_id": "ORD-48213", "amount": 84.5}, ()),
        ({"order_id": "ORD-48213", "amount": 912.37}, ("amount",)),
        ({"order_id": "ORD-77741", "amount": 84.5}, ("order_id",)),
    ],
)
def test_the_real_scorer_stops_a_refund_of_an_invented_amount_or_id(arguments, unsupported, when, tools):
    @tool
    def find_order():
        """Find the customer's order."""
        return json.dumps({"order_id": "ORD-48213", "total": 84.5, "status": "damaged"})

    @tool
    def refund(order_id: str, amount: float, account: str = "ACC-99120"):
        """Refund an order."""
        return tools.note("refund")

    trace = when('tool == "refund" && size(grounding.unsupported_args) > 0', scorer="claims")
    graph = agent(model([("find_order", {})], [("refund", arguments)], "Done."), [find_order, refund])
    try:
        graph.invoke({"messages": [("user", "Please refund my damaged order.")]})
    except ToolExecutionBlockedError as error:
        assert error.reason == "Tool 'refund' is blocked by policy rule 'the_rule'."
    assert tools.names == ([] if unsupported else ["refund"])
    assert tuple(events(trace)[-1][attributes.POLICY_UNSUPPORTED_ARGS]) == unsupported


NEW_PROCESS = """
    import os
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.types import Command
    from groundlens_otel import GroundlensInstrumentor
    from tests.policy.kit import EXAMPLE_POLICY, Tools
    from tests.support import THREAD, WordScorer, agent, model

    with open("policy.yaml", "w") as file:
        file.write(EXAMPLE_POLICY.read_text())
        file.write("  - {name: invented, tools: refund, when: size(grounding.unsupported_args) > 0, outcome: deny}")
    GroundlensInstrumentor().instrument(policy="policy.yaml", scorer=WordScorer())
    tools = Tools()
    chat = model([("refund", {"amount": 500}), ("refund", {"amount": 600})], [("send_email", {})], "done")
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        given = Command(resume=True) if os.environ["RESUME"] else {"messages": "Refund 500 and 600."}
        result = agent(chat, tools.all, checkpointer=saver).invoke(given, THREAD)
    print([each.value["arguments"] for each in result.get("__interrupt__", ())], sorted(tools.ran))
"""


def test_each_approval_is_resumed_in_a_new_process(tmp_path):
    printed = [run_python(NEW_PROCESS, tmp_path, RESUME=resume).stdout.strip() for resume in ("", "yes", "yes")]
    assert printed == [
        "[{'amount': 500}] []",
        "[{'amount': 600}] []",
        "[] [('refund', 500), ('refund', 600), ('send_email', 'a@example.com')]",
    ]


@pytest.mark.parametrize("variable, paid", [("triage", []), ("step_triage", [("refund", 6)])])
def test_a_model_that_corrects_itself_passes_a_rule_on_its_step(variable, paid, ruled, tools, run):
    ruled(doubt=("refund", f'grounding.{variable} == "flagged"', "deny"))
    run(agent(model(refunds("wrong", 5), refunds("right", 6), "done"), tools.all), HELLO)
    assert tools.ran == paid


def test_step_triage_survives_a_restart(ruled, tools):
    graph = agent(model(refunds("right"), "done"), tools.all, checkpointer=InMemorySaver())
    for given in (HELLO, Command(resume=True)):
        ruled(doubt=("refund", 'grounding.step_triage != "trusted"', "deny"), ask=("refund", "true", "pending"))
        graph.invoke(given, THREAD)
    assert tools.ran == [("refund", 5)]


def test_async_calls_wait_for_their_scores_without_a_thread_each(ruled, tools):
    async def node(state):
        await model("right").ainvoke("question")
        waiting.append(state)
        await tools.refund.ainvoke({"amount": 5})

    async def main():
        before, graph = threading.active_count(), chain(pay=node)
        running = asyncio.gather(*(graph.ainvoke({}) for _ in range(100)))
        while len(waiting) < 100:
            await asyncio.sleep(0.01)
        added = threading.active_count() - before
        scorer.gate.set()
        await running
        return added

    waiting, scorer = [], ruled(doubt=("refund", 'grounding.triage != "trusted"', "deny"), approver=bool).scorer
    scorer.gate.clear()
    assert asyncio.run(main()) < 50
    assert len(tools.ran) == 100


@pytest.mark.parametrize("capture", [False, True])
def test_an_argument_name_that_the_model_made_up_is_content(capture, ruled):
    schema = {"type": "object", "properties": {"order_id": {"type": "string"}}}
    look = StructuredTool(name="look", args_schema=schema, func=lambda **arguments: "Nothing.")
    trace = ruled(
        {"capture_content": capture, "scorer": "claims"},
        made_up=("look", "size(grounding.unsupported_args) > 0", "deny"),
    )
    made_up = {"order_id": "ORD-99812", "ada@example.com": {"order_id": "ORD-99813"}}
    agent(model([("look", made_up)], "done"), [look]).invoke(HELLO)
    (event,) = events(trace)
    assert event[attributes.POLICY_UNSUPPORTED_ARGS] == ("order_id", "ada@example.com" if capture else "(undeclared)")
