"""Rules, and the decision that a set of them gives."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import translate
from functools import lru_cache
from typing import cast

from .conditions import Condition, require_known
from .decisions import Decision, Outcome, Question, default_reason, denial
from .errors import ConditionError, PolicyError

DEFAULTS = ("allow", "deny")
MODES = ("enforce", "observe")
ON_DENY = ("halt", "reply")
DEFAULT_RULE = "default"


@dataclass(frozen=True, slots=True)
class Rule:
    name: str
    tools: tuple[str, ...]
    outcome: Outcome
    when: Condition | None = None
    reason: str = ""

    def __str__(self) -> str:
        when = f" when {self.when.source}" if self.when else ""
        return f"{self.name}: {self.outcome} {', '.join(self.tools)}{when}"

    def decision(self, tool: str) -> Decision:
        reason = self.reason or default_reason(tool, self.outcome, self.name)
        return Decision(self.outcome, self.name, reason, condition=self.when.source if self.when else "")

    def reads(self, variable: str) -> bool:
        return self.when is not None and variable in self.when.reads


class RuleSet:
    """Deny beats pending beats allow, whatever their order."""

    def __init__(
        self,
        rules: Sequence[Rule],
        default: str | None = None,
        mode: str = "enforce",
        on_deny: str = "halt",
        untrusted: Sequence[str] = (),
    ) -> None:
        if default is None:  # an allow rule would mean nothing under any other default
            default = "deny" if any(rule.outcome == "allow" for rule in rules) else "allow"
        self.rules = tuple(rules)
        self.default = cast(Outcome, choice("default", default, DEFAULTS))
        self.mode = choice("mode", mode, MODES)
        self.on_deny = choice("on_deny", on_deny, ON_DENY)
        self._untrusted_tools = tuple(untrusted)
        self.untrusted = _pattern(untrusted, re.IGNORECASE) if untrusted else None
        # The cheapest first, so that a plain denial parses no arguments and waits for no score.
        ordered = sorted(rules, key=lambda rule: (rule.reads("grounding"), rule.when is not None))
        # Only a rule that lets a tool run insists on the letter case.
        self._patterns = [
            (_pattern(rule.tools, re.NOFLAG if rule.outcome == "allow" else re.IGNORECASE), rule) for rule in ordered
        ]
        self._plan = lru_cache(4096)(self._plan_for)

    def lines(self) -> list[str]:
        untrusted = [f"untrusted: {', '.join(self._untrusted_tools)}"] if self.untrusted else []
        return [*untrusted, *map(str, self.rules), f"{DEFAULT_RULE}: {self.default}"]

    def reads(self, variable: str) -> bool:
        return any(rule.reads(variable) for rule in self.rules)

    def decide(self, call: Question) -> Decision:
        candidates, default = self._plan(call.tool)
        allowed, held = None, []
        for rule, decision in candidates:
            try:
                if rule.when is not None and not rule.when.holds(call, self.untrusted):
                    continue
            except ConditionError as error:
                return denial(call.tool, rule.name, str(error))._replace(condition=decision.condition)
            if decision.outcome == "deny":
                return decision
            if decision.outcome == "pending":
                held.append(decision)
            else:
                allowed = allowed or decision
        return held[0]._replace(held=tuple(held)) if held else allowed or default

    def _plan_for(self, tool: str) -> tuple[list[tuple[Rule, Decision]], Decision]:
        """The rules that name a tool, each with its decision, and the default."""
        rules = [rule for pattern, rule in self._patterns if pattern.match(tool)]
        return [(rule, rule.decision(tool)) for rule in rules], Rule(DEFAULT_RULE, (), self.default).decision(tool)


def choice(what: str, value: object, choices: Sequence[str]) -> str:
    chosen = str(value).strip().lower()
    require_known(what, chosen, choices)
    return chosen


def tool_names(given: object) -> tuple[str, ...]:
    """Names or globs. A bare string is one name, and a tool stands for its own."""
    one = isinstance(given, str) or hasattr(given, "name") or not isinstance(given, Iterable)
    names = [getattr(item, "name", item) for item in ([given] if one else cast(Iterable[object], given))]
    for name in names:
        if not isinstance(name, str) or not name.strip():
            raise PolicyError(f"expected a tool's name, not {name!r:.80}")
        if "," in name or "\n" in name.strip() or " - " in name:
            raise PolicyError(f"{name!r:.80} would be read as one tool's name; write a list")
    return tuple(str(name).strip() for name in names)


def _pattern(names: Sequence[str], flags: re.RegexFlag) -> re.Pattern[str]:
    return re.compile("|".join(rf"{translate(name)}|{re.escape(name)}\Z" for name in names) or "(?!)", flags)
