"""Every test runs on the real Phoenix and on the real MLflow."""

import json
import os

import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

from groundlens_otel import AgentTrace, load_traces
from groundlens_otel.backends import mlflow, phoenix
from groundlens_otel.backends.directory import backend_named
from groundlens_otel.backends.span_processor import BackendSpanProcessor
from groundlens_otel.cli.reading import labelled_at
from groundlens_otel.serve import otlp
from groundlens_otel.serve.server import ReplicaOptions
from tests.backends import shop
from tests.rebuild import runs
from tests.rebuild.exports import FIXTURES, run_command
from tests.serve.conftest import Replica
from tests.serve.wire import post
from tests.support import run_python, until


def verdicts(spans):
    steps = AgentTrace.from_spans(spans).steps
    return sorted((step.span_id, step.score.normalized, step.triage, step.score.explanation) for step in steps)


def labels(project, count):
    until(lambda: len(project.scores()) >= count)
    return sorted(label for _, _, label, _ in project.scores())


def test_an_application_shows_with_its_kinds_texts_tokens_and_scores(project, tmp_path):
    application = f"""
        from groundlens_otel import GroundlensInstrumentor, setup_tracing
        from tests.backends import shop

        setup_tracing(backend={project.backend!r}, endpoint={project.url!r}, project={project.name!r})
        GroundlensInstrumentor().instrument(capture_content=True)
        shop.both()
    """
    assert run_python(application, tmp_path).stderr == ""
    assert labels(project, 3) == ["flagged", "trusted", "trusted"]
    assert any("15 euros" in explanation for *_, explanation in project.scores())
    shown = project.shown()
    assert {(span.name.split()[0], span.kind) for span in shown} == {
        ("invoke_workflow", "CHAIN"),
        ("node", "CHAIN"),
        ("chat", "LLM"),
        ("execute_tool", "TOOL"),
        ("retrieval", "RETRIEVER"),
    }
    for name, asked, answered in [
        ("invoke_workflow clerk", "Where is order A-77?", shop.RIGHT),
        ("chat scripted", "What does a return cost?", shop.WRONG),
        ("execute_tool find_order", "A-77", "espresso"),
        ("retrieval Library", "returns", shop.RULE),
    ]:
        assert any(span.name == name and asked in span.input and answered in (span.output or "") for span in shown)
    assert 120 in [span.tokens for span in shown]
    assert project.sessions_and_users() == {("thread-7", "ada")}
    if project.backend == "phoenix":
        values = {pair for span in project.spans() for pair in span["attributes"].items() if pair[0].count(".") > 2}
        assert values >= {
            ("llm.output_messages.0.message.content", shop.WRONG),
            ("llm.token_count.prompt_details.cache_write", 100),
            ("retrieval.documents.0.document.content", shop.RULE),
        }


def test_the_default_project(project):
    spans = runs.record(shop.librarian)
    shop.deliver(spans, project.backend, endpoint=project.url)
    until(lambda: AgentTrace.from_spans(spans) in load_traces(project.url))


def test_a_score_that_comes_first_or_twice_shows_once(project):
    spans = runs.record(shop.both)
    early = BackendSpanProcessor(project.backend, endpoint=project.url, scores_only=True)
    for span in spans:
        early.on_end(span)
    early.force_flush(500)
    project.deliver(spans)
    until(early.force_flush)
    early.shutdown()
    assert sorted(until(lambda: len(project.scores()) >= 3 and project.scores())) == verdicts(spans)


def test_traces_read_back_whole_page_by_page(project, monkeypatch):
    monkeypatch.setattr(phoenix, "PAGE", 2)
    monkeypatch.setattr(mlflow, "PAGE", 2)
    recorded = [runs.record(run) for run in (shop.clerk, runs.support, shop.librarian, runs.tool_loop, runs.branches)]
    project.deliver([span for spans in recorded for span in spans])
    expected = [AgentTrace.from_spans(spans) for spans in recorded]

    def read(address):
        return [(trace.trace_id, len(trace.spans), verdicts(trace.spans)) for trace in load_traces(address)]

    whole = [(trace.trace_id, len(trace.spans), verdicts(trace.spans)) for trace in expected]
    assert read(project.source) == whole
    assert [step.input_text for step in load_traces(project.source)[1].steps] == [
        s.input_text for s in expected[1].steps
    ]
    assert read(f"{project.source}&limit=3") == whole[2:]
    assert read(project.page(expected[1].trace_id)) == whole[1:2]
    # Times that fall within the second trace and the fourth.
    start, end = (expected[number].spans[-1].start_ns // 1000 for number in (1, 3))
    assert read(f"{project.source}&start={start}&end={end}") == whole[2:4]


def test_scoring_what_is_there_and_pushing_it_back(project, monkeypatch, capsys):
    project.deliver(runs.record(shop.both, scorer="off"))
    check = ["check", project.url, "--project", project.name, "--since", "7d"]
    assert "no scored step" in run_command(monkeypatch, capsys, *check).out
    for _ in range(2):
        ran = run_command(monkeypatch, capsys, *check, "--score", "--push")
        assert ran.status == 1 and ran.err.strip().endswith(": 3")
        assert labels(project, 3) == ["flagged", "trusted", "trusted"]
    assert run_command(monkeypatch, capsys, *check, "--max-flagged", 1).status == 0
    assert [trace.flagged_steps for trace in load_traces(project.source)] == [0, 1]


def test_another_instrumentor_s_spans_are_scored(project, monkeypatch, capsys):
    fixture = (FIXTURES / "peers/openinference-rag.jsonl").read_text()
    request = otlp.Body(fixture.encode(), otlp.JSON).decode(otlp.TRACES, 2**20)
    request.resource_spans[0].resource.attributes.add(
        key="openinference.project.name"
    ).value.string_value = project.name
    spans = [span for scope in request.resource_spans[0].scope_spans for span in scope.spans]
    fresh = {old: os.urandom(len(old)) for span in spans for old in (span.trace_id, span.span_id)}
    for span in spans:
        span.trace_id, span.span_id = fresh[span.trace_id], fresh[span.span_id]
        span.parent_span_id = fresh.get(span.parent_span_id, b"")
    backend_named(project.backend, project.url, project.name).send_spans(request.SerializeToString())
    until(lambda: len(project.spans()) == len(spans))
    assert run_command(monkeypatch, capsys, "report", project.source, "--score", "--push", "-o", "-").status == 0
    assert "flagged" in labels(project, 1)


def test_serve_sends_spans_and_scores(project):
    backend = backend_named(project.backend, project.url, project.name)
    replica = Replica(runs.NumberScorer(), ReplicaOptions(project.url, "127.0.0.1", 0, 0, 2**20, 4, backend=backend))
    assert post(replica.http, encode_spans(runs.record(shop.both, scorer="off"))).status == 200
    replica.stop()
    assert labels(project, 3) == ["flagged", "trusted", "trusted"]
    assert "UNKNOWN" not in {span.kind for span in project.shown()}


def test_people_s_labels_become_examples(project):
    recorded = [runs.record(run) for run in (shop.clerk, shop.librarian, shop.librarian, shop.clerk)]
    project.deliver([span for spans in recorded for span in spans])
    first, second, third, _ = map(AgentTrace.from_spans, recorded)
    project.label(first.trace_id, None, "Correctness", "correct")
    project.label(first.trace_id, None, "tone", "bad")
    project.label(second.trace_id, second.steps[0].span_id, "hallucination", "yes")
    project.label(third.trace_id, third.spans[0].span_id, "groundedness", "flagged")
    examples = labelled_at(project.source)
    assert [(each["response"], each["hallucinated"]) for each in examples] == [
        (shop.RIGHT, False),
        (shop.WRONG, True),
        (shop.WRONG, True),
    ]
    assert "espresso" in str(examples[0]["evidence"]) and shop.RULE in str(examples[1]["evidence"])
    assert [each["hallucinated"] for each in labelled_at(project.source, "tone")] == [True]


def test_an_mlflow_trace_whose_spans_are_an_artifact(project):
    if project.backend != "mlflow":
        pytest.skip("only MLflow has artifacts")
    project.ask("POST", "/api/2.0/mlflow/experiments/create", json={"name": project.name})
    data = json.loads((FIXTURES / "mlflow-autolog.jsonl").read_text().splitlines()[0])["data"]
    trace_id = f"tr-{os.urandom(16).hex()}"
    info = {
        "trace_id": trace_id,
        "trace_location": project.location(),
        "request_time": "2026-01-01T00:00:00Z",
        "state": "OK",
    }
    project.ask("POST", "/api/3.0/mlflow/traces", json={"trace": {"trace_info": info}})
    folder = f"/api/2.0/mlflow-artifacts/artifacts/{project.experiment()}/traces/{trace_id}/artifacts"
    project.ask("PUT", f"{folder}/traces.json", json=data)
    assert [len(trace.spans) for trace in load_traces(project.source)] == [len(data["spans"])]
