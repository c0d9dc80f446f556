import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from groundlens_otel.grounding.checks import KINDS
from tests.checks.support import CASES, checked, decisive

PIECES = [
    *"{}[]()\"':,=|-+.$%/\\01½²٣万月İſ\u212aTZ\ufffd\x00",
    *["\\u12", "\\ud83d", "12", "31", "00", "2026", "1e99", "1e-99", "9" * 22, "May", "twenty", "point", "hundred"],
    *["half", "pm", "kg", "°F", "not", "no", "total", "each", "about", "true", "null", "id", "price", "http://"],
    *["a@b.co", "A-1", "Doc(", "datetime.date(", "0000-00-00"],
    *[" ", "\n", "\r\n", "\t", "  ", ", ", ": "] * 4,
]
texts = st.lists(st.sampled_from(PIECES), max_size=30).map("".join) | st.text(max_size=60)


def assert_well_formed(response, evidence):
    result = checked(response, evidence, question=evidence, arguments={"id": response, "amount": response})
    assert all(response[claim.start : claim.end] == claim.text for claim in result.claims)
    for fault in result.faults:
        assert fault.finding.kind in KINDS
        if fault.claim is not None:
            assert response[fault.finding.start : fault.finding.end] == fault.finding.text != ""


@settings(max_examples=300)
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
    "piece", ["[", '{"a":', "A(b=", "a", "1", " ", "a-", "a.", "'", "\\", "@", "好。", "«a. B", "\0\x01"]
)
def test_a_value_is_found_after_a_long_or_deep_line(piece):
    """Work that grew with the square of the line would not end within the suite's time limit."""
    evidence = piece * (200_000 // len(piece)) + "\nThe warranty lasts 26 months."
    assert decisive("The warranty lasts 26 months.", evidence) == []
    assert decisive("The warranty lasts 36 months.", evidence) == [("number", "36 months")]


def test_an_answer_of_endless_faults_is_not_read_to_its_end():
    faults = decisive("".join(f"It costs ${1000 + number}.\n" for number in range(3000)), {"price": 7})
    assert 100 <= len(faults) < 300


def test_nothing_at_all_gives_nothing():
    result = checked("")
    assert (result.claims, result.faults, result.grounded) == ([], [], False)
