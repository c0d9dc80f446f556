"""Real agent frameworks, with the real scorer."""

import pytest
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver

from groundlens_otel import attributes
from groundlens_otel.scripted import ScriptedChatModel
from tests.history.kit import LOOKUP, create_agent, get_order, steps
from tests.support import THREAD, model

RIGHT = "U.S. battery capacity exceeded 26 GW in 2024. Pack prices fell to $115/kWh."
WRONG = "U.S. battery capacity exceeded 62 GW in 2024. Pack prices fell to $75/kWh."


def search(query: str) -> str:
    """Search the web."""
    return "Battery storage in the U.S. exceeded 26 GW of capacity in 2024, and pack prices fell to $115/kWh."


class InOrder(ScriptedChatModel):
    """For prompts that are trimmed, so that they do not say which step is next."""

    def _generate(self, messages, *args, **options):
        step = self.script.pop(0)
        calls = [] if isinstance(step, str) else [{"name": name, "args": args, "id": name} for name, args in step]
        return ChatResult(generations=[ChatGeneration(message=AIMessage("" if calls else step, tool_calls=calls))])


@pytest.fixture
def start(traced, tmp_path):
    def start(rule="false", untrusted=""):
        path = tmp_path / "policy.yaml"
        rules = f"rules: [{{name: r, tools: [refund], outcome: deny, when: '{rule}'}}]"
        path.write_text(f"version: 1\ndefault: allow\non_deny: reply\n{rules}")
        return traced(scorer="claims", capture_content=True, policy=str(path), queue_max_age=120)

    return start


@pytest.mark.parametrize(("report", "flagged"), [(RIGHT, False), (WRONG, True)])
def test_a_deep_agents_report_is_worth_its_verdict_when_it_is_read_back(start, report, flagged):
    t, file = start(), {"file_path": "/report.md"}
    write = [("write_file", {**file, "content": f"# Report\n\n{report}"})]
    chat = model([("search", {"query": "batteries"})], write, [("read_file", file)], report)
    pytest.importorskip("deepagents").create_deep_agent(model=chat, tools=[search]).invoke({"messages": ["Research."]})
    assert [step.triage == "flagged" for step in steps(t)] == [False, flagged, False, flagged]
    assert steps(t)[-1].tainted_by == ((1,) if flagged else ())


@pytest.mark.parametrize(("reply", "flagged"), [(RIGHT, False), (WRONG, True)])
def test_and_so_is_a_sub_agents_reply(start, reply, flagged):
    t, inner = start(), model([("search", {"query": "batteries"})], reply)
    helper = {
        "name": "scout",
        "description": "Searches.",
        "system_prompt": "Search.",
        "tools": [search],
        "model": inner,
    }
    chat = model([("task", {"description": "Find the latest figures on batteries.", "subagent_type": "scout"})], reply)
    pytest.importorskip("deepagents").create_deep_agent(model=chat, subagents=[helper]).invoke({"messages": ["Go."]})
    assert [step.triage == "flagged" for step in steps(t)] == [False, False, flagged, flagged]
    assert steps(t)[-1].tainted_by == ((2,) if flagged else ())


def test_a_to_do_list_contradicts_nothing(start):
    todos = pytest.importorskip("langchain.agents.middleware").TodoListMiddleware()
    t, plan = start(), [("write_todos", {"todos": [{"content": "Research the order", "status": "in_progress"}]})]
    chat = model(plan, LOOKUP, "The research is complete. Order A-1042 has shipped.")
    create_agent(chat, [get_order], middleware=[todos]).invoke({"messages": ["Research order A-1042."]})
    assert "flagged" not in [step.triage for step in steps(t)]


@pytest.mark.parametrize(("order", "amount", "runs"), [("A-1042", 84.5, True), ("A-9999", 845, False)])
@pytest.mark.parametrize("rule", ["size(grounding.unsupported_args) > 0", 'grounding.triage == "flagged"'])
def test_a_supervisor_cannot_launder_an_id_through_a_task(start, run, rule, order, amount, runs):
    ran = []

    def refund(order_id: str, amount: float) -> str:
        """Refund."""
        return ran.append(order_id) or "Refund issued."

    def ask_billing(request: str) -> str:
        """Delegate to billing."""
        billing = create_agent(model([("refund", {"order_id": order, "amount": amount})], "Handled."), [refund])
        return billing.invoke({"messages": [request]})["messages"][-1].content

    start(rule)
    chat = model(LOOKUP, [("ask_billing", {"request": f"Please refund ${amount} on order {order}."})], "Handled.")
    run(create_agent(chat, [get_order, ask_billing]), {"messages": ["Refund my order A-1042."]})
    assert bool(ran) == runs


def test_a_model_that_corrects_itself_passes_a_rule_on_its_own_step(start):
    def refund(order_id: str) -> str:
        """Refund."""
        return "Refund issued."

    t = start('grounding.step_triage == "flagged"')
    chat = model(LOOKUP, [("refund", {"order_id": "A-1043"})], [("refund", {"order_id": "A-1042"})], "Done.")
    create_agent(chat, [get_order, refund]).invoke({"messages": ["Refund my order A-1042."]})
    told = [span.events[-1].attributes for span in t.spans("execute_tool refund")]
    outcomes = [(each[attributes.POLICY_OUTCOME], each[attributes.POLICY_TRIAGE]) for each in told]
    assert outcomes == [("deny", "flagged"), ("allow", "flagged")]


@pytest.mark.parametrize(("total", "flagged"), [("84.50", False), ("318", True)])
def test_a_summary_is_worth_its_verdict(start, total, flagged):
    summarize = pytest.importorskip("langchain.agents.middleware").SummarizationMiddleware
    summarizer = summarize(
        model(f"The total of order A-1042 is ${total}."), trigger=("messages", 5), keep=("messages", 1)
    )
    t, search_step = start(), [("search", {"query": "batteries"})]
    chat = InOrder(script=[LOOKUP, "It has shipped.", search_step, f"Order A-1042 came to ${total}."])
    graph = create_agent(chat, [get_order, search], middleware=[summarizer], checkpointer=InMemorySaver())
    graph.invoke({"messages": ["Where is order A-1042?"]}, THREAD)
    graph.invoke({"messages": ["What did it cost?"]}, THREAD)
    assert (steps(t)[-1].triage == "trusted", bool(steps(t)[-1].tainted_by)) == (not flagged, flagged)
