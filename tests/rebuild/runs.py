"""Real graphs, run under the real instrumentor, for the tests of reading and reporting."""

import operator
import re
from typing import Annotated, TypedDict

from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.tools import tool
from langgraph.graph import START, StateGraph
from langgraph.types import Command, RetryPolicy, Send
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from groundlens_otel import AgentTrace, Finding, GroundlensInstrumentor, GroundlensScore, PolicySpanProcessor
from groundlens_otel.scripted import ScriptedChatModel
from tests.support import Library, agent


class NumberScorer:
    """A user's scorer, exact enough to test with: it flags any number or id that the evidence lacks."""

    def __init__(self):
        self.answers = []

    def score(self, answer):
        self.answers.append(answer)
        evidence = " ".join(passage.text for passage in answer.evidence)
        nearest = answer.context and answer.context.split("\n")[0]
        findings = [
            Finding(*found.span(), "number", found[0], nearest)
            for found in re.finditer(r"\d+", answer.response)
            if found[0] not in evidence
        ] + [
            Finding(0, len(value), "argument", value, nearest, call.name, name)
            for call in answer.tool_calls
            for name, value in call.arguments.items()
            if isinstance(value, str) and value not in evidence
        ]
        value = 0.18 if findings else 0.5 if "probably" in answer.response else 0.93
        return GroundlensScore(value, value, bool(findings), "claims", f"{len(findings)} unsupported.", tuple(findings))


def record(run, **options):
    """The SDK's spans for whatever `run` does."""
    exporter = InMemorySpanExporter()
    provider = TracerProvider(resource=Resource({"service.name": "support-agent"}), shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    instrumentor = GroundlensInstrumentor()
    instrumentor.instrument(tracer_provider=provider, **{"scorer": NumberScorer(), "capture_content": True, **options})
    try:
        run()
        assert instrumentor.flush()
    finally:
        instrumentor.uninstrument()
    return list(exporter.get_finished_spans())


@tool
def find_order(order: str) -> str:
    """Look up an order."""
    return f"Order {order}: one espresso machine, €249, delivered on 3 March."


@tool
def refund(order: str) -> str:
    """Refund an order."""
    return f"Refunded {order}."


class Notes(TypedDict):
    notes: Annotated[list[str], operator.add]


def say(reply, *prompt):
    messages = [SystemMessage("Answer from the notes."), HumanMessage("\n".join(prompt) or "Go on.")]
    return ScriptedChatModel(script=[reply], delay=0.002).invoke(messages).content


def support(fee=15):
    """Two lookups in parallel, an answer that may invent a fee, and a reply that repeats it."""
    rules = ["Refunds are accepted within 30 days. Returns cost 5 euros.", "Shipping takes 4 days."]

    def draft(state):
        answer = f"Refunds are accepted within 30 days. A fee of {fee} euros applies."
        return {"notes": [say(answer, "Can I return order A-77? ☕", *state["notes"])]}

    graph = StateGraph(Notes)
    graph.add_node("policies", lambda _: {"notes": [d.page_content for d in Library(texts=rules).invoke("refunds")]})
    graph.add_node("orders", lambda _: {"notes": [find_order.invoke({"order": "A-77"})]})
    graph.add_node("classify", lambda _: {"notes": [say("This is a request for a refund.", "Can I return it?")]})
    graph.add_node("draft", draft)
    graph.add_node("reply", lambda state: {"notes": [say("You can probably return it.", state["notes"][-1])]})
    graph.add_edge(START, "classify").add_edge("classify", "policies").add_edge("classify", "orders")
    graph.add_edge(["policies", "orders"], "draft").add_edge("draft", "reply")
    graph.compile(name="support").invoke({"notes": []})


def tool_loop(*script):
    script = script or ([("find_order", {"order": "A-77"})], [("refund", {"order": "B-12"})], "It was refunded.")
    graph = agent(ScriptedChatModel(script=list(script)), [find_order, refund], name="clerk")
    graph.invoke({"messages": [HumanMessage("Please refund A-77.")]})


def branches():
    """The right branch looks up a number, and the left one says it later, without having been given it."""
    graph = StateGraph(Notes)
    graph.add_node(
        "left_look", lambda _: {"notes": [Library(texts=["The left gate is 11."]).invoke("gate")[0].page_content]}
    )
    graph.add_node(
        "right_look", lambda _: {"notes": [Library(texts=["The right gate is 22."]).invoke("gate")[0].page_content]}
    )
    graph.add_node("left_say", lambda _: {"notes": [say("The gate is 22.")]})
    graph.add_node("right_say", lambda _: {"notes": [say("The gate is 22.")]})
    graph.add_node("both", lambda _: {"notes": [say("The gates are 11 and 22.")]})
    for side in ("left", "right"):
        graph.add_edge(START, f"{side}_look").add_edge(f"{side}_look", f"{side}_say")
    graph.add_edge(["left_say", "right_say"], "both")
    graph.compile().invoke({"notes": []})


def fan_out():
    """Each copy of `look` sends its own copy of `tell`, which repeats the other copy's number."""

    def look(state):
        text = Library(texts=[f"The locker number is {state['own']}."]).invoke("locker")[0].page_content
        return Command(goto=Send("tell", {**state, "text": text}))

    graph = StateGraph(Notes)
    graph.add_node("look", look)
    graph.add_node("tell", lambda state: {"notes": [say(f"It is {state['other']}.", state["text"])]})
    graph.add_conditional_edges(START, lambda _: [Send("look", {"own": n, "other": 99 - n}) for n in (44, 55)])
    graph.compile().invoke({"notes": []})


def nested():
    """A subgraph with a node that succeeds at its second attempt, then an answer from what that found."""
    attempts = []

    def flaky(_):
        attempts.append(Library(texts=[f"Attempt {70 + len(attempts)} found it."]).invoke("it"))
        if len(attempts) == 1:
            raise ConnectionError("try again")
        return {"notes": ["found"]}

    inner = StateGraph(Notes).add_node("flaky", flaky, retry_policy=RetryPolicy(initial_interval=0.001, jitter=False))
    inner.add_node("sum_up", lambda _: {"notes": [say("Attempt 71 found it.")]})
    inner.add_edge(START, "flaky").add_edge("flaky", "sum_up")
    graph = StateGraph(Notes).add_node("research", inner.compile(name="researcher"))
    graph.add_node("answer", lambda _: {"notes": [say("Attempt 70 found it.")]})
    graph.add_edge(START, "research").add_edge("research", "answer").compile().invoke({"notes": []})


def explicit():
    model = ScriptedChatModel(script=["The limit is 80, not 90."])
    model.invoke("What is the limit?", {"metadata": {"context": ["The limit is 80.", "It never changes."]}})


def governed(**options):
    """The spans of `tool_loop` under a policy that denies its refund."""
    return record(tool_loop, policy=PolicySpanProcessor(deny=["refund"], on_deny="reply", **options))


def trace_of(run, **options):
    return AgentTrace.from_spans(record(run, **options))
