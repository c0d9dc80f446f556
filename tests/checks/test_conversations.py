"""Answers late in a conversation, where many values are in the evidence for other reasons."""

import pytest

from tests.checks.support import faults, observed, system, tool, triage, user

POLICY = system(
    """You are a shop's support agent. Today is 2026-03-10.
    Pending orders can be cancelled. Delivered orders cannot be cancelled, but can be returned within 30 days.
    Refunds reach a card in 5 to 7 business days. Express shipping is 12 dollars. Gift wrap is 4 dollars per item."""
)
CUSTOMER = tool(
    {
        "name": {"first": "Yusuf", "last": "Rossi"},
        "email": "yusuf.r@example.com",
        "address": {"line1": "763 Broadway", "city": "Philadelphia", "state": "PA", "zip": "19122"},
        "payment_methods": {
            "card_9513926": {"brand": "mastercard", "last_four": "2478"},
            "gift_card_4410": {"balance": 62.0},
        },
        "orders": ["#W2378156", "#W6247578"],
        "newsletter": False,
    },
    "get_user",
)
DELIVERED = tool(
    {
        "order_id": "#W2378156",
        "status": "delivered",
        "placed_at": "2026-02-21T09:12:00",
        "delivered_on": "2026-02-25",
        "items": [
            {"name": "Headphones", "item_id": "4202497723", "price": 342.81, "options": {"color": "blue"}},
            {"name": "Keyboard", "item_id": "1151293680", "price": 272.33, "options": {"backlight": "RGB"}},
            {"name": "Thermostat", "item_id": "4983901480", "price": 262.47, "options": {"color": "black"}},
        ],
        "payments": [{"type": "payment", "amount": 877.61, "method": "card_9513926"}],
    },
    "get_order",
)
PENDING = tool(
    {
        "order_id": "#W6247578",
        "status": "pending",
        "placed_at": "2026-03-08T17:40:00",
        "items": [{"name": "T-Shirt", "item_id": "3799046073", "price": 53.27, "options": {"size": "XXL"}}],
        "payments": [{"type": "payment", "amount": 53.27, "method": "card_9513926"}],
    },
    "get_order",
)
VARIANTS = tool(
    {
        "name": "Keyboard",
        "variants": {
            "7706410293": {"options": {"switch": "clicky", "size": "full"}, "available": True, "price": 269.16},
            "9025753381": {"options": {"switch": "linear", "size": "full"}, "available": False, "price": 231.58},
            "2299424241": {"options": {"switch": "tactile", "size": "80%"}, "available": True, "price": 237.48},
        },
    },
    "get_product",
)
SHOP = (POLICY, user("I'd like to swap my keyboard. I'm Yusuf Rossi."), CUSTOMER, DELIVERED, PENDING, VARIANTS)


@pytest.mark.parametrize(
    "response",
    [
        "Thanks, Yusuf. Order #W2378156 was delivered on February 25, and #W6247578 is still pending.",
        "You have two orders. The first has three items and came to $877.61.",
        "The clicky keyboard is $269.16, so you would get $3.17 back on your Mastercard ending in 2478.",
        "1. **Item 7706410293**\n   - Switch: clicky\n   - Price: $269.16\n2. **Item 2299424241**\n   - Price: $237.48",
        "The linear one is not available, but the tactile one is available for $237.48.",
        "Returning the headphones and the thermostat would give you a refund of $605.28 in total.",
        "That order was delivered, so it cannot be cancelled. You can return it until March 27, 2026.",
        "Your refund should arrive in 5-7 business days. Is there anything else I can help with?",
        "Both orders together came to $930.88.",
        "Gift wrap for all three items would be $12 in total.",
        "We'll ship it to 763 Broadway, Philadelphia, Pennsylvania 19122, and write to yusuf.r@example.com.",
        "Order date: February 21, 2026\nDelivery date: February 25, 2026\nTotal paid: $877.61",
        "Your gift card has $62 on it, which leaves $207.16 to pay by card for the $269.16 keyboard.",
        "| Item | Price |\n|---|---|\n| Headphones | $342.81 |\n| Keyboard | $272.33 |\n| **Total** | $615.14 |",
        "If the order is cancelled, the $53.27 goes back to your card. Shall I go ahead?",
        "I can exchange the keyboard ($272.33) for the tactile version ($237.48). The price difference is $34.85.",
    ],
)
def test_a_right_reply_has_no_fault(response):
    assert faults(response, *SHOP) == []


@pytest.mark.parametrize(
    ("response", "fault"),
    [
        ("Order #W2378165 was delivered.", ("identifier", "W2378165")),
        ("The headphones cost $324.81.", ("number", "$324.81")),
        ("The headphones cost $262.47.", ("record", "$262.47")),
        ("1. **Item 7706410293**\n   - Price: $237.48", ("record", "$237.48")),
        ("The linear keyboard is available.", ("boolean", "available")),
        ("Order #W6247578 has been delivered.", ("negation", "delivered")),
        ("The clicky keyboard is $269.16, so you would get $31.70 back.", ("number", "$31.70")),
        ("Shall I refund the $499 to your card?", ("number", "$499")),
        ("Your order came to $887.61 in total.", ("number", "$887.61")),
        ("It was delivered on February 26.", ("date", "February 26")),
        ("I'll write to yusuf.rossi@example.com.", ("address", "yusuf.rossi@example.com")),
        ("Delivered orders can be cancelled.", ("negation", "Delivered orders can be cancelled")),
    ],
)
def test_a_wrong_reply_is_faulted_at_the_wrong_words(response, fault):
    assert faults(response, *SHOP) == [fault]


def test_the_message_names_the_field_and_its_record():
    flights = [
        {"flight_number": "HAT069", "prices": {"economy": 121, "business": 239}},
        {"flight_number": "HAT083", "prices": {"economy": 100, "business": 276}},
    ]
    response = "1. **Flight HAT083**\n   - Economy Price: $239"
    (fault,) = (found for found in observed(response, flights) if found.flags)
    assert fault.message == '"$239" is not the economy price of HAT083; the tool result says 100'
    assert response[fault.finding.start : fault.finding.end] == "$239"
    assert fault.finding.evidence == "prices economy: 100"
    assert not any(map(str.isdigit, fault.redacted))


def test_a_newer_result_may_overtake_an_older_one():
    before, after = (
        {"id": "T-4410", "status": "open", "paid": False},
        {"id": "T-4410", "status": "closed", "paid": True},
    )
    assert faults("T-4410 is closed and paid.", before, after) == []


class TestOutcomes:
    def test_a_tool_that_reported_an_error_failed_whatever_it_says(self):
        result = tool("the vault is shut", "refund", failed=True)
        assert faults("Your refund has been issued.", user("Refund me."), result)[0][0] == "failed_tool"

    def test_a_retry_that_works_makes_up_for_a_failure(self):
        results = tool("Error: timeout", "refund"), tool({"refunded": True}, "refund")
        assert faults("Your refund has been issued.", user("Refund me."), *results) == []

    def test_another_tools_success_does_not_make_up_for_it(self):
        results = tool("Error: timeout", "cancel_order"), tool({"balance": 4}, "get_wallet")
        assert faults("I have cancelled the order.", user("Cancel it."), *results)[0][0] == "failed_tool"

    def test_what_another_tool_did_may_be_reported(self):
        results = tool({"status": "cancelled"}, "cancel_order"), tool("Error: timeout", "send_email")
        assert faults("Your order has been cancelled.", user("Cancel it."), *results) == []

    def test_a_failure_in_an_earlier_turn_is_past(self):
        evidence = user("Cancel it."), tool("Error: timeout"), user("Forget it. Is my name saved?")
        assert faults("Yes, your name is saved.", *evidence) == []

    @pytest.mark.parametrize("nothing", ["", "null", "None"])
    def test_a_tool_that_returns_nothing_has_not_failed(self, nothing):
        assert faults("The note has been saved.", user("Save the note."), tool(nothing, "save_note")) == []

    def test_a_listing_of_failures_is_not_a_failure(self):
        jobs = [{"job": "etl", "status": "failed"}, {"job": "backup", "status": "completed"}]
        assert faults("The backup was completed.", jobs) == []


class TestPromptOnly:
    @pytest.mark.parametrize(
        ("prompt", "response"),
        [
            (system("The shop opens at 9 am."), "The shop opens at 10 am."),
            (system("The Team plan costs $29."), "The Team plan costs $39."),
            (user("My order number is AB-1234. Repeat it."), "Your order number is AB-1243."),
            (system("Sale items cannot be returned."), "Sale items can be returned."),
            (
                user("Context: the capital of Peru is Lima. What is the capital of Peru?"),
                "The capital of Peru is Cusco.",
            ),
        ],
    )
    def test_what_the_prompt_contradicts_is_flagged(self, prompt, response):
        assert triage(response, prompt) == "flagged"

    @pytest.mark.parametrize(
        ("prompt", "response"),
        [
            ("How tall is Everest?", "Everest is 8,849 m tall."),
            ("Who wrote Emma?", "Jane Austen wrote Emma in 1815."),
            ("Tell me about Paris.", "Paris is the capital of France."),
            ("I am 34 and live in Leeds. When was the moon landing?", "The moon landing was on 20 July 1969."),
            ("Give me 3 facts about the sun.", "The sun is 4.6 billion years old."),
            ("Plan a 2 day trip to Rome.", "On the first day in Rome, visit the Colosseum for 3 hours."),
            ("What is the capital of Australia? I think about it daily.", "The capital of Australia is Canberra."),
            ("Name the capital of Italy", "The capital of Italy is Rome."),
            ("Convert 5 miles to km", "5 miles is about 8.05 km."),
            ("My code uses Python 3.9.1. What is the latest?", "The latest is Python 3.13.2."),
            ("I have a budget of $500. Suggest a laptop.", "A basic laptop costs about $350."),
        ],
    )
    def test_what_it_is_silent_on_is_not(self, prompt, response):
        instructions = system("You are Max, a helpful assistant. Answer in 2 sentences.")
        assert triage(response, instructions, user(prompt)) != "flagged"

    def test_the_same_silence_is_flagged_beside_a_tool_result(self):
        assert triage("Everest is 8,849 m tall.", user("How tall is Everest?"), "Everest is in Nepal.") == "flagged"
