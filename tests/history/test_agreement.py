"""A live run, `report --score`, `serve` and `policy replay` come to the same verdicts."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START
from langgraph.types import Command, interrupt
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

from groundlens_otel import AgentTrace, PolicySpanProcessor, ToolCall, attributes
from groundlens_otel.rebuild.formats.otlp_proto import from_request
from groundlens_otel.rebuild.recorded import Memory, Recorded, score_spans, updated
from groundlens_otel.rebuild.results import tool_arguments
from groundlens_otel.serve.batch import SpanBatch
from groundlens_otel.serve.memory import TraceMemory
from tests.history.kit import FigureScorer
from tests.rebuild.runs import record
from tests.support import THREAD, Library, chain, echo, graph_of, model

VERDICT = (
    *(attributes.TRIAGE, attributes.SCORE, attributes.FINDINGS, attributes.ROLE, attributes.EVIDENCE),
    *(attributes.CONTEXT, attributes.FINAL_TRIAGE, attributes.FINAL_SCORE, attributes.UNSCORED_REASON),
)
ACTIONS = ("look", "retrieve", "answer", "plan", "skip", "store", "delegate", "explicit", "pay", "pause")


@tool
def save_note(note: str) -> str:
    """Keep a note, and give it back."""
    return json.dumps({"saved": note})


@tool
def pay(order_id: str) -> str:
    """Pay an order."""
    return "Paid."


def node(name, action, figure):
    """Each model is shown the latest texts in the state, so right and wrong figures travel along the edges."""
    fact = f"The balance of the account is {figure} euros."

    def ask(state, reply, **metadata):
        prompt = [("system", "\n".join(state["log"][-3:])), ("user", f"Go on, {name}.")]
        return model(reply, model_name=name).invoke(prompt, {"metadata": metadata})

    def call(state, asked, arguments):
        reply = ask(state, AIMessage("", tool_calls=[{"name": asked.name, "args": arguments, "id": name}]))
        return asked.invoke(reply.tool_calls[0]).content

    def run(state):
        match action:
            case "look":
                return echo.invoke({"text": f"Account {name}: balance {figure}, order ORD-{figure}"})
            case "retrieve":
                return Library(texts=[f"A page of {name} gives {figure}."]).invoke("q")[0].page_content
            case "answer":
                return ask(state, fact).content
            case "plan" | "skip":
                return ask(state, fact, groundlens_role=action.replace("plan", "working")).content
            case "store":
                return call(state, save_note, {"note": fact})
            case "delegate":
                return chain(inner=lambda state: {"log": [ask(state, fact).content]}).invoke(state)["log"][-1]
            case "explicit":
                return ask(state, fact, context=f"The statement of {name} shows 100.").content
            case "pay":
                return call(state, pay, {"order_id": f"ORD-{figure}"})
        return interrupt("?")

    return lambda state: {"log": [run(state)]}


@st.composite
def conversations(draw):
    """A function that takes a generated graph through one or two turns of a thread."""
    rows = draw(st.lists(st.tuples(st.sampled_from(ACTIONS), st.sampled_from([100, 250, 975])), min_size=2, max_size=7))
    befores = [sorted(draw(st.sets(st.integers(0, at - 1), max_size=2))) if at else [] for at in range(len(rows))]
    turns = draw(st.integers(1, 2))

    def converse():
        nodes = {f"n{at}": node(f"n{chr(97 + at)}", *row) for at, row in enumerate(rows)}
        edges = [([f"n{before}" for before in each] or START, f"n{at}") for at, each in enumerate(befores)]
        graph = graph_of(nodes, edges, checkpointer=InMemorySaver())
        config = {**THREAD, "max_concurrency": 1}  # so that two runs of it go the same way
        for _ in range(turns):
            state = graph.invoke({"log": []}, config)
            while waiting := state.get("__interrupt__"):
                state = graph.invoke(Command(resume={each.id: "Go ahead." for each in waiting}), config)

    return converse


def verdicts(records):
    records = AgentTrace.from_spans(records).spans
    position = {span.span_id: at for at, span in enumerate(records)}
    return [
        (
            span.name,
            {name: span.attributes.get(name) for name in VERDICT},
            [position[source] for source in span.strings(attributes.TAINTED_BY)],
            [position[link.span_id] for link in span.links],
        )
        for span in records
    ]


def by_trace(records):
    traces = {}
    for span in sorted(records, key=lambda span: span.start_ns):
        traces.setdefault(span.trace_id, []).append(span)
    return list(traces.values())


@settings(max_examples=40)
@given(conversations(), st.integers(1, 12))
def test_an_export_gets_the_verdicts_of_the_live_run(converse, batch_size):
    scorers = FigureScorer(), FigureScorer(), FigureScorer()
    live = verdicts(from_request(encode_spans(record(converse, scorer=scorers[0]))))
    spans = record(converse, scorer="off")

    memory = Memory()
    traces = by_trace(from_request(encode_spans(spans)))
    scored = [span for each in traces for span in updated(each, score_spans(each, scorers[1], memory=memory))]
    assert verdicts(scored) == live

    replica = TraceMemory()
    requests = [encode_spans(spans[at : at + batch_size]) for at in range(0, len(spans), batch_size)]
    for request in requests:
        SpanBatch(request).score(scorers[2], replica)
    assert verdicts([span for request in requests for span in from_request(request)]) == live

    asked = [sorted(map(repr, scorer.answers)) for scorer in scorers]
    assert asked[0] == asked[1] == asked[2]


@settings(max_examples=20)
@given(conversations())
def test_a_replay_is_told_what_the_policy_was_told(tmp_path_factory, converse):
    path = tmp_path_factory.mktemp("policy") / "policy.yaml"
    path.write_text("version: 1\nrules: [{name: a, tools: [pay], when: 'size(grounding.triage) == 0', outcome: deny}]")
    spans = record(converse, scorer=FigureScorer(), policy=PolicySpanProcessor.from_file(path))
    memory = Memory()
    for trace in by_trace(from_request(encode_spans(spans))):
        history = Recorded(trace, memory, for_policy=True)
        for span in (span for span in trace if span.name == "execute_tool pay"):
            told = span.events[-1].attributes
            found = history.grounding(span, ToolCall("pay", tool_arguments(span), span.text(attributes.TOOL_CALL_ID)))
            assert found.triage == told[attributes.POLICY_TRIAGE]
            assert list(found.unsupported_args) == told[attributes.POLICY_UNSUPPORTED_ARGS]
