import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.checks.support import faults, observed


@given(st.integers(10_000, 10**10), st.sampled_from([",.", ".,", "\u202f,", "'."]), st.sampled_from("0٠०０"))
def test_an_amount_is_read_in_any_locale_and_script(cents, marks, zero):
    def spelled(cents):
        table = {ord(","): marks[0], ord("."): marks[1]} | {ord("0") + digit: ord(zero) + digit for digit in range(10)}
        return f"{cents / 100:,.2f}".translate(table)

    assert faults(f"金額は{spelled(cents)}です。", {"price": cents / 100}) == []
    assert faults(f"金額は{spelled(cents + 700)}です。", {"price": cents / 100}) == [("number", spelled(cents + 700))]


@given(
    st.dates(datetime.date(1950, 1, 1), datetime.date(2090, 1, 1)),
    st.sampled_from(["%B %d, %Y", "%d %b %Y", "%A, %d %B %Y", "%m/%d/%Y", "%d.%m.%Y", "%Y年%m月%d日"]),
)
def test_a_date_is_read_in_any_order(day, layout):
    evidence = {"due": day.isoformat()}
    assert faults(f"It is due on {day:{layout}}.", evidence) == []
    wrong = faults(f"It is due on {day + datetime.timedelta(400):{layout}}.", evidence)
    assert {kind for kind, _ in wrong} == {"date"}


@given(st.times())
def test_a_time_is_read_on_either_clock(time):
    evidence = {"starts": f"{time:%H:%M}"}
    opposite = time.replace(hour=(time.hour + 12) % 24)
    assert faults(f"It starts at {time:%I:%M %p}.", evidence) == []
    assert faults(f"It starts at {opposite:%I:%M %p}.", evidence) == [("time", f"{opposite:%I:%M %p}")]


@pytest.mark.parametrize(
    ("evidence", "right", "wrong", "kind"),
    [
        ({"duration_minutes": 150}, "It takes 2 hours 30 minutes.", "It takes 2 hours 50 minutes.", "number"),
        ({"duration": "PT2H30M"}, "It takes two and a half hours.", "It takes three hours.", "number"),
        ({"amount": 1999, "currency": "usd"}, "You paid $19.99.", "You paid $19.90.", "number"),
        ("The warranty lasts 26 months.", "It lasts over 2 years.", "It lasts 2 years.", "number"),
        ({"price": 152}, "It is about $150.", "It is $150.", "number"),
        ("Use 1 1/2 cups of rice.", "Use 1.5 cups.", "Use 2½ cups.", "number"),
        ({"card": "4000056655665556"}, "It is the card ending in 5556.", "It is the card ending in 5565.", "number"),
        ({"price": 368}, "价格是三百六十八元。", "价格是三百八十六元。", "number"),
        ("they paid $ 10, 000 to 1. 5 million fans", "They paid $10,000.", "They paid $100,000.", "number"),
        ("They paid 1.5 million fans.", "they paid 1. 5 million fans", "they paid 2. 5 million fans", "number"),
        ({"temp_c": 20}, "It is 68°F.", "It is 20°F.", "unit"),
        ({"monthly_price": 15}, "It is $15 a month.", "It is $15 a week.", "unit"),
        ({"move": 4, "direction": "down"}, "It fell by 4.", "It rose by 4.", "sign"),
        ("Open Monday to Friday.", "It is open on Wednesday.", "It is open on Sunday.", "date"),
        ({"today": "2026-02-28", "eta": "tomorrow"}, "It comes on March 1.", "It comes on March 3.", "date"),
        ({"train": "IC 512"}, "Take the IC512.", "Take the IC5120.", "identifier"),
        ({"log": "/var/log/app.log"}, "See /var/log/app.log.", "See /var/log/api.log.", "identifier"),
        ({"docs": "https://www.a.example/v2/"}, "See http://a.example/v2.", "See https://a.example/v2/faq.", "url"),
        ({"number": 12, "street": "Mill Lane"}, "Go to 12 Mill Ln.", "Go to 12 Hill Lane.", "address"),
        ({"to": "IAH", "pilot": "Ada"}, "The pilot to Houston is Ada.", "The pilot is Grace.", "name"),
        ({"garden": None}, "Whether it has a garden is unknown.", "It has a garden.", "null"),
        ({"sku": "KB-2", "in_stock": False}, "KB-2 is out of stock.", "KB-2 is in stock.", "boolean"),
        ({"suite": "smoke", "passed": True}, "The smoke suite passed.", "The smoke suite failed.", "boolean"),
        ("<item><inStock>false</inStock></item>", "It is out of stock.", "It is in stock.", "boolean"),
        ('<ps><p name="A1" eur="9"/><p name="B2" eur="29"/></ps>', "B2 costs €29.", "B2 costs €9.", "record"),
        ("hosts:\n  - name: web\n    gb: 16\n  - name: db\n    gb: 64", "db has 64 GB.", "db has 16 GB.", "record"),
        ([{"inn": "Astra", "eur": 140}, {"inn": "Bel", "eur": 95}], "Bel is cheapest.", "Astra is cheapest.", "record"),
        ({"paid": False}, "It is still unpaid.", "It is paid.", "boolean"),
        ({"doorsLocked": True}, "The doors are locked.", "The doors are unlocked.", "boolean"),
        (
            {"test": {"version": "5.3.0"}, "live": {"version": "5.1.4"}},
            "Live is on 5.1.4.",
            "Live is on 5.3.0.",
            "record",
        ),
        (
            "Recycling: Wednesday\nGarden waste: Friday",
            "Recycling is on Wednesday.",
            "Recycling is on Friday.",
            "record",
        ),
        ({"fee_percent": 0.5}, "The fee is 0.5%.", "The fee is 50%.", "number"),
        ({"retention": 18, "retention_unit": "months"}, "It is 18 months.", "It is 18 weeks.", "unit"),
        ("The fund moved +5.25% today.", "It rose 5.25%.", "It fell 5.25%.", "sign"),
        ({"vs_last_year_pct": -11}, "You used 11% less.", "You used 11% more.", "sign"),
        ("Set RELAY_READ_TIMEOUT to wait.", "Set RELAY_READ_TIMEOUT.", "Set RELAY_WAIT_TIMEOUT.", "identifier"),
        ("It was led by José Ferrer.", "It was led by Jose\u0301 Ferrer.", "It was led by Mel Ferrer.", "name"),
        ("In Rome, Marin won it.", "It was won by Sofia Marin.", "It was won by Greta Lund.", "name"),
        ("Ash costs $5 a month, Elm $7.", "Elm, at $7 a month.", "Elm, at $8 a month.", "number"),
        ("Of the 50 who sat it, 45 passed.", "90% passed.", "45% passed.", "number"),
        ("Give 48 hours' notice.", "Give two days.", "Give three days.", "number"),
        ("It takes 45 minutes.", "It takes three quarters of an hour.", "It takes 3 hours.", "number"),
        ("It ran for a decade.", "It ran for ten years.", "It ran for 12 years.", "number"),
        ("It was built in 1928.", "It is from the 1920s.", "It is from the 1930s.", "number"),
        ({"kWh": 1725}, "You used 1,725 kWh.", "You used 1,725 MWh.", "unit"),
        ({"at": "10:40"}, "It was at twenty to eleven.", "It was at twenty past eleven.", "time"),
        ("It starts at 12:00.", "It starts at noon.", "It starts at midnight.", "time"),
        ("It is on 14 and 15 January.", "It is on January 14-15.", "It is on January 14-16.", "date"),
        ("Breakfast is included in the room rate.", "Breakfast is included.", "Breakfast is not included.", "negation"),
        ("Clutches, tyres and pads are excluded.", "Clutches are excluded.", "Clutches are included.", "negation"),
    ],
)
def test_values_are_compared_by_meaning(evidence, right, wrong, kind):
    assert faults(right, evidence) == []
    assert [found for found, _ in faults(wrong, evidence)] == [kind]


def test_the_question_may_call_for_a_sum():
    evidence = "The desk closed 31 tickets on Monday and 24 on Tuesday."
    assert faults("It closed 55.", evidence, question="How many did it close?") == []
    assert faults("It closed 56.", evidence, question="How many did it close?") == [("number", "56")]


def test_a_sum_that_could_be_chance_is_not_accepted():
    rows = [{"price": 100 + 7 * number + number**2 % 5} for number in range(35)]
    chance = rows[15]["price"] + rows[22]["price"]
    assert "confirmed" not in {found.status for found in observed(f"The total price is ${chance}.", rows)}
    assert faults(f"${rows[15]['price']} and ${rows[22]['price']} make a total price of ${chance}.", rows) == []


def test_a_wrong_operand_does_not_vouch_for_a_total():
    found = observed("A is $41 and B is $135, for a total of $176.", {"a": 40, "b": 135})
    assert [one.finding.text for one in found if one.status == "confirmed"] == ["$135"]
