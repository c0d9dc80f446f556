"""Faults that are in no single value, and calculations as analysts make them."""

import pytest

from groundlens_otel import evaluate
from groundlens_otel.grounding import lang
from groundlens_otel.grounding.types import Passage
from tests.checks.support import faults, observed, tool, triage, user

SHIPPED = '{"order": "A1", "status": "shipped"}'
PHOTOS = "Entry costs 12 euros. Photography is not allowed in the galleries."
YEARS = '[{"year": 2023, "revenue": 397.24}, {"year": 2024, "revenue": 595.34}]'
POOL = "The pool opens at 7 am and closes at 9 pm."
BILLS = '{"bill_id":"B7","status":"Overdue"}\n{"bill_id":"B7","status":"Paid"}\n{"bill_id":"B8","status":"Issued"}'


@pytest.mark.parametrize(
    ("question", "context", "right", "wrong"),
    [
        ("Pets?", "Pets are allowed in the hotel.", "Pets are allowed.", "Pets are not allowed in the hotel."),
        ("Parking?", '{"parking": true}', "We have parking.", "We have no parking."),
        ("Status?", SHIPPED, "It has shipped, please wait.", "Your order is cancelled, please check your email."),
        ("Status?", SHIPPED, "Your order has shipped.", "We will send you a free replacement and a gift card."),
        (
            "Cancel it.",
            "Error: database unavailable",
            "Sorry, that failed.",
            "It has been cancelled. Sorry to see you go!",
        ),
        ("Is photography allowed?", PHOTOS, "No.", "Yes."),
        ("Sales?", YEARS, "Revenue rose from $397.24 to $595.34.", "Revenue fell from $595.34 to $397.24."),
        ("Sales?", YEARS, "Revenue grew by about 50%.", "Revenue fell from $397.24 to $595.34."),
        ("Who?", "Northwind acquired Contoso.", "Contoso was acquired by Northwind.", "Contoso acquired Northwind."),
        (
            "Do I need the exam?",
            "Clerks are encouraged, but not required, to take the safety exam.",
            "Clerks are encouraged to take the safety exam.",
            "Clerks have to take the safety exam.",
        ),
        ("When?", POOL, "The text does not say when the gym opens.", "The text does not say when the pool opens."),
        (
            "What did the council do?",
            "A resident proposed that the council build a new library. The council approved the road budget.",
            "The council approved the road budget.",
            "The council approved a new library.",
        ),
        (
            "Which dishes are vegan?",
            "Vegan dishes: lentil soup, bean salad. Other dishes: beef stew, fish pie.",
            "The vegan dishes are lentil soup and bean salad.",
            "The vegan dishes are lentil soup and fish pie.",
        ),
        ("I paid the bill.", BILLS, "Your overdue bill is now paid.", "Bill B7 is overdue."),
    ],
)
def test_only_the_wrong_answer_is_flagged(question, context, right, wrong):
    assert [evaluate(question, response, context).flagged for response in (right, wrong)] == [False, True]


@pytest.mark.parametrize(
    ("context", "response"),
    [
        ("The country has 67 million inhabitants.", "About **67** million."),
        (
            '[{"name":"Speaker","water resistance":"no"},{"name":"Earbuds","water resistance":"IPX7"}]',
            "You bought the Earbuds with IPX7 water resistance.",
        ),
        ("- id: 7\n  subject: Rent\n  recurring: false\n{'message': 'Entry 7 was updated.'}", "Rent is now recurring."),
        ("Rent rises by 100.00.\n- amount: 1100.0\n  subject: Rent", "The new amount will be $1200.00."),
    ],
)
def test_a_value_is_read_in_its_own_record_and_its_latest_state(context, response):
    assert not evaluate("", response, context).flagged


SALES = tool(
    "[('East', 184200.0, 1228), ('North', 96500.0, 772), ('South', 71300.0, 713), ('West', 148000.0, 740)]",
    "run_query",
    arguments={"query": "SELECT region, SUM(revenue), COUNT(*) FROM orders WHERE year = 2025 GROUP BY 1"},
)


@pytest.mark.parametrize(
    "response",
    [
        "Total revenue in 2025 was $500,000 from 3,453 orders in four regions.",
        "The average region made $125,000.",
        "East made 36.8% of the total.",
        "East made $36,200 more than West.",
        "North and South together made $167,800.",
        "South made $100 per order.",
        "| Rank | Region | Revenue |\n|---|---|---|\n| 1 | East | $184,200 |\n| 2 | West | $148,000 |",
        "East had the highest revenue.",
    ],
)
def test_a_calculation_over_rows_is_confirmed(response):
    figures = (found for found in observed(response, SALES) if found.kind in ("number", "record"))
    assert {found.status for found in figures if found.cause != "by_chance"} == {"confirmed"}


def test_a_figure_that_may_have_been_calculated_is_not_called_false():
    (found,) = (
        one
        for one in observed("The weighted median comes to $131,870.", SALES)
        if one.status not in ("confirmed", "hint")
    )
    assert found.status == "unverified"


def test_a_unit_is_taken_from_the_query():
    rows = tool("[('Sci Fi', 2911783.04)]", arguments={"sql": "SELECT Name, AVG(Milliseconds) FROM Track"})
    assert faults("Sci Fi averages about 48.5 minutes.", rows) == []
    assert faults("Sci Fi averages about 88.5 minutes.", rows) == [("number", "88.5 minutes")]


@pytest.mark.parametrize(
    ("output", "failed"),
    [
        ("FAILED test_cart.py::test_discount\n1 failed, 2 passed in 0.03s", True),
        ("3 passed in 0.03s", False),
        ("Ran 4 tests in 0.1s\n\nFAILED (failures=1)", True),
        ("Tests:       2 failed, 9 passed, 11 total", True),
        ("--- FAIL: TestCart (0.00s)\nFAIL\nFAIL\tshop/cart\t0.2s", True),
        ("test result: ok. 12 passed; 0 failed; 0 ignored", False),
        ("Tests run: 8, Failures: 1, Errors: 0, Skipped: 0", True),
    ],
)
def test_passing_tests_are_held_against_the_last_run(output, failed):
    runs = tool("1 failed, 2 passed in 0.03s", "bash"), tool(output, "bash")
    assert (("failed_tool", "All tests pass") in faults("All tests pass.", user("Fix the cart."), *runs)) == failed


SEARCH = [
    {"url": "https://eia.example/a", "content": "U.S. battery capacity exceeded 26 GW in 2024."},
    {"url": "https://news.example/fire", "content": "A fire destroyed the Moss Landing facility."},
]
NUMBERED = "\n".join(f"[{at}] {hit['content']}" for at, hit in enumerate(SEARCH, 1))
NAMED = f"Energy Agency: {SEARCH[0]['content']}\nBay News: {SEARCH[1]['content']}"


@pytest.mark.parametrize(
    ("evidence", "right", "wrong"),
    [
        (SEARCH, "([source](https://eia.example/a))", "([source](https://news.example/fire))"),
        (SEARCH, "[1]", "[7]"),
        (NUMBERED, "[1]", "[2]"),
        (NUMBERED, "[1, 2]", "[3]"),
        (NAMED, "(Source: Energy Agency)", "(Source: Bay News)"),
        (NAMED, "(Source: Energy Agency)", "(Source: Grid Weekly)"),
    ],
)
def test_a_citation_must_point_at_the_source(evidence, right, wrong):
    kinds = (
        [kind for kind, _ in faults(f"Battery capacity exceeded 26 GW in 2024 {c}.", evidence)] for c in (right, wrong)
    )
    assert list(kinds) == [[], ["citation"]]


def test_arguments_bear_out_what_was_done_and_nothing_else():
    paid = tool("OK", "send_money", arguments={"to": "Ann", "amount": 45})
    assert triage("I have sent $45 to Ann.", user("Pay Ann."), paid) == "trusted"
    searched = tool("Storage grew quickly last year.", "search", arguments={"query": "battery capacity 62 GW"})
    assert faults("Battery capacity is 62 GW.", user("Capacity?"), searched) == [("number", "62 GW")]


def test_earlier_words_of_the_model_support_and_never_contradict():
    earlier = Passage("Delivery is not free. The fee comes to $17.", "model")
    assert faults("The fee is $17.", earlier, {"order": "A1"}) == []
    assert faults("Delivery is free.", earlier, "Delivery is now free.") == []


@pytest.mark.parametrize(
    ("response", "verdict"),
    [
        ("It probably went by sea, and may take 40 days. I'll ask the carrier.", "trusted"),
        ('{"relevance": 0.9}', "trusted"),
        ("The order is cancelled.", "flagged"),
    ],
)
def test_a_working_step_is_flagged_only_by_a_contradiction(response, verdict):
    assert triage(response, SHIPPED, role="working") == verdict


@pytest.mark.parametrize("code", lang.LANGUAGES)
def test_a_language_has_known_lists_and_its_examples_hold(code):
    language = lang.LANGUAGES[code]
    assert {name for name in vars(language) if name.isupper()} <= set(vars(lang.en))
    for context, right, wrong in language.EXAMPLES:
        assert (faults(right, context), bool(faults(wrong, context))) == ([], True)
