"""Every option of `instrument()` and its environment variable."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pkgutil import resolve_name
from typing import Any, Self

from .grounding.scorers import make_scorer
from .grounding.types import Scorer
from .telemetry.content import DEFAULT_LIMIT, Content

SCORERS = ("claims", "nli", "geometric", "off")

# Whether content goes on spans, and on log events. The names are those of the GenAI conventions.
_CAPTURE = {
    "no_content": (False, False),
    "span_only": (True, False),
    "event_only": (False, True),
    "span_and_event": (True, True),
    "false": (False, False),
    "true": (True, True),
}


def _one_of(*choices: str, otherwise: str = "") -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        if (choice := str(value).strip().lower()) not in choices:
            raise ValueError(f"one of {', '.join(choices)}{otherwise}")
        return choice

    return parse


def _scorer(value: Any) -> str | Scorer:
    if isinstance(value, Scorer) and not isinstance(value, type):
        return value
    return _one_of(*SCORERS, otherwise=", or an object with a score(answer) method")(value)


def _capture(value: Any) -> str:
    if (choice := str(value).strip().lower()) not in _CAPTURE:
        raise ValueError("one of True, False, NO_CONTENT, SPAN_ONLY, EVENT_ONLY, SPAN_AND_EVENT")
    return choice


def _name_or_path(value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or not value:
        raise ValueError("a name or a path")
    return str(os.fspath(value))


def _keys(value: Any) -> tuple[str, ...]:
    keys = [key.strip() for key in value.split(",")] if isinstance(value, str) else value
    if not isinstance(keys, list | tuple) or not keys or not all(key and isinstance(key, str) for key in keys):
        raise ValueError("a metadata key or a list of them")
    return tuple(keys)


def _at_least(least: float, kind: type[int] | type[float]) -> Callable[[Any], float]:
    def parse(value: Any) -> float:
        try:
            number = kind(str(value))
        except ValueError:
            number = math.nan
        if not least <= number < math.inf:
            raise ValueError(f"a {'whole ' if kind is int else ''}number, at least {least}")
        return number

    return parse


def _function(value: Any) -> Callable[[str], str]:
    try:
        function: Callable[[str], str] = resolve_name(value.strip()) if isinstance(value, str) else value
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"a function, or the 'module:function' of one that can be imported ({error})") from error
    if not callable(function):
        raise ValueError("a function from text to text, or its 'module:function'")
    return function


def _pairs(value: Any, form: str) -> list[tuple[str, Any]]:
    """A mapping, or from the environment `name=value,name=value`."""
    pairs = [item.split("=") for item in value.split(",") if item.strip()] if isinstance(value, str) else None
    if isinstance(value, Mapping):
        pairs = [list(pair) for pair in value.items()]
    if pairs is None or not all(len(pair) == 2 and isinstance(pair[0], str) and pair[0].strip() for pair in pairs):
        raise ValueError(form)
    return [(name.strip(), item) for name, item in pairs]


def _roles(value: Any) -> tuple[tuple[str, str], ...]:
    form = "a mapping from node names or globs to answer, working or skip"
    roles = tuple((node, str(role).strip().lower()) for node, role in _pairs(value, form))
    if not all(role in ("answer", "working", "skip") for _, role in roles):
        raise ValueError(form)
    return roles


def _answer_arguments(value: Any) -> tuple[tuple[str, tuple[str, ...]], ...]:
    form = "a mapping from tool names or globs to lists of argument names"
    tools: dict[str, tuple[str, ...]] = {}
    for tool, names in _pairs(value, form):
        names = names.split() if isinstance(names, str) else names
        if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
            raise ValueError(form)
        tools[tool] = (*tools.get(tool, ()), *names)
    return tuple(tools.items())


def _judge(value: Any) -> object:
    if not (isinstance(value, str) or callable(getattr(value, "invoke", None))) or isinstance(value, type):
        raise ValueError("a LangChain chat model, or its 'provider:model'")
    return value


def _yes_or_no(value: Any) -> bool:
    return _one_of("true", "false", "1", "0", "yes", "no", "on", "off")(value) in ("true", "1", "yes", "on")


def _checks(value: Any) -> tuple[Callable[..., Any], ...]:
    listed = value.split(",") if isinstance(value, str) else value
    try:
        return tuple(map(_function, listed))
    except (ValueError, TypeError):
        raise ValueError("a list of functions, or of the 'module:function' of each") from None


def _option(default: object, variable: str, parse: Callable[[Any], object] = lambda value: value) -> Any:
    return field(default=default, metadata={"variable": variable, "parse": parse})


@dataclass(frozen=True)
class Settings:
    scorer: str | Scorer = _option("claims", "GROUNDLENS_SCORER", _scorer)
    scoring: str = _option("background", "GROUNDLENS_SCORING", _one_of("background", "inline"))
    groundlens_model: str = _option("all-MiniLM-L6-v2", "GROUNDLENS_MODEL", _name_or_path)
    calibration: str | None = _option(None, "GROUNDLENS_CALIBRATION", _name_or_path)
    context_key: tuple[str, ...] = _option(("context",), "GROUNDLENS_CONTEXT_KEY", _keys)
    capture_content: str = _option("no_content", "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", _capture)
    max_content_length: int = _option(DEFAULT_LIMIT, "GROUNDLENS_MAX_CONTENT_LENGTH", _at_least(64, int))
    redact: Callable[[str], str] | None = _option(None, "GROUNDLENS_REDACT", _function)
    queue_size: int = _option(500, "GROUNDLENS_QUEUE_SIZE", _at_least(1, int))
    queue_max_age: float = _option(20.0, "GROUNDLENS_QUEUE_MAX_AGE", _at_least(0.01, float))
    reader: bool = _option(True, "GROUNDLENS_READER", _yes_or_no)
    checks: tuple[Callable[..., Any], ...] = _option((), "GROUNDLENS_CHECKS", _checks)
    scoring_processes: int = _option(1, "GROUNDLENS_SCORING_PROCESSES", _at_least(0, int))
    roles: tuple[tuple[str, str], ...] = _option((), "GROUNDLENS_ROLES", _roles)
    answer_arguments: tuple[tuple[str, tuple[str, ...]], ...] = _option(
        (), "GROUNDLENS_ANSWER_ARGUMENTS", _answer_arguments
    )
    judge: Any = _option(None, "GROUNDLENS_JUDGE", _judge)
    judge_on: str = _option("doubt", "GROUNDLENS_JUDGE_ON", _one_of("doubt", "always"))
    judge_budget: int = _option(600, "GROUNDLENS_JUDGE_BUDGET", _at_least(0, int))  # requests a minute
    judge_timeout: float = _option(20.0, "GROUNDLENS_JUDGE_TIMEOUT", _at_least(0.01, float))
    metadata_keys: tuple[str, ...] = _option((), "GROUNDLENS_METADATA_KEYS", lambda keys: _keys(keys) if keys else ())
    policy: Any = _option(None, "GROUNDLENS_POLICY")  # checked by the policy package, which must not fail open

    @classmethod
    def resolve(cls, options: Mapping[str, Any]) -> Self:
        """Each option from `options`, else from its environment variable, else its default."""
        names = [option.name for option in fields(cls)]
        if unknown := sorted(options.keys() - names):
            raise ValueError(f"Unknown option {unknown[0]!r}. The options are {', '.join(names)}.")
        # Lambda freezes the process between requests, and a background thread with it.
        values: dict[str, Any] = {"scoring": "inline"} if "AWS_LAMBDA_FUNCTION_NAME" in os.environ else {}
        for option in fields(cls):
            if (value := given(option.name, options)) is not None:
                try:
                    values[option.name] = option.metadata["parse"](value)
                except ValueError as error:
                    source = f"{option.name} ({option.metadata['variable']})"
                    raise ValueError(f"{source} must be {error}, not {value!r}.") from None
        return cls(**values)

    def chosen_scorer(self) -> Scorer | None:
        """None if scoring is off. No model is loaded yet."""
        if self.scorer == "off":
            return None
        model, calibration = self.groundlens_model, self.calibration
        return make_scorer(self.scorer, model=model, calibration=calibration, reader=self.reader, checks=self.checks)

    def content(self) -> Content:
        return Content(*_CAPTURE[self.capture_content], limit=self.max_content_length, redact=self.redact)


def given(name: str, options: Mapping[str, Any]) -> Any:
    """An option's value as the user gave it, unchecked, or None. An empty variable counts as unset."""
    if options.get(name) is not None:
        return options[name]
    return os.environ.get(Settings.__dataclass_fields__[name].metadata["variable"], "").strip() or None
