"""The one form that every source of spans is read into."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ..history.messages import parsed as parsed

Status = Literal["unset", "ok", "error"]
SpanKey = tuple[str, str]  # trace id, span id
Wanted = frozenset[str] | None  # the only span attributes that a caller needs, so that a reader may skip the rest


class Event(NamedTuple):
    name: str
    time_ns: int
    attributes: dict[str, Any]


class Link(NamedTuple):
    trace_id: str
    span_id: str
    attributes: dict[str, Any]


@dataclass(slots=True)
class SpanRecord:
    """A finished span. Ids are lower-case hex, and attribute values are JSON types.

    Exports differ in how they type a value (Jaeger writes arrays as strings, a Collector may rewrite anything),
    so read attributes through `text`, `number`, `flag` and `strings`.
    """

    trace_id: str
    span_id: str
    parent_id: str | None
    name: str
    start_ns: int
    end_ns: int
    attributes: dict[str, Any] = field(default_factory=dict)
    status: Status = "unset"
    status_message: str = ""
    events: tuple[Event, ...] = ()
    links: tuple[Link, ...] = ()
    service: str = ""
    dropped_attributes: int = 0

    @property
    def key(self) -> SpanKey:
        return self.trace_id, self.span_id

    @property
    def duration_ms(self) -> float:
        """In whole microseconds, which is all that some formats keep."""
        return max(self.end_ns - self.start_ns, 0) // 1000 / 1000

    def text(self, *names: str) -> str:
        """The first of these attributes that has a value, as text."""
        for name in names:
            if (value := self.attributes.get(name)) not in (None, ""):
                return as_text(value)
        return ""

    def number(self, *names: str) -> float | None:
        """The first of these attributes that is a finite number."""
        for name in names:
            if (value := self.attributes.get(name)) is not None:
                try:
                    if abs(number := float(value)) < 1e300:
                        return number
                except (TypeError, ValueError, OverflowError):
                    pass
        return None

    def flag(self, name: str) -> bool:
        return self.attributes.get(name) in (True, "true")

    def strings(self, name: str) -> list[str]:
        return as_strings(self.attributes.get(name))


def in_time_order(span: SpanRecord) -> tuple[int, str]:
    """A sort key that gives the same order whether a format keeps nanoseconds or not."""
    return span.start_ns // 1000, span.span_id


def as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def as_strings(value: object) -> list[str]:
    items = parsed(value)
    if isinstance(items, list):
        return [as_text(item) for item in items]
    return [as_text(value)] if value else []


def as_mapping(value: object) -> Mapping[str, Any]:
    value = parsed(value)
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    value = parsed(value)
    return value if isinstance(value, list) else []
