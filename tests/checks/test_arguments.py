import json

import pytest

from tests.checks.support import checked, decisive, user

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
        {"to": ["Jo <jo@example.com>"], "body": "Call 555-010-9999 about REF-99812", "subject": "INV-77881"},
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
    assert decisive("", *EVIDENCE, arguments=arguments) == []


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
    (fault,) = checked("", *EVIDENCE, arguments=arguments).faults
    ((name, value),) = arguments.items()
    finding = fault.finding
    assert (fault.decisive, fault.claim, finding.tool, finding.argument) == (True, None, "act", name)
    assert (value if isinstance(value, str) else json.dumps(value))[finding.start : finding.end] == invented


def test_an_invented_id_is_decisive_with_only_a_prompt():
    assert decisive("", user("Cancel my booking."), arguments={"booking_id": "AB12CD"}) == [("argument", "AB12CD")]


def test_arguments_that_are_deep_or_hold_themselves_are_read():
    deep = {"id": "AB12CD"}
    for _ in range(5000):
        deep = [deep]
    loop = {"id": "EF34GH"}
    loop["self"] = loop
    assert len(decisive("", "nothing", arguments={"deep": deep, "loop": loop})) == 2
