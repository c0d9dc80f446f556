"""A rule's `when`: a CEL expression, checked as far as it can be when the policy loads."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

from .decisions import GROUNDING_FIELDS, TRIAGES, Question, Untrusted
from .errors import ConditionError, PolicyError

LONGEST = 4096  # characters

_VARIABLES = ("tool", "args", "node", "agent_id", "context", "metadata", "history", "grounding")  # the cheapest first
_STRING = r"""[rR]?(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
_TRIAGE_VALUES = re.compile(rf"(?<![\w.])grounding\.(?:step_)?triage\s*(?:[=!]=\s*({_STRING})|in\s*\[([^\]]*)\])")
_GROUNDING_FIELD = re.compile(r"(?<![\w.])grounding\s*\.\s*(\w+)")
_PATTERN = re.compile(rf"\.matches\(\s*({_STRING})\s*\)")


class Condition:
    def __init__(self, source: str) -> None:
        from . import cel  # a policy by names alone needs no regular expression engine

        if len(source) > LONGEST:
            raise PolicyError(f"the condition is longer than {LONGEST} characters")
        try:
            program = cel.Program(source)
        except cel.CelSyntaxError as error:
            raise PolicyError(f"the condition is not valid CEL: {error}") from None
        self.source, self._evaluate = " ".join(source.split()), program.evaluate
        self.reads = {name: program.variables[name] for name in _VARIABLES if name in program.variables}
        # A misspelt name would deny every call or, worse, never match.
        for name in sorted(program.variables.keys() - program.loop_variables):
            require_known("variable", name, _VARIABLES)
        for name in sorted(program.functions):
            require_known("function", name, sorted(cel.FUNCTIONS))
        for name in _GROUNDING_FIELD.findall(re.sub(_STRING, '""', source)):
            require_known("grounding field", name, GROUNDING_FIELDS)
        for one, several in _TRIAGE_VALUES.findall(source):
            for literal in re.findall(_STRING, one or several):
                require_known("triage", literal.lstrip("rR")[1:-1], TRIAGES)
        for literal in _PATTERN.findall(source):
            try:
                cel.pattern(cel.Program(literal).evaluate({}))
            except ValueError:
                raise PolicyError(f"{literal} is not a valid regular expression") from None

    def holds(self, call: Question, untrusted: Untrusted) -> bool:
        """Raises ConditionError."""
        variables = {name: self._value(name, call, untrusted) for name in self.reads}
        try:
            result = self._evaluate(variables)
        except KeyError as error:
            key = str(error.args[0])  # if the condition does not spell it, it came from an argument
            spelt = re.search(rf"""[."']{re.escape(key)}\b""", self.source)
            raise ConditionError(f"its condition found no value for {repr(key) if spelt else 'a key'}") from None
        except Exception as error:
            raise ConditionError(f"its condition failed with {type(error).__name__}") from None
        if not isinstance(result, bool):
            raise ConditionError("its condition gave neither true nor false")
        return result

    def _value(self, name: str, call: Question, untrusted: Untrusted) -> Any:
        if name == "args":
            if (arguments := call.arguments()) is None:
                raise ConditionError("the arguments do not fit the tool's schema")
            return arguments
        if name in ("context", "metadata"):
            return call.run_variable(name, self.reads[name])
        if name == "grounding":
            return call.grounding(untrusted)
        return call.history() if name == "history" else getattr(call, name)


def without_texts(source: str) -> str:
    """A condition with its strings blanked, since one may be a value that is exported only as content."""
    return re.sub(_STRING, lambda text: text[0] if text[0][1:-1] in TRIAGES else '"…"', source)


def require_known(what: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        close = get_close_matches(name.lower(), known, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"expected one of {', '.join(known)}"
        raise PolicyError(f"unknown {what} {name[:80]!r}; {hint}")
