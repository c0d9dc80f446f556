"""`--score --push` on the command line, against a stand-in. tests/backends/servers does it on the real servers."""

import pytest

from groundlens_otel import AgentTrace
from tests.backends import shop
from tests.rebuild import runs
from tests.rebuild.exports import run_command


@pytest.fixture
def phoenix(standin):
    """Holds one wrong answer with no score, over two pages."""
    spans = [
        {
            "context": {"trace_id": span.trace_id, "span_id": span.span_id},
            "parent_id": span.parent_id,
            "name": span.name,
            "start_time": span.start_ns,
            "end_time": span.end_ns,
            "attributes": span.attributes,
        }
        for span in AgentTrace.from_spans(runs.record(shop.librarian, scorer="off")).spans
    ]

    def answer(asked):
        if asked.method == "POST":
            return standin.push_status
        return 200, {"data": spans[2:]} if "cursor=2" in asked.path else {"data": spans[:2], "next_cursor": "2"}

    standin.answer, standin.push_status = answer, 200
    return standin


@pytest.mark.parametrize(("command", "status"), [(["report", "--format", "text"], 0), (["check"], 1)])
def test_verdicts_are_written_back(command, status, phoenix, monkeypatch, capsys):
    ran = run_command(monkeypatch, capsys, *command, phoenix.url, "--backend", "phoenix", "--score", "--push")
    assert ran.status == status and f"Scores pushed to Phoenix at {phoenix.url}: 1" in ran.err
    assert [score["result"]["label"] for score in phoenix.scores()] == ["flagged"]


def test_a_push_that_is_refused_is_an_error(phoenix, monkeypatch, capsys):
    phoenix.push_status = 403
    ran = run_command(monkeypatch, capsys, "report", f"{phoenix.url}/projects/shop", "--score", "--push", "-o", "-")
    assert ran.status == 2 and "refused the key with HTTP 403" in ran.err


def test_a_file_cannot_be_pushed_to(tmp_path, monkeypatch, capsys):
    ran = run_command(monkeypatch, capsys, "report", tmp_path, "--score", "--push", "-o", "-")
    assert ran.status == 2 and "--push needs a URL of Phoenix or MLflow" in ran.err
