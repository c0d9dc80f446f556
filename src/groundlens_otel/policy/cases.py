"""A user's table of calls, each with the outcome that a policy should give it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import yaml

from .decisions import GROUNDING_FIELDS, STRICTEST_FIRST, TRIAGES, Decision, Fields, Untrusted
from .yaml_nodes import LineError, check_version, choice_in, fields_in, items_in, json_in, read_yaml, text_in

VERSION = "1"

_TEXTS = ("name", "tool", "node", "agent_id", "rule")
_MAPS = ("args", "context", "metadata")
_CLEAN = {"triage": "trusted", "step_triage": "trusted", "unsupported_args": [], "untrusted_args": []}
_Built = dict[yaml.Node, Any]


@dataclass
class PolicyCase:
    line: int
    expect: str
    variables: dict[str, Any]
    tool: str
    name: str = ""
    node: str = ""
    agent_id: str = ""
    rule: str = ""  # that should decide, if that matters

    def is_met_by(self, decision: Decision) -> bool:
        return decision.outcome == self.expect and self.rule in (
            "",
            *(each.rule for each in (decision, *decision.held)),
        )

    def arguments(self) -> Any:
        return self.variables["args"]

    def run_variable(self, name: str, fields: Fields) -> Any:
        return self.variables[name]

    def history(self) -> Any:
        return self.variables["history"]

    def grounding(self, untrusted: Untrusted) -> Any:
        return self.variables["grounding"]


def read_cases(path: str | os.PathLike[str]) -> list[PolicyCase]:
    """Raises PolicyError, or OSError if the file cannot be read."""
    return read_yaml(path, _cases)


def _cases(root: yaml.Node) -> list[PolicyCase]:
    if isinstance(root, yaml.ScalarNode):
        raise LineError(root.start_mark, "the cases are a list in YAML or JSON, with '- tool: ...' starting each")
    fields = {"cases": root} if isinstance(root, yaml.SequenceNode) else fields_in(root, "table", ("version", "cases"))
    check_version(fields, VERSION)
    built: _Built = {}
    if not (cases := [_case(node, built) for node in items_in(fields.get("cases"), "cases", "tool")]):
        raise LineError(root.start_mark, "there are no cases")
    return cases


def _case(node: yaml.Node, built: _Built) -> PolicyCase:
    fields = fields_in(node, "case", (*_TEXTS, *_MAPS, "history", "grounding", "expect"), ("tool", "expect"))
    variables: dict[str, Any] = {key: _typed(fields, key, {}, built) for key in _MAPS}
    variables["history"] = [_earlier(each, built) for each in items_in(fields.get("history"), "history", "tool")]
    given = fields_in(fields["grounding"], "grounding", GROUNDING_FIELDS) if "grounding" in fields else {}
    variables["grounding"] = _CLEAN | {
        key: choice_in(value, key, TRIAGES) if key.endswith("triage") else _typed(given, key, [], built)
        for key, value in given.items()
    }
    texts = {key: text_in(fields[key], key) for key in _TEXTS if key in fields}
    return PolicyCase(
        node.start_mark.line + 1, choice_in(fields["expect"], "outcome", STRICTEST_FIRST), variables, **texts
    )


def _earlier(node: yaml.Node, built: _Built) -> dict[str, Any]:
    fields = fields_in(node, "call", ("tool", "args", "this_turn"), ("tool",))
    args, this_turn = _typed(fields, "args", {}, built), _typed(fields, "this_turn", True, built)
    return {"tool": text_in(fields["tool"], "tool"), "args": args, "this_turn": this_turn}


def _typed(fields: Mapping[str, yaml.Node], key: str, default: Any, built: _Built) -> Any:
    """The field, which must be of its default's type."""
    value = json_in(fields[key], built) if key in fields else None
    if value is not None and type(value) is not type(default):
        kind = {dict: "a mapping", list: "a list", bool: "true or false"}[type(default)]
        raise LineError(fields[key].start_mark, f"{key!r} must be {kind}")
    return default if value is None else value
