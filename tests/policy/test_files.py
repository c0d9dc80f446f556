"""A policy is read as it was meant, or refused with its file, line and cause."""

import codecs
import json
import re
from contextlib import suppress
from importlib.resources import files
from types import SimpleNamespace

import jsonschema
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from groundlens_otel import PolicySpanProcessor
from groundlens_otel.policy import conditions
from groundlens_otel.policy.errors import PolicyError
from groundlens_otel.policy.policy_file import read_policy
from groundlens_otel.policy.rules import Rule, RuleSet
from groundlens_otel.policy.yaml_nodes import LARGEST
from tests.policy.kit import EXAMPLE_POLICY

EXAMPLE = EXAMPLE_POLICY.read_text()
SCHEMA = json.loads(files("groundlens_otel.policy").joinpath("policy.schema.json").read_text())
RULE = "rules:\n  - name: r\n    tools: [a]\n    outcome: deny\n"


def outcome(rules, tool, triage="trusted", **arguments):
    rules = rules._decider.rules if isinstance(rules, PolicySpanProcessor) else rules
    call = SimpleNamespace(
        tool=tool, node="", agent_id="", arguments=lambda: arguments, grounding=lambda _: {"triage": triage}
    )
    return rules.decide(call).outcome


def test_version_1():
    rules = read_policy(EXAMPLE_POLICY)
    assert [outcome(rules, tool) for tool in ("delete_files", "write_file", "get_weather")] == ["deny", "deny", "allow"]
    assert [outcome(rules, "refund", amount=amount) for amount in (100, 100.5)] == ["allow", "pending"]
    assert outcome(rules, "refund", "unscored", amount=500) == "deny"


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + EXAMPLE.encode(),
        EXAMPLE.encode("utf-16"),
        EXAMPLE.replace("\n", "\r\n"),
        EXAMPLE.replace("\n", "  \n\n"),
        "---\n# A comment\n" + EXAMPLE.rstrip(),
        EXAMPLE.replace("outcome: deny", "Outcome: DENY").replace("version: 1", 'version: "1"'),
        EXAMPLE.replace("[refund]", "refund"),
        json.dumps(yaml.safe_load(EXAMPLE)),
    ],
)
def test_a_file_as_people_save_it(content, policy_file):
    assert read_policy(policy_file(content)).lines() == read_policy(EXAMPLE_POLICY).lines()


MISTAKES = [
    ("", 1, "empty"),
    ("# nothing\n", 1, "empty"),
    ("{}", 1, "neither rules nor a default"),
    ("version: 1\nrules: []", 1, "neither rules nor a default"),
    ("version: 1\nrules:\n", 2, "must be a list"),
    ("- a\n", 1, "is a mapping"),
    ("version: 2\n" + RULE, 1, "unknown version '2'"),
    (RULE.replace("rules", "rule"), 1, "did you mean 'rules'"),
    (RULE + "    wen: args.x\n", 5, "did you mean 'when'"),
    (RULE.replace("deny", "block"), 4, "unknown outcome 'block'"),
    ("default: pending\n", 1, "unknown default"),
    ("default:\n" + RULE, 1, "'default' has no value"),
    ("mode: audit\n" + RULE, 1, "unknown mode"),
    ("on_deny: stop\n" + RULE, 1, "unknown on_deny"),
    (RULE.replace("    tools: [a]\n", ""), 2, "no 'tools'"),
    (RULE.replace("[a]", "[]"), 3, "'tools' is empty"),
    (RULE.replace("[a]", "a, b"), 3, "write a list"),
    (RULE.replace("[a]", "[[a]]"), 3, "expected text"),
    ("untrusted: a, b\n" + RULE, 1, "write a list"),
    ("untrusted:\n" + RULE, 1, "'untrusted' has no value"),
    (RULE + "    when:\n", 5, "'when' has no value"),
]
BEYOND_THE_SCHEMA = [
    (RULE + "    outcome: allow\n", 5, "duplicate key 'outcome'"),
    (RULE + RULE, 5, "duplicate key 'rules'"),
    (RULE + RULE.removeprefix("rules:\n"), 5, "already taken"),
    (RULE + "---\n" + RULE, 5, "single document"),
    (RULE.replace("[a]", "[*_files]"), 3, "needs quotes"),
    (RULE.replace("[a]", "\n      a\n      - b"), 4, "write a list"),
    (RULE.replace("    tools", "\ttools"), 3, "not valid YAML"),
    (RULE.encode() + b"# caf\xe9 \n", 5, "not UTF-8"),
    ("rules: " + "[" * 5000, 1, "nested too deeply"),
    (RULE + "    when: ! args.safe\n", 5, "put the value in quotes"),
    (RULE + "    when: args.amount >\n", 5, "not valid CEL"),
    (RULE + "    when: args.a and args.b\n", 5, "not valid CEL"),
    (RULE + "    when: arg.amount > 1\n", 5, "did you mean 'args'"),
    (RULE + "    when: args.to.endswith('x')\n", 5, "did you mean 'endsWith'"),
    (RULE + "    when: grounding.triag == 'flagged'\n", 5, "did you mean 'triage'"),
    (RULE + "    when: grounding.triage in ['review', 'Flagged']\n", 5, "did you mean 'flagged'"),
    (RULE + "    when: grounding.step_triage == 'flaged'\n", 5, "did you mean 'flagged'"),
    (RULE + "    when: size(histroy) > 1\n", 5, "did you mean 'history'"),
    (RULE + "    when: args.to.matches('(')\n", 5, "regular expression"),
    (RULE + "    when: " + "1+" * 3000 + "1\n", 5, "longer than"),
]


@pytest.mark.parametrize("content, line, cause", MISTAKES + BEYOND_THE_SCHEMA, ids=lambda value: str(value)[-30:])
def test_a_mistake_is_refused(content, line, cause, policy_file):
    path = policy_file(content)
    with pytest.raises(ValueError, match=f"^{re.escape(str(path))}:{line}: [^\n]*{re.escape(cause)}[^\n]*$"):
        PolicySpanProcessor.from_file(path)


def test_a_huge_file_is_refused_unread(policy_file):
    with pytest.raises(ValueError, match="larger than 1 MiB"):
        read_policy(policy_file(RULE + "#" * LARGEST))


def test_the_json_schema_agrees_with_the_reader():
    validator = jsonschema.Draft7Validator(SCHEMA)
    validator.check_schema(SCHEMA)
    assert validator.is_valid(yaml.safe_load(EXAMPLE))
    assert [content for content, _, _ in MISTAKES if validator.is_valid(yaml.safe_load(content))] == []


@pytest.mark.parametrize(
    "condition",
    [
        "args.items.exists(item, item > 1)",
        "has(args.note) || type(args.items) == list",
        "'grounding.x' != 'other' && max(args.items) == 2",
        "timestamp('2026-01-02T00:00:00Z').getFullYear() == 2026",
        "+".join("1" * (conditions.LONGEST // 2 - 2)) + ">0",
    ],
    ids=lambda condition: condition[:30],
)
def test_conditions_that_are_accepted(condition):
    rules = RuleSet([Rule("r", ("a",), "pending", conditions.Condition(condition))])
    assert outcome(rules, "a", items=[1, 2]) == "pending"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, len(EXAMPLE)), st.integers(0, 3), st.text(":-[]{}#&*!|>'\"\n\t ?%@x\0", max_size=2))
def test_a_slip_of_the_hand_never_gives_another_exception(policy_file, at, removed, typed):
    with suppress(PolicyError):
        assert read_policy(policy_file(EXAMPLE[:at] + typed + EXAMPLE[at + removed :])).rules


@given(st.lists(st.tuples(st.sampled_from(["a", "a*", "*", "b"]), st.sampled_from(["deny", "pending", "allow"]))))
def test_deny_beats_pending_beats_allow_in_any_order(entries):
    rules = RuleSet([Rule("r", (glob,), each) for glob, each in entries], "deny")
    matching = {each for glob, each in entries if glob != "b"}
    assert outcome(rules, "a") == next((each for each in ("deny", "pending", "allow") if each in matching), "deny")


@pytest.mark.parametrize(
    "options, expected",
    [
        ({}, "allow allow allow"),
        ({"deny": "delete_files"}, "deny allow allow"),
        ({"deny": "d"}, "allow deny allow"),
        ({"deny": (name for name in ["DELETE_*"]), "pending": {"list[[]0]"}}, "deny allow pending"),
        ({"deny": [SimpleNamespace(name="list[0]")]}, "allow allow deny"),
        ({"allow": ["d", "Delete_Files"]}, "deny allow deny"),
        ({"allow": []}, "deny deny deny"),
        ({"allow": "*", "deny": "d"}, "allow deny allow"),
        ({"allow": "d", "default": "allow"}, "allow allow allow"),
        ({"pending": "d", "default": "deny"}, "deny pending deny"),
    ],
)
def test_lists(options, expected):
    policy = PolicySpanProcessor(**options)
    assert [outcome(policy, tool) for tool in ("delete_files", "d", "list[0]")] == expected.split()


@pytest.mark.parametrize(
    "options",
    [{"deny": [""]}, {"deny": 5}, {"deny": "a,b"}, {"default": "block"}, {"approver": True}, {"approval_timeout": 0}],
)
def test_wrong_options_are_refused(options):
    with pytest.raises(ValueError):
        PolicySpanProcessor(**options)
