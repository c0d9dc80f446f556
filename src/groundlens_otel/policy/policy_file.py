"""Reads a policy file. Whatever is not plainly a policy is refused, with the line and the cause."""

import os
from typing import cast

import yaml

from ..common.shield import warn_once
from .conditions import Condition
from .decisions import STRICTEST_FIRST, Outcome
from .rules import DEFAULT_RULE, DEFAULTS, MODES, ON_DENY, Rule, RuleSet, tool_names
from .yaml_nodes import LineError, check_version, choice_in, errors_at, fields_in, items_in, read_yaml, text_in

VERSION = "1"

_SETTINGS = {"default": DEFAULTS, "mode": MODES, "on_deny": ON_DENY}
_REQUIRED_RULE_KEYS = ("name", "tools", "outcome")


def read_policy(path: str | os.PathLike[str]) -> RuleSet:
    """Raises PolicyError, or OSError if the file cannot be read."""
    return read_yaml(path, _policy)


def _policy(root: yaml.Node) -> RuleSet:
    fields = fields_in(root, "policy", ("version", *_SETTINGS, "untrusted", "rules"))
    check_version(fields, VERSION)
    settings = {key: choice_in(fields[key], key, choices) for key, choices in _SETTINGS.items() if key in fields}
    rules: dict[str, Rule] = {}
    for node in items_in(fields.get("rules"), "rules", "name"):
        rule = _rule(node)
        if rule.name in rules or rule.name == DEFAULT_RULE:
            raise LineError(node.start_mark, f"the rule name {rule.name!r:.80} is already taken")
        rules[rule.name] = rule
    if not rules and "default" not in settings:
        raise LineError(root.start_mark, "the policy has neither rules nor a default")
    untrusted = _tools(fields["untrusted"], "untrusted") if "untrusted" in fields else ()
    read = (rule.when.reads.get("grounding", ()) for rule in rules.values() if rule.when)
    if not untrusted and any("untrusted_args" in names for names in read):
        warn_once("A rule reads grounding.untrusted_args, which is always empty: the policy lists no untrusted tools.")
    return RuleSet(list(rules.values()), untrusted=untrusted, **settings)


def _rule(node: yaml.Node) -> Rule:
    fields = fields_in(node, "rule", (*_REQUIRED_RULE_KEYS, "when", "reason"), _REQUIRED_RULE_KEYS)
    tools, when = _tools(fields["tools"], "tools"), None
    if not tools:
        raise LineError(fields["tools"].start_mark, "'tools' is empty; \"*\" stands for every tool")
    if "when" in fields:
        with errors_at(fields["when"]):
            when = Condition(text_in(fields["when"], "when"))
    outcome = cast(Outcome, choice_in(fields["outcome"], "outcome", STRICTEST_FIRST))
    reason = text_in(fields["reason"], "reason") if "reason" in fields else ""
    return Rule(text_in(fields["name"], "name"), tools, outcome, when, reason)


def _tools(listed: yaml.Node, key: str) -> tuple[str, ...]:
    tools: list[str] = []
    for item in listed.value if isinstance(listed, yaml.SequenceNode) else [listed]:
        with errors_at(item):
            tools += tool_names(text_in(item, key))
    return tuple(tools)
