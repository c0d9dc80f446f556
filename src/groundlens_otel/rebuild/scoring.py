"""Scores model calls after the fact, from the content on their spans, as they would be scored in the application."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from ..common.shield import warn_once
from ..grounding.selection import own_words, select_answer, was_given
from ..grounding.types import Answer, GroundlensScore, Passage, Scorer, UnscorableError
from ..telemetry import attributes
from ..telemetry.content import WITHHELD, Content
from ..telemetry.verdicts import rollup_attributes, score_attributes
from .causality import Causality, Earlier
from .messages import Exchange, exchange, was_truncated
from .results import passage
from .spans import SpanKey, SpanRecord
from .steps import is_step, score_of
from .tree import SpanTree

Updates = dict[SpanKey, dict[str, Any]]
"""Attributes to set, by span. A value of None removes the attribute."""

EVIDENCE_GAP = "The export lacks the text of an earlier tool result or retrieval, so only the rest was checked."

_MOST_TAINTS = 32
_QUOTE = 60  # characters of a result that must be in a prompt to show that the model was given it


def score_spans(
    spans: Iterable[SpanRecord],
    scorer: Scorer,
    content: Content | None = None,
    on_call: Callable[[], object] = int,
) -> Updates:
    """A verdict or an unscored reason for each model call that has no score, with taint and roll-ups.

    `spans` may be any part of any traces. `content` says what the new attributes may quote (by default, anything).
    """
    recorded = Recorded(spans)
    for span in recorded.unscored():
        try:
            answer = recorded.answer(span)
            recorded.set_score(span, scorer.score(answer), answer, content or Content(on_spans=True))
        except UnscorableError as error:
            recorded.set_unscored(span, error.reason)
        except Exception as error:
            warn_once(f"The scorer failed with {type(error).__name__}; such calls are left unscored")
            recorded.set_unscored(span, "error")
        on_call()
    return recorded.updates()


def updated(spans: Iterable[SpanRecord], updates: Updates) -> list[SpanRecord]:
    return [
        replace(span, attributes=_merged(span, updates[span.key])) if span.key in updates else span for span in spans
    ]


class Recorded:
    """The steps of `score_spans`, for a caller that runs the scorer in its own way."""

    def __init__(self, spans: Iterable[SpanRecord]) -> None:
        self._tree = tree = SpanTree(spans)
        self._causality = Causality(tree)
        self._exchange = cache(lambda key: exchange(tree.by_key[key]))
        self._own_words = cache(lambda key: own_words(self._exchange(key).messages, self._exchange(key).output_text))
        self._passage = cache(lambda key: passage(tree.by_key[key]))
        self._scores = {span.key: score_of(span) for span in tree.spans if is_step(span)}
        self._tried = self.unscored()
        self._gaps: set[SpanKey] = set()
        self._updates: Updates = {}

    def unscored(self) -> list[SpanRecord]:
        """The model calls that have no score, by start time."""
        return [span for span in self._tree.with_role("model") if span.key not in self._scores]

    def answer(self, span: SpanRecord) -> Answer:
        """The reply with its evidence. Raises UnscorableError if the export lacks the reply, or has cut any of it."""
        said = self._exchange(span.key)
        if said.cut:
            raise UnscorableError("too_large", "the content on the span was cut short")
        reply = said.reply
        if (
            not (reply and said.prompt and (said.output_text.strip() or reply.tool_calls))
            or WITHHELD in said.output_text
        ):
            raise UnscorableError("no_text", "the span lacks its prompt or its reply")
        explicit = span.text(attributes.CONTEXT) if span.text(attributes.EVIDENCE) == "explicit" else ""
        past = [] if explicit else self._past(span, said)
        return select_answer(
            said.messages, said.output_text, reply.tool_calls, explicit=[explicit] if explicit else [], past=past
        )

    def set_score(self, span: SpanRecord, score: GroundlensScore, answer: Answer, content: Content) -> None:
        values = score_attributes(score, answer, content)
        if span.key in self._gaps:
            values[attributes.EXPLANATION] += f" {EVIDENCE_GAP}"
        if attributes.UNSCORED_REASON in span.attributes:
            values[attributes.UNSCORED_REASON] = None
        self._updates[span.key] = values
        self._scores[span.key] = score

    def set_unscored(self, span: SpanRecord, reason: str) -> None:
        """A reason that the application gave is kept: it says why there was no score in the first place."""
        if attributes.UNSCORED_REASON not in span.attributes:
            self._updates[span.key] = {attributes.UNSCORED_REASON: reason}

    def updates(self) -> Updates:
        """Call it last: taint and roll-ups follow from the scores that were set."""
        if any(score.flagged for score in self._scores.values()):
            for span in self._tried:
                sources = [source.span_id for source, _ in self._causality.past(span) if self._taints(source, span)]
                if sources and attributes.TAINTED_BY not in span.attributes:
                    self._updates.setdefault(span.key, {})[attributes.TAINTED_BY] = sources[:_MOST_TAINTS]
        self._roll_up()
        return self._updates

    def _past(self, span: SpanRecord, said: Exchange) -> list[Passage | str]:
        past: list[Passage | str] = []
        shown = {message.text for message in said.messages if message.role == "tool"}
        prompt = said.input_text
        for earlier in self._causality.past(span):
            if self._tree.roles[earlier.span.key] == "model":
                past += self._own_words(earlier.span.key)
            elif (found := self._passage(earlier.span.key)) is None:
                if self._is_gap(earlier, bool(shown)):
                    self._gaps.add(span.key)
            elif earlier.certain or found.text in shown or _quoted(found.text, prompt):
                if was_truncated(earlier.span, found.text):
                    raise UnscorableError("too_large", "the evidence on an earlier span was cut short")
                past.append(found)
        return past

    def _is_gap(self, earlier: Earlier, prompt_has_results: bool) -> bool:
        """A call that failed returned nothing, and a tool's result is usually in the prompt as well."""
        is_tool = self._tree.roles[earlier.span.key] == "tool"
        ran = earlier.span.status != "error" and attributes.STOPPED not in earlier.span.attributes
        return ran and not (is_tool and prompt_has_results)

    def _taints(self, source: SpanRecord, span: SpanRecord) -> bool:
        score = self._scores.get(source.key)
        if score is None or not score.flagged:
            return False
        faults = [(finding.start, finding.end) for finding in score.findings if finding.tool is None]
        tools, said = {finding.tool for finding in score.findings}, self._exchange(source.key)
        call_ids = [call.id for call in said.tool_calls if call.name in tools and call.id]
        return was_given(self._exchange(span.key).messages, said.output_text, faults, call_ids)

    def _roll_up(self) -> None:
        worst = dict(self._scores)
        for span in reversed(self._tree.spans):
            if (score := worst.get(span.key)) is None:
                continue
            if self._tree.roles[span.key] in ("node", "graph") and _worse_than_recorded(score, span):
                self._updates[span.key] = rollup_attributes(score)
            if parent := self._tree.parent(span):
                worst[parent.key] = min(worst.get(parent.key, score), score, key=lambda verdict: verdict.rank)


def _worse_than_recorded(score: GroundlensScore, span: SpanRecord) -> bool:
    return attributes.SCORE not in span.attributes or score.rank < score_of(span).rank


def _quoted(text: str, prompt: str) -> bool:
    """By the start of any long line, since a prompt may hold only some of the documents, or escape their newlines."""
    lines = [line.strip()[:_QUOTE] for line in text.splitlines()]
    shortest = max(min(max(map(len, lines), default=0), _QUOTE // 2), 8)
    return any(line in prompt for line in lines[:200] if len(line) >= shortest)


def _merged(span: SpanRecord, update: Mapping[str, Any]) -> dict[str, Any]:
    removed = {name for name, value in update.items() if value is None}
    return {name: value for name, value in {**span.attributes, **update}.items() if name not in removed}
