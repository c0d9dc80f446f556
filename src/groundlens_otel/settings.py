"""Every option of `instrument()` and its environment variable."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pkgutil import resolve_name
from typing import Any, Self

from .content import DEFAULT_LIMIT, Content
from .grounding.types import Scorer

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

    def content(self) -> Content:
        return Content(*_CAPTURE[self.capture_content], limit=self.max_content_length, redact=self.redact)


def given(name: str, options: Mapping[str, Any]) -> Any:
    """An option's value as the user gave it, unchecked, or None. An empty variable counts as unset."""
    if options.get(name) is not None:
        return options[name]
    return os.environ.get(Settings.__dataclass_fields__[name].metadata["variable"], "").strip() or None
