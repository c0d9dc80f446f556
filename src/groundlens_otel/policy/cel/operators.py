"""The operators, and the types that Python lacks. An error is any exception: TypeError where no overload fits."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

SECOND = 10**9


class UInt(int):
    pass


class Timestamp(int):
    """Nanoseconds since 1970."""


class Duration(int):
    """Nanoseconds."""


@dataclass(frozen=True)
class TypeName:
    name: str


@dataclass(frozen=True)
class BoolKey:
    """A map's key, since to Python `True` and 1 are the same one."""

    value: bool


_RANGES: dict[type, range] = {
    int: range(-(2**63), 2**63),
    UInt: range(2**64),
    Timestamp: range(-62135596800 * SECOND, 253402300800 * SECOND),  # the years 1 to 9999
    Duration: range(-315576000000 * SECOND, 315576000000 * SECOND + 1),  # 10,000 years either way
}
NUMBERS = frozenset({int, UInt, float})
_ORDERED = frozenset({str, bytes, bool, Timestamp, Duration})
_TIME_RESULTS: dict[tuple[type, str, type], type] = {
    (Timestamp, "+", Duration): Timestamp,
    (Duration, "+", Timestamp): Timestamp,
    (Duration, "+", Duration): Duration,
    (Timestamp, "-", Duration): Timestamp,
    (Timestamp, "-", Timestamp): Duration,
    (Duration, "-", Duration): Duration,
}


def checked(value: int, kind: type) -> Any:
    if int(value) not in _RANGES[kind]:
        raise OverflowError
    return kind(value)


def truth(value: Any) -> bool:
    if value is True or value is False:
        return value
    raise TypeError


def as_key(value: Any) -> Any:
    return BoolKey(value) if type(value) is bool else value


def equal(left: Any, right: Any) -> bool:
    """Numbers are equal across their types. Nothing else is, though to Python `True == 1`, also inside a list."""
    if left != right:
        return False
    kind = type(left)
    if kind is list:
        return all(map(equal, left, right))
    if kind is dict:
        return all(equal(item, right[key]) for key, item in left.items())
    return kind is type(right) or not isinstance(left, int | float) or (kind in NUMBERS and type(right) in NUMBERS)


def _ordering(compare: Callable[[Any, Any], bool], left: Any, right: Any) -> bool:
    """NaN is an error where the specification says false, so that it cannot slip under a limit."""
    kind = type(left)
    if kind in NUMBERS and type(right) in NUMBERS:
        if left != left or right != right:
            raise ValueError
    elif kind is not type(right) or kind not in _ORDERED:
        raise TypeError
    return compare(left, right)


def _is_in(item: Any, collection: Any) -> bool:
    if type(collection) is dict:
        return as_key(item) in collection
    if type(collection) is not list:
        raise TypeError
    return item in collection and any(equal(item, each) for each in collection)


def _arithmetic(sign: str, whole: Callable[[int, int], int], decimal: Any, left: Any, right: Any) -> Any:
    kind = type(left)
    if kind is type(right):
        if kind is int or kind is UInt:
            return checked(whole(left, right), kind)
        if (kind is float and decimal) or (sign == "+" and kind in (str, bytes, list)):
            return decimal(left, right)
    if (result := _TIME_RESULTS.get((kind, sign, type(right)))) is None:
        raise TypeError
    return checked(whole(left, right), result)


def _quotient(left: int, right: int) -> int:
    """Rounded towards zero."""
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _divide(left: float, right: float) -> float:
    return left / right if right else left * math.copysign(math.inf, right)


def _negate(value: Any) -> Any:
    if type(value) not in (int, float, Duration):
        raise TypeError
    return -value if type(value) is float else checked(-value, type(value))


def index(collection: Any, key: Any) -> Any:
    if type(collection) is dict:
        return collection[as_key(key)]
    if type(collection) is not list or type(key) not in NUMBERS:
        raise TypeError
    if key < 0 or key != int(key):
        raise IndexError
    return collection[int(key)]


UNARY: dict[str, Callable[[Any], Any]] = {"!": lambda value: not truth(value), "-": _negate}
BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "==": equal,
    "!=": lambda left, right: not equal(left, right),
    "<": partial(_ordering, operator.lt),
    "<=": partial(_ordering, operator.le),
    ">": partial(_ordering, operator.gt),
    ">=": partial(_ordering, operator.ge),
    "in": _is_in,
    "+": partial(_arithmetic, "+", operator.add, operator.add),
    "-": partial(_arithmetic, "-", operator.sub, operator.sub),
    "*": partial(_arithmetic, "*", operator.mul, operator.mul),
    "/": partial(_arithmetic, "/", _quotient, _divide),
    "%": partial(_arithmetic, "%", lambda left, right: left - right * _quotient(left, right), None),
}
