"""A rule's `when`: a CEL expression, checked as far as it can be when the policy loads."""

import re
from collections.abc import Callable, Collection
from difflib import get_close_matches
from typing import Any

from .decisions import TRIAGES, Question
from .errors import PolicyError

LONGEST = 4096  # characters; the evaluator recurses on the machine's stack

_VARIABLES = ("tool", "args", "node", "agent_id", "grounding")
_GROUNDING_FIELDS = ("triage", "unsupported_args")
_TYPES = {"bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"}
_BUILT_IN = {
    *("bytes", "double", "duration", "dyn", "int", "string", "timestamp", "type", "uint"),
    *("contains", "endsWith", "matches", "size", "startsWith"),
    *("getDate", "getDayOfMonth", "getDayOfWeek", "getDayOfYear", "getFullYear", "getMonth"),
    *("getHours", "getMilliseconds", "getMinutes", "getSeconds"),
}
_EXTENSIONS = {
    *("indexOf", "join", "lowerAscii", "replace", "split", "substring", "trim", "upperAscii"),
    *("max", "min", "sum"),
}

_STRING = r"""[rR]?(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
_LOOP_VARIABLE = re.compile(r"\.\s*(?:all|exists|exists_one|existsOne|filter|map)\s*\(\s*(\w+)\s*,")
_GROUNDING_FIELD = re.compile(r"(?<![\w.])grounding\s*\.\s*(\w+)")
_TRIAGE_VALUES = re.compile(rf"(?<![\w.])grounding\.triage\s*(?:[=!]=\s*({_STRING})|in\s*\[([^\]]*)\])")
_PATTERN = re.compile(rf"\.matches\(\s*({_STRING})\s*\)")
_PARSE_ERROR = re.compile(r"<input>:\d+:(\d+): (?:Syntax error: )?(.*?)(?: expecting .*)?$", re.MULTILINE)


class ConditionError(Exception):
    """A condition with no answer for this call. The message quotes no argument."""


class Condition:
    def __init__(self, source: str) -> None:
        import cel  # takes 0.4 s

        if len(source) > LONGEST:
            raise PolicyError(f"the condition is longer than {LONGEST} characters")
        try:
            self._program = cel.compile(source)
        except ValueError as error:
            found = _PARSE_ERROR.search(str(error))
            cause = f"{found[2]} at character {found[1]}" if found else "it cannot be parsed"
            raise PolicyError(f"the condition is not valid CEL: {cause}") from None
        self.source = source
        self._variables = set(self._program.variables())
        functions = [name for name in self._program.functions() if name[0].isalpha()]
        self._functions = {name: cel.stdlib.STDLIB_FUNCTIONS[name] for name in functions if name in _EXTENSIONS}
        self.reads_grounding = "grounding" in self._variables
        self._check_names(functions)
        self._check_patterns(cel.evaluate)

    def holds(self, call: Question) -> bool:
        context: dict[str, Any] = dict(self._functions)
        for name, value in (("tool", call.tool), ("node", call.node), ("agent_id", call.agent_id)):
            if name in self._variables:
                context[name] = value
        if "args" in self._variables:
            context["args"] = call.arguments()
            if context["args"] is None:
                raise ConditionError("the arguments do not fit the tool's schema")
        if self.reads_grounding:
            context["grounding"] = call.grounding()
        try:
            result = self._program.execute(context)
        except KeyError as error:
            key = str(error.args[0])  # if the condition does not spell it, it came from an argument
            spelt = re.search(rf"""[."']{re.escape(key)}\b""", self.source)
            raise ConditionError(f"its condition found no value for {repr(key) if spelt else 'a key'}") from None
        except Exception as error:
            raise ConditionError(f"its condition failed with {type(error).__name__}") from None
        if not isinstance(result, bool):
            raise ConditionError("its condition gave neither true nor false")
        return result

    def _check_names(self, functions: list[str]) -> None:
        """A misspelt name would deny every call or, worse, never match."""
        code = re.sub(_STRING, '""', self.source)
        for name in sorted(self._variables - _TYPES - set(_LOOP_VARIABLE.findall(code))):
            require_known("variable", name, _VARIABLES)
        for name in functions:
            require_known("function", name, sorted({*_BUILT_IN, *_EXTENSIONS}))
        for name in _GROUNDING_FIELD.findall(code):
            require_known("grounding field", name, _GROUNDING_FIELDS)
        for one, several in _TRIAGE_VALUES.findall(self.source):
            for literal in re.findall(_STRING, one or several):
                require_known("triage", literal.lstrip("rR")[1:-1], TRIAGES)

    def _check_patterns(self, evaluate: Callable[[str], object]) -> None:
        for literal in _PATTERN.findall(self.source):
            try:
                evaluate(f'"".matches({literal})')
            except (RuntimeError, ValueError):
                raise PolicyError(f"{literal} is not a valid regular expression") from None


def require_known(what: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        close = get_close_matches(name.lower(), known, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"expected one of {', '.join(known)}"
        raise PolicyError(f"unknown {what} {name[:80]!r}; {hint}")
