import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from groundlens_otel.grounding.checks import KINDS
from tests.checks.support import CASES, faults, observed

PIECES = [
    *"{}[]()\"':,=|-+.$%/\\01½²٣万月İſ\u212aTZ\ufffd\x00",
    *["\\u12", "\\ud83d", "12", "31", "00", "2026", "1e99", "1e-99", "9" * 22, "May", "twenty", "point", "hundred"],
    *["half", "pm", "kg", "°F", "not", "no", "total", "each", "about", "true", "null", "id", "price", "http://"],
    *["a@b.co", "**", "`", "[1]", "<think>", "I have", "from", "to", "A-1", "Doc(", "datetime.date(", "0000-00-00"],
    *[" ", "\n", "\r\n", "\t", "  ", ", ", ": "] * 4,
]
texts = st.lists(st.sampled_from(PIECES), max_size=30).map("".join) | st.text(max_size=60)


def assert_well_formed(response, evidence):
    for observation in observed(response, evidence, question=evidence, arguments={"id": response, "amount": response}):
        assert observation.kind in KINDS
        if observation.kind != "argument":
            finding = observation.finding
            assert response[finding.start : finding.end] == finding.text != ""


@settings(max_examples=200, deadline=None, derandomize=True)
@given(texts, texts)
def test_any_text_gives_findings_whose_offsets_hold(response, evidence):
    assert_well_formed(response, evidence)


def test_damaged_cases_do_too():
    rng = random.Random(0)

    def damaged(text):
        at = rng.randrange(len(text))
        return text[:at] + rng.choice(PIECES) + text[at + rng.randrange(4) :]

    for case in CASES:
        assert_well_formed(damaged(case["wrong"]), damaged(case["context"]))


@pytest.mark.parametrize(
    "piece", ["[", "*", "`", '{"a":', "A(b=", "a", "1", " ", "a-", "a.", "'", "\\", "@", "好。", "«a. B", "\0\x01"]
)
def test_a_value_is_found_after_a_long_or_deep_line(piece):
    """Work that grew with the square of the line would not end within the suite's time limit."""
    evidence = piece * (200_000 // len(piece)) + "\nThe warranty lasts 26 months."
    assert faults("The warranty lasts 26 months.", evidence) == []
    assert faults("The warranty lasts 36 months.", evidence) == [("number", "36 months")]


def test_an_answer_of_endless_faults_is_not_read_to_its_end():
    found = faults("".join(f"It costs ${1000 + number}.\n" for number in range(3000)), {"price": 7})
    assert 100 <= len(found) < 300


def test_nothing_at_all_gives_nothing():
    assert observed("") == []
