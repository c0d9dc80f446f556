import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundlens_otel.grounding.documents import records
from groundlens_otel.grounding.documents.passages import read_evidence
from groundlens_otel.grounding.excerpts import bearing_on
from tests.checks.support import answer, faults, tool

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
    "psql": " plan  | price\n-------+-------\n Basic |     9\n Team  |    29",
    "mysql": "+-------+-------+\n| plan  | price |\n+-------+-------+\n"
    "| Basic |     9 |\n| Team  |    29 |\n+-------+-------+",
    "box": "┌───────┬───────┐\n│ plan  │ price │\n├───────┼───────┤\n"
    "│ Basic │     9 │\n│ Team  │    29 │\n└───────┴───────┘",
    "data frame": "    plan  price\n0  Basic      9\n1   Team     29",
    "lines": "plan: Basic\nprice: 9\nplan: Team\nprice: 29",
    "yaml": "- plan: Basic\n  price: 9\n- plan: Team\n  price: 29",
    "inline": "plan: Basic, price: 9\nplan: Team, price: 29",
    "logfmt": 'plan="Basic" price=9\nplan=Team price=29',
}


def units(text, **options):
    return [unit.text for unit in read_evidence([tool(text, **options)]).documents[-1].units]


@pytest.mark.parametrize("text", FORMATS.values(), ids=FORMATS)
def test_each_format_gives_the_same_records(text):
    assert units(text) == AS_UNITS
    assert faults("Team costs $29.", text) == []
    assert faults("Team costs $9.", text) == [("record", "$9")]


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
    found = read_evidence([tool({"a": True, "b": "no", "c": None, "d": [], "e": 0})]).documents[0].units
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
    assert faults("LAST-199 costs $6,393.", rows) == []
    assert faults("LAST-200 costs $9,393.", rows) == [("number", "$9,393"), ("identifier", "LAST-200")]


def test_a_text_is_read_once():
    first, again = (read_evidence([tool("The first text.")]).documents[0] for _ in range(2))
    assert first is again


@pytest.mark.parametrize(
    ("query", "keys"),
    [
        ("SELECT p.plan, p.price FROM plans p", ("plan", "price")),
        ("with t as (select a, b, c from u) select plan, round(avg(x), 2) AS price from t", ("plan", "price")),
        ("SELECT plan, COUNT(*) FROM Seats GROUP BY 1", ("plan", "count seats")),
        ("SELECT * FROM plans", ("value", "value")),
    ],
)
def test_rows_take_their_keys_from_the_query(query, keys):
    assert units("[('Basic', 9)]", arguments={"query": query}) == [f"{keys[0]}: Basic", f"{keys[1]}: 9"]


def test_rows_take_their_keys_from_a_list_of_columns():
    assert units({"columns": ["plan", "price"], "rows": [["Basic", 9]]})[2:] == ["rows plan: Basic", "rows price: 9"]


LOG = "".join(f"Worker {at % 50} finished a batch without trouble.\n" for at in range(9000))


def test_of_a_long_log_only_what_bears_on_the_answer_is_read():
    text = f"{LOG}The ledger export took 417 seconds.\n{LOG}"
    assert read_evidence([tool(text)], ["How long did the export take?"]).size < 9000
    assert faults("The export took 417 seconds.", text) == []
    assert faults("The export took 471 seconds.", text) == [("number", "471 seconds")]


def test_an_excerpt_fits_and_keeps_what_bears_on_the_answer():
    short, long = tool("The ledger is closed."), tool(f"{LOG}The export took 417 seconds.\n{LOG}")
    texts = [passage.text for passage in bearing_on(answer("The ledger export took 471 seconds.", short, long), 2000)]
    assert sum(map(len, texts)) <= 2000
    assert (texts[0], "417 seconds" in texts[1]) == (short.text, True)


def test_a_yaml_string_may_run_over_many_lines():
    mail = "- body: 'Hello,\n\n\n    We''ll meet on June\n    10th 2026.'\n  subject: 'Re: Plans'"
    assert faults("You meet on 2026-06-10.", mail) == []
    assert faults("You meet on 2026-06-19.", mail) == [("date", "2026-06-19")]
