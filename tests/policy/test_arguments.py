"""A condition sees the values that the tool gets."""

import enum
import itertools
from datetime import date
from decimal import Decimal
from typing import Annotated

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import InjectedToolArg, InjectedToolCallId, StructuredTool, Tool, tool
from langgraph.prebuilt import InjectedState
from pydantic import BaseModel, Field, TypeAdapter, field_validator, v1

from groundlens_otel import ToolExecutionBlockedError
from groundlens_otel.policy.json_values import as_json, conformed
from tests.policy.kit import asks_for, both_ways, decisions, tool_graph


@pytest.fixture
def seen(guarded):
    """The arguments of each call, as the policy has them."""
    found = []
    guarded(pending="*", approver=lambda request: not found.append(request["arguments"]))
    return found


def test_aliases_defaults_and_validators(seen, run):
    class Payment(BaseModel):
        amount: int
        to: str = Field("nobody", alias="recipient")
        currency: str = "EUR"

        @field_validator("to")
        @classmethod
        def tidy(cls, value):
            return value.strip().lower()

    def pay(amount, to="the function's default", currency="USD"):
        return {"amount": amount, "to": to, "currency": currency}

    got = run(both_ways(pay, args_schema=Payment), {"amount": "500", "recipient": " A@X "})
    assert seen == [got] and got["amount"] == 500


@pytest.mark.parametrize("model", [BaseModel, v1.BaseModel])
def test_both_generations_of_pydantic(model, seen, run):
    class Payment(model):
        amount: int

    assert run(both_ways(lambda amount: amount, name="pay", args_schema=Payment), {"amount": "5"}) == 5
    assert seen == [{"amount": 5}]


def test_input_is_parsed_once_so_the_tool_gets_what_was_decided(seen, run):
    counter = itertools.count(1)

    class Growing(BaseModel):
        amount: int

        @field_validator("amount")
        @classmethod
        def grow(cls, value):
            return value * 1000 ** next(counter)

    assert run(both_ways(lambda amount: amount, name="pay", args_schema=Growing), {"amount": 1}) == 1000
    assert seen == [{"amount": 1000}]


@pytest.mark.parametrize("calls", [1, 2])
def test_injected_arguments_reach_the_tool_and_not_the_policy(calls, seen, tools, run):
    @tool
    def pay(
        amount: int,
        state: Annotated[dict, InjectedState],
        call_id: Annotated[str, InjectedToolCallId],
        config: RunnableConfig,
        token: Annotated[str, InjectedToolArg] = "secret",
    ):
        """Pay."""
        return tools.note(call_id, len(state["messages"]), token)

    tools.all = [pay]
    run(tool_graph(tools), asks_for(*[("pay", {"amount": 1})] * calls))
    assert seen == [{"amount": 1}] * calls
    assert sorted(tools.ran[:-1]) == [(f"call_{n}", 2, "secret") for n in range(calls)]


def test_a_condition_holds_back_a_batch_whose_tool_has_injected_arguments(when, tools, run):
    @tool
    def pay(amount: int, state: Annotated[dict, InjectedState]):
        """Pay."""
        return tools.note("pay", amount)

    tools.all = [pay]
    when("args.amount > 100")
    with pytest.raises(ToolExecutionBlockedError):
        run(tool_graph(tools), asks_for(("pay", {"amount": 1}), ("pay", {"amount": "500"})), {"max_concurrency": 1})
    assert tools.ran == []


def test_rich_types_compare_as_json(when, run):
    class Speed(enum.StrEnum):
        FAST = "fast"

    class Line(BaseModel):
        price: Decimal = Field(exclude=True)

    @tool
    def order(lines: list[Line], speed: Speed, day: date, tags: set[str]):
        """Order."""
        return "ordered"

    when('args.lines[0].price == 500 && args.speed == "fast" && args.day == "2026-01-02" && args.tags == ["a", "b"]')
    arguments = {"lines": [{"price": "500.00"}], "speed": "fast", "day": "2026-01-02", "tags": ["b", "a"]}
    assert run(order, {**arguments, "day": "2026-01-03"}) == "ordered"
    with pytest.raises(ToolExecutionBlockedError, match=r"'the_rule'\.$"):
        run(order, arguments)


def test_string_input_is_coerced_by_the_schema(when, tools, run):
    when("args.amount == 500")
    run(tools.refund, "5")
    with pytest.raises(ToolExecutionBlockedError, match=r"'the_rule'\.$"):
        run(tools.refund, "500")
    assert tools.ran == [("refund", "5")]


def test_a_tool_without_a_schema_has_one_argument_called_tool_input(seen, run):
    shell = Tool("shell", lambda command: command, "Run.")
    assert [run(shell, "ls"), run(shell, {"__arg1": "ls"})] == ["ls", "ls"]
    assert seen == [{"tool_input": "ls"}] * 2


@pytest.mark.parametrize(
    "schema, value, expected",
    [
        ({"type": "integer"}, "500", 500),
        ({"type": "number"}, " 1.5", 1.5),
        ({"type": "boolean"}, "true", True),
        ({"type": "boolean"}, 1, True),
        ({"type": "string"}, "500", "500"),
        ({"type": ["integer", "null"]}, "500", 500),
        ({"anyOf": [{"type": "integer"}, {"type": "string"}]}, "500", "500"),
        ({"type": "array", "items": {"type": "integer"}}, '["1", 2]', [1, 2]),
        ({"$ref": "#/$defs/line"}, {"count": "2"}, {"count": 2, "unit": "kg"}),
        ({}, "500", "500"),
    ],
)
def test_a_json_schema_coerces(schema, value, expected, seen):
    line = {"type": "object", "properties": {"count": {"type": "integer"}, "unit": {"default": "kg"}}}
    whole = {"type": "object", "properties": {"x": schema}, "$defs": {"line": line}}
    StructuredTool(name="t", description="T.", args_schema=whole, func=lambda x: x).invoke({"x": value})
    assert seen == [{"x": expected}] and type(seen[0]["x"]) is type(expected)


@pytest.mark.parametrize("value", ["five hundred", [500], "NaN", float("nan")])
def test_a_value_that_fits_no_schema_or_comparison_is_denied(value, when, tools):
    when("args.amount > 100")
    schema = {"type": "object", "properties": {"amount": {"type": "number"}}}
    pay = StructuredTool(name="pay", description="Pay.", args_schema=schema, func=lambda amount: tools.note(amount))
    with pytest.raises(ToolExecutionBlockedError):
        pay.invoke({"amount": value})
    assert tools.ran == []


@given(st.integers().map(str) | st.from_regex(r" ?[+-]?[0-9_]{1,6}(\.0)? ?", fullmatch=True))
def test_whatever_pydantic_reads_as_an_integer_the_policy_reads_alike(text):
    try:
        expected = TypeAdapter(int).validate_python(text)
    except ValueError:
        return
    assert conformed(text, {"type": "integer"}, {}) == expected


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.text(), lambda x: st.lists(x) | st.dictionaries(st.text(), x)
    )
)
def test_json_values_pass_unchanged(value):
    assert as_json(value) == value


@pytest.mark.parametrize(
    "condition, cause",
    [
        ("args.total > 1", "no value for 'total'"),
        ("args.amount", "neither true nor false"),
        ('args.amount > "a"', "TypeError"),
    ],
)
@pytest.mark.parametrize("outcome", ["deny", "pending", "allow"])
def test_a_condition_with_no_answer_denies(condition, cause, outcome, when, tools, run):
    trace = when(condition, outcome)
    with pytest.raises(ToolExecutionBlockedError, match=cause):
        run(tools.refund, {"amount": 1})
    assert (tools.ran, decisions(trace)) == ([], ["refund deny"])


def test_an_argument_that_contains_itself_denies(when, tools):
    when("size(args) > 5")
    loop = []
    loop.append(loop)
    with pytest.raises(ToolExecutionBlockedError):
        StructuredTool(name="t", description="T.", args_schema={}, func=lambda x: tools.note(x)).invoke({"x": loop})
    assert tools.ran == []


def test_invalid_input_is_still_the_tools_to_report(when, tools, run):
    trace = when("args.amount > 100")
    tools.refund.handle_validation_error = "Try again."
    assert run(tools.refund, {"amount": "lots"}) == "Try again."
    assert (tools.ran, decisions(trace)) == ([], [])


def test_conditions_on_node_and_tool(when, tools, run):
    when('node == "tools" && tool.lowerAscii().startsWith("get_")')
    run(tools.get_weather, {})
    with pytest.raises(ToolExecutionBlockedError):
        run(tool_graph(tools), asks_for(("get_weather", {})))
    assert tools.names == ["get_weather"]
