"""`history`: the calls that were let through in a thread, each once."""

import asyncio
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from langchain_core.messages import RemoveMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.func import entrypoint, task
from langgraph.graph import START
from langgraph.types import Command, RetryPolicy, interrupt
from pydantic import BaseModel, Field, SecretStr

from groundlens_otel import GroundlensInstrumentor, ToolExecutionBlockedError
from groundlens_otel.policy import logbook
from tests.policy.kit import (
    HELLO,
    asks_for,
    both_ways,
    budget,
    needs_create_agent,
    prebuilt,
    question,
    refunds,
    then_later,
    tool_graph,
)
from tests.support import THREAD, agent, graph_of, model

YES = Command(resume=True)
RETRY = RetryPolicy(initial_interval=0, jitter=False)
DURABILITIES = ["async", "exit"]


def paid(tools):
    return [call[1] for call in tools.ran if call[0] == "refund"]


def pay(graph, *amounts, run=lambda graph, *args, **options: graph.invoke(*args, **options), **options):
    return run(graph, asks_for(*refunds(*amounts)), THREAD, **options)


@pytest.mark.parametrize("build", [agent, prebuilt])
@pytest.mark.parametrize("saver", [None, InMemorySaver])
def test_eight_refunds_of_30_against_a_budget_of_100(build, saver, ruled, tools, run):
    ruled(budget=budget(100))
    graph = build(model(refunds(*[30] * 8), refunds(10), refunds(1), "done"), tools.all, checkpointer=saver and saver())
    results = [each.status for each in run(graph, HELLO, THREAD)["messages"] if each.type == "tool"]
    assert (paid(tools), results) == ([30, 30, 30, 10], ["success"] * 3 + ["error"] * 5 + ["success", "error"])


def test_parallel_nodes_are_admitted_one_at_a_time(ruled, tools, run):
    together = threading.Barrier(4, timeout=60)

    def node(state):
        together.wait()
        tools.refund.invoke({"amount": 30})
        tools.refund.invoke({"amount": 30})

    ruled(budget=budget(100))
    run(graph_of(dict.fromkeys("abcd", node), [(START, name) for name in "abcd"]), {})
    assert paid(tools) == [30] * 3


def test_calls_that_wait_for_an_approver_are_decided_again_afterwards(ruled, tools, run):
    together = threading.Barrier(4, timeout=60)
    ruled(budget=budget(100), ask=("refund", "true", "pending"), approver=lambda request: together.wait() >= 0)
    run(prebuilt(model(refunds(*[30] * 4), "done"), tools.all), HELLO)
    assert paid(tools) == [30] * 3


@pytest.mark.parametrize("build", [agent, prebuilt])
def test_a_batch_that_halts_spends_nothing(build, ruled, tools, run):
    ruled(budget=budget(100), on_deny="halt")
    graph = build(model(refunds(60, 60), refunds(100), "done"), tools.all, checkpointer=InMemorySaver())
    with pytest.raises(ToolExecutionBlockedError, match="budget"):
        run(graph, HELLO, THREAD)
    run(graph, HELLO, THREAD)
    assert paid(tools) == [100]


@pytest.mark.parametrize("durability", DURABILITIES)
def test_it_holds_across_turns_and_restarts_whatever_becomes_of_the_messages(durability, ruled, tools, tmp_path):
    for amount in (40, 40, 40, 20.0, 1):
        ruled(budget=budget(100))
        with SqliteSaver.from_conn_string(str(tmp_path / "checkpoints.db")) as saver:
            pay(graph := tool_graph(tools, saver), amount, durability=durability)
            GroundlensInstrumentor().uninstrument()
            graph.update_state(THREAD, {"messages": [RemoveMessage("__remove_all__")]})
    assert paid(tools) == [40, 40, 20]


def test_each_thread_has_its_own_and_without_a_checkpointer_each_run(ruled, tools):
    ruled(budget=budget(100))
    kept, unkept = tool_graph(tools, InMemorySaver()), tool_graph(tools)
    for thread in "ab":
        kept.invoke(asks_for(*refunds(60)), {"configurable": {"thread_id": thread}})
        pay(unkept, 70, 70)
    assert paid(tools) == [60, 70, 60, 70]


def test_only_after_and_this_turn(ruled, tools, run):
    ruled(first=("refund", '!history.exists(c, c.tool == "get_weather" && c.this_turn)', "deny"))
    look = [("get_weather", {})]
    chat = model(refunds(1), look, refunds(2), "done", refunds(3), look, refunds(4), "done")
    graph = agent(chat, tools.all, checkpointer=InMemorySaver())
    for _ in range(2):
        run(graph, HELLO, THREAD)
    assert paid(tools) == [2, 4]


def test_a_stop_on_repeats_also_of_long_texts_and_secrets(ruled, tools):
    @tool
    def post(text: str, key: SecretStr):
        """Post."""
        tools.note(text[-1], key.get_secret_value())

    ruled(repeat=("*", "history.exists(c, c.tool == tool && c.args == args)", "deny"))
    tools.all = [post]
    graph, long = tool_graph(tools, InMemorySaver()), "x" * 100_000
    for text, key in [(long + "a", "one"), (long + "b", "one"), (long + "a", "two")] * 2:
        graph.invoke(asks_for(("post", {"text": text, "key": key})), THREAD)
    assert [call for call in tools.ran if call != ("later",)] == [("a", "one"), ("b", "one"), ("a", "two")]


@pytest.mark.parametrize("durability", DURABILITIES)
@pytest.mark.parametrize("build", [agent, prebuilt])
def test_held_calls_count_once_they_run(build, durability, ruled, tools, run):
    ruled(ask=budget(100, "pending"), cap=budget(150))
    graph = build(model(refunds(50, 50, 30, 30), refunds(20), "done"), tools.all, checkpointer=InMemorySaver())
    run(graph, HELLO, THREAD, durability=durability)
    while waiting := graph.get_state(THREAD).interrupts:
        run(graph, Command(resume={each.id: True for each in waiting}), THREAD, durability=durability)
    assert sorted(paid(tools)) == [20, 30, 50, 50]


@pytest.mark.parametrize("durability", DURABILITIES)
def test_a_node_that_runs_again_after_a_pause_counts_its_calls_once(durability, ruled, tools, run):
    def node(state):
        for amount in (30, 30):
            tools.refund.invoke({"amount": amount})
        interrupt("go on?")
        for amount in (30, 30):
            tools.refund.invoke({"amount": amount})

    ruled(budget=budget(100))
    graph = then_later(node, tools, InMemorySaver())
    run(graph, HELLO, THREAD, durability=durability)
    tools.ran.clear()
    run(graph, YES, THREAD, durability=durability)
    assert paid(tools) == [30] * 3


@pytest.mark.parametrize("how", ["node", "runnable", "subgraph", "resume"])
def test_a_retry_counts_once(how, ruled, tools, run):
    class Refund(BaseModel):
        amount: int
        key: uuid.UUID = Field(default_factory=uuid.uuid4)

    def refund(amount, key=None):
        tools.note("refund", amount)
        if len(paid(tools)) < 3:
            raise ConnectionError

    flaky = both_ways(refund, args_schema=Refund)
    flaky = flaky.with_retry(wait_exponential_jitter=False) if how == "runnable" else flaky
    node = lambda state: [flaky.invoke({"amount": 60}) for _ in range(2)] and None  # noqa: E731
    retry = {"retry_policy": RETRY} if how in ("node", "subgraph") else {}
    if how == "subgraph":
        node, retry = then_later(node, tools, False, **retry), {}
    ruled(budget=budget(100))
    graph = then_later(node, tools, InMemorySaver(), **retry)
    for given in (HELLO, None, None) if how == "resume" else (HELLO,):  # noqa: F402
        with suppress(ConnectionError):
            run(graph, given, THREAD)
    assert (paid(tools), tools.ran[-1]) == ([60] * 3, ("later",))


@pytest.mark.parametrize("then", ["new input", "update_state"])
@pytest.mark.parametrize("durability", DURABILITIES)
def test_a_call_of_a_step_that_never_finished_still_counts(then, durability, ruled, tools, run):
    def node(state):
        tools.refund.invoke({"amount": 60})
        interrupt("go on?")

    ruled(budget=budget(100))
    graph = then_later(node, tools, InMemorySaver())
    run(graph, HELLO, THREAD, durability=durability)
    if then == "update_state":
        graph.update_state(THREAD, HELLO, as_node="tools")
        asyncio.run(graph.aupdate_state(THREAD, HELLO, as_node="tools"))
    run(graph, HELLO, THREAD, durability=durability)
    assert paid(tools) == [60]


@pytest.mark.parametrize("checkpointer", [None, False], ids=["inherits the checkpointer", "has none"])
def test_sub_agents_share_the_threads_history_across_a_pause(checkpointer, ruled, tools, run):
    chat = model(refunds(30), [("send_email", {})], "done")
    helper = agent(chat, tools.all, checkpointer=checkpointer)

    @tool
    def delegate():
        """Ask another agent."""
        return helper.invoke(HELLO)["messages"][2].status

    ruled(budget=budget(100), ask=("send_email", "true", "pending"))
    graph = agent(model(*[[("delegate", {})]] * 4, "done"), [delegate], checkpointer=InMemorySaver())
    result = run(graph, HELLO, THREAD)
    while "__interrupt__" in result:
        result = run(graph, YES, THREAD)
    assert [each.content for each in result["messages"] if each.type == "tool"] == ["success"] * 3 + ["error"]


def test_the_functional_api(ruled, tools):
    @task
    def refund():
        return tools.refund.invoke({"amount": 30})

    @entrypoint(checkpointer=InMemorySaver())
    def flow(_):
        return refund().result(), interrupt("go on?"), refund().result()

    ruled(budget=budget(100))
    for given in (1, YES, 1, YES):  # noqa: F402
        flow.invoke(given, THREAD)
    assert paid(tools) == [30] * 3


@needs_create_agent
def test_a_call_that_middleware_changes_or_answers_counts_as_it_ran(ruled, tools, run):
    from langchain.agents.middleware import AgentMiddleware

    class Halves(AgentMiddleware):
        def wrap_tool_call(self, request, handler):
            half = {"amount": request.tool_call["args"]["amount"] // 2}
            return handler(request.override(tool_call={**request.tool_call, "args": half}))

        async def awrap_tool_call(self, request, handler):
            return await self.wrap_tool_call(request, handler)

    ruled(budget=budget(100))
    run(prebuilt(model(refunds(40, 40), refunds(120), refunds(2), "done"), tools.all, middleware=[Halves()]), HELLO)
    assert paid(tools) == [20, 20, 60]


def test_going_back_to_a_checkpoint_goes_back_to_its_history(ruled, tools):
    ruled(budget=budget(100))
    graph = tool_graph(tools, InMemorySaver())
    pay(graph, 60)
    earlier = graph.get_state(THREAD).config
    pay(graph, 40)
    graph.invoke(asks_for(*refunds(30, 30)), earlier)
    assert paid(tools) == [60, 40, 30]


def test_a_call_that_cannot_know_its_run_is_denied_and_one_outside_any_run_has_no_history(ruled, tools):
    def node(state, config):
        with ThreadPoolExecutor(1) as pool:
            assert "history is not known" in pool.submit(tools.refund.invoke, {"amount": 1}).result()
            pool.submit(tools.refund.invoke, {"amount": 2}, config).result()

    ruled(budget=budget(100))
    then_later(node, tools).invoke(HELLO)
    tools.refund.invoke({"amount": 3})
    assert paid(tools) == [2, 3]


@pytest.mark.parametrize("limit, value", [("MOST_CALLS", 3), ("MOST_BYTES", 80)])
def test_past_the_limit_only_rules_that_need_it_deny(limit, value, ruled, tools, monkeypatch):
    monkeypatch.setattr(logbook, limit, value)
    ruled(budget=budget(100))
    graph = tool_graph(tools, InMemorySaver())
    results = [pay(graph, 1)["messages"][-1].content for _ in range(5)]
    assert results[:4] == ["refund done"] * 4 and "history is over" in results[4]
    assert graph.invoke(asks_for(("get_weather", {})), THREAD)["messages"][-1].content == "get_weather done"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(st.lists(st.lists(st.integers(1, 40), min_size=1, max_size=4), max_size=6))
def test_any_turns_pay_what_a_running_total_would(ruled, tools, monkeypatch, turns):
    monkeypatch.setattr(logbook, "_PAGE", 3)
    ruled(budget=budget(150))
    tools.ran.clear()
    graph, expected = tool_graph(tools, InMemorySaver()), []
    for amounts in turns:
        pay(graph, *amounts)
        for amount in amounts:
            expected += [amount] * (sum(expected) + amount <= 150)
    assert sorted(paid(tools)) == sorted(expected)


def stored(saver):
    """All that a checkpointer holds, less the values."""
    return [
        (sorted(each.checkpoint["versions_seen"]), sorted(each.metadata), sorted(w[1] for w in each.pending_writes))
        for each in saver.list(THREAD)
    ]


def test_a_policy_without_it_writes_nothing_more_to_checkpoints(traced, ruled, tools):
    traced()
    pay(tool_graph(tools, plain := InMemorySaver()), 5, 6)
    ruled(cap=("refund", "args.amount > 100 && has(context.role)", "deny"))
    pay(tool_graph(tools, guarded := InMemorySaver()), 5, 6)
    assert stored(guarded) == stored(plain)


def test_it_is_not_in_the_state_and_goes_through_the_checkpointers_cipher(ruled, tools):
    class Reversed:
        def encrypt(self, plaintext):
            return "reversed", plaintext[::-1]

        def decrypt(self, name, ciphertext):
            return ciphertext[::-1]

    ruled(budget=budget(100))
    graph = tool_graph(tools, saver := InMemorySaver(serde=EncryptedSerializer(Reversed())))
    for _ in range(2):
        assert list(pay(graph, 60)) == ["messages"]
    assert paid(tools) == [60]
    assert saver.get(THREAD)["versions_seen"]["groundlens_history"]["0"].startswith("bytes+reversed:")


def test_an_approval_for_a_budget_asks_about_the_call_that_passes_it(ruled, tools, run):
    ruled(budget=budget(100, "pending"))
    assert question(pay(tool_graph(tools, InMemorySaver()), 70, 31, 30, run=run))["arguments"] == {"amount": 31}
