"""The files that `calibrate` reads."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundlens_otel.grounding.labelled import read_labelled
from tests.rebuild.exports import FIXTURES

EXAMPLES = [
    {"question": "Fee?", "context": 'It is 5,50 €; "net"\nof tax.', "response": "It is 6 €.", "hallucinated": True},
    {"question": "Hello?", "context": "", "response": "Hi; there.", "hallucinated": False},
]


def sheet(examples=EXAMPLES, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, examples[0], **dialect)
    writer.writeheader()
    writer.writerows(examples)
    return text.getvalue()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read(content, name="labels"):
        (file := folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return [(row.answer, row.wrong, row.group) for row in read_labelled(file)]

    folder = tmp_path_factory.mktemp("labels")
    return read


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(EXAMPLES, indent=2),
        json.dumps(EXAMPLES[:1]) + json.dumps(EXAMPLES[1:]),
        sheet(),
        "\ufeff" + sheet(quoting=csv.QUOTE_ALL).replace("True", "TRUE").replace("response", " Response "),
        "sep=;\r\n" + sheet(delimiter=";").replace("True", "WAHR").replace("False", "FALSCH") + ";;;\r\n\r\n",
        "Labels, December\n\n" + sheet(delimiter="\t").replace("True", "yes").replace("False", "no"),
        sheet(lineterminator="\r").replace("\r", ",,\r"),
        sheet(EXAMPLES[:1]) + sheet(EXAMPLES[1:]),
    ],
)
def test_every_form_gives_the_same_rows(read, content):
    assert read(content) == read("\n".join(map(json.dumps, EXAMPLES)))


@given(
    st.text(st.characters(exclude_categories=["Cs", "Cc"]) | st.just("\n"), min_size=1).filter(str.strip),
    st.sampled_from(",;\t"),
)
def test_any_text_comes_through_a_sheet(read, text, delimiter):
    ((answer, _, _),) = read(sheet([{"response": text, "hallucinated": 1}], delimiter=delimiter))
    assert answer.response.strip() == text.strip()


def test_a_cell_may_be_long(read):
    assert len(read(sheet([{**EXAMPLES[0], "context": "x" * 500_000}]))[0][0].context) == 500_000


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("answer,label\nHi,1\n", 'CSV with the columns "response" and "hallucinated"'),
        ("response,hallucinated\nHi,no\nHo,maybe\n", "row 3: \"hallucinated\" must be true or false, not 'maybe'"),
        ("hallucinated,response\nno,Hi, there\n", "row 2: it has more cells than the header"),
        ('hallucinated,response\nno,"Hi\nyes,Ho\n', "a quote"),
        ("response,hallucinated,Response\n", "two columns are named 'response'"),
        (sheet().encode("cp1252"), 'save it as "CSV UTF-8"'),
        (json.dumps([EXAMPLES[0], {"response": "Hi"}]), "item 2 from line 1"),
        ('{"format": "groundlens-labels", "version": 2}', "version 2"),
        (json.dumps({**EXAMPLES[0], "evidence": [{"source": "tool"}]}), 'needs "text"'),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unclear_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(ValueError, match="labels") as refusal:
        read(content)
    assert cause in str(refusal.value)


def test_labels_of_version_1_open_whole(caplog):
    rows = read_labelled(FIXTURES / "labels-v1.json")
    (fee,) = (row for row in rows if "fee" in row.answer.response)
    assert (fee.wrong, fee.group, fee.answer.node, fee.answer.role) == (True, "customer-1", "agent", "answer")
    assert (fee.answer.evidence[-1].name, fee.answer.evidence[-1].arguments) == ("find_order", {"order": "A-77"})
    assert [call.arguments for row in rows for call in row.answer.tool_calls] == [{"order": "B-12"}]
    assert "Left out 1 of 3 labels" in caplog.text
