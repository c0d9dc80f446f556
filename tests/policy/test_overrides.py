"""A tool meets the gate through whichever method it overrides, whenever it got that method."""

import asyncio
import copy
import inspect
import logging
from unittest import mock

import pytest
from langchain_core.runnables import RunnablePassthrough
from langchain_core.tools import BaseTool, Tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from groundlens_otel import GroundlensInstrumentor, ToolExecutionBlockedError
from tests.policy.kit import HELLO, question, then_later
from tests.support import THREAD


@pytest.fixture
def decided(caplog):
    """From the log, since an override that is called outside a graph has no span."""
    caplog.set_level(logging.INFO, "groundlens_otel.policy")
    return lambda: [" ".join(message.split()[1::-1]) for message in caplog.messages]


def plain(ran):
    class Pay(BaseTool):
        name: str = "pay"
        description: str = "Pay."

        def _run(self, amount: int):
            ran.append(amount)
            return f"paid {amount}"

    return Pay


def overrides(ran):
    """Methods that do the work themselves, as a bulk request or a progress report would."""

    def pay(given):
        ran.append(given["amount"])
        return f"paid {given['amount']}"

    async def awaited(result):
        return result

    async def each(items):
        for item in items:
            yield item

    async def atransform(self, input, config=None, **options):
        async for given in input:
            yield pay(given)

    methods = {
        "invoke": lambda self, input, config=None, **options: pay(input),
        "run": lambda self, tool_input, **options: pay(tool_input),
        "_run": lambda self, amount: pay({"amount": amount}),
        "batch": lambda self, inputs, config=None, **options: [*map(pay, inputs)],
        "batch_as_completed": lambda self, inputs, config=None, **options: enumerate(map(pay, inputs)),
        "stream": lambda self, input, config=None, **options: map(pay, [input]),
        "transform": lambda self, input, config=None, **options: map(pay, input),
    }
    return methods | {
        "ainvoke": lambda *args, **options: awaited(methods["invoke"](*args, **options)),
        "abatch": lambda *args, **options: awaited(methods["batch"](*args, **options)),
        "abatch_as_completed": lambda *args, **options: each(methods["batch_as_completed"](*args, **options)),
        "atransform": atransform,
        **dict.fromkeys(
            ("astream", "astream_events", "astream_log"),
            lambda *args, **options: each(methods["stream"](*args, **options)),
        ),
    }


def use(tool, method, *inputs, **options):
    """The method's results, as a list."""

    async def chunks():
        for given in inputs:
            yield given

    async def main():
        bound = getattr(tool, method)
        if method == "_run":
            return [bound(**inputs[0])]
        given = {"transform": iter(inputs), "atransform": chunks()}.get(method, inputs[0])
        result = bound(list(inputs) if "batch" in method else given, **options)
        if hasattr(result, "__aiter__"):
            return [item async for item in result]
        result = await result if inspect.isawaitable(result) else result
        return [result] if isinstance(result, str) else list(result)

    return asyncio.run(main())


@pytest.mark.parametrize("method", overrides([]))
@pytest.mark.parametrize("place", ["class body", "class, later", "mixin, later", "instance"])
def test_a_method_that_does_the_work_itself(method, place, when, decided):
    when("args.amount > 100")
    ran = []
    own, mixin = overrides(ran)[method], type("Mixin", (), {})
    kind = type("Own", (mixin, plain(ran)), {"__module__": __name__} | ({method: own} if place == "class body" else {}))
    pay = kind()
    if place == "instance":
        object.__setattr__(pay, method, lambda *args, **options: own(pay, *args, **options))
    elif place != "class body":
        setattr(mixin if place == "mixin, later" else kind, method, own)
    assert "paid 5" in str(use(pay, method, {"amount": 5}))
    with pytest.raises(ToolExecutionBlockedError, match="the_rule"):
        use(pay, method, {"amount": 500})
    assert (ran, decided()) == ([5], ["pay allow", "pay deny"])


@pytest.mark.parametrize("method", ["batch", "abatch", "batch_as_completed", "stream", "astream", "transform"])
def test_a_method_that_calls_on_is_decided_once(method, when, decided):
    when("args.amount > 100")
    ran = []
    kind = plain(ran)
    setattr(kind, method, lambda self, *args, **options: getattr(BaseTool, method)(self, *args, **options))
    amounts = [5, 5, 6] if "batch" in method else [5]
    use(kind(), method, *({"amount": amount} for amount in amounts))
    assert (sorted(ran), decided()) == (amounts, ["pay allow"] * len(amounts))


def bulk(ran):
    return type("Bulk", (plain(ran),), {"__module__": __name__, **overrides(ran)})()


@pytest.mark.parametrize("method", ["batch", "abatch", "batch_as_completed", "abatch_as_completed", "transform"])
def test_a_batch_with_a_denied_call(method, traced, policy_file):
    rule = "rules: [{name: cap, tools: pay, when: args.amount > 100, outcome: deny}]\n"
    ran, inputs = [], [{"amount": amount} for amount in (5, 500, 6)]
    traced(policy=policy_file(rule))
    with pytest.raises(ToolExecutionBlockedError):
        use(bulk(ran), method, *inputs)
    assert ran == []
    GroundlensInstrumentor().uninstrument()
    traced(policy=policy_file(rule + "on_deny: reply"))
    results = use(bulk(ran), method, *inputs)
    results = [result for _, result in sorted(results)] if "completed" in method else results
    expected = ["paid 5", "Tool 'pay' is blocked by policy rule 'cap'.", "paid 6"]
    assert (ran, results) == ([5, 6], [expected[1], *expected[::2]] if method == "transform" else expected)


def test_a_batch_that_returns_its_exceptions(when):
    when("args.amount > 100")
    denied, paid = bulk([]).batch([{"amount": 500}, {"amount": 5}], [{}, {}], return_exceptions=True)
    assert (type(denied), paid) == (ToolExecutionBlockedError, "paid 5")


@pytest.mark.parametrize("method", ["batch", "abatch", "stream", "astream"])
def test_at_the_end_of_a_chain(method, guarded):
    guarded(deny="pay")
    with pytest.raises(ToolExecutionBlockedError):
        use(RunnablePassthrough() | bulk(ran := []), method, {"amount": 5})
    assert ran == []


def test_a_held_batch_runs_once_after_each_approval(guarded, tools):
    guarded(pending="pay")
    pay = bulk(ran := [])
    graph = then_later(lambda state: pay.batch([{"amount": 1}, {"amount": 2}]) and None, tools, InMemorySaver())
    for given, amount in ((HELLO, 1), (Command(resume=True), 2)):
        assert (question(graph.invoke(given, THREAD))["arguments"], ran) == ({"amount": amount}, [])
    graph.invoke(Command(resume=True), THREAD)
    assert ran == [1, 2]


def test_a_call_between_chunks_is_not_cleared_by_the_stream(guarded, decided):
    guarded()
    pay = bulk([])
    for _ in pay.stream({"amount": 5}):
        pay.invoke({"amount": 5})
    assert decided() == ["pay allow"] * 2


def test_a_helper_with_such_a_name_is_left_alone(guarded, decided):
    class Shout(BaseTool):
        name: str = "shout"
        description: str = "Shout."

        def transform(self, text):
            return text.upper()

        def _run(self, text: str):
            return self.transform(text)

    guarded()
    assert (Shout().invoke("hey"), decided()) == ("HEY", ["shout allow"])


def test_a_late_method_can_still_be_mocked_and_copied(guarded):
    guarded(deny="pay")
    kind = plain([])
    with mock.patch.object(kind, "invoke") as invoke, pytest.raises(ToolExecutionBlockedError):
        kind().invoke({"amount": 5})
    invoke.assert_not_called()
    kind.invoke = overrides([])["invoke"]
    with pytest.raises(ToolExecutionBlockedError):
        copy.deepcopy(Tool("other", kind().invoke, "Call on.")).func({"amount": 5})
    GroundlensInstrumentor().uninstrument()
    assert kind().invoke({"amount": 5}) == "paid 5"
