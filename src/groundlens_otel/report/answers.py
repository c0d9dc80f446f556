"""What the scorer was given for each step: a card shows its evidence, and a label carries all of it."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from ..grounding.types import Answer, Passage
from ..rebuild.recorded import Memory, Recorded
from .cards import Card
from .view import TraceView
from .wording import clipped

_UNSET = ("", False, None)
_WORD = re.compile(r"\w+")
_EXCERPT, _FARTHEST_EXCERPT = 240, 20_000


def answers_of(view: TraceView, memory: Memory) -> dict[Card, Answer]:
    """A step is missing where its content was not captured, or was cut."""
    steps = [call for call in view.calls if call.step and call.said.reply]
    answers = Recorded(view.trace.spans, memory).answers() if steps else {}
    return {call: answers[call.span.key] for call in steps if call.span.key in answers}


def relevant_first(call: Card, answer: Answer | None) -> list[Passage]:
    """The evidence outside the prompt, by the words that it shares with the findings and then with the reply."""
    if answer is None:
        return [Passage(call.step.context, "explicit")] if call.step and call.step.context else []
    nearest = _words(" ".join(finding.evidence or "" for finding in call.findings))
    said = _words(f"{answer.response} {[tool.arguments for tool in answer.tool_calls]}")
    passages = [each for each in reversed(answer.evidence) if not each.from_prompt and each.source != "model"]
    return sorted(passages, key=lambda each: (-len(nearest & _words(each.text)), -len(said & _words(each.text))))


def excerpt(call: Card, text: str) -> str:
    """The stretch of a passage that has the most words of the reply."""
    said = _words(call.said.output_text)
    starts = range(0, min(max(len(text) - _EXCERPT // 2, 1), _FARTHEST_EXCERPT), _EXCERPT // 2)
    start = max(starts, key=lambda at: len(said.intersection(_WORD.findall(text[at : at + _EXCERPT].lower()))))
    return ("…" if start else "") + clipped(text[start : start + _EXCERPT + 1], _EXCERPT)


def label_draft(call: Card, answer: Answer | None, number_of: Callable[[str], int]) -> dict[str, Any]:
    """A label without its mark, as `grounding.labelled` reads it, but with texts as their numbers in the page."""
    draft: dict[str, Any] = {"trace_id": call.span.trace_id, "span_id": call.span.span_id, "node": call.node}
    if call.step:
        draft |= {"role": call.step.role, "triage": call.step.triage, "score": call.step.score.normalized}
    if answer is None:
        return draft | {"content": "cut" if call.said.reply or call.said.cut else "not captured"}
    return draft | {
        "question": number_of(answer.question),
        "response": number_of(answer.response),
        "tool_calls": [
            {"name": tool.name, "arguments": tool.arguments, "answer_arguments": tool.answer_arguments}
            | ({"schema": tool.schema} if tool.schema else {})
            for tool in answer.tool_calls
        ],
        "evidence": [
            {"text": number_of(each.text), "source": each.source}
            | {key: value for key in ("name", "failed", "arguments") if (value := getattr(each, key)) not in _UNSET}
            for each in answer.evidence
        ],
    }


@lru_cache(maxsize=512)
def _words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.lower()))
