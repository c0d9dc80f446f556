import pytest

from groundlens_otel.grounding.checks import split_claims
from tests.checks.support import checked, decisive, tool, user


def texts(response):
    return [claim.text for claim in split_claims(response)]


def test_abbreviations_decimals_and_ordinals_end_no_sentence():
    response = "Dr. Li paid $3.50 on Nov. 3. Er kam am 3. März an. 价格是三百元。好的。"
    assert texts(response) == ["Dr. Li paid $3.50 on Nov. 3.", "Er kam am 3. März an.", "价格是三百元。", "好的。"]


def test_list_items_inherit_what_is_above_them():
    claims = split_claims("## Plans\r\n\r\n1. Basic\r\n   - Price: $9\r\n2. Team\r\n- Price: $29\r\n\r\nThat is all.")
    assert [(claim.text, claim.headings) for claim in claims] == [
        ("Plans", ()),
        ("Basic", ("Plans",)),
        ("Price: $9", ("Plans", "Basic")),
        ("Team", ("Plans",)),
        ("Price: $29", ("Plans", "Team")),
        ("That is all.", ("Plans",)),
    ]


def test_a_table_row_is_one_claim_with_its_header():
    (row,) = split_claims("| Plan | Price |\n|---|--:|\n| Team. Best value. | $29 |")
    assert (row.text, row.context) == ("| Team. Best value. | $29 |", "Plan Price")


@pytest.mark.parametrize(
    "sentence",
    [
        "Hello, Maria!",
        "Thank you for waiting.",
        "Would you like the window seat?",
        "I can look at other dates for you.",
        "If you need anything else, just let me know.",
        "I don't know who founded it.",
        "The documents do not mention a founder.",
        "Here are the options:",
        "## Summary",
    ],
)
def test_conversation_asserts_nothing(sentence):
    assert [claim.asserts for claim in split_claims(sentence)] == [False]


@pytest.mark.parametrize(
    "sentence",
    ["Sure, the shop sells bicycles.", "I can confirm that the shop is open.", "Please note that a fee applies."],
)
def test_a_polite_opening_does_not_hide_a_claim(sentence):
    assert [claim.asserts for claim in split_claims(sentence)] == [True]


def test_what_follows_a_refusal_is_a_claim():
    claims = split_claims("I'm not sure, but it was founded in Leeds.")
    assert [(claim.text, claim.asserts) for claim in claims] == [
        ("I'm not sure,", False),
        ("it was founded in Leeds.", True),
    ]


def test_an_invented_value_in_an_offer_is_still_invented():
    order = {"order": "AB-1234", "total": 40}
    assert decisive("Shall I refund the $95 for order AB-1243?", order) == [
        ("number", "$95"),
        ("identifier", "AB-1243"),
    ]
    assert decisive("Shall I show 5 more orders, or try Saturday at 9 am?", order) == []
    assert decisive("Please give me the code, e.g. XY-9999.", order) == []


def test_numbers_that_point_into_the_answer_claim_nothing():
    assert decisive("Here is a summary in 200 words:\nOption 2: the lamp [3].", "We sell a lamp.") == []


def test_confirmed_spans_cover_values_in_other_spellings():
    response = "It leaves at 6:45 PM and costs forty euros."
    result = checked(response, {"departs": "18:45", "price": 40})
    assert [response[start:end] for start, end in result.confirmed] == ["6:45 PM", "forty euros"]


def test_a_claim_is_settled_if_it_only_restates_values_or_owns_up_to_a_failure():
    response = "The shop shuts at 9 pm. It shuts at 9 pm, when staff hand out leftover pastries. It is lovely."
    assert checked(response, {"closes": "21:00"}).settled == {0}
    assert checked("That didn't go through.", user("Pay."), tool("Error: declined")).settled == {0}
    assert checked("That didn't go through.", user("Pay."), tool({"receipt": "sent"})).settled == set()
