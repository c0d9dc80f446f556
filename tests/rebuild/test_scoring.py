import json
from dataclasses import replace

import pytest

from groundlens_otel import AgentTrace, attributes, load_traces
from groundlens_otel.grounding import make_scorer
from groundlens_otel.rebuild.recorded import EVIDENCE_GAP, Recorded, score_spans, updated
from groundlens_otel.rebuild.results import passage, tool_arguments
from groundlens_otel.rebuild.tree import SpanTree
from tests.rebuild import runs
from tests.rebuild.exports import FIXTURES, span

PEERS = ["langsmith", "openinference", "openlit", "otel-genai", "traceloop"]


def scored(records, scorer=None):
    return AgentTrace(updated(records, score_spans(records, scorer or runs.NumberScorer())))


def peer(name, workload):
    return [span for trace in load_traces(FIXTURES / "peers" / f"{name}-{workload}.jsonl") for span in trace.spans]


def unscored(run, **options):
    return runs.trace_of(run, scorer="off", **options).spans


def reasons(trace):
    return [span.attributes[key] for span in trace.spans if (key := attributes.UNSCORED_REASON) in span.attributes]


def model_call(values, **fields):
    return span(1, attributes={attributes.OPERATION: "chat", **values}, **fields)


@pytest.mark.parametrize("run", [runs.support, runs.tool_loop, runs.branches, runs.fan_out, runs.nested, runs.explicit])
def test_the_scorer_is_asked_exactly_what_it_is_asked_in_the_application(run):
    inside, after = runs.NumberScorer(), runs.NumberScorer()
    live, later = runs.trace_of(run, scorer=inside), scored(unscored(run), after)
    assert sorted(map(repr, after.answers)) == sorted(map(repr, inside.answers))
    assert live.flagged_steps

    def verdicts(trace):
        return sorted((s.name, s.text(attributes.TRIAGE), len(s.strings(attributes.TAINTED_BY))) for s in trace.spans)

    assert verdicts(later) == verdicts(live)


def test_a_parallel_branch_is_never_evidence():
    triages = {step.node_name: step.triage for step in scored(unscored(runs.branches)).steps}
    assert triages == {"left_say": "flagged", "right_say": "trusted", "both": "trusted"}


def test_nor_is_it_where_the_export_does_not_say_which_edges_were_taken():
    def as_langsmith(record):
        values = {
            name.replace("langgraph.", "langsmith.metadata.langgraph_"): v
            for name, v in record.attributes.items()
            if name != attributes.FOLLOWS
        }
        return replace(record, name=record.name.removeprefix("node "), attributes=values)

    steps = scored([as_langsmith(record) for record in unscored(runs.branches)]).steps
    assert next(step for step in steps if step.node_name == "left_say").context is None


def test_scores_that_are_there_are_kept(spans):
    assert score_spans(AgentTrace.from_spans(spans).spans, scorer := runs.NumberScorer()) == {}
    assert scorer.answers == []


def test_a_call_that_the_application_had_to_skip_is_scored_and_loses_its_reason():
    records = unscored(runs.explicit)
    records[0].attributes[attributes.UNSCORED_REASON] = "overloaded"
    trace = scored(records)
    assert (trace.total_steps, reasons(trace)) == (1, [])


def test_part_of_a_trace_is_scored_from_its_prompt():
    last = [record for record in unscored(runs.tool_loop) if record.name.startswith("chat")][-1]
    assert "espresso machine" in scored([last]).steps[0].context


def test_cut_content_gets_no_verdict():
    trace = scored(unscored(runs.support, max_content_length=256))
    assert [step.node_name for step in trace.steps][:1] == ["classify"] and "too_large" in reasons(trace)
    assert "draft" not in [step.node_name for step in trace.steps]


def test_nor_does_a_call_whose_evidence_was_cut_on_another_span():
    records = unscored(runs.branches)
    for record in records:
        if "left gate" in record.text(attributes.RETRIEVAL_DOCUMENTS):
            record.attributes[attributes.TRUNCATED] = True
    trace = scored(records)
    assert ([step.node_name for step in trace.steps], reasons(trace)) == (["right_say"], ["too_large"] * 2)


def test_without_content_there_is_a_reason_in_place_of_a_score():
    assert reasons(scored(unscored(runs.support, capture_content=False))) == ["no_text"] * 3


def test_a_scorer_that_fails_costs_only_the_score(caplog):
    class Broken:
        def score(self, answer):
            raise RuntimeError(answer.response)

    assert reasons(scored(unscored(runs.explicit), Broken())) == ["error"]
    assert "RuntimeError" in caplog.text and "limit" not in caplog.text


@pytest.mark.parametrize("name", PEERS)
def test_a_peers_right_answer_is_trusted_by_the_real_scorer(name):
    last = scored(peer(name, "react"), make_scorer("claims")).steps[-1]
    assert (last.output_text, last.triage) == ("Paris is 18 C and cloudy, and has 2,100,000 people.", "trusted")
    assert sorted(last.context.split("\n\n")) == ["Paris: 18 C and cloudy", "Paris: 2,100,000 people"]
    assert last.input_text.startswith("Answer from the tool results only.\n\nWeather and population of Paris?")
    assert last.node_name == ("chat scripted-1" if name == "otel-genai" else "model")
    assert EVIDENCE_GAP not in last.score.explanation


@pytest.mark.parametrize("name", [name for name in PEERS if name != "otel-genai"])
def test_a_peers_invented_fee_is_flagged_by_the_real_scorer(name):
    (step,) = scored(peer(name, "rag"), make_scorer("claims")).steps
    assert (step.node_name, step.triage) == ("compose", "flagged")
    assert (
        step.context == "Refunds are accepted within 30 days of purchase.\n\nStandard shipping takes 5 business days."
    )
    assert any("15" in finding.text for finding in step.score.findings)


def test_the_official_instrumentor_exports_no_documents_and_the_verdict_says_so():
    (step,) = scored(peer("otel-genai", "rag"), make_scorer("claims")).steps
    assert step.triage != "trusted" and step.score.explanation.endswith(EVIDENCE_GAP)


@pytest.mark.parametrize("name", PEERS)
def test_a_peers_tool_calls_are_unwrapped(name):
    tools = SpanTree(peer(name, "react")).with_role("tool")
    assert {passage(tool).name: passage(tool).text for tool in tools} == {
        "get_weather": "Paris: 18 C and cloudy",
        "get_population": "Paris: 2,100,000 people",
    }
    # OpenInference writes a lone argument without its name.
    assert tool_arguments(tools[0]) == (None if name == "openinference" else {"city": "Paris"})


ASKED = [{"role": "user", "parts": [{"type": "text", "content": "Hi?"}]}]
SAID = [
    {"role": "assistant", "parts": [{"type": "reasoning", "content": "Hm."}, {"type": "text", "content": "Hello."}]}
]
FLAT = {
    "llm.input_messages.0.message.role": "user",
    "llm.input_messages.0.message.contents.0.message_content.type": "text",
    "llm.input_messages.0.message.contents.0.message_content.text": "Hi?",
    "llm.output_messages.0.message.content": "Hello.",
}


@pytest.mark.parametrize(
    "values",
    [
        {attributes.INPUT_MESSAGES: ASKED, attributes.OUTPUT_MESSAGES: SAID},
        {"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": "Hi?", "gen_ai.completion.0.content": "Hello."},
        {"gen_ai.prompt": '{"prompts": ["Hi?"]}', "gen_ai.completion": '{"generations": [[{"text": "Hello."}]]}'},
        {
            "input.value": '{"messages": [{"role": "user", "content": [{"type": "text", "text": "Hi?"}]}]}',
            "output.value": '{"choices": [{"message": {"role": "assistant", "content": "Hello."}}]}',
        },
        {"gen_ai.prompt": "Hi?", "gen_ai.completion": "Hello."},
        FLAT,
    ],
    ids=["nested values", "older conventions", "completion model", "openai", "plain text", "flattened blocks"],
)
def test_other_spellings_of_messages(values):
    answer = Recorded([call := model_call(values)]).answer(call)
    assert (answer.question, answer.response) == ("Hi?", "Hello.")


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (
            model_call({attributes.INPUT_MESSAGES: json.dumps(ASKED)[:30], attributes.OUTPUT_MESSAGES: SAID}),
            "too_large",
        ),
        (model_call(FLAT, dropped_attributes=3), "too_large"),
        (
            model_call(
                {**FLAT, "gen_ai.application_name": "x", "llm.output_messages.0.message.content": "x" * 500 + "..."}
            ),
            "too_large",
        ),
        (model_call({**FLAT, "llm.output_messages.0.message.content": "__REDACTED__"}), "no_text"),
        (model_call({attributes.OUTPUT_MESSAGES: SAID}), "no_text"),
    ],
    ids=["value length limit", "attribute count limit", "openlit's limit", "hidden", "no prompt"],
)
def test_a_peers_cut_or_hidden_content_gets_no_verdict(call, reason):
    assert reasons(scored([call])) == [reason]
