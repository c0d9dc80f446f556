"""A model's words never come back as evidence, and real evidence is not lost to that rule."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundlens_otel.grounding.selection import Message, own_words, select_answer, was_given
from groundlens_otel.grounding.types import Passage


def evidence(prompt_text, *past):
    return [passage.text for passage in select_answer([Message("user", prompt_text)], "a", past=past).evidence]


@pytest.mark.parametrize(
    ("output", "pasted"),
    [
        ("Hello. The fare is $239. Enjoy!", "Check this: The fare is $239. Thanks"),
        ("The fare is $239.\nIt leaves at noon.", '{"draft": "The fare is $239.\\nIt leaves at noon."}'),
        ("$239", "Write an email that quotes $239."),
        ("票价是239元。谢谢。", "请检查：票价是239元。"),
    ],
)
def test_any_pasted_sentence_is_cut(output, pasted):
    assert "239" not in "".join(evidence(pasted, *own_words([], output)))
    start = output.index("239")
    assert was_given([Message("user", pasted)], output, [(start, start + 3)])


def test_a_short_output_is_not_cut_from_a_longer_number_or_found_by_chance():
    assert evidence("Codes 12390 and 239.50, yes", *own_words([], "239\nyes")) == ["Codes 12390 and 239.50, yes"]
    assert not was_given([Message("user", "Paris or Rome?")], "Paris")


@pytest.mark.parametrize("source", ["tool", "retrieval"])
def test_a_query_is_not_cut_from_what_it_found(source):
    found = "Top result: the Eiffel Tower height is 330 metres, with its antenna."
    assert found in evidence("q", *own_words([], "Eiffel Tower height"), Passage(found, source))


def test_a_tool_that_returns_a_models_words_is_no_evidence():
    said = "The fare is $239."
    assert "239" not in "".join(evidence("q", *own_words([], said), Passage(said, "tool")))


@given(st.text(min_size=1))
def test_an_echo_takes_nothing_from_the_evidence(text):
    prompt = [Message("user", text)]
    kept = "".join(evidence(text, *own_words(prompt, text)))
    assert kept == text or not text.strip()
