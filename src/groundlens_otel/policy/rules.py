"""Rules, and the decision that a set of them gives."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import translate
from functools import lru_cache
from typing import cast

from .conditions import Condition, ConditionError, require_known
from .decisions import Decision, Outcome, Question, default_reason, denial
from .errors import PolicyError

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
        when = f" when {' '.join(self.when.source.split())}" if self.when else ""
        return f"{self.name}: {self.outcome} {', '.join(self.tools)}{when}"

    def decision(self, tool: str) -> Decision:
        return Decision(self.outcome, self.name, self.reason or default_reason(tool, self.outcome, self.name))

    @property
    def reads_grounding(self) -> bool:
        return self.when is not None and self.when.reads_grounding


class RuleSet:
    """Deny beats pending beats allow, whatever their order."""

    def __init__(
        self, rules: Sequence[Rule], default: str | None = None, mode: str = "enforce", on_deny: str = "halt"
    ) -> None:
        if default is None:  # an allow rule would mean nothing under any other default
            default = "deny" if any(rule.outcome == "allow" for rule in rules) else "allow"
        self.rules = tuple(rules)
        self.default = cast(Outcome, choice("default", default, DEFAULTS))
        self.mode = choice("mode", mode, MODES)
        self.on_deny = choice("on_deny", on_deny, ON_DENY)
        # The cheapest first, so that a plain denial parses no arguments and waits for no score.
        ordered = sorted(rules, key=lambda rule: (rule.reads_grounding, rule.when is not None))
        self._patterns = [(_pattern(rule), rule) for rule in ordered]
        self._plan = lru_cache(4096)(self._plan_for)

    def lines(self) -> list[str]:
        return [*map(str, self.rules), f"{DEFAULT_RULE}: {self.default}"]

    def decide(self, call: Question) -> Decision:
        candidates, default = self._plan(call.tool)
        strictest = None
        for rule, decision in candidates:
            try:
                if rule.when is not None and not rule.when.holds(call):
                    continue
            except ConditionError as error:
                return denial(call.tool, rule.name, str(error))
            if decision.outcome == "deny":
                return decision
            if strictest is None or (decision.outcome, strictest.outcome) == ("pending", "allow"):
                strictest = decision
        return strictest or default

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


def _pattern(rule: Rule) -> re.Pattern[str]:
    """Only a rule that lets a tool run insists on the letter case."""
    either = "|".join(rf"{translate(name)}|{re.escape(name)}\Z" for name in rule.tools)
    return re.compile(either or "(?!)", re.NOFLAG if rule.outcome == "allow" else re.IGNORECASE)
