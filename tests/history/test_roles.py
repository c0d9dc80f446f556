"""An answer is told from a working step, and a run has a verdict on its final answer."""

import pytest
from langchain_core.messages import AIMessage
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader

from groundlens_otel import AgentTrace, attributes
from tests.history.kit import FigureScorer, steps
from tests.support import chain, model, says

PROSE = "Your order was cancelled, and we have refunded it."
ANSWERS = [
    ("speak", "Your order has shipped."),
    ("speak", "Paris"),
    ("speak", "Yes."),
    ("speak", "42"),
    ("speak", "1. Open Settings.\n2. Tap Reset."),
    ("speak", "Your plan includes 5 GB."),
    ("speak", "<think>route: billing</think>It has shipped."),
    ("speak", "Thought: I know it now.\nFinal Answer: It has shipped."),
    ("speak", '{"order": "A-1", "status": "cancelled", "total": 5}'),
    ("speak", '{"answer": "It has shipped.", "confidence": 0.9, "reasoning": "It says so."}'),
    ("plan_trip", "The train leaves at noon."),
    ("rewrite", "It has shipped."),
    ("generate_answer", "It has shipped."),
    ("speak", [("Reply", {"text": "No."})]),
    ("speak", [("OrderStatus", {"status": "shipped", "total": 5})]),
    ("speak", [("final_answer", {"answer": 42})]),
    ("speak", [("send_email", {"to": "a@example.com", "body": PROSE})]),
    ("speak", [("write_file", {"file_path": "/report.md", "content": f"# Report\n\n{PROSE}"})]),
    ("speak", [("post_message", {"channel": "ops", "text": "部署已经完成，所有服务都正常运行。"})]),
]
WORKING = [
    ("speak", "billing"),
    ("speak", "FINISH"),
    ("speak", "web_search"),
    ("speak", '{"relevance": 0.9}'),
    ("speak", '```json\n{"next": "researcher", "reason": "We lack prices."}\n```'),
    ("speak", '{"binary_score": "yes"}'),
    ("speak", "Plan:\n1. Look at the 3 latest invoices.\n2. Add them up."),
    ("speak", "1. Search for prices in 2024.\n2. Compare them."),
    ("speak", "SELECT name\nFROM users LIMIT 5"),
    ("speak", "```python\nprint(6 * 7)\n```"),
    ("speak", "THOUGHT: The test fails.\n\n```bash\nls\n```"),
    ("planner", "First the prices, then the 3 best offers."),
    ("grade_documents", "This is relevant."),
    ("rewrite_question", "What did batteries cost in 2024?"),
    ("speak", AIMessage("I will look.", tool_calls=[{"name": "get_order", "args": {"id": "A-1"}, "id": "1"}])),
    ("speak", [("GetWeather", {"city": "Paris"})]),
    ("speak", [("GradeDocuments", {"binary_score": "yes"})]),
    ("speak", [("Plan", {"steps": ["Find the order and its total."]})]),
    ("speak", [("web_search", {"query": PROSE})]),
    ("speak", [("task", {"description": PROSE, "subagent_type": "billing"})]),
    ("speak", [("ask_billing", {"request": PROSE})]),
    ("speak", [("write_todos", {"todos": [{"content": PROSE, "status": "pending"}]})]),
    ("speak", [("write_file", {"path": "cart.py", "content": f"# {PROSE}"})]),
]


def role(recording, node, reply, prompt="Well?", **metadata):
    chain(**{node: lambda _: model(reply).invoke(prompt, {"metadata": metadata}) and None}).invoke({"log": []})
    return recording.spans("chat")[-1].attributes[attributes.ROLE]


@pytest.mark.parametrize(("node", "reply"), ANSWERS + WORKING)
def test_the_usual_cases_need_no_configuration(recording, node, reply):
    expected = "answer" if (node, reply) in ANSWERS else "working"
    assert role(recording, node, reply) == expected
    asked = recording.scorer.answers[-1]
    assert (asked.node, asked.role, steps(recording)[-1].role) == (node, expected, expected)


def test_a_prompt_that_asks_for_a_decision(recording):
    assert role(recording, "speak", "Billing", "Classify this ticket: my card was charged twice.") == "working"
    assert role(recording, "speak", "battery prices 2024", "Rewrite the user's question for search: …") == "working"
    assert role(recording, "speak", "It has shipped.", [("system", "Be brief."), ("user", "Classify it.")]) == "answer"


def test_the_call_outranks_the_node_and_the_node_outranks_the_guess(traced, monkeypatch, caplog):
    monkeypatch.setenv("GROUNDLENS_ROLES", "draft*=working, planner = Answer")
    t = traced()
    assert [role(t, node, "It has shipped.") for node in ("drafting", "planner")] == ["working", "answer"]
    assert role(t, "drafting", "It has shipped.", groundlens_role="answer") == "answer"
    assert role(t, "drafting", "It has shipped.", groundlens_role="final") == "working"
    assert "groundlens_role" in caplog.text


def test_a_skipped_call_is_not_scored(traced):
    t = traced(roles={"grade": "skip"})
    chain(speak=says("Fine."), grade=says("That is wrong.")).invoke({"log": []})
    assert t.spans("chat")[1].attributes[attributes.UNSCORED_REASON] == "skipped"
    assert list(t.scorer.answers) == ["Fine."]
    assert t.one("invoke_workflow").attributes[attributes.FINAL_TRIAGE] == "trusted"


def test_listed_answer_arguments_replace_the_guess(traced):
    t = traced(scorer=FigureScorer(), answer_arguments={"notify_*": ["payload"], "send_email": []})
    assert role(t, "speak", [("notify_user", {"payload": "500"})]) == "answer"
    assert role(t, "speak", [("send_email", {"body": PROSE})]) == "working"
    assert [step.triage for step in steps(t)] == ["flagged", "trusted"]


@pytest.mark.parametrize("options", [{"roles": {"a": "final"}}, {"roles": ["a"]}, {"answer_arguments": {"a": 1}}])
def test_a_wrong_setting_is_named(traced, options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} .* must be a mapping"):
        traced(**options)


def test_a_graph_has_the_final_verdict_beside_the_worst(traced, run):
    reader = InMemoryMetricReader()
    t = traced(meter_provider=MeterProvider([reader]))
    inner = chain(draft=says("That is wrong."))
    run(chain(inner=inner, speak=says("It has shipped."), router=says("Done, maybe.")), {"log": []})
    outer, nested = (span.attributes for span in t.spans("invoke_workflow"))
    assert (outer[attributes.TRIAGE], outer[attributes.FINAL_TRIAGE]) == ("flagged", "trusted")
    assert (outer[attributes.FINAL_SCORE], nested[attributes.FINAL_TRIAGE]) == (0.9, "flagged")
    assert AgentTrace.from_spans(t.spans()).final.node_name == "speak"
    metrics = reader.get_metrics_data().resource_metrics[0].scope_metrics[0].metrics
    (finals,) = (metric.data.data_points for metric in metrics if metric.name == attributes.FINAL_ANSWERS_METRIC)
    assert [(point.attributes[attributes.FINAL_TRIAGE], point.value) for point in finals] == [("trusted", 1)]


def test_a_last_answer_without_a_score_is_not_stood_in_for(traced):
    t = traced()
    score = t.scorer.score
    t.scorer.score = lambda answer: 1 / 0 if answer.response == "Last." else score(answer)
    chain(first=says("First."), last=says("Last.")).invoke({"log": []})
    assert attributes.FINAL_TRIAGE not in t.one("invoke_workflow").attributes
    assert AgentTrace.from_spans(t.spans()).final is None
