"""Ids and attribute values, in the one spelling that span records use."""

import base64
import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from hashlib import sha256
from typing import Any

from ..limits import DEEPEST_VALUE, TOO_DEEP, SpanFileError

TRACE_DIGITS, SPAN_DIGITS = 32, 16

_is_hex = re.compile(r"[0-9a-fA-F]+").fullmatch
_NO_SPAN = "0" * SPAN_DIGITS
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEAR_5000 = 10**11  # in seconds


@lru_cache(maxsize=1024)  # a trace's id is on each of its spans, and a parent's on each child
def hex_id(text: str, digits: int) -> str:
    """From hex of either case (Jaeger leaves out leading zeros), `0x` hex, or base64."""
    if len(text) <= digits and _is_hex(text):
        return text.lower().zfill(digits)
    if text.startswith("0x") and _is_hex(text, 2) and len(text) <= digits + 2:
        return text[2:].lower().zfill(digits)
    try:
        raw = base64.b64decode(text + "=" * (-len(text) % 4), altchars="-_", validate=True)
    except ValueError:
        raw = b""
    if len(raw) not in (SPAN_DIGITS // 2, digits // 2):
        raise SpanFileError(f"{text[:40]!r} is not a {'trace' if digits == TRACE_DIGITS else 'span'} id")
    return raw.hex().zfill(digits)


def any_id(value: str | int, digits: int) -> str:
    """For formats whose ids may be numbers, or any text at all."""
    try:
        return hex_id(f"{value:x}" if isinstance(value, int) else value, digits)
    except SpanFileError:
        return sha256(ascii(value).encode()).hexdigest()[:digits]


def parent_id(text: str | None) -> str | None:
    return None if not text or (found := hex_id(text, SPAN_DIGITS)) == _NO_SPAN else found


def nanoseconds(value: Any) -> int:
    """From a number or a string of one. Zero stands for a time that was not recorded."""
    try:
        time = int(value or 0)
    except ValueError:
        time = int(float(value))
    if not 0 <= time < 2**64:
        raise SpanFileError(f"{str(value)[:40]} is not a time")
    return time


def time_of(value: Any) -> int:
    """Nanoseconds, from ISO 8601 (in UTC unless it has a zone) or from a number of any unit since 1970."""
    if isinstance(value, str) and not value.replace(".", "", 1).isdecimal():
        moment = datetime.fromisoformat(value)
        return nanoseconds((moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1) * 1000)
    if isinstance(value, list):  # JavaScript's seconds and nanoseconds
        seconds, rest = value
        return nanoseconds(int(seconds) * 10**9 + int(rest))
    number = float(value or 0)
    scale = next((10**power for power in (9, 6, 3) if number * 10**power < _YEAR_5000 * 10**9), 1)
    return nanoseconds(value if scale == 1 else round(number * scale / 1000) * 1000)


def json_value(value: Any, depth: int = 0) -> Any:
    """A value as strict JSON can hold it."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if depth > DEEPEST_VALUE:
        raise SpanFileError(TOO_DEEP)
    if isinstance(value, Mapping):
        return {str(key): json_value(item, depth + 1) for key, item in value.items()}
    return [json_value(item, depth + 1) for item in value]


def json_attributes(attributes: Mapping[str, Any] | None) -> dict[str, Any]:
    return {str(key): json_value(value, 1) for key, value in (attributes or {}).items()}
