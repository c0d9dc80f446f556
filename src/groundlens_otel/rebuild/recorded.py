"""Fills a history from exported spans, and scores their model calls as the application would have."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from ..common.recent import Recent
from ..common.shield import Shield, warn_once
from ..grounding.scorers import check_arguments
from ..grounding.types import Answer, Scorer, ToolCall, UnscorableError, UnscoredReason
from ..history import History, standing
from ..history.conversations import NoScorer
from ..history.messages import Message
from ..history.past import Entry, Past, Result, SpanId, flatten, join, size
from ..history.replies import Place, Reply, Said
from ..history.roles import ROLES, Roles, infer_role
from ..history.rollups import Rollup
from ..telemetry import attributes
from ..telemetry.content import WITHHELD, Content
from ..telemetry.verdicts import score_attributes
from . import dialects
from .causality import CALLS, Causality
from .exchanges import Exchange, exchange, was_truncated
from .results import passage
from .spans import Link, SpanKey, SpanRecord, as_list, as_mapping, as_strings
from .steps import is_step, score_of
from .tree import SpanTree

Updates = dict[SpanKey, dict[str, Any]]
"""Attributes to set, by span. A value of None removes the attribute, and taint is given as `SpanId`s."""

EVIDENCE_GAP = "The export lacks the text of an earlier tool result or retrieval, so only the rest was checked."

_QUOTE = 60  # characters of a result that must be in a prompt to show that the model was given it
_REMEMBERED_CALLS = 10_000
_shield = Shield("Reading a span")


class Memory:
    """What one reading of spans hands on to the next: a run may come in parts, and a conversation in several runs."""

    def __init__(self, roles: Roles | None = None) -> None:
        self.roles = roles or Roles()  # for spans that do not give their role
        self.history = History()
        self.entries: Recent[Entry] = Recent(
            lambda entry: entry.characters - size(entry.after), _REMEMBERED_CALLS
        )  # by span id
        self.updates: Recent[dict[str, Any]] = Recent(lambda values: len(str(values)), _REMEMBERED_CALLS)


class _Lost(Entry):
    """A result of which the export has no text, or has only a part (`cut`)."""

    cut = from_tool = False


class Recorded:
    """The history of some spans, which may be any part of any traces."""

    def __init__(self, spans: Iterable[SpanRecord], memory: Memory | None = None, for_policy: bool = False) -> None:
        self._tree = tree = SpanTree(spans)
        self._memory, self._for_policy = memory or Memory(), for_policy
        self._causality = Causality(tree)
        self._entries: dict[SpanKey, Entry] = {}
        self._new: list[tuple[SpanRecord, Reply]] = []
        self._with_gaps: set[SpanKey] = set()
        threads = {span.trace_id: found for span in reversed(tree.spans) if (found := dialects.conversation(span))}
        for span in sorted(tree.with_role(*CALLS), key=lambda span: (span.end_ns // 1000, -tree.depth[span.key])):
            entry = self._memory.entries.get(span.span_id)
            with _shield:  # a span that we cannot read costs no other span its score
                if entry is None or entry.span != span.key:
                    # Our own spans each give their thread, and a peer's may give it on one span of the trace.
                    thread = (
                        dialects.conversation(span)
                        if attributes.ROLE in span.attributes
                        else threads.get(span.trace_id)
                    )
                    entry = self._reply(span, thread or None) if tree.roles[span.key] == "model" else self._result(span)
                    self._memory.entries.put(span.span_id, entry)
                self._entries[span.key] = entry

    def answer(self, span: SpanRecord) -> Answer:
        """The reply with its evidence. Raises UnscorableError if the export lacks the reply, or has cut any of it."""
        reply = self._entries.get(span.key)
        if not isinstance(reply, Reply) or reply.unscorable:
            raise UnscorableError(getattr(reply, "unscorable", None) or "no_text")
        return reply.read(NoScorer())[0]

    def answers(self) -> dict[SpanKey, Answer]:
        """What `answer` gives for each model call that has one. Call it last: it hands the recorded verdicts on."""
        answers = {}
        for span, reply in self._new:
            reply.settle(NoScorer())
            if reply.answer and not reply.unscorable:
                answers[span.key] = reply.answer
            self._memory.history.close(reply)
        return answers

    def grounding(
        self, span: SpanRecord, call: ToolCall, is_untrusted: Callable[[str], bool] | None = None
    ) -> standing.Grounding:
        """What a policy would have been told about the tool call of this span. Needs `for_policy`."""
        past = self._past(span, None)
        while inner := [entry for entry in past if entry.ended_at // 1000 > span.start_ns // 1000]:
            past = join([tuple(entry for entry in past if entry not in inner), *(entry.after for entry in inner)])
        call = self._memory.roles.marked(call, runnable=(call.name,))
        return standing.assess(call, past, _GivenVerdicts(), is_untrusted)

    def score(self, scorer: Scorer, content: Content, on_call: Callable[[], object], threads: int) -> Updates:
        def judge(span: SpanRecord, reply: Reply) -> None:
            if reply.recorded is None:
                self._memory.updates.put(span.key, values := self._verdict(span, reply, scorer, content))
                updates[span.key] = values
                on_call()
            else:
                reply.settle(scorer)
            self._memory.history.close(reply)

        # A batch that is sent again gets the verdicts that it got before.
        unscored = (span.key for span in self._tree.with_role("model") if not is_step(span))
        updates = {key: values for key in unscored if (values := self._memory.updates.get(key))}
        with ThreadPoolExecutor(threads) as pool:
            list((pool.map if threads > 1 else map)(lambda pair: judge(*pair), self._new))
        return {key: values for key, values in (*updates.items(), *self._rollups()) if values}

    def _verdict(self, span: SpanRecord, reply: Reply, scorer: Scorer, content: Content) -> dict[str, Any]:
        values: dict[str, Any] = {}
        try:
            score = reply.verdict(scorer)
            values = score_attributes(score, reply.answer or Answer("", ""), content)
            if span.key in self._with_gaps:
                values[attributes.EXPLANATION] += f" {EVIDENCE_GAP}"
            if attributes.UNSCORED_REASON in span.attributes:
                values[attributes.UNSCORED_REASON] = None
        except Exception as error:
            if not isinstance(error, UnscorableError):
                warn_once(f"The scorer failed with {type(error).__name__}; such calls are left unscored")
            if attributes.UNSCORED_REASON not in span.attributes:  # that says why there was no score to begin with
                values[attributes.UNSCORED_REASON] = error.reason if isinstance(error, UnscorableError) else "error"
        if attributes.ROLE not in span.attributes and reply.said.prompt:
            values[attributes.ROLE] = reply.said.role
        if reply.tainted_by and attributes.TAINTED_BY not in span.attributes:
            values[attributes.TAINTED_BY] = [source.span for source in reply.tainted_by]
        return values

    def _rollups(self) -> Iterator[tuple[SpanKey, dict[str, Any]]]:
        rollups: dict[SpanKey, Rollup] = {}
        for span in reversed(self._tree.spans):
            rollup, kind = rollups.pop(span.key, None) or Rollup(), self._tree.roles[span.key]
            if isinstance(reply := self._entries.get(span.key), Reply):
                rollup.add(reply.score, reply.said.role, reply.ended_at, reply.writing.rejected)
            elif kind in ("node", "graph"):
                if attributes.SCORE in span.attributes:  # it may rest on calls that are not among these spans
                    recorded, rollup = rollup, Rollup()
                    rollup.add(score_of(span), "working", 0)
                    rollup.merge(recorded)
                values = rollup.attributes(is_graph=kind == "graph" and attributes.FINAL_TRIAGE not in span.attributes)
                yield span.key, {name: value for name, value in values.items() if span.attributes.get(name) != value}
            rollup.add_outcome(span.text(attributes.GUARD_OUTCOME), span.end_ns)
            if parent := self._tree.parent(span):
                rollups.setdefault(parent.key, Rollup()).merge(rollup)

    def _result(self, span: SpanRecord) -> Entry:
        after = self._past(span, None) if attributes.FOLLOWS in span.attributes else ()
        found, ids = passage(span), SpanId(*span.key)
        if found is not None and not was_truncated(span, found.text):
            return Result(after, ids, span.end_ns, found, span.text(attributes.TOOL_CALL_ID))
        if found is None and (span.status == "error" or attributes.STOPPED in span.attributes):
            return Entry(after, ids, span.end_ns)  # it returned nothing
        lost = _Lost(after, ids, span.end_ns)
        lost.cut, lost.from_tool = found is not None, self._tree.roles[span.key] == "tool"
        return lost

    def _reply(self, span: SpanRecord, conversation: str | None) -> Reply:
        seen = exchange(span)
        said, past = self._said(span, seen), self._past(span, seen)
        place = Place(past, SpanId(*span.key), span.trace_id, conversation, span.start_ns, span.end_ns)
        reply = self._memory.history.add(said, place, self._for_policy)
        if attributes.FOLLOWS not in span.attributes:
            # What this call was shown, a later one need not have been.
            reply.after, reply.characters = (), reply.characters - size(past)
        reply.recorded = score_of(span) if is_step(span) else None
        reply.writing.rejected = span.flag(attributes.GUARD_REJECTED)
        lost = [] if said.explicit else [entry for entry in flatten(past) if isinstance(entry, _Lost)]
        reply.unscorable = reply.unscorable if said.role == "skip" else _lack(seen, lost) or reply.unscorable
        # A tool's result is usually in the prompt as well.
        if any(not (entry.from_tool and any(each.role == "tool" for each in seen.prompt)) for entry in lost):
            self._with_gaps.add(span.key)
        self._new.append((span, reply))
        return reply

    def _said(self, span: SpanRecord, seen: Exchange) -> Said:
        roles, node, role = self._memory.roles, self._tree.node_of(span), span.text(attributes.ROLE)
        *provided, reply = seen.output or [Message("assistant", "")]
        if role in ROLES:
            schemas = as_mapping(span.attributes.get(attributes.TOOL_SCHEMAS))
            marks = iter(as_list(span.attributes.get(attributes.ANSWER_ARGUMENTS)))
            calls = tuple(
                replace(call, answer_arguments=tuple(as_strings(next(marks, None))), schema=schemas.get(call.name))
                for call in reply.tool_calls
            )
        else:
            calls = tuple(map(roles.marked, reply.tool_calls))
        reply = reply._replace(tool_calls=calls)
        if role not in ROLES:
            role = roles.stated(node) or (infer_role(node, seen.prompt, reply) if seen.output else "answer")
        explicit = span.text(attributes.CONTEXT) if span.text(attributes.EVIDENCE) == "explicit" else ""
        return Said(seen.prompt, [*provided, reply], explicit, node, role)

    def _past(self, span: SpanRecord, seen: Exchange | None) -> Past:
        """As the span gives it. Where it does not, a result that may be a parallel branch's must be in the prompt."""
        if attributes.FOLLOWS in span.attributes:
            ids = span.strings(attributes.FOLLOWS)
            found = [self._entries.get((span.trace_id, each)) or self._memory.entries.get(each) for each in ids]
            if all(found):
                return tuple(filter(None, found))
        prompt = seen.input_text if seen else ""
        shown = {message.text for message in seen.prompt} if seen else set()
        return tuple(
            entry
            for earlier, certain in self._causality.past(span)
            if (entry := self._entries.get(earlier.key))
            if certain or not isinstance(entry, Result) or entry.passage.text in shown or _quoted(entry, prompt)
        )


class _GivenVerdicts(NoScorer):
    check_arguments = staticmethod(check_arguments)


def score_spans(
    spans: Iterable[SpanRecord],
    scorer: Scorer,
    content: Content | None = None,
    on_call: Callable[[], object] = int,
    *,
    memory: Memory | None = None,
    threads: int = 1,
) -> Updates:
    """A verdict or an unscored reason for each model call that has no score, with taint and roll-ups.

    `content` says what the new attributes may quote (by default, anything). Give a conversation's traces in order of
    time, with one `memory`. More `threads` help a scorer that waits, as a judge does.
    """
    return Recorded(spans, memory).score(scorer, content or Content(on_spans=True), on_call, threads)


def updated(spans: Iterable[SpanRecord], updates: Updates) -> list[SpanRecord]:
    return [_with(span, updates[span.key]) if span.key in updates else span for span in spans]


def _with(span: SpanRecord, update: Mapping[str, Any]) -> SpanRecord:
    values = {name: value for name, value in {**span.attributes, **update}.items() if update.get(name, 0) is not None}
    sources: list[SpanId] = update.get(attributes.TAINTED_BY, [])
    if sources:
        values[attributes.TAINTED_BY] = [source.span for source in sources]
    links = (Link(*source, {attributes.LINK_KIND: "tainted_by"}) for source in sources)
    return replace(span, attributes=values, links=(*span.links, *links))


def _lack(seen: Exchange, lost: list[_Lost]) -> UnscoredReason | None:
    if seen.cut or any(entry.cut for entry in lost):
        return "too_large"
    return None if seen.prompt and seen.output and WITHHELD not in seen.output_text else "no_text"


def _quoted(result: Result, prompt: str) -> bool:
    """By the start of any long line, since a prompt may hold only some of the documents, or escape their newlines."""
    lines = [line.strip()[:_QUOTE] for line in result.passage.text.splitlines()]
    shortest = max(min(max(map(len, lines), default=0), _QUOTE // 2), 8)
    return any(line in prompt for line in lines[:200] if len(line) >= shortest)
