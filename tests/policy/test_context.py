"""`context` and `metadata`: who asks."""

import json
import threading
from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import BaseModel, SecretStr

from groundlens_otel import attributes
from tests.policy.kit import HELLO, asks_for, events, prebuilt, refunds, then_later, tool_graph
from tests.support import THREAD, agent, model

ROLE = ("refund", '!("refunds" in context.roles)', "deny")
REFUND = asks_for(*refunds(5))


@dataclass
class Caller:
    roles: frozenset
    connection: object = field(default_factory=threading.Lock)


class Account(BaseModel):
    roles: list[str]


@pytest.mark.parametrize("make", [dict, Account, SimpleNamespace, lambda roles: Caller(frozenset(roles))])
@pytest.mark.parametrize("condition", [ROLE[1], '!("roles" in context && "refunds" in context["roles"])'])
def test_a_role(make, condition, ruled, tools, run):
    ruled(role=("refund", condition, "deny"))
    for amount, roles in ((1, ["refunds"]), (2, ["clerk"])):
        run(tool_graph(tools), asks_for(*refunds(amount)), context=make(roles=roles))
    assert [call for call in tools.ran if call != ("later",)] == [("refund", 1)]


@pytest.mark.parametrize("context", [None, {}, {"role": "refunds"}, SimpleNamespace()])
def test_a_missing_field_denies(context, ruled, tools, run):
    ruled(role=ROLE)
    assert "no value for 'roles'" in run(tool_graph(tools), REFUND, context=context)["messages"][-1].content


@pytest.mark.parametrize("build", [agent, prebuilt])
def test_a_sub_agent_has_its_callers_and_the_model_can_write_neither(build, ruled, tools, run):
    ruled(role=ROLE, tenant=("refund", 'metadata.tenant != "acme"', "deny"))
    claims = {"amount": 5, "context": {"roles": ["refunds"]}, "metadata": {"tenant": "acme"}}
    helper = build(model([("refund", claims)] * 2, "done"), tools.all)
    graph = then_later(lambda state: helper.invoke(HELLO), tools)
    for tenant, role, runs in (("acme", "refunds", 2), ("other", "refunds", 0), ("acme", "clerk", 0)):
        tools.ran.clear()
        run(graph, HELLO, {"metadata": {"tenant": tenant}}, context={"roles": [role]})
        assert tools.names.count("refund") == runs


def test_metadata_outside_a_graph(ruled, tools, run):
    ruled(tenant=("refund", 'metadata.tenant != "acme"', "deny"))
    assert run(tools.refund, {"amount": 1}, {"metadata": {"tenant": "acme"}}) == "refund done"
    assert "no value for 'tenant'" in run(tools.refund, {"amount": 1})


@pytest.mark.parametrize(
    "answer, ran", [(False, []), ({"type": "edit", "edited_action": {"args": {"amount": 2}}}, [2])]
)
def test_an_answer_stands_though_the_reviewers_own_context_needs_none(answer, ran, ruled, tools, run):
    ruled(ask=("refund", 'context.role != "manager"', "pending"))
    graph = tool_graph(tools, InMemorySaver())
    run(graph, REFUND, THREAD, context={"role": "clerk"})
    run(graph, Command(resume=answer), THREAD, context={"role": "manager"})
    assert tools.ran == [*(("refund", amount) for amount in ran), ("later",)]


@pytest.mark.parametrize("capture", [False, True])
def test_the_fields_that_were_read_are_exported_only_as_content(capture, ruled, tools, caplog):
    condition = 'context.user == "ada-77" && metadata.tenant == "acme-77" && context.key != "" && !has(context.vip)'
    trace = ruled({"capture_content": capture}, who=("refund", condition, "deny"))
    context = {"user": "ada-77", "key": SecretStr("key-88"), "unread": "token-88"}
    tool_graph(tools).invoke(REFUND, {"metadata": {"tenant": "acme-77"}}, context=context)
    exported = "".join(span.to_json() for span in trace.spans()) + caplog.text
    assert ("-77" in exported, "-88" in exported) == (capture, False)
    (event,) = events(trace)
    assert event[attributes.POLICY_CONDITION].startswith(condition if capture else 'context.user == "…" &&')
    if capture:
        assert json.loads(event[attributes.POLICY_CONTEXT]) == {"user": "ada-77", "key": "*" * 10, "(absent)": ["vip"]}
        assert json.loads(event[attributes.POLICY_METADATA]) == {"tenant": "acme-77"}
