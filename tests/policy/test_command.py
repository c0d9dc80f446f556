"""`groundlens-otel policy`."""

import json
import sys
from contextlib import suppress

import pytest
from langchain_core.messages import AIMessage

from groundlens_otel import GroundlensInstrumentor, PolicySpanProcessor, ToolExecutionBlockedError
from groundlens_otel.cli import main
from tests.policy.kit import EXAMPLE_POLICY, HELLO
from tests.support import agent, model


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
