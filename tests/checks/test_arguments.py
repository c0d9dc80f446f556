import json

import pytest

from groundlens_otel.grounding.scorers import check_arguments
from groundlens_otel.grounding.types import Passage, ToolCall
from tests.checks.support import answer, faults, observed, tool, user

EVIDENCE = (
    user(
        "I'm jo_marsh, order 55120. Write to jo@example.com, or to 14 Mill Lane. Notes are in /srv/notes, as plan.md."
    ),
    {
        "booking": "ZX81QP",
        "customer": 4471,
        "link": "https://example.com/b/1",
        "price": 40,
        "shipping_fee": 5,
        "qty": 3,
    },
)


@pytest.mark.parametrize(
    "arguments",
    [
        {"booking_id": "ZX81QP"},
        {"booking_id": "zx81qp", "customerId": 4471},
        {"user_id": "jo_marsh", "order": "#55120"},
        {"order_id": "order_55120"},
        {"to": ["Jo <jo@example.com>"], "body": "Please call me about ZX81QP", "subject": "Your booking"},
        {"url": "https://example.com/b/1/"},
        {"path": "/srv/notes/plan.md"},
        {"address": "14 Mill Ln"},
        {"query": "RTX-4090 prices", "limit": 25, "page": 7, "order": "newest", "max_price": 900},
        {"date": "2031-01-09", "from": "LHR", "encoding": "utf-8", "hash": "sha256", "zone": "Europe/Paris"},
        {"calendar_id": "primary", "parent_id": None, "dry_run": True},
        {"amount": 40},
        {"amount": 125.0},
        {"amount_cents": 4500},
        {"refund": "$35"},
    ],
)
def test_given_values_and_free_choices_pass(arguments):
    assert faults("", *EVIDENCE, arguments=arguments) == []


@pytest.mark.parametrize(
    ("arguments", "invented"),
    [
        ({"booking_id": "ZX82QP"}, "ZX82QP"),
        ({"booking_id": "ZX81Q"}, "ZX81Q"),
        ({"anything": "ZX81QP-2291"}, "ZX81QP-2291"),
        ({"customerId": 447}, "447"),
        ({"user_id": "jo_moss"}, "jo_moss"),
        ({"order_id": "order_55121"}, "order_55121"),
        ({"to": "jo@example.com, o@example.com"}, "o@example.com"),
        ({"url": "https://example.com/b"}, "https://example.com/b"),
        ({"path": "/srv/notes/secret.md"}, "/srv/notes/secret.md"),
        ({"address": "41 Mill Lane"}, "41 Mill Lane"),
        ({"legs": [{"ref": "ZX81QP"}, {"ref": "AB12CD"}]}, "AB12CD"),
        ({"amount": 999}, "999"),
        ({"payment": {"total": 61.5}}, "61.5"),
    ],
)
def test_an_invented_value_is_found_in_its_argument(arguments, invented):
    (fault,) = observed("", *EVIDENCE, arguments=arguments)
    ((name, value),) = arguments.items()
    finding = fault.finding
    assert (finding.status, finding.tool, finding.argument) == ("invented", "act", name)
    assert (value if isinstance(value, str) else json.dumps(value))[finding.start : finding.end] == invented


def test_an_invented_id_is_a_fault_with_only_a_prompt():
    assert faults("", user("Cancel my booking."), arguments={"booking_id": "AB12CD"}) == [("argument", "AB12CD")]


def test_arguments_that_are_deep_or_hold_themselves_are_read():
    deep = {"id": "AB12CD"}
    for _ in range(5000):
        deep = [deep]
    loop = {"id": "EF34GH"}
    loop["self"] = loop
    assert len(faults("", "nothing", arguments={"deep": deep, "loop": loop})) == 2


ORDER = user("Refund my order."), tool({"order_id": "ORD-5512", "total": 49.0, "currency": "USD"}, "get_order")


def invented(name, arguments, *evidence, **options):
    call = ToolCall(name, arguments, **options)
    return [finding.text for finding in check_arguments(answer("", *(evidence or ORDER), calls=[call]))]


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        ({"amount": 49}, []),
        ({"amount_cents": 4900}, []),
        ({"amount": 24.5}, []),
        ({"amount": 4900}, ["4900"]),
        ({"amount_cents": 49}, ["49"]),
        ({"amount_usd": 4900}, ["4900"]),
        ({"amount_due": 777}, ["777"]),
        ({"amount_jpy": 777}, ["777"]),
        ({"patient": "ZZ9041"}, ["ZZ9041"]),
        ({"patient": "ZZ9"}, ["ZZ9"]),
        ({"timeout_ms": 7770, "retries": 3}, []),
    ],
)
def test_an_argument_is_judged_by_its_value_and_the_unit_in_its_name(arguments, found):
    assert invented("refund", arguments) == found


def test_a_dose_is_held_to_the_evidence():
    leaflet = tool("The dose is 5 mg.")
    assert [invented("give", {"dose_mg": dose}, leaflet) for dose in (5, 500)] == [[], ["500"]]


def test_the_schema_gives_choices_and_units():
    schema = {"properties": {"plan": {"enum": ["PRO-2026"]}, "amount": {"description": "In cents."}}}
    arguments = {"plan": "PRO-2026", "amount": 4900}
    assert invented("charge", arguments, schema=schema) == []
    assert invented("charge", arguments) == ["PRO-2026", "4900"]


@pytest.mark.parametrize(
    ("name", "arguments", "found"),
    [
        ("write_file", {"path": "tests/test_edge.py", "content": "ID = 'ZZ9041'"}, []),
        ("glob", {"path": "src/**/*.py"}, []),
        ("read_file", {"path": "setup.cfg"}, []),
        ("bash", {"command": "grep -r ZZ9041 src"}, []),
        ("write_todos", {"todos": [{"content": "Look up order A-9999 and refund $845"}]}, []),
        ("delete_file", {"path": "tests/test_edge.py"}, ["tests/test_edge.py"]),
        ("ask_billing", {"request": "Please refund $49 on order ORD-5512."}, []),
        ("ask_billing", {"request": "Please refund $845 on order A-9999."}, ["$845", "A-9999"]),
    ],
)
def test_what_a_call_makes_or_seeks_is_not_invented(name, arguments, found):
    assert invented(name, arguments) == found


@pytest.mark.parametrize(
    "echo", ["Order A-9999 not found.", '{"error": "no such order", "id": "A-9999"}', "Noted A-9999"]
)
def test_an_id_invented_once_stays_invented(echo):
    earlier = tool(echo, "get_order", arguments={"order_id": "A-9999"})
    assert invented("refund", {"order_id": "A-9999"}, *ORDER, earlier) == ["A-9999"]


def test_what_the_model_rightly_said_earlier_may_be_used():
    assert invented("refund", {"amount": 777}, *ORDER, Passage("The refund comes to $777.", "model")) == []


def test_a_wrong_id_in_an_answer_argument_is_invented_too():
    found = invented("send_email", {"body": "We have refunded order ORD-5521 in full."}, answer_arguments=("body",))
    assert found == ["ORD-5521"]
