"""What a policy would have decided about the tool calls in recorded spans."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

from ..grounding.types import ToolCall
from ..rebuild import SpanRecord, dialects
from ..rebuild.recorded import Memory, Recorded
from ..rebuild.results import tool_arguments
from ..rebuild.spans import SpanKey, as_mapping
from ..rebuild.steps import decisions_of
from ..rebuild.tree import SpanTree
from ..telemetry import attributes
from ..telemetry.content import ELLIPSIS
from .decisions import ABSENT, RECORDED_AS, Decision, Fields, Untrusted
from .rules import RuleSet


class Replayed(NamedTuple):
    span: SpanRecord
    tool: str
    node: str
    was: str  # the outcome that held then; "allow" if no policy was enforced
    decision: Decision | None  # None if a condition needs what was not recorded
    lacking: str = ""


class _NotRecorded(BaseException):
    """Not an Exception, which a condition would take for an error of its own."""


class _WithoutArguments(dict[str, Any]):
    def __missing__(self, key: str) -> Any:
        raise _NotRecorded("an earlier call's arguments were") if key == "args" else KeyError(key)


class _RecordedCall:
    def __init__(self, span: SpanRecord, tree: SpanTree, recorded: Callable[[], Recorded]) -> None:
        self.span, self._recorded, self.node_span = span, recorded, tree.node_above(span) or span
        # A decision's event has the values that the tool got, where the span has those that the model wrote.
        events = [event.attributes for event in span.events if event.name == attributes.POLICY_EVENT]
        self._record = replace(span, attributes=span.attributes | {k: v for each in events for k, v in each.items()})
        self.tool, self.node = dialects.call_name(span), tree.node_of(span)
        self.agent_id, self.call_id = self._record.text(attributes.POLICY_AGENT_ID), span.text(attributes.TOOL_CALL_ID)
        was_cut = attributes.TRUNCATED in span.attributes and ELLIPSIS in self._record.text(attributes.TOOL_ARGUMENTS)
        self.args = None if was_cut else tool_arguments(self._record)
        enforced = [decision for decision in decisions_of(span) if decision.mode != "observe"]
        self.ran = not enforced or enforced[-1].outcome == "allow"
        self.waits = bool(enforced) and enforced[-1].waiting
        self.was = "allow" if not enforced else "pending" if enforced[-1].approval else enforced[-1].outcome
        above = [span]
        while parent := tree.parent(above[-1]):
            above.append(parent)
        self.run = next((each for each in reversed(above) if tree.roles[each.key] == "graph"), self.node_span)
        self.thread = next(filter(None, map(dialects.conversation, reversed(above))), None) or self.run.key
        self.earlier: Sequence[Mapping[str, Any]] = ()

    def arguments(self) -> Mapping[str, Any]:
        if self.args is None:
            raise _NotRecorded("its arguments were")
        return self.args

    def history(self) -> Sequence[Mapping[str, Any]]:
        return self.earlier

    def run_variable(self, name: str, fields: Fields) -> Mapping[str, Any]:
        """The record has the fields that conditions read then, and the metadata that the application listed."""
        values = dict(as_mapping(self._record.attributes.get(RECORDED_AS[name])))
        absent = values.pop(ABSENT, ())
        if name == "metadata":
            prefix, held = attributes.METADATA_PREFIX, self.run.attributes.items()
            values = {key.removeprefix(prefix): value for key, value in held if key.startswith(prefix)} | values
        if None not in absent and any(field not in values and field not in absent for field in fields):
            raise _NotRecorded(f"its {name} was")
        return values

    def grounding(self, untrusted: Untrusted) -> Mapping[str, Any]:
        """As the gate saw it, where a rule asked. Not so `untrusted_args`, since the list of tools may be new."""
        seen: dict[str, Any] = {
            name: self._record.strings(key) if name.endswith("_args") else self._record.text(key)
            for name, key in RECORDED_AS.items()
            if key in self._record.attributes and name not in ("context", "metadata")
        }
        edited = self._record.strings(attributes.POLICY_EDITED)
        chosen = {name: value for name, value in (self.args or {}).items() if name not in edited}
        is_untrusted = untrusted and (lambda name: bool(untrusted.match(name)))
        found = self._recorded().grounding(self.span, ToolCall(self.tool, chosen, self.call_id), is_untrusted)
        fields = found._asdict() | seen
        if untrusted is None or (self.args is not None and found.untrusted_args is not None):
            fields["untrusted_args"] = found.untrusted_args or ()
        elif "untrusted_args" not in seen:
            fields["untrusted_args"] = None
        known = {name: list(value) if isinstance(value, tuple) else value for name, value in fields.items()}
        return _Findings({name: value for name, value in known.items() if value is not None})


class _Findings(dict[str, Any]):
    def __missing__(self, key: str) -> Any:
        raise _NotRecorded("the conversation was") if key == "untrusted_args" else KeyError(key)


class _Thread:
    """The calls that the policy would have let through. One that a retry or a resume repeats is there once."""

    def __init__(self) -> None:
        self._calls: list[_RecordedCall] = []
        self._items: list[dict[str, Any]] = []
        self._may_return: list[int] = []  # the places of the calls whose node failed or paused
        self._run: SpanKey | None = None
        self._turn_start = 0
        self.waiting: list[_RecordedCall] = []  # those that paused for an approval

    def enter(self, call: _RecordedCall) -> bool:
        """Give the call its history, and say whether it is there already."""
        resumes = any(link.attributes.get(attributes.LINK_KIND) == "resumes" for link in call.run.links)
        if call.run.key != self._run and not resumes:
            for item in self._items[self._turn_start :]:
                item["this_turn"] = False
            self._turn_start, self._may_return, self.waiting = len(self._items), [], []
        self._run = call.run.key
        own = next((place for place in self._may_return if _repeats(call, self._calls[place])), None)
        call.earlier = self._items[:own]
        if own is not None:
            self._calls[own] = call
            if not _is_unfinished(call):
                self._may_return.remove(own)
        return own is not None

    def add(self, call: _RecordedCall) -> None:
        if _is_unfinished(call):
            self._may_return.append(len(self._items))
        item = {"tool": call.tool, "this_turn": True}
        self._items.append(_WithoutArguments(item) if call.args is None else item | {"args": call.args})
        self._calls.append(call)


def replay(rules: RuleSet, traces: Iterable[Sequence[SpanRecord]]) -> list[Replayed]:
    """Every tool call, in order of time. A held call enters the history if it ran."""
    memory, threads = Memory(), defaultdict[object, _Thread](_Thread)
    replayed: dict[_RecordedCall, Replayed] = {}
    for spans in sorted(filter(None, traces), key=lambda spans: min(span.start_ns for span in spans)):
        tree, recorded = SpanTree(spans), cache(partial(Recorded, spans, memory, for_policy=True))
        if rules.reads("grounding"):
            recorded()  # even with no tool call, a trace may hold what a later turn rests on
        ours = (span for span in tree.with_role("tool") if span.text(attributes.TOOL_TYPE) != "extension")
        for call in _as_admitted([_RecordedCall(span, tree, recorded) for span in ours]):
            thread = threads[call.thread] if rules.reads("history") else _Thread()
            is_repeat, decision, lacking = thread.enter(call), None, ""
            try:
                decision = rules.decide(call)
            except _NotRecorded as error:
                lacking = f"{error} not recorded"
            outcome, call.earlier = decision and decision.outcome, ()
            replayed[call] = Replayed(call.span, call.tool, call.node, call.was, decision, lacking)
            # At a pause, the calls beside the held one had no spans yet, so its history is known only now.
            if (asked := next((each for each in thread.waiting if _repeats(call, each)), None)) is not None:
                thread.waiting.remove(asked)
                if outcome == "pending":
                    replayed[asked] = replayed[asked]._replace(decision=decision)
            if call.waits:
                thread.waiting.append(call)
            elif not is_repeat and (outcome == "allow" or (call.ran and outcome != "deny")):
                thread.add(call)
    return list(replayed.values())


def _as_admitted(calls: Sequence[_RecordedCall]) -> list[_RecordedCall]:
    """By start time, except that of the calls that a model asked for together, those that ran unasked come first."""
    first: dict[object, int] = {}

    def place(call: _RecordedCall) -> tuple[int, bool, bool]:
        step = (call.node_span.parent_id, call.node, call.node_span.text(attributes.STEP) or call.node_span.key)
        return first.setdefault(step if call.call_id else call, call.span.start_ns), not call.ran, call.was != "allow"

    return sorted(calls, key=place)


def _is_unfinished(call: _RecordedCall) -> bool:
    return any(each.status == "error" or attributes.STOPPED in each.attributes for each in (call.span, call.node_span))


def _repeats(call: _RecordedCall, earlier: _RecordedCall) -> bool:
    is_again = call.node_span is not earlier.node_span or earlier.span.status == "error"
    return is_again and all(
        getattr(call, name) == getattr(earlier, name) for name in ("tool", "node", "call_id", "args")
    )
