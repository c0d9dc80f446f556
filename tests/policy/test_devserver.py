"""Policy behind the real `langgraph dev`, as its clients see it."""

import pytest

from tests.devserver import dev_server

pytestmark = pytest.mark.slow

POLICY = """
rules:
  - {name: no_deleting, tools: delete_files, outcome: deny, reason: Files stay.}
  - {name: role, tools: refund, when: context.role != "clerk", outcome: deny}
  - {name: large, tools: refund, when: args.amount > 50, outcome: pending}
  - {name: budget, tools: refund, when: "sum(history.map(c, c.args.amount) + [args.amount]) > 210", outcome: deny}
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
    assert error["message"] == "Files stay. (policy rule 'no_deleting')"
    messages = client.runs.wait(thread, "tidy", input=HELLO)["messages"]
    assert [each["type"] for each in messages] == ["human", "ai", "tool", "human", "ai"]


def test_approvals_and_a_budget_across_turns(client):
    thread, clerk = client.threads.create()["thread_id"], {"context": {"role": "clerk"}}
    answers = {
        "Refunded 80.": [{"type": "accept", "args": None}],
        "Refunded 60.": {"decisions": [{"type": "edit", "edited_action": {"name": "refund", "args": {"amount": 60}}}]},
    }
    for result, answer in answers.items():
        (asked,) = client.runs.wait(thread, "clerk", input=HELLO, **clerk)["__interrupt__"]
        assert (asked["value"]["rule"], asked["value"]["action_request"]["args"]) == ("large", {"amount": 80})
        messages = client.runs.wait(thread, "clerk", command={"resume": answer}, **clerk)["messages"]
        assert messages[-2]["content"].startswith(result)
    with pytest.raises(Exception, match="policy rule 'budget'"):
        client.runs.wait(thread, "clerk", input=HELLO, **clerk)


def test_one_approval_delivered_twice(client):
    thread, options = client.threads.create()["thread_id"], {"context": {"role": "clerk"}, "durability": "exit"}
    (asked,) = client.runs.wait(thread, "clerk", input=HELLO, **options)["__interrupt__"]
    options |= {
        "command": {"resume": {asked["id"]: True}},
        "checkpoint": client.threads.get_state(thread)["checkpoint"],
    }
    results = [client.runs.wait(thread, "clerk", **options)["messages"] for _ in range(2)]
    assert [len(messages) for messages in results] == [4, 2]
