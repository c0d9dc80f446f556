"""Policy behind the real `langgraph dev`, as its clients see it."""

import pytest

from tests.devserver import dev_server

pytestmark = pytest.mark.slow

POLICY = """
rules:
  - {name: no_deleting, tools: delete_files, outcome: deny}
"""
SOURCE = """
    from langchain.agents import create_agent

    from groundlens_otel import GroundlensInstrumentor
    from groundlens_otel.scripted import ScriptedChatModel

    GroundlensInstrumentor().instrument(policy="policy.yaml", scorer="off")

    def delete_files(path: str) -> str:
        "Delete files."
        return "Deleted."

    def refund(amount: int) -> str:
        "Refund."
        return f"Refunded {amount}."

    tidy = create_agent(ScriptedChatModel(script=[[("delete_files", {"path": "/"})], "Sorry."]), [delete_files])
    clerk = create_agent(ScriptedChatModel(script=[[("refund", {"amount": 80})], "Done."] * 3), [refund])
"""
HELLO = {"messages": [{"role": "user", "content": "hello"}]}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Two graphs from one file, which the server runs once for each."""
    folder = tmp_path_factory.mktemp("server")
    (folder / "policy.yaml").write_text(POLICY)
    with dev_server(folder, SOURCE, "tidy", "clerk") as client:
        yield client


def test_the_client_learns_which_rule_blocked_the_call(client):
    thread = client.threads.create()["thread_id"]
    (error,) = [part.data for part in client.runs.stream(thread, "tidy", input=HELLO) if part.event == "error"]
    assert error["error"] == "ToolExecutionBlockedError"
    assert error["message"] == "Tool 'delete_files' is blocked by policy rule 'no_deleting'."
