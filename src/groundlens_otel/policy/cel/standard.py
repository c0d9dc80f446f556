"""The standard functions, and our extensions. Each has its overloads, by the types of the arguments."""

import math
import re
import string
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial, reduce
from typing import Annotated, Any

import re2
from pydantic import StringConstraints, TypeAdapter, ValidationError

from . import times
from .operators import BINARY, NUMBERS, SECOND, Duration, Timestamp, TypeName, UInt, checked

Overloads = dict[tuple[type, ...], Callable[..., Any]]

TYPES: dict[type, TypeName] = {
    **{kind: TypeName(kind.__name__.lower()) for kind in (bool, bytes, int, list, UInt)},
    **{kind: TypeName(f"google.protobuf.{kind.__name__}") for kind in (Duration, Timestamp)},
    float: TypeName("double"),
    str: TypeName("string"),
    dict: TypeName("map"),
    type(None): TypeName("null_type"),
    TypeName: TypeName("type"),
}
_BOOLS = dict.fromkeys(("1", "t", "true", "TRUE", "True"), True) | dict.fromkeys(
    ("0", "f", "false", "FALSE", "False"), False
)
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_UPPER = str.maketrans(string.ascii_lowercase, string.ascii_uppercase)


@lru_cache(512)
def pattern(source: str) -> Callable[[str], bool]:
    """A test for an RE2 pattern. Raises ValueError.

    Policies may also use what only Rust's syntax has, such as `(?x)`, which pydantic's engine reads.
    """
    options = re2.Options()
    options.log_errors = False
    with suppress(re2.error):
        search = re2.compile(source, options).search
        return lambda text: search(text) is not None
    try:
        validate = TypeAdapter[str](Annotated[str, StringConstraints(pattern=source)]).validate_python
    except Exception:
        raise ValueError from None

    def matches(text: str) -> bool:
        with suppress(ValidationError):
            return validate(text) is not None
        return False

    return matches


def _whole(kind: type) -> Overloads:
    def from_text(text: str) -> Any:
        if not re.fullmatch(r"[+-]?[0-9]+", text):
            raise ValueError
        return checked(int(text), kind)

    def from_number(number: float) -> Any:
        if kind is UInt and number < 0:
            raise OverflowError
        return checked(int(number), kind)

    return {(str,): from_text, **{(each,): from_number for each in NUMBERS}}


def _double(text: str) -> float:
    if not re.fullmatch(r"[0-9A-Za-z.+-]+", text):  # Python would also take spaces, `1_0` and other scripts' digits
        raise ValueError
    return float(text)


def _part(name: str) -> Overloads:
    def of_timestamp(*arguments: Any) -> int:
        return times.TIMESTAMP_PARTS[name](times.local(*arguments))

    overloads: Overloads = {(Timestamp,): of_timestamp, (Timestamp, str): of_timestamp}
    return overloads | ({(Duration,): times.DURATION_PARTS[name]} if name in times.DURATION_PARTS else {})


def _substring(text: str, start: int, end: int | None = None) -> str:
    if not 0 <= start <= (len(text) if end is None else end) <= len(text):
        raise IndexError
    return text[start:end]


def _index_of(text: str, part: str, start: int = 0) -> int:
    if not 0 <= start <= len(text):
        raise IndexError
    return text.find(part, start)


def _split(text: str, separator: str, most: int = -1) -> list[str]:
    pieces = text.split(separator) if separator else list(text)
    if not 0 <= most < len(pieces):
        return pieces
    return [*pieces[: most - 1], separator.join(pieces[most - 1 :])] if most else []


def _sum(items: list[Any]) -> Any:
    """Takes whole and decimal numbers together. A double's 15 sure digits are kept, so 0.1 and 0.2 make 0.3."""
    kinds = set(map(type, items))
    if kinds == {Duration}:
        return checked(sum(items), Duration)
    if not kinds <= NUMBERS:
        raise TypeError
    return float(f"{math.fsum(items):.15g}") if float in kinds else sum(items)


def _extreme(sign: str, items: list[Any]) -> Any:
    return reduce(lambda best, item: item if BINARY[sign](item, best) else best, items)


def _overloaded(overloads: Overloads) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        if (function := overloads.get(tuple(map(type, arguments)))) is None:
            raise TypeError
        return function(*arguments)

    return call


def _of_many(function: Callable[[list[Any]], Any]) -> Callable[..., Any]:
    """Takes a list, or its items."""
    return lambda *items: function(items[0] if len(items) == 1 and type(items[0]) is list else list(items))


_OVERLOADS: dict[str, Overloads] = {
    "bool": {(bool,): bool, (str,): _BOOLS.__getitem__},
    "bytes": {(bytes,): bytes, (str,): str.encode},
    "double": {(str,): _double, **{(kind,): float for kind in NUMBERS}},
    "duration": {(Duration,): Duration, (str,): times.read_duration},
    "int": _whole(int) | {(Timestamp,): lambda time: time // SECOND},
    "string": {
        **{(kind,): str for kind in (str, int, UInt)},
        (bool,): lambda value: str(value).lower(),
        (float,): lambda value: repr(value).removesuffix(".0"),
        (bytes,): bytes.decode,
        (Timestamp,): times.timestamp_text,
        (Duration,): times.duration_text,
    },
    "timestamp": {
        (Timestamp,): Timestamp,
        (str,): times.read_timestamp,
        (int,): lambda seconds: checked(seconds * SECOND, Timestamp),
    },
    "type": {(kind,): lambda value: TYPES[type(value)] for kind in TYPES},
    "uint": _whole(UInt),
    "size": {(kind,): len for kind in (str, bytes, list, dict)},
    "matches": {(str, str): lambda text, source: pattern(source)(text)},
    "contains": {(str, str): str.__contains__},
    "startsWith": {(str, str): str.startswith},
    "endsWith": {(str, str): str.endswith},
    **{name: _part(name) for name in times.TIMESTAMP_PARTS},
    # Extensions
    "indexOf": dict.fromkeys([(str, str), (str, str, int)], _index_of),
    "join": dict.fromkeys([(list,), (list, str)], lambda items, separator="": separator.join(items)),
    "lowerAscii": {(str,): lambda text: text.translate(_LOWER)},
    "upperAscii": {(str,): lambda text: text.translate(_UPPER)},
    "replace": dict.fromkeys([(str, str, str), (str, str, str, int)], str.replace),
    "split": dict.fromkeys([(str, str), (str, str, int)], _split),
    "substring": dict.fromkeys([(str, int), (str, int, int)], _substring),
    "trim": {(str,): str.strip},
}
FUNCTIONS: dict[str, Callable[..., Any]] = {  # `x.f(y)` and `f(x, y)` are the same
    **{name: _overloaded(overloads) for name, overloads in _OVERLOADS.items()},
    "dyn": lambda value: value,
    "max": _of_many(partial(_extreme, ">")),
    "min": _of_many(partial(_extreme, "<")),
    "sum": _of_many(_sum),
}
