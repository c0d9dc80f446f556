import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundlens_otel.grounding.checks import evidence, read_evidence, records
from tests.checks.support import decisive, tool

PLANS = [{"plan": "Basic", "price": 9}, {"plan": "Team", "price": 29}]
AS_UNITS = ["plan: Basic", "price: 9", "plan: Team", "price: 29"]
FORMATS = {
    "json": json.dumps(PLANS),
    "indented json": json.dumps(PLANS, indent=4),
    "json lines": "\n".join(map(json.dumps, PLANS)),
    "json in a string": json.dumps([json.dumps(plan) for plan in PLANS]),
    "cut json": json.dumps(PLANS)[:-2],
    "repr": repr(PLANS),
    "objects": "[Plan(plan='Basic', price=Decimal('9')), Plan(plan='Team', price=29)]",
    "csv": "plan,price\nBasic,9\nTeam,29",
    "saved csv": '\ufeffplan;price\r\n"Basic";9\r\nTeam;29\r\n\r\n',
    "tsv": "plan\tprice\nBasic\t9\nTeam\t29",
    "markdown": "| plan | price |\n|:--|--:|\n| Basic | 9 |\n| Team | 29 |",
    "data frame": "    plan  price\n0  Basic      9\n1   Team     29",
    "lines": "plan: Basic\nprice: 9\nplan: Team\nprice: 29",
    "yaml": "- plan: Basic\n  price: 9\n- plan: Team\n  price: 29",
    "inline": "plan: Basic, price: 9\nplan: Team, price: 29",
    "logfmt": 'plan="Basic" price=9\nplan=Team price=29',
}


def units(text):
    return [unit.text for unit in read_evidence([tool(text)]).units]


@pytest.mark.parametrize("text", FORMATS.values(), ids=FORMATS)
def test_each_format_gives_the_same_records(text):
    assert units(text) == AS_UNITS
    assert decisive("Team costs $29.", text) == []
    assert decisive("Team costs $9.", text) == [("record", "$9")]


def test_prose_around_a_literal_is_kept():
    text = f"Found these [1]. See below. {json.dumps(PLANS)} That is all."
    assert units(text) == ["Found these [1].", "See below.", *AS_UNITS, "That is all."]


def test_keys_become_a_path_of_words_and_long_values_become_sentences():
    text = (
        "[Document(metadata={'lastSeen': datetime.datetime(2026, 5, 1, 9, 5, tzinfo=datetime.timezone.utc)}, "
        "page_content='Leave lasts sixteen weeks. It\\'s paid at the caf\\xe9.')]"
    )
    assert units(text) == [
        "metadata last seen: 2026-05-01 09:05",
        "page content: Leave lasts sixteen weeks.",
        "page content: It's paid at the café.",
    ]


def test_true_false_and_null_are_states():
    found = read_evidence([tool({"a": True, "b": "no", "c": None, "d": [], "e": 0})]).units
    assert [unit.state for unit in found] == ["true", "false", "null", "null", None]


def test_nearest_prefers_rare_words():
    found = read_evidence([tool("The filter is blue. The filter is round. The warranty is long.")])
    assert found.nearest("filter warranty", 1)[0].text == "The warranty is long."


@given(
    st.recursive(
        st.integers(1000, 10**9),
        lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=6), inner, max_size=4),
        max_leaves=12,
    ),
    st.sampled_from([json.dumps, repr]),
)
def test_no_number_in_a_literal_is_lost(data, write):
    def leaves(value):
        if isinstance(value, int):
            return [value]
        return [leaf for item in (value.values() if isinstance(value, dict) else value) for leaf in leaves(item)]

    text = " ".join(units(write({"data": data})))
    assert all(str(number) in text for number in leaves(data))


def test_values_past_the_limit_on_units_are_still_found(monkeypatch):
    monkeypatch.setattr(records, "_MOST_UNITS", 10)
    rows = [{"sku": f"LAST-{number}", "price": 5000 + 7 * number} for number in range(200)]
    assert len(units(rows)) < 30
    assert decisive("LAST-199 costs $6,393.", rows) == []
    assert decisive("LAST-200 costs $9,393.", rows) == [("identifier", "LAST-200"), ("number", "$9,393")]


def test_a_text_is_read_once_until_the_cache_is_full(monkeypatch):
    monkeypatch.setattr(evidence, "_CACHED_CHARACTERS", 1000)

    def document(text):
        return read_evidence([tool(text)]).documents[0]

    first = document("The first text.")
    assert document("The first text.") is first
    document("Another text. " * 50)
    assert document("The first text.") is not first
