"""The table of findings in docs/checks.md, each cell put in a sentence."""

import pytest

from groundlens_otel import evaluate

PLANS = '[{"plan": "Basic", "price": 9}, {"plan": "Team", "price": 29}]'
ROWS = [
    ("number", '{"budget": 10000}', "The budget is {}.", ["$10k"], ["1,000"]),
    ("number", '{"users": 847287}', "There are {} users.", ["about 850,000"], ["1.8 million"]),
    ("number", '{"churn_rate": 0.042}', "The churn rate is {}.", ["4.2%"], ["42%"]),
    ("unit", "The dose is 5 mg.", "The dose is {}.", ["5 milligrams"], ["5 g"]),
    ("unit", '{"temp_c": 20}', "The temperature is {}.", ["68°F"], ["20°F"]),
    ("sign", '{"stock": "ACME", "change_pct": -7}', "ACME {}.", ["fell by 7%"], ["rose by 7%"]),
    ("date", '{"delivery": "2026-11-03"}', "Delivery is on {}.", ["November 3", "Tuesday"], ["November 13"]),
    ("time", '{"departure": "18:45"}', "Departure is at {}.", ["6:45 PM", "quarter to seven"], ["6:45 AM"]),
    ("identifier", '{"ticket": "INC-40917"}', "Your ticket is {}.", ["inc40917"], ["INC-40971"]),
    ("url", '{"page": "https://www.example.com/a"}', "The page is {}.", ["example.com/a"], ["https://example.com/b"]),
    ("address", '{"address": "12 Mill Lane"}', "The address is {}.", ["12 Mill Ln"], ["12 Oak Lane"]),
    ("name", "The film was directed by Sofia Marin.", "The film was directed by {}.", ["Marin"], ["Greta Lund"]),
    ("record", PLANS, "Team {}.", ["costs $29"], ["costs $9", "is the cheapest"]),
    ("boolean", '{"hotel": "Astra", "parking": false}', "Astra has {}.", ["no parking"], ["parking"]),
    ("null", '{"hotel": "Astra", "garden": null}', "{} has a garden.", ["It is unknown whether it"], ["It"]),
    ("negation", "Sale items cannot be returned.", "Sale items {}.", ["can't be returned"], ["can be returned"]),
    ("negation", '{"ticket": 7, "status": "open"}', "The ticket {}.", ["is still open"], ["is closed"]),
]


@pytest.mark.parametrize(("kind", "evidence", "sentence", "accepted", "faulted"), ROWS)
def test_a_row_of_the_table(kind, evidence, sentence, accepted, faulted):
    for words in accepted:
        assert not evaluate("Tell me about it.", sentence.format(words), evidence).flagged, words
    for words in faulted:
        score = evaluate("Tell me about it.", sentence.format(words), evidence)
        assert score.flagged, words
        assert kind in {finding.kind for finding in score.findings}, words
