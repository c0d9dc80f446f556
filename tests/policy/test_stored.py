"""What each release has written into checkpoints is still read. The fixtures are dumps of SQLite checkpointers.

To add one: `python -m tests.policy.test_stored RULES > FIXTURE`, on the oldest supported LangGraph, which all can read.
"""

import sqlite3
import sys
import tempfile
from pathlib import Path

from langchain_core.tools import tool
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command

from groundlens_otel import GroundlensInstrumentor

FIXTURES = Path(__file__).with_name("fixtures")
THREAD = {"configurable": {"thread_id": "1"}}
LARGE = "{name: large, tools: refund, when: args.amount > 50, outcome: pending}"
BUDGET = (
    "{name: budget, tools: refund, when: 'sum(history.map(c, c.args.amount) + [args.amount]) > 200', outcome: deny}"
)


def shop(connection, paid):
    @tool
    def refund(amount: int):
        """Refund."""
        paid.append(amount)
        return f"Refunded {amount}."

    def pay(state):
        return {"results": [refund.invoke({"amount": amount}) for amount in state["amounts"]]}

    return StateGraph(dict).add_node(pay).add_edge(START, "pay").compile(checkpointer=SqliteSaver(connection))


def restored(name, paid):
    connection = sqlite3.connect(":memory:", check_same_thread=False)
    connection.executescript((FIXTURES / name).read_text())
    return shop(connection, paid)


def test_a_run_that_0_1_0_paused_resumes(traced, policy_file):
    traced(policy=policy_file(f"rules: [{LARGE}]"))
    graph = restored("paused-0.1.0.sql", paid := [])
    assert graph.get_state(THREAD).interrupts[0].value["arguments"] == {"amount": 70}
    assert graph.invoke(Command(resume=True), THREAD) == {"results": ["Refunded 60.", "Refunded 70."]}
    assert paid == [70]


def test_it_takes_an_edit_and_a_new_rule_on_history(traced, policy_file):
    traced(policy=policy_file(f"rules: [{LARGE}, {BUDGET}]"))
    edit = {"decisions": [{"type": "edit", "edited_action": {"name": "refund", "args": {"amount": 65}}}]}
    restored("paused-0.1.0.sql", paid := []).invoke(Command(resume=edit), THREAD)
    assert paid == [65]


def test_approvals_version_2_and_history_version_1(traced, policy_file):
    traced(policy=policy_file(f"on_deny: reply\nrules: [{LARGE}, {BUDGET}]"))
    graph = restored("paused-with-history.sql", paid := [])
    graph.invoke(Command(resume=True), THREAD)
    graph.invoke({"amounts": [31, 30]}, THREAD)
    assert paid == [70, 30]


def record(rules):
    """A turn that refunded 40, then one that has refunded 60 on approval and waits for an answer on 70."""
    with tempfile.TemporaryDirectory() as folder:
        (policy := Path(folder, "policy.yaml")).write_text(f"rules: [{', '.join(globals()[name] for name in rules)}]")
        GroundlensInstrumentor().instrument(policy=policy, scorer="off")
    graph = shop(connection := sqlite3.connect(":memory:", check_same_thread=False), [])
    for given in ({"amounts": [40]}, {"amounts": [60, 70]}, Command(resume=True)):
        graph.invoke(given, THREAD)
    print(*connection.iterdump(), sep="\n")


if __name__ == "__main__":
    record(sys.argv[1:])
