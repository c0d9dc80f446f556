"""Timestamps and durations: their text, and their parts."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone
from fractions import Fraction
from zoneinfo import ZoneInfo

from .operators import SECOND, Duration, Timestamp, checked

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_RFC_3339 = re.compile(r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d)(\.\d+)?(Z|[+-]\d\d:\d\d)", re.ASCII)
_OFFSET = re.compile(r"([+-]?)(\d\d?):([0-5]\d)", re.ASCII)
_UNITS = {"ns": 1, "us": 10**3, "µs": 10**3, "ms": 10**6, "s": SECOND, "m": 60 * SECOND, "h": 3600 * SECOND}
_SPAN = re.compile(rf"(\d+(?:\.\d*)?|\.\d+)({'|'.join(_UNITS)})", re.ASCII)
_SPANS = re.compile(rf"[+-]?(?:0|(?:{_SPAN.pattern})+)", re.ASCII)

TIMESTAMP_PARTS: dict[str, Callable[[datetime], int]] = {
    "getFullYear": lambda time: time.year,
    "getMonth": lambda time: time.month - 1,
    "getDate": lambda time: time.day,
    "getDayOfMonth": lambda time: time.day - 1,
    "getDayOfWeek": lambda time: time.isoweekday() % 7,
    "getDayOfYear": lambda time: time.timetuple().tm_yday - 1,
    "getHours": lambda time: time.hour,
    "getMinutes": lambda time: time.minute,
    "getSeconds": lambda time: time.second,
    "getMilliseconds": lambda time: time.microsecond // 1000,
}
DURATION_PARTS: dict[str, Callable[[int], int]] = {
    "getHours": lambda span: int(Fraction(span, _UNITS["h"])),
    "getMinutes": lambda span: int(Fraction(span, _UNITS["m"])),
    "getSeconds": lambda span: int(Fraction(span, SECOND)),
    "getMilliseconds": lambda span: abs(span) % SECOND // _UNITS["ms"] * (-1 if span < 0 else 1),
}


def read_timestamp(text: str) -> Timestamp:
    if (found := _RFC_3339.fullmatch(text.upper())) is None:
        raise ValueError
    seconds = (datetime.fromisoformat(found[1] + found[3]) - _EPOCH) // timedelta(seconds=1)
    time: Timestamp = checked(seconds * SECOND + int(Fraction(found[2] or 0) * SECOND), Timestamp)
    return time


def read_duration(text: str) -> Duration:
    if not _SPANS.fullmatch(text):
        raise ValueError
    length = int(sum(Fraction(number) * _UNITS[unit] for number, unit in _SPAN.findall(text)))
    span: Duration = checked(-length if text[0] == "-" else length, Duration)
    return span


def local(time: Timestamp, zone: str = "00:00") -> datetime:
    """`zone` is a name, such as Europe/Oslo, or an offset."""
    moment = _EPOCH + timedelta(microseconds=time // 1000)
    if (offset := _OFFSET.fullmatch(zone)) is None:
        return moment.astimezone(ZoneInfo(zone))
    shift = timedelta(hours=int(offset[2]), minutes=int(offset[3]))
    return moment.astimezone(timezone(-shift if offset[1] == "-" else shift))


def timestamp_text(time: Timestamp) -> str:
    return f"{local(time).replace(tzinfo=None).isoformat(timespec='seconds')}{_fraction(time)}Z"


def duration_text(span: Duration) -> str:
    return f"{'-' * (span < 0)}{abs(span) // SECOND}{_fraction(abs(span))}s"


def _fraction(nanoseconds: int) -> str:
    return f".{nanoseconds % SECOND:09}".rstrip("0").rstrip(".")
