"""A reviewer approves, edits or rejects, in any client's format, and each answer acts once."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import pytest
from langchain_core.tools import InjectedToolArg, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command, interrupt
from pydantic import BaseModel, Field, SecretStr

from groundlens_otel import ToolExecutionBlockedError, attributes
from tests.policy.kit import (
    HELLO,
    asks_for,
    both_ways,
    budget,
    decisions,
    events,
    needs_create_agent,
    prebuilt,
    question,
    refunds,
    then_later,
    tool_graph,
)
from tests.policy.test_overrides import bulk
from tests.support import THREAD, model

ASK = ("*", "true", "pending")
INVENTED = ("refund", "size(grounding.unsupported_args) > 0", "deny")
REFUND = asks_for(*refunds(80))


def edit(**args):
    return {"type": "edit", "edited_action": {"args": args}}


def answered(run, graph, given, *answers):
    result = run(graph, given, THREAD)
    for answer in answers:
        assert "__interrupt__" in result
        result = run(graph, Command(resume=answer), THREAD)
    return result


def test_each_client_finds_its_keys_in_the_interrupt(ruled, tools):
    ruled(ask=ASK)
    value = question(tool_graph(tools, InMemorySaver()).invoke(REFUND, THREAD))
    assert json.loads(json.dumps(value)) == value
    assert (value["type"], value["name"], value["args"]) == ("tool_approval", "refund", {"amount": 80})
    assert value["action_request"] == {"action": "refund", "args": {"amount": 80}} and all(value["config"].values())
    assert value["action_requests"][0]["description"] == value["description"] == value["reason"]
    assert value["review_configs"][0]["action_name"] == "refund"


@pytest.mark.parametrize(
    "answer, amount",
    [
        ({"decisions": [{"type": "approve"}]}, 80),
        ([{"type": "accept", "args": {"action": "refund", "args": {"amount": "80"}}}], 80),
        ({"decisions": [edit(amount=45)]}, 45),
        (edit(amount=80), 80),
        ([{"type": "edit", "args": {"action": "refund", "args": {"amount": "45"}}}], 45),
        (edit(amount="lots"), None),
        (edit(), None),
        ({"type": "edit", "edited_action": {"name": "delete_files", "args": {}}}, None),
        ([{"type": "ignore", "args": None}], None),
    ],
)
@pytest.mark.parametrize("by_id", [False, True])
def test_an_answer(answer, amount, by_id, ruled, tools, run):
    ruled(ask=ASK)
    graph = prebuilt(model(refunds(80), "done"), tools.all, checkpointer=InMemorySaver())
    (asked,) = run(graph, HELLO, THREAD)["__interrupt__"]
    result = run(graph, Command(resume={asked.id: answer} if by_id else answer), THREAD)["messages"][-2]
    assert (tools.ran, result.status) == (([], "error") if amount is None else ([("refund", amount)], "success"))
    assert ('A reviewer changed the arguments before this call ran: {"amount": 45}' in result.content) == (amount == 45)


@pytest.mark.parametrize("answer", ["Offer a voucher.", [{"type": "response", "args": "Offer a voucher."}]])
def test_the_model_gets_the_reason_for_a_rejection(answer, ruled, tools, run):
    ruled(ask=ASK)
    result = answered(run, tool_graph(tools, InMemorySaver()), REFUND, answer)["messages"][-1]
    assert result.status == "error" and result.content.endswith("refused. The reviewer said: Offer a voucher.")


def test_a_response_stands_in_for_the_result_and_halts_nothing(ruled, tools, run):
    ruled(ask=ASK, on_deny="halt")
    response = {"type": "respond", "message": "Paid by hand."}
    result = answered(run, tool_graph(tools, InMemorySaver()), REFUND, response)["messages"][-1]
    assert (result.content, result.status, tools.ran) == ("Paid by hand.", "success", [("later",)])


@pytest.mark.parametrize("beside", [[], [("get_weather", {})]])
def test_an_edited_call_is_decided_again_by_the_other_rules(beside, ruled, tools, run):
    ruled(ask=("refund", "true", "pending"), large=("refund", "args.amount > 100", "pending"), cap=budget(1000))
    calls = asks_for(*refunds(80), *beside)
    denied = answered(run, tool_graph(tools, InMemorySaver()), calls, edit(amount=5000))
    assert "rule 'cap'" in denied["messages"][2].content
    graph = tool_graph(tools, InMemorySaver())
    asked = question(answered(run, graph, calls, edit(amount=500)))
    assert (asked["rule"], asked["arguments"], "refund" in tools.names) == ("large", {"amount": 500}, False)
    run(graph, Command(resume=edit(amount=600)), THREAD)
    assert [call for call in tools.ran if call[0] == "refund"] == [("refund", 600)]
    assert "rule 'cap'" in run(graph, asks_for(*refunds(401)), THREAD)["messages"][-1].content


@pytest.mark.parametrize("on_deny", ["halt", "reply"])
def test_an_edit_can_make_a_call_fit_what_is_left_of_a_budget(on_deny, ruled, tools, run):
    ruled(large=("refund", "args.amount > 50", "pending"), cap=budget(100), on_deny=on_deny)
    graph = prebuilt(model(refunds(80, 90, 40), "done"), tools.all, checkpointer=InMemorySaver())
    run(graph, HELLO, THREAD)
    run(graph, Command(resume={each.id: edit(amount=30) for each in graph.get_state(THREAD).interrupts}), THREAD)
    assert tools.ran == [("refund", 40), ("refund", 30), ("refund", 30)]


@needs_create_agent  # before LangChain 1, an argument with an alias never reaches the tool
def test_an_edit_keeps_secrets_and_aliases_and_cannot_reach_an_injected_argument(ruled, tools, run):
    class Login(BaseModel):
        user: str = Field(alias="login")
        password: SecretStr
        note: str = ""
        tenant: Annotated[str, InjectedToolArg]

    def login(user, password, tenant, note=""):
        return tools.note(user, password.get_secret_value(), note, tenant)

    ruled(ask=ASK)
    given = {"login": "ada", "password": "open", "note": "hi", "tenant": "acme"}
    graph = then_later(lambda state: both_ways(login, args_schema=Login).invoke(given) and None, tools, InMemorySaver())
    answered(run, graph, HELLO, edit(user="bob", password="*" * 10, tenant="other"))
    assert tools.ran == [("bob", "open", "", "acme"), ("later",)]


@pytest.mark.parametrize("method", ["invoke", "run", "batch", "stream"])
def test_an_override_gets_the_edit(method, ruled, tools, run):
    def node(state):
        list(getattr(pay, method)([{"amount": 80}] if method == "batch" else {"amount": 80}))

    ruled(ask=ASK)
    pay = bulk(ran := [])
    answered(run, then_later(node, tools, InMemorySaver()), HELLO, edit(amount=45))
    assert ran == [45]


def test_an_approver_may_edit_and_give_reasons(ruled, tools, run):
    answers = {80: edit(amount=45), 90: edit(amount=500), 95: "Too much."}
    ruled(
        ask=ASK,
        cap=("refund", "args.amount > 100", "deny"),
        approver=lambda asked: answers[asked["arguments"]["amount"]],
    )
    *_, capped, rejected = run(tool_graph(tools), asks_for(*refunds(*answers)))["messages"]
    assert tools.ran == [("refund", 45), ("later",)]
    assert "rule 'cap'" in capped.content and rejected.content.endswith("Too much.")


@pytest.mark.parametrize("capture", [False, True])
def test_what_is_recorded(capture, ruled, tools, caplog):
    trace = ruled({"capture_content": capture}, ask=ASK, on_deny="halt")
    email, invoke = asks_for(("send_email", {"to": "bob"})), lambda graph, *args: graph.invoke(*args)
    answered(invoke, tool_graph(tools, InMemorySaver()), email, {**edit(to="eve-77", **{"x-77": 1}), "reviewer": "ada"})
    with pytest.raises(ToolExecutionBlockedError, match="Not to-77"):
        answered(invoke, tool_graph(tools, InMemorySaver()), email, {"type": "reject", "message": "Not to-77"})
    assert decisions(trace)[1::2] == ["send_email allow approved", "send_email deny rejected"]
    edited, rejected = events(trace)[1::2]
    assert (edited[attributes.POLICY_REVIEWER], edited[attributes.POLICY_EDITED][0]) == ("ada", "to")
    assert ("-77" in "".join(span.to_json() for span in trace.spans()) + caplog.text) == capture
    if capture:
        assert rejected[attributes.POLICY_REVIEW_MESSAGE] == "Not to-77"
        ran = trace.spans("execute_tool")[1].attributes[attributes.TOOL_ARGUMENTS]
        assert json.loads(ran) == json.loads(edited[attributes.POLICY_EDITED_ARGUMENTS]) == {"to": "eve-77"}


@pytest.fixture
def orders(tools):
    @tool
    def refund(order: str, amount: float):
        """Refund an order."""
        return tools.note(order, amount)

    def build(order, **options):
        chat = model([("refund", {"order": order, "amount": 80}), ("get_weather", {})], "Done.")
        return prebuilt(chat, [refund, tools.get_weather], checkpointer=InMemorySaver(), **options)

    return build


ASKED = {"messages": [("user", "Refund 80 euros for order A-1042.")]}


def test_what_a_person_typed_is_not_an_invention(ruled, orders, tools, run):
    ruled(ask=("refund", "true", "pending"), invented=INVENTED)
    answered(run, orders("A-1042"), ASKED, edit(order="B-7731", amount=45.5))
    assert ("B-7731", 45.5) in tools.ran


@needs_create_agent
@pytest.mark.parametrize("mode", ["batched", "per_call"])
@pytest.mark.parametrize("order, ran", [("A-1042", True), ("Z-9999", False)])
def test_nor_is_it_when_langchains_middleware_asked(mode, order, ran, ruled, orders, tools, run):
    from langchain.agents.middleware import HumanInTheLoopMiddleware

    ruled(invented=INVENTED)
    graph = orders(order, middleware=[HumanInTheLoopMiddleware({"refund": True}, interrupt_mode=mode)])
    decision = {"type": "edit", "edited_action": {"name": "refund", "args": {"order": order, "amount": 45.5}}}
    answered(run, graph, ASKED, {"decisions": [decision]} if mode == "batched" else decision)
    assert ((order, 45.5) in tools.ran) == ran


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
@pytest.mark.parametrize("answer", [True, edit(amount=45)])
def test_an_approval_that_is_delivered_again_runs_nothing(durability, answer, ruled, tools, run):
    ruled(large=("refund", "args.amount > 50", "pending"))
    graph = tool_graph(tools, InMemorySaver())
    run(graph, REFUND, THREAD, durability=durability)
    paused = graph.get_state(THREAD)
    for config in (paused.config, paused.config, THREAD, paused.config):
        run(graph, Command(resume={paused.interrupts[0].id: answer}), config, durability=durability)
    assert tools.names.count("refund") == 1


def test_nor_does_it_for_a_sync_call_on_the_event_loop(ruled, tools):
    async def node(state):
        tools.refund.invoke({"amount": 80})

    ruled(ask=ASK)
    graph = then_later(node, tools, InMemorySaver())
    asyncio.run(graph.ainvoke(HELLO, THREAD, durability="exit"))
    paused = graph.get_state(THREAD).config
    for _ in range(2):
        asyncio.run(graph.ainvoke(Command(resume=True), paused, durability="exit"))
    assert tools.names.count("refund") == 1


@pytest.mark.parametrize("durability", ["async", "exit"])
def test_of_two_deliveries_at_once_through_their_own_connections_one_runs(durability, ruled, tools, tmp_path):
    both_loaded = threading.Barrier(2, timeout=60)

    def deliver(given):
        def node(state):
            if given is not HELLO:
                both_loaded.wait()
            tools.refund.invoke({"amount": 80})

        with SqliteSaver.from_conn_string(str(tmp_path / "checkpoints.db")) as saver:
            then_later(node, tools, saver).invoke(given, THREAD, durability=durability)

    ruled(ask=ASK)
    deliver(HELLO)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(deliver, [Command(resume=True)] * 2))
    assert tools.names == ["later", "refund"]


def test_an_edited_call_whose_node_pauses_again_runs_once(ruled, tools, run):
    ruled(ask=ASK, budget=budget(100))
    graph = then_later(
        lambda state: tools.refund.invoke({"amount": 80}) and interrupt("?") and None, tools, InMemorySaver()
    )
    answered(run, graph, HELLO, edit(amount=60), "go on")
    assert tools.ran == [("refund", 60), ("later",)]
