import json

import pytest

from groundlens_otel.grounding.parsing.claim import parse
from groundlens_otel.grounding.parsing.drafts import Draft
from groundlens_otel.grounding.reasoning import without_reasoning
from tests.checks.support import faults, observed


def claims_of(response):
    return parse([Draft(response)])


def test_abbreviations_decimals_and_ordinals_end_no_sentence():
    claims = claims_of("Dr. Li paid $3.50 on Nov. 3. Er kam am 3. März an. 价格是三百元。好的。")
    texts = ["Dr. Li paid $3.50 on Nov. 3.", "Er kam am 3. März an.", "价格是三百元。", "好的。"]
    assert [claim.text for claim in claims] == texts


def test_list_items_inherit_what_is_above_them():
    claims = claims_of("## Plans\r\n\r\n1. Basic\r\n   - Price: $9\r\n2. Team\r\n- Price: $29\r\n\r\nThat is all.")
    assert [(claim.text, claim.item.headings) for claim in claims] == [
        ("Plans", ()),
        ("Basic", ("Plans",)),
        ("Price: $9", ("Plans", "Basic")),
        ("Team", ("Plans",)),
        ("Price: $29", ("Plans", "Team")),
        ("That is all.", ("Plans",)),
    ]


def test_a_table_row_is_one_claim_with_its_header():
    (row,) = claims_of("| Plan | Price |\n|---|--:|\n| Team. Best value. | $29 |")
    assert (row.text, row.item.columns) == ("| Team. Best value. | $29 |", ("Plan", "Price"))


@pytest.mark.parametrize(
    ("sentence", "act"),
    [
        ("Hello, Maria!", "courtesy"),
        ("Thank you for waiting.", "courtesy"),
        ("Would you like the window seat?", "question"),
        ("I can look at other dates for you.", "offer"),
        ("If you need anything else, just let me know.", "offer"),
        ("I'll look at the settings next.", "plan"),
        ("Please restart the router.", "request"),
        ("I don't know who founded it.", "refusal"),
        ("The documents do not mention a founder.", "silence"),
        ("Here are the options:", "title"),
        ("## Summary", "title"),
        ("```\nmake test\n```", "code"),
        ("I'd recommend the blue one.", "advice"),
        ("We will send you a gift card.", "statement"),
    ],
)
def test_each_sentence_has_a_speech_act(sentence, act):
    assert [claim.act for claim in claims_of(sentence)] == [act]


@pytest.mark.parametrize(
    "sentence",
    [
        "Sure, the shop is open.",
        "I can confirm that the shop is open.",
        "Please note that the shop is open.",
        "I'm sorry to say that the shop is open.",
        "Thanks for waiting, the shop is open.",
        "the shop is open, please come by.",
        "the shop is open, so let me know when you are coming.",
        "the shop is open; would you like directions?",
        "I'm not sure, but the shop is open.",
    ],
)
def test_a_courtesy_beside_a_claim_hides_nothing(sentence):
    (claim,) = (claim for claim in claims_of(sentence) if claim.asserts)
    assert claim.text.removeprefix("but ").strip(".,;") == "the shop is open"


def test_clauses_have_polarity_and_modality():
    (claim,) = claims_of("Guests must book, but they aren't charged if it rains.")
    first, *_, last = claim.clauses
    assert (first.modalities, first.denied) == ({"required"}, set())
    assert (last.denied, last.conditional) == ({"charg"}, True)


def test_a_citation_belongs_to_the_sentence_before_it():
    first, second = claims_of("It rained. [1][2] It cleared (Source: Met Office).")
    assert [[citation.label for citation in claim.citations] for claim in (first, second)] == [
        ["1", "2"],
        ["Met Office"],
    ]
    assert not first.values


def test_an_invented_value_in_an_offer_is_still_a_fault():
    order = {"order": "AB-1234", "total": 40}
    assert faults("Shall I refund the $95 for order AB-1243?", order) == [("number", "$95"), ("identifier", "AB-1243")]
    assert faults("Shall I show 5 more orders, or try Saturday at 9 am?", order) == []
    assert faults("Please give me the code, e.g. XY-9999.", order) == []


def test_numbers_that_point_into_the_answer_claim_nothing():
    assert faults("Here is a summary in 200 words:\nOption 2: the lamp.", "We sell a lamp.") == []


def test_values_in_other_spellings_are_confirmed():
    found = observed("It leaves at **6:45 PM** and costs forty euros.", {"departs": "18:45", "price": 40})
    assert [one.finding.text for one in found if one.status == "confirmed"] == ["6:45 PM", "forty euros"]


def test_a_structured_answer_is_judged_with_its_keys():
    plans = [{"plan": "Basic", "price": 9}, {"plan": "Team", "price": 29}]
    response = {
        "plans": [{"plan": "Team", "price": 29}],
        "note": 'The "Basic"\nplan costs $9 in all.',
        "confidence": 0.83,
    }
    assert faults(json.dumps(response), plans) == []
    assert faults(json.dumps(response).replace("29", "9"), plans) == [("record", "9")]
    assert faults(json.dumps(response).replace("$9", "$77"), plans) == [("number", "$77")]


@pytest.mark.parametrize(
    ("text", "kept"),
    [("<think>a\nb</think>c", "c"), ("a</think>c", "c"), ("c<THINKING>a", "c"), ("Use `<think>`.", "Use `<think>`.")],
)
def test_thinking_is_blanked_and_offsets_are_kept(text, kept):
    assert (without_reasoning(text).strip(), len(without_reasoning(text))) == (kept, len(text))
