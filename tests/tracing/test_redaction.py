"""The redaction function sees each string as its author wrote it, and cannot hold the application up."""

import asyncio
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.tools import tool
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

from groundlens_otel.scripted import ScriptedChatModel
from groundlens_otel.telemetry.content import Content
from groundlens_otel.telemetry.redaction import WITHHELD
from tests.support import chain

CARD = "4111111111111111"
TEXT = f"My card is:\n{CARD}"


def hide_cards(text):
    return re.sub(r"\b\d{13,19}\b", "[card]", text)


def redacted(text, redact=hide_cards):
    return Content(redact=redact).text(text).text


WRAPPINGS = [
    json.dumps,
    repr,
    ascii,
    lambda text: json.dumps({"body": [text], "n": 1}, indent=1),
    lambda text: str({text: 1}),
    lambda text: str(text.encode()),
    lambda text: f"It can't be read: {KeyError(text)} isn't \"known",
    lambda text: repr(text)[1:],  # cut short
]


@given(st.sampled_from("\n\t\r\x00\x1b\u2028\U0001f4b3«"), st.lists(st.sampled_from(WRAPPINGS), max_size=4))
def test_no_escaping_hides_a_secret(before, wrappings):
    text = f'"It\'s" \\ {before}{CARD}'
    for wrap in wrappings:
        text = wrap(text)
    assert CARD not in redacted(text)


@given(st.text(), st.lists(st.sampled_from(WRAPPINGS), max_size=3))
def test_a_text_with_no_secret_is_unchanged(text, wrappings):
    for wrap in wrappings:
        text = wrap(text)
    assert redacted(text) == text


def test_json_and_reprs_keep_their_form():
    value = {"body": TEXT, "card": int(CARD), "inner": json.dumps([TEXT]), "path": "C:\\new"}
    hidden = "My card is:\n[card]"
    expected = {"body": hidden, "card": "[card]", "inner": json.dumps([hidden]), "path": "C:\\new"}
    assert json.loads(redacted(json.dumps(value))) == expected
    assert redacted(f"Bad input {TEXT!r}.") == f"Bad input {hidden!r}."


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [(r"^José 😀$", {"name": "#", "pin": "12"}), (r'(?<="pin": ")\d+', {"name": "José 😀", "pin": "#"})],
)
def test_a_pattern_may_match_a_whole_string_or_span_several(pattern, expected):
    text = json.dumps({"name": "José 😀", "pin": "12"})
    assert json.loads(redacted(text, lambda text: re.sub(pattern, "#", text))) == expected


@pytest.mark.parametrize("filler", ['"', "'", "\\", '\\"', ' "\\', " '\\'", ",1", "[ "])
def test_a_long_odd_text_is_read_in_time(filler):
    assert redacted(f"{CARD} " + filler * 30_000).startswith("[card]")


def test_results_states_and_exceptions_are_redacted(traced, run):
    @tool
    def ticket() -> dict:
        """Read the ticket."""
        return {"body": TEXT}

    def fail(state):
        ticket.invoke({})
        try:
            {}[TEXT]
        except KeyError as error:
            raise ValueError({"body": TEXT}) from error

    t = traced(capture_content=True, redact=hide_cards)
    with pytest.raises(ValueError, match=CARD):
        run(chain(fail=fail), {"log": [TEXT]})
    assert CARD.encode() not in encode_spans(t.spans()).SerializeToString()
    assert t.one("node").status.description == "ValueError: {'body': 'My card is:\\n[card]'}"


def test_a_function_that_hangs_takes_few_threads():
    release, entered = threading.Event(), set()
    content = Content(redact=lambda text: entered.add(threading.get_ident()) or release.wait())
    with ThreadPoolExecutor(50) as callers:
        assert {text for text, _ in callers.map(content.text, ["secret"] * 500)} == {WITHHELD}
    release.set()
    assert len(entered) <= 16


def test_an_event_loop_does_not_wait_for_a_slow_function(traced):
    finished = threading.Event()

    def redact(text):
        finished.wait()
        return hide_cards(text)

    class Native(ScriptedChatModel):
        async def _agenerate(self, messages, *args, **kwargs):
            return self._generate(messages)

    async def ask(state):
        return {"log": [(await Native(script=[TEXT]).ainvoke(TEXT)).content]}

    t = traced(capture_content=True, redact=redact, scorer="off")
    asyncio.run(chain(ask=ask).ainvoke({"log": [TEXT]}))
    finished.set()  # had the loop waited for it, the function would have run out of time
    exported = encode_spans(t.spans()).SerializeToString()
    assert (exported.count(b"[card]"), CARD.encode() in exported, WITHHELD.encode() in exported) == (5, False, False)


def test_a_large_json_result_is_redacted_and_not_withheld():
    rows = json.loads(redacted(json.dumps([{"id": n, "note": f"{n}\n{CARD}"} for n in range(20_000)])))
    assert rows[-1] == {"id": 19_999, "note": "19999\n[card]"}
