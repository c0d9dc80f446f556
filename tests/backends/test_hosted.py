"""Langfuse and LangSmith cannot be run here. What we send is held against what their real SDKs send to a stand-in."""

import json
import uuid

import pytest

from tests.backends import shop
from tests.support import run_python

LANGFUSE_APPLICATION = """
    from langfuse import Langfuse
    from opentelemetry import trace
    from groundlens_otel import GroundlensInstrumentor
    from groundlens_otel.backends.span_processor import BackendSpanProcessor
    from tests.support import WordScorer, agent, model

    langfuse = Langfuse()
    trace.get_tracer_provider().add_span_processor(BackendSpanProcessor("langfuse", scores_only=True))
    GroundlensInstrumentor().instrument(scorer=WordScorer())
    agent(model("Hello."), []).invoke({"messages": ["Hi"]})
"""


@pytest.fixture
def langfuse(standin, monkeypatch):
    for name, value in {"BASE_URL": standin.url, "PUBLIC_KEY": "pk", "SECRET_KEY": "sk"}.items():
        monkeypatch.setenv(f"LANGFUSE_{name}", value)
    return pytest.importorskip("langfuse")


def test_langfuse_gets_the_scores_that_its_own_client_would_send(langfuse, spans, standin):
    from langfuse.api import LangfuseAPI
    from langfuse.api.core.pydantic_utilities import parse_obj_as
    from langfuse.api.scores import CreateScoreRequest

    shop.deliver(spans, "langfuse")
    ours = [asked for asked in standin.asked if b"flagged" in asked.body and asked.is_score]
    requests = sorted(
        (parse_obj_as(CreateScoreRequest, json.loads(asked.body)) for asked in ours), key=lambda each: each.name
    )
    (call,) = [span for span in standin.spans() if span.flag("groundlens.flagged")]
    assert [(each.name, each.value, each.data_type, each.trace_id, each.observation_id) for each in requests] == [
        ("groundedness", 0.18, "NUMERIC", *call.key),
        ("groundedness_label", "flagged", "CATEGORICAL", *call.key),
    ]
    assert not any(each.model_extra for each in requests) and requests[0].id != requests[1].id

    standin.answer = lambda asked: (200, {"id": "1"})
    LangfuseAPI(base_url=standin.url, username="pk", password="sk").scores.create(request=requests[0])
    theirs = standin.asked[-1]
    assert (theirs.path, theirs.headers["authorization"]) == (ours[0].path, ours[0].headers["authorization"])
    assert json.loads(theirs.body) in [json.loads(asked.body) for asked in ours]


def test_langfuse_gets_spans_under_its_own_names(langfuse, spans, standin):
    names = langfuse.LangfuseOtelSpanAttributes
    shop.deliver(spans, "langfuse")
    sent = {span.name: span.attributes for span in standin.spans()}
    assert sent["node tools"][f"{names.OBSERVATION_METADATA}.langgraph_node"] == "tools"
    graph = sent["invoke_workflow clerk"]
    assert (graph[names.OBSERVATION_INPUT], graph[names.OBSERVATION_OUTPUT]) == ("Where is order A-77?", shop.RIGHT)
    assert (graph[names.TRACE_SESSION_ID], graph[names.TRACE_USER_ID]) == ("thread-7", "ada")
    assert graph[names.TRACE_TAGS] == ["beta"]
    assert shop.RULE in sent["retrieval Library"][names.OBSERVATION_OUTPUT]


def test_beside_the_langfuse_sdk_no_span_is_orphaned_or_doubled(langfuse, spans, standin, tmp_path):
    run_python(LANGFUSE_APPLICATION, tmp_path)
    received = standin.spans()
    assert sorted(span.name.split()[0] for span in received) == ["chat", "invoke_workflow", "node"]
    assert {score["observationId"] for score in standin.scores()} == {s.span_id for s in received if "chat" in s.name}

    theirs = next(asked for asked in standin.asked if asked.is_spans)
    shop.deliver(spans, "langfuse")
    ours = [asked for asked in standin.asked if asked.is_spans][-1]
    assert ours.path == theirs.path
    assert all(ours.headers[name] == theirs.headers[name] for name in ("authorization", "x-langfuse-ingestion-version"))


@pytest.fixture
def langsmith(standin, monkeypatch):
    module = pytest.importorskip("langsmith", minversion="0.18")
    for name, value in {"ENDPOINT": standin.url, "API_KEY": "key", "PROJECT": "shop"}.items():
        monkeypatch.setenv(f"LANGSMITH_{name}", value)
    module.utils.get_env_var.cache_clear()
    yield module
    module.utils.get_env_var.cache_clear()


def test_langsmith_gets_the_feedback_that_its_own_client_would_send(langsmith, spans, standin):
    from langsmith.integrations.otel import langsmith_run_id_from_otel_span_id

    project = {"id": str(uuid.uuid4()), "name": "shop", "tenant_id": str(uuid.uuid4()), "reference_dataset_id": None}
    standin.answer = lambda asked: (200, [project]) if asked.path.startswith("/sessions?") else 200
    shop.deliver(spans, "langsmith")
    (ours,) = [score for score in standin.scores() if score["value"] == "flagged"]
    (call,) = [span for span in spans if span.attributes.get("groundlens.flagged")]

    client = langsmith.Client(standin.url, api_key="key", auto_batch_tracing=False, info={})
    client.create_feedback(
        langsmith_run_id_from_otel_span_id(call.context.span_id),
        "groundedness",
        score=0.18,
        value="flagged",
        comment="1 unsupported.",
        source_info=ours["feedback_source"]["metadata"],
        feedback_id=ours["id"],
        session_id=client.read_project(project_name="shop").id,
        extend_trace_retention=False,
    )
    assert standin.scores()[-1].items() >= ours.items()
    assert {(asked.path, asked.headers["x-api-key"]) for asked in standin.asked if asked.is_score} == {
        ("/feedback", "key")
    }


def test_langsmith_gets_spans_where_its_own_exporter_sends_them(langsmith, spans, standin):
    from langsmith.integrations.otel import OtelExporter

    shop.deliver(spans, "langsmith")
    call = next(span.attributes for span in standin.spans() if shop.RIGHT in span.text("gen_ai.output.messages"))
    assert (call["gen_ai.system"], call["langsmith.metadata.session_id"]) == (call["gen_ai.provider.name"], "thread-7")

    assert langsmith.utils.get_api_url(None) == standin.url
    OtelExporter(project="shop").export(spans[:1])
    ours, theirs = standin.asked[0], standin.asked[-1]
    assert ours.path == theirs.path
    assert all(ours.headers[name] == theirs.headers[name] for name in ("x-api-key", "langsmith-project"))


def test_feedback_that_langsmith_already_has_is_no_failure(spans, standin, caplog):
    standin.answer = lambda asked: 409 if asked.is_score else 200
    assert shop.deliver(spans, "langsmith", endpoint=standin.url)
    assert sum(asked.is_score for asked in standin.asked) == 3 and not caplog.messages
