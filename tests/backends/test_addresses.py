"""Which server a URL names, and what people's labels mean. tests/backends/servers reads from the real ones."""

import pytest

from groundlens_otel import load_traces
from groundlens_otel.backends.directory import store_at
from groundlens_otel.backends.feedback import Feedback
from groundlens_otel.backends.judgements import judgements

ID = "ab" * 16


@pytest.mark.parametrize(
    ("address", "title", "base", "project", "trace_id"),
    [
        ("/projects/UHJvamVjdDoy/spans?timeRangeKey=7d", "Phoenix", "", "UHJvamVjdDoy", None),
        (f"/s/team/projects/UHJvamVjdDoy/traces/{ID}", "Phoenix", "/s/team", "UHJvamVjdDoy", ID),
        ("/v1/projects/my%20shop/spans", "Phoenix", "", "my shop", None),
        ("/?backend=Phoenix&project=shop", "Phoenix", "", "shop", None),
        ("/#/experiments/7/traces", "MLflow", "", "7", None),
        (f"/ml/#/experiments/7/traces?selectedEvaluationId=tr-{ID}", "MLflow", "/ml", "7", f"tr-{ID}"),
        (f"/api/3.0/mlflow/traces/get?trace_id=tr-{ID}", "MLflow", "", None, f"tr-{ID}"),
    ],
)
def test_an_address_that_names_its_server(address, title, base, project, trace_id, standin):
    store, search = store_at(standin.url + address)
    assert (store.title, store.server.url, store.project) == (title, standin.url + base, project)
    assert search.trace_id == trace_id and not standin.asked


@pytest.mark.parametrize(("path", "title"), [("/arize_phoenix_version", "Phoenix"), ("/version", "MLflow"), ("", None)])
def test_a_bare_address_is_asked_what_it_is_without_a_key(path, title, standin, monkeypatch):
    monkeypatch.setenv("PHOENIX_API_KEY", "key")
    standin.answer = lambda asked: (200, b"3.18.2" if asked.path == path else b"<!doctype html>")
    found = store_at(standin.url)
    assert (found and found[0].title) == title
    assert not any("authorization" in asked.headers for asked in standin.asked)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(401, "refused the key"), ((200, b"<p>Sign in"), "did not answer with JSON"), (200, "not one that Phoenix gives")],
)
def test_a_wrong_answer_is_one_line_that_names_the_cause(answer, cause, standin):
    standin.answer = lambda asked: answer
    with pytest.raises((OSError, ValueError), match=f"^{standin.url}/projects/shop: .*{cause}"):
        load_traces(f"{standin.url}/projects/shop")


def label(name, value, span_id="1"):
    text = value if isinstance(value, str) else ""
    return Feedback(ID, span_id, None if text else value, text, name=name, by_person=True)


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("groundedness", "Trusted", "flagged"),
        ("groundedness", 0.9, 0),
        ("Correctness", "True", "False"),
        ("faithfulness", "faithful", "not faithful"),
        ("hallucination", "factual", "hallucinated"),
        ("hallucination", "no hallucination", "Yes"),
        ("is_hallucinated", 0, 1),
        ("no_hallucination", "yes", "no"),
    ],
)
def test_what_a_label_means(name, right, wrong):
    labels = [label(name, right, "1"), label(name, wrong, "2"), label(name, "review", "3"), label("tone", "bad", "4")]
    assert judgements(labels, None) == {(ID, "1"): False, (ID, "2"): True}


def test_labels_that_disagree_are_left_out(caplog):
    assert judgements([label("thumbs", "up"), label("thumbs", "down")], "Thumbs") == {}
    assert "disagree: 1" in caplog.text


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ([], "nobody has labelled"),
        ([label("tone", "good"), label("stars", 1)], "choose with --label .*: stars, tone"),
        ([label("accuracy", 4)], "cannot tell whether 4, under 'accuracy'"),
        ([label("accuracy", "meh")], "cannot tell whether 'meh'"),
    ],
)
def test_a_label_that_is_unclear_is_not_guessed_at(labels, cause):
    with pytest.raises(ValueError, match=cause):
        judgements(labels, None)
