"""Reads a policy file. Whatever is not plainly a policy is refused, with the line and the cause."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import yaml

from .conditions import Condition
from .decisions import STRICTEST_FIRST, Outcome
from .errors import PolicyError
from .rules import DEFAULT_RULE, DEFAULTS, MODES, ON_DENY, Rule, RuleSet, choice, tool_names

VERSION = "1"
LARGEST = 2**20  # bytes

_SETTINGS = {"default": DEFAULTS, "mode": MODES, "on_deny": ON_DENY}
_POLICY_KEYS = ("version", *_SETTINGS, "rules")
_REQUIRED_RULE_KEYS = ("name", "tools", "outcome")
_RULE_KEYS = (*_REQUIRED_RULE_KEYS, "when", "reason")
_DEEPEST = 16


class _LineError(Exception):
    def __init__(self, mark: Any, cause: str) -> None:
        super().__init__(f"{mark.line + 1}: {cause}")


class _Composer(yaml.SafeLoader):
    """Gives nodes, which keep their lines and their duplicate keys. Nothing in the file is ever constructed."""

    _depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        if getattr(event, "tag", None):  # `when: ! args.safe` would silently lose its negation
            raise _LineError(event.start_mark, "YAML reads a leading '!' as a tag; put the value in quotes")
        if self._depth > _DEEPEST:
            raise _LineError(event.start_mark, "this is nested too deeply for a policy")
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node


def read_policy(path: str | os.PathLike[str]) -> RuleSet:
    """Raises PolicyError, or OSError if the file cannot be read."""
    with Path(path).open("rb") as file:
        data = file.read(LARGEST + 1)
    if len(data) > LARGEST:
        raise PolicyError(f"{path}: the file is larger than {LARGEST // 2**20} MiB")
    try:
        root = yaml.compose(data, _Composer)
        if root is None:
            raise PolicyError(f"{path}:1: the file is empty")
        return _policy(root)
    except _LineError as error:
        raise PolicyError(f"{path}:{error}") from None
    except yaml.MarkedYAMLError as error:
        cause = ", ".join(part for part in (error.context, error.problem) if part)
        hint = " (a glob that starts with '*' needs quotes)" if "alias" in cause else ""
        raise PolicyError(f"{path}:{_LineError(error.problem_mark, f'not valid YAML: {cause}{hint}')}") from None
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise PolicyError(f"{path}:{line}: not UTF-8 text ({error.reason})") from None


def _policy(root: yaml.Node) -> RuleSet:
    fields = _fields(root, "a policy", _POLICY_KEYS)
    if "version" in fields and (version := _text(fields["version"], "version")) not in (VERSION, f"{VERSION}.0"):
        raise _LineError(fields["version"].start_mark, f"unknown version {version!r:.20}; this release reads {VERSION}")
    settings = {key: _choice(fields[key], key, choices) for key, choices in _SETTINGS.items() if key in fields}
    listed = fields.get("rules")
    if listed is not None and not isinstance(listed, yaml.SequenceNode):
        raise _LineError(listed.start_mark, "'rules' must be a list, with '- name: ...' starting each rule")
    rules: dict[str, Rule] = {}
    for node in listed.value if listed else ():
        rule = _rule(node)
        if rule.name in rules or rule.name == DEFAULT_RULE:
            raise _LineError(node.start_mark, f"the rule name {rule.name!r:.80} is already taken")
        rules[rule.name] = rule
    if not rules and "default" not in settings:
        raise _LineError(root.start_mark, "the policy has neither rules nor a default")
    return RuleSet(list(rules.values()), **settings)


def _rule(node: yaml.Node) -> Rule:
    fields = _fields(node, "a rule", _RULE_KEYS)
    for key in _REQUIRED_RULE_KEYS:
        if key not in fields:
            raise _LineError(node.start_mark, f"the rule has no {key!r}")
    listed, when = fields["tools"], None
    tools: list[str] = []
    for item in listed.value if isinstance(listed, yaml.SequenceNode) else [listed]:
        with _at(item):
            tools += tool_names(_text(item, "tools"))
    if not tools:
        raise _LineError(listed.start_mark, "'tools' is empty; \"*\" stands for every tool")
    if "when" in fields:
        with _at(fields["when"]):
            when = Condition(_text(fields["when"], "when"))
    outcome = cast(Outcome, _choice(fields["outcome"], "outcome", STRICTEST_FIRST))
    reason = _text(fields["reason"], "reason") if "reason" in fields else ""
    return Rule(_text(fields["name"], "name"), tuple(tools), outcome, when, reason)


def _fields(node: yaml.Node, what: str, keys: Sequence[str]) -> dict[str, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        raise _LineError(node.start_mark, f"{what} is a mapping with the keys {', '.join(keys)}")
    fields = {}
    for key_node, value in node.value:
        key = _choice(key_node, "key", keys)
        if key in fields:
            raise _LineError(key_node.start_mark, f"duplicate key {key!r}")
        fields[key] = value
    return fields


def _text(node: yaml.Node, key: str) -> str:
    """The scalar as it was written, so that a tool called `on` is not read as true."""
    if not isinstance(node, yaml.ScalarNode):
        raise _LineError(node.start_mark, f"expected text for {key!r}, not a {node.id}")  # type: ignore[attr-defined]
    if node.tag.endswith(":null") or not node.value.strip():
        raise _LineError(node.start_mark, f"{key!r} has no value")
    return str(node.value).strip()


def _choice(node: yaml.Node, what: str, choices: Sequence[str]) -> str:
    with _at(node):
        return choice(what, _text(node, what), choices)


@contextmanager
def _at(node: yaml.Node) -> Iterator[None]:
    try:
        yield
    except PolicyError as error:
        raise _LineError(node.start_mark, str(error)) from None
