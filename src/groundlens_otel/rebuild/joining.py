"""Joins spans, from any number of records and sources, into whole traces."""

import marshal
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from operator import attrgetter
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from ..telemetry import attributes
from .detection import SpanGroup
from .repeats import counted_once
from .spans import Event, Link, SpanRecord

HELD_IN_MEMORY = 32 * 2**20

_PLAIN = [field.name for field in fields(SpanRecord) if field.name not in ("events", "links")]
_plain_fields = attrgetter(*_PLAIN)


class TraceStore:
    """The spans of each trace, with the traces by start time. Only the trace in hand is in memory.

    No trace is known to be whole until the last source has been read, so spans wait in a file.
    """

    def __init__(self, groups: Iterable[SpanGroup], file: IO[bytes]) -> None:
        self._file = file
        places: dict[str, list[tuple[int, int, int]]] = defaultdict(list)  # start time, offset and size
        filed_under: dict[str, str] = {}
        for group in groups:
            traces: dict[str, list[SpanRecord]] = defaultdict(list)
            for span in group.spans:
                traces[span.trace_id].append(span)
            for trace_id, spans in traces.items():
                start, offset = min(span.start_ns for span in spans), file.tell()
                places[trace_id].append((start, offset, file.write(marshal.dumps([_packed(span) for span in spans]))))
                if group.format == "saved":
                    filed_under[trace_id] = group.spans[0].trace_id
        joined: dict[str, list[tuple[int, int, int]]] = defaultdict(list)
        for trace_id, parts in places.items():
            joined[filed_under.get(trace_id, trace_id)] += parts
        self._traces = [joined[key] for key in sorted(joined, key=lambda key: (min(joined[key])[0], key))]

    def __len__(self) -> int:
        return len(self._traces)

    def __iter__(self) -> Iterator[list[SpanRecord]]:
        for parts in self._traces:
            spans: dict[tuple[str, str], SpanRecord] = {}
            for _, offset, size in parts:
                self._file.seek(offset)
                for span in map(_unpacked, marshal.loads(self._file.read(size))):
                    known = spans.setdefault(span.key, span)
                    if known is not span and _completeness(span) > _completeness(known):
                        spans[span.key] = span
            yield counted_once(spans.values())


@contextmanager
def stored(groups: Iterable[SpanGroup]) -> Iterator[TraceStore]:
    with SpooledTemporaryFile(HELD_IN_MEMORY) as file:
        yield TraceStore(groups, file)


def join_traces(groups: Iterable[SpanGroup]) -> list[list[SpanRecord]]:
    with stored(groups) as traces:
        return list(traces)


def _completeness(span: SpanRecord) -> tuple[bool, int]:
    """Of two copies of a span, as from before and after `serve`, the scored one is kept."""
    return attributes.SCORE in span.attributes, len(span.attributes) + len(span.events)


def _packed(span: SpanRecord) -> Any:
    return _plain_fields(span), [*map(tuple, span.events)], [*map(tuple, span.links)]


def _unpacked(packed: Any) -> SpanRecord:
    plain, events, links = packed
    values = dict(zip(_PLAIN, plain, strict=True))
    return SpanRecord(**values, events=tuple(map(Event._make, events)), links=tuple(map(Link._make, links)))
