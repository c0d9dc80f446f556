"""The guard behind the real `langgraph dev`."""

import pytest

from tests.devserver import dev_server
from tests.guard.kit import leaks

pytestmark = pytest.mark.slow

AGENT = """
    from langchain.agents import create_agent
    from groundlens_otel import AnswerGuard, GroundlensInstrumentor, GroundlensScore
    from groundlens_otel.testing import ScriptedChatModel

    class Fares:
        def score(self, answer):
            wrong = "$239" in answer.response
            return GroundlensScore(1 - wrong, 1 - wrong, wrong, "fares", answer.response)

    GroundlensInstrumentor().instrument(scorer=Fares())
    model = ScriptedChatModel(script=["Thanks for asking. It is $239.", "Thanks for asking. It is $100."])
    whole, sentence, pause, stop = (
        create_agent(model, middleware=[AnswerGuard(**options).middleware()])
        for options in ({}, {"release": "sentence"}, {"on_flagged": "pause"}, {"on_flagged": "raise"})
    )
"""
MODES = ["values", "updates", "messages", "messages-tuple", "events", "debug", "tasks", "checkpoints", "custom"]
ASK = {"messages": [{"role": "user", "content": "What does it cost?"}]}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with dev_server(tmp_path_factory.mktemp("server"), AGENT, "whole", "sentence", "pause", "stop") as client:
        yield client


@pytest.mark.parametrize(
    ("graph", "sign"), [("whole", "$100"), ("sentence", "$100"), ("stop", "could not be verified")]
)
def test_a_client_never_gets_the_rejected_answer(client, graph, sign):
    thread = client.threads.create()["thread_id"]
    parts = list(client.runs.stream(thread, graph, input=ASK, stream_mode=MODES, stream_subgraphs=True))
    assert sign in repr(parts)
    assert not leaks([parts, client.threads.get(thread), client.threads.get_history(thread)])


def test_a_reviewer_edits_it(client):
    thread = client.threads.create()["thread_id"]
    parts = list(client.runs.stream(thread, "pause", input=ASK, stream_mode=["messages-tuple", "updates", "values"]))
    assert [part for part in parts if leaks(part)] == [part for part in parts if "__interrupt__" in part.data] != []
    edit = {"type": "edit", "edited_action": {"name": "answer", "args": {"text": "It is free."}}}
    result = client.runs.wait(thread, "pause", command={"resume": {"decisions": [edit]}})
    assert result["messages"][-1]["content"] == "It is free."
    assert not leaks(result)
