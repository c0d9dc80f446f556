"""A run's metadata, user, session and tags leave the process only when they are allowed to."""

import pytest
from langchain_core.output_parsers import StrOutputParser

from tests.support import chain, model, says

METADATA = {"user_id": 42, "session_id": "s-1", "prompt_version": 3, "flags": {"beta": True}, "secret": "x"}
CONFIG = {"metadata": METADATA, "tags": ["web"]}
IDENTITY = {"user.id": "42", "session.id": "s-1", "groundlens.tags": ("web",)}


def labels(span):
    starts = ("groundlens.metadata.", "groundlens.tags", "user.", "session.")
    return {key: value for key, value in span.attributes.items() if key.startswith(starts)}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {}),
        ({"capture_content": True}, IDENTITY),
        ({"metadata_keys": "user_id, session_id, tags"}, IDENTITY),
        (
            {"metadata_keys": ["prompt_version", "flags", "absent"]},
            {"groundlens.metadata.prompt_version": 3, "groundlens.metadata.flags": '{"beta":true}'},
        ),
    ],
)
def test_on_the_spans_of_graphs_and_models(traced, run, options, expected):
    t = traced(**options)
    inner = chain(speak=lambda state: {"log": [(model("a") | StrOutputParser()).invoke("q")]})
    run(chain(outer=inner), {"log": []}, CONFIG)
    assert [labels(span) for span in t.spans()] == [expected, {}, expected, {}, expected]


def test_a_call_overrides_its_run_and_a_run_its_graph(traced):
    t = traced(metadata_keys=["version", "user_id", "tags"])
    own = {"metadata": {"version": "call"}, "tags": ["draft"]}
    graph = chain(speak=lambda state: {"log": [model("a").invoke("q", own).content]})
    graph = graph.with_config(metadata={"version": "graph"}, tags=["support"])
    graph.invoke({"log": []}, {"metadata": {"version": "run"}, "configurable": {"user_id": "ada"}})
    assert [[*labels(span).values()] for span in (t.one("invoke"), t.one("chat"))] == [
        ["run", "ada", ("support",)],
        ["call", "ada", ("support", "draft")],
    ]


def test_they_are_redacted_and_capped(traced, run):
    t = traced(metadata_keys=["user_id", "card", "big", "note"], redact=lambda text: text.replace("4111", "#"))
    metadata = {"user_id": "u4111", "card": 4111, "big": 2**70, "note": "\ud800" * 100_000}
    run(chain(speak=says("a")), {"log": []}, {"metadata": metadata})
    assert [value[:4] for value in labels(t.one("chat")).values()] == ["u#", "#", "1180", "????"]
    assert len(t.one("chat").attributes["groundlens.metadata.note"]) == 65_536
