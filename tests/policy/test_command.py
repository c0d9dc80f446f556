"""`groundlens-otel policy`."""

import json
import sys
from contextlib import suppress

import jsonschema
import pytest
import yaml
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from groundlens_otel import GroundlensInstrumentor, PolicySpanProcessor, ToolExecutionBlockedError
from groundlens_otel.cli import main
from tests.policy.kit import EXAMPLE_POLICY, HELLO, asks_for, budget, prebuilt, refunds, tool_graph
from tests.policy.test_untrusted import ADA, ASKED, EVE, LOOK_UP, READ, RULE, Desk, send
from tests.support import ROOT, THREAD, agent, model


@pytest.fixture
def command(monkeypatch, capsys):
    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["groundlens-otel", "policy", *map(str, arguments)])
        with pytest.raises(SystemExit) as caught:
            main()
        printed = capsys.readouterr()
        return caught.value.code, (printed.out + printed.err).splitlines()

    return call


@pytest.fixture
def record(traced, tools, tmp_path):
    def run(**options):
        trace = traced(**options)
        wrong = AIMessage("wrong", tool_calls=[{"name": "send_email", "args": {}, "id": "call_wrong"}])
        chat = model([("refund", {"amount": 5})], [("refund", {"amount": 500})], wrong, [("delete_files", {})], "done")
        with suppress(ToolExecutionBlockedError):
            agent(chat, tools.all).invoke(HELLO)
        path = tmp_path / "spans.json"
        path.write_text("\n".join(span.to_json() for span in trace.spans()))
        GroundlensInstrumentor().uninstrument()
        return path

    return run


def without_trace_ids(lines):
    return [line[10:] for line in lines[:4]] + lines[4:]


def test_check_prints_the_rules(command):
    status, lines = command("check", EXAMPLE_POLICY)
    assert (status, len(lines)) == (0, 5)
    assert lines[2] == "  large_refunds: pending refund when args.amount > 100"


@pytest.mark.parametrize("arguments", [["check"], ["replay", "spans.jsonl"]])
def test_a_bad_policy_is_one_line_and_status_2(arguments, command, policy_file):
    path = policy_file("version: 1\nrulez: []\n")
    status, lines = command(arguments[0], path, *arguments[1:])
    assert (status, lines) == (2, [f"groundlens-otel: {path}:2: unknown key 'rulez'; did you mean 'rules'?"])


def test_a_missing_or_empty_file_is_one_line_and_status_2(command, tmp_path):
    gone, empty = tmp_path / "gone", tmp_path / "empty"
    empty.touch()
    for arguments in (["check", gone], ["replay", EXAMPLE_POLICY, gone], ["replay", EXAMPLE_POLICY, empty]):
        status, (line,) = command(*arguments)
        assert status == 2 and str(arguments[-1]) in line


def test_schema(command):
    assert json.loads("".join(command("schema")[1]))["title"] == "groundlens-otel tool policy"


def test_replay_of_a_run_without_a_policy(command, record):
    status, lines = command("replay", EXAMPLE_POLICY, record(capture_content=True))
    assert (status, without_trace_ids(lines)) == (
        0,
        [
            "allow    refund in tools by default",
            "pending  refund in tools by large_refunds, was allow",
            "deny     send_email in tools by no_action_on_invention, was allow",
            "deny     delete_files in tools by deny_destructive_operations, was allow",
            "Tool calls: 4  Allow: 1  Pending: 1  Deny: 2  Unknown: 0  Changed: 3",
        ],
    )


def test_replay_does_not_guess_at_arguments_that_were_not_recorded(command, record):
    _, lines = command("replay", EXAMPLE_POLICY, record())
    assert without_trace_ids(lines)[0] == "unknown  refund in tools: its arguments were not recorded"
    assert lines[4] == "Tool calls: 4  Allow: 0  Pending: 0  Deny: 2  Unknown: 2  Changed: 2"


def test_replay_of_the_policy_that_was_in_force_changes_nothing(command, record):
    spans = record(capture_content=True, policy=PolicySpanProcessor.from_file(EXAMPLE_POLICY, approver=lambda _: True))
    assert (
        command("replay", EXAMPLE_POLICY, spans)[1][-1]
        == "Tool calls: 3  Allow: 1  Pending: 1  Deny: 1  Unknown: 0  Changed: 0"
    )


@pytest.mark.parametrize("kind", ["support", "coding", "research"])
def test_the_example_policies_pass_their_cases(kind, command):
    folder = ROOT / "examples" / "policies"
    status, lines = command("test", folder / f"{kind}.yaml", folder / f"{kind}.cases.yaml")
    assert (status, lines[-1].endswith("Failed: 0"), len(lines) > 5) == (0, True, True), lines
    schema = json.loads("".join(command("schema")[1]))
    jsonschema.validate(yaml.safe_load((folder / f"{kind}.yaml").read_text()), schema)


def test_a_case_that_fails_gives_its_line_and_status_1(command, tmp_path):
    (cases := tmp_path / "cases.yaml").write_text(
        "- {tool: refund, args: {amount: 1e3}, expect: pending}\n"
        "- {name: text is no number, tool: refund, args: {amount: '5'}, expect: allow}\n"
        "- {tool: delete_files, expect: deny, rule: large_refunds}\n"
    )
    status, lines = command("test", EXAMPLE_POLICY, cases)
    assert (status, lines[0], lines[-1]) == (
        1,
        "pass  refund: pending by large_refunds",
        "Cases: 3  Passed: 1  Failed: 2",
    )
    assert lines[1].endswith(f"deny by large_refunds: its condition failed with TypeError. ({cases}:2 expects allow)")


def test_values_in_cases_are_read_as_json_would(command, policy_file, tmp_path):
    condition = 'args == {"a": "007", "b": "NO", "c": "2026-03-02", "d": true, "e": null, "f": 1.5, "g": "1"}'
    policy = policy_file(json.dumps({"rules": [{"name": "r", "tools": "t", "when": condition, "outcome": "allow"}]}))
    case = "- {tool: t, args: {a: 007, b: NO, c: 2026-03-02, d: True, e: ~, f: 1.50, g: '1'}, Expect: Allow}\r\n"
    (cases := tmp_path / "cases.yaml").write_text(case, "utf-8-sig")
    assert command("test", policy, cases)[0] == 0


@pytest.mark.parametrize(
    "content, cause",
    [
        ("tool,expect\nrefund,deny\n", "1: the cases are a list in YAML or JSON"),
        ("cases: []", "1: there are no cases"),
        ("version: 2\ncases: []", "1: unknown version"),
        ("- tool: refund\n", "1: the case has no 'expect'"),
        ("- tool: refund\n  expect: denied", "2: unknown outcome 'denied'; did you mean 'deny'?"),
        ("- tool: refund\n  expect: deny\n  args: 5", "3: 'args' must be a mapping"),
        ("- tool: refund\n  expect: deny\n  args: {a: 1, a: 2}", "3: a key here is a duplicate"),
        ("- tool: refund\n  expect: deny\n  history: [{args: {}}]", "3: the call has no 'tool'"),
    ],
)
def test_a_mistake_in_the_cases_is_one_line_and_status_2(content, cause, command, tmp_path):
    (cases := tmp_path / "cases.yaml").write_text(content)
    status, (line,) = command("test", EXAMPLE_POLICY, cases)
    assert status == 2 and f"{cases}:{cause}" in line


@pytest.fixture
def replayed(command, tmp_path):
    """The outcomes that the last policy of the `ruled` fixture gives, and the last line."""

    def replay(trace):
        (path := tmp_path / "spans.json").write_text("\n".join(span.to_json() for span in trace.spans()))
        status, lines = command("replay", tmp_path / "policy.yaml", path)
        total = next(n for n, line in enumerate(lines) if line.startswith("Tool calls"))
        assert status == 0
        return [line.split()[1] for line in lines[:total]], lines[total].split()[-1]

    return replay


@pytest.mark.parametrize("capture", [True, False])
def test_replay_keeps_a_history_for_each_thread(capture, ruled, replayed, tools):
    trace, graph = (
        ruled({"capture_content": capture}, none=("none", "true", "deny")),
        tool_graph(tools, InMemorySaver()),
    )
    for thread, amount in zip("aaba", (60, 60, 60, 30), strict=True):
        graph.invoke(asks_for(*refunds(amount)), {"configurable": {"thread_id": thread}})
    trace.spans()
    ruled(budget=budget(100))
    assert replayed(trace)[0] == (["allow", "deny", "allow", "allow"] if capture else ["unknown"] * 4)
    ruled(once=("refund", "history.exists(c, c.this_turn) || size(history) > 1", "deny"))
    assert replayed(trace)[0] == ["allow", "allow", "allow", "deny"]


@pytest.mark.parametrize("build", [agent, prebuilt])
def test_replay_agrees_with_the_run_on_parallel_and_held_calls(build, ruled, replayed, tools, run):
    trace = ruled({"capture_content": True}, ask=budget(100, "pending"), cap=budget(150))
    graph = build(model(refunds(*[30] * 4), refunds(40, 40), "done"), tools.all, checkpointer=InMemorySaver())
    run(graph, HELLO, THREAD)
    run(graph, Command(resume=True), THREAD)
    outcomes, changed = replayed(trace)
    assert (outcomes.count("allow"), outcomes.count("deny"), changed) == (3, 2, "0")


def test_replay_knows_the_context_that_a_rule_read_and_guesses_at_no_other(ruled, replayed, tools):
    trace = ruled({"capture_content": True}, role=("refund", 'context.role != "manager"', "deny"))
    for context in ({"role": "manager", "team": "a"}, {"role": "clerk"}, {}):
        tool_graph(tools).invoke(asks_for(*refunds(5)), context=context)
    assert replayed(trace) == (["allow", "deny", "deny"], "0")
    ruled(team=("refund", 'context.team != "a"', "deny"))
    assert replayed(trace)[0] == ["unknown"] * 3


@pytest.mark.parametrize("capture", [True, False])
def test_replay_follows_untrusted_values_in_a_run_that_had_no_such_rule(capture, ruled, replayed):
    trace = ruled({"capture_content": capture}, none=("none", "true", "deny"))
    Desk().agent(READ, LOOK_UP, send(EVE), send(ADA), "Done.").invoke(ASKED)
    trace.spans()
    ruled(untrusted="read_ticket", outside=RULE)
    assert replayed(trace)[0][2:] == (["deny", "allow"] if capture else ["unknown"] * 2)
