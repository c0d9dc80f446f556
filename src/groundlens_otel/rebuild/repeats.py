"""Finds a model call that was recorded twice: by two instrumentors, or by a framework and the client beneath it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..telemetry import attributes
from . import dialects
from .exchanges import exchange
from .spans import SpanKey, SpanRecord, in_time_order

_MOST_COMPARED = 200  # of the calls that were under way at the same time


def counted_once(spans: Iterable[SpanRecord]) -> list[SpanRecord]:
    """The spans, with each copy marked so that it is no longer taken for a model call. A scored span is no copy."""
    spans = list(spans)
    calls = {span.key: span for span in spans if dialects.stated_role(span) == "model"}
    if len(calls) < 2:
        return spans
    copies = set(_nested(calls, spans))
    copies.update(_side_by_side([call for key, call in calls.items() if key not in copies]))
    copies = {key for key in copies if attributes.SCORE not in calls[key].attributes}
    return [replace(s, attributes={**s.attributes, dialects.COPY: True}) if s.key in copies else s for s in spans]


def _worth(call: SpanRecord) -> tuple[bool, bool, bool]:
    """Which record of a call to keep: a scored one, then one with content, then ours, which knows its node."""
    return attributes.SCORE in call.attributes, exchange(call).reply is not None, attributes.NODE in call.attributes


def _nested(calls: dict[SpanKey, SpanRecord], spans: list[SpanRecord]) -> Iterator[SpanKey]:
    """A model call with others beneath it is one of two things: a wrapper around them, or the better record."""
    children: dict[tuple[str, str | None], list[SpanRecord]] = defaultdict(list)
    for span in spans:
        children[span.trace_id, span.parent_id].append(span)
    known = {span.key for span in spans}
    order = [span for span in spans if (span.trace_id, span.parent_id) not in known]
    for span in order:  # grows as it goes, so that parents come before their children
        order += children.pop(span.key, ())
    kept: dict[tuple[str, str | None], list[SpanRecord]] = defaultdict(list)  # the calls that count, by parent
    for span in reversed(order):
        beneath = kept.pop(span.key, [])
        if span.key in calls and beneath and _worth(span) <= max(map(_worth, beneath[:_MOST_COMPARED])):
            yield span.key
        elif span.key in calls:
            yield from (call.key for call in beneath)
            beneath = [span]
        parent = span.trace_id, span.parent_id
        fewer, kept[parent] = sorted((beneath, kept[parent]), key=len)
        kept[parent] += fewer


def _side_by_side(calls: list[SpanRecord]) -> Iterator[SpanKey]:
    """Two instrumentors of one framework each build a tree of their own. Their records of a call overlap in time."""
    if len({dialects.writer(call) for call in calls}) < 2:
        return
    under_way: list[dict[object, SpanRecord]] = []  # the records of each call, by writer
    found: list[dict[object, SpanRecord]] = []
    marks = {call.key: _marks(call) for call in calls}
    for call in sorted(calls, key=in_time_order):
        writer = dialects.writer(call)
        under_way = [each for each in under_way[-_MOST_COMPARED:] if _first(each).end_ns >= call.start_ns]
        others = (each for each in under_way if writer not in each)
        if same := next((each for each in others if _agree(marks[call.key], marks[_first(each).key])), None):
            same[writer] = call
        else:
            under_way.append({writer: call})
            found.append(under_way[-1])
    for records in found:
        if len(records) > 1:
            yield from (call.key for call in sorted(records.values(), key=_worth, reverse=True)[1:])


def _first(records: dict[object, SpanRecord]) -> SpanRecord:
    return next(iter(records.values()))


def _marks(call: SpanRecord) -> tuple[object, ...]:
    """What tells one call from another, the surest first."""
    said, tokens = exchange(call), dialects.tokens(call)
    reply = said.output_text.strip() + "".join(tool.name for tool in said.tool_calls)
    return reply, call.text(attributes.RESPONSE_ID), any(tokens) and tokens, dialects.model_name(call)


def _agree(ours: tuple[object, ...], theirs: tuple[object, ...]) -> bool:
    """By the surest mark that both have."""
    return next((a == b for a, b in zip(ours, theirs, strict=True) if a and b), False)
