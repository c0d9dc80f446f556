"""Content is exported only when asked for, and then redacted, capped and valid."""

import json
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.tools import ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.trace import SpanLimits, TracerProvider

from groundlens_otel.telemetry.content import Content
from groundlens_otel.telemetry.redaction import WITHHELD
from tests.support import THREAD, Library, agent, chain, echo, idle, model

SECRET = "zq7731"


def everything_exported(traced, **options):
    """Run graphs that put the secret wherever user text can go. Returns the bytes of the spans, and of the events."""
    events = InMemoryLogRecordExporter()
    loggers = LoggerProvider(shutdown_on_exit=False)
    loggers.add_log_record_processor(SimpleLogRecordProcessor(events))
    t = traced(logger_provider=loggers, **options)

    @tool
    def handled(text: str) -> str:
        """Fail."""
        raise ToolException(text)

    def fail(state):
        Library(texts=[SECRET]).invoke(SECRET)
        raise ValueError(interrupt({"ask": SECRET}))

    handled.handle_tool_error = True
    chat = model(
        [("echo", {"text": SECRET}), ("handled", {"text": SECRET}), ("echo", {"text": [SECRET]})], f"It is {SECRET}9."
    )
    agent(chat, [echo, handled]).invoke({"messages": [SECRET]})
    chat.invoke(SECRET, {"metadata": {"context": SECRET}})
    graph = chain(InMemorySaver(), fail=fail)
    graph.invoke({"log": [SECRET]}, THREAD)
    with pytest.raises(ValueError, match=SECRET):
        graph.invoke(Command(resume=SECRET), THREAD)
    spans = encode_spans(t.spans()).SerializeToString()
    assert events.get_finished_logs()
    return spans, repr([dict(item.log_record.attributes) for item in events.get_finished_logs()]).encode()


@pytest.mark.parametrize("scorer", [{}, {"scorer": "claims"}, {"scorer": "geometric"}], ids=str)
def test_capture_is_off_by_default(traced, scorer):
    assert SECRET.encode() not in b"".join(everything_exported(traced, **scorer))


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("span_only", [True, False]),
        ("EVENT_ONLY", [False, True]),
        ("SPAN_AND_EVENT", [True, True]),
        ("true", [True, True]),
    ],
)
def test_capture_modes(traced, monkeypatch, mode, expected):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", mode)
    assert [SECRET.encode() in signal for signal in everything_exported(traced)] == expected


def test_redaction_reaches_everything_but_not_the_scorer(traced):
    redact = lambda text: text.replace(SECRET, "[hidden]")  # noqa: E731
    spans, events = everything_exported(traced, scorer="claims", capture_content=True, redact=redact)
    assert SECRET.encode() not in spans + events
    assert b"[hidden]" in spans
    assert b"flagged" in spans


@pytest.mark.parametrize("fault", ["raises", "hangs", "returns nothing"])
def test_a_broken_redaction_withholds_content(traced, caplog, fault):
    release = threading.Event()

    def redact(text):
        if fault == "raises":
            raise ValueError(text)
        if fault == "hangs":
            release.wait()

    spans, events = everything_exported(traced, capture_content=True, redact=redact)
    release.set()
    assert SECRET.encode() not in spans + events + caplog.text.encode()
    assert WITHHELD.encode() in spans
    assert caplog.text.count("redaction function failed") == 1


def test_a_huge_message_is_capped_and_scored_whole(traced):
    t = traced(capture_content=True, max_content_length=2000)
    model("a").invoke([("system", "x" * 3_000_000), "the question"])
    values = t.one("chat").attributes
    assert len(values["gen_ai.input.messages"]) <= 2000
    assert json.loads(values["gen_ai.input.messages"])[1]["parts"][0]["content"] == "the question"
    assert values["groundlens.truncated"] is True
    assert len(t.scorer.answers["a"].evidence[0].text) == 3_000_000


def test_the_sdks_length_limit_does_not_break_the_json(traced):
    t = traced(TracerProvider(span_limits=SpanLimits(max_attribute_length=300)), capture_content=True)
    model("a").invoke("x" * 1000)
    assert json.loads(t.one("chat").attributes["gen_ai.input.messages"])[0]["role"] == "user"


def test_a_long_conversation_keeps_its_ends():
    messages = [{"role": "user", "parts": [{"type": "text", "content": f"{n} " + "x" * 500}]} for n in range(1000)]
    kept = json.loads(Content().messages(messages).text)
    assert (kept[0], kept[-1]) == (messages[0], messages[-1])


texts = st.text(st.characters(), max_size=300) | st.just("\ud800") | st.just('"\n' * 400)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.binary() | texts,
    lambda inner: st.lists(inner, max_size=20) | st.dictionaries(texts | st.integers(), inner, max_size=10),
)


@given(values, st.integers(64, 2000))
def test_any_value_becomes_valid_json_within_the_limit(value, limit):
    text, _ = Content(limit=limit).json(value)
    json.loads(text.encode(), parse_constant=pytest.fail)
    assert len(text) <= limit


def test_a_json_tool_result_stays_json_when_cut():
    text, truncated = Content(limit=500).text(json.dumps([{"id": n, "note": "x" * 50} for n in range(500)]))
    assert truncated
    assert json.loads(text)[-1]["id"] == 499


class Hostile:
    def __repr__(self):
        raise RuntimeError


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


def cyclic():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize(
    "make", [Hostile, threading.Lock, cyclic, lambda: nested(5000), lambda: 10**5000, lambda: "\udc80"]
)
def test_odd_state_costs_no_span(traced, make):
    t = traced(capture_content=True)
    chain(only=idle).invoke({"log": [make()]})
    assert len(t.spans()) == 2
    json.loads(t.one("invoke").attributes["gen_ai.input.messages"])
    encode_spans(t.spans()).SerializeToString()


def test_lone_surrogates_and_empty_messages_cost_no_span(traced, caplog):
    t = traced(scorer="claims", capture_content=True)
    graph = agent(model([("echo", {"text": "a\ud800"})], "b\ud800 is 12"), [echo], name="n\ud800")
    graph.invoke({"messages": ["q\ud800"]}, {"configurable": {"thread_id": "t\ud800"}})
    model("").invoke("")
    (resource,) = encode_spans(t.spans()).resource_spans
    assert [len(span.attributes) for span in resource.scope_spans[0].spans] == [
        len(span.attributes) for span in t.spans()
    ]
    assert [span.attributes.get("groundlens.unscored_reason") for span in t.spans("chat")] == [None, None, "no_text"]
    assert not caplog.records


def test_redaction_sees_keys_and_numbers():
    content = Content(redact=lambda text: text.replace("4111", "#"))
    assert content.json({"card": 4111, "4111": [True, 2.5, None]}).text == '{"card":"#","#":[true,2.5,null]}'
